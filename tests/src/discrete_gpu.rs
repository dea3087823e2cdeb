//! A synthetic discrete GPU on simulated time, driven through the tuner's real stopwatch.
//!
//! It has what makes short kernels hard to time: a coarse clock, a slow link, launch overhead,
//! clocks that fall whenever it is idle, and noise.

use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use gpu_tuner::cache::{Api, FieldHasher, Target, TargetKind, WorkgroupLimits};
use gpu_tuner::{
    Batch, Configuration, Environment, Failure, Job, Outcome, Program, Runner, Setup, Space,
    Stopwatch, Timer, Tuner, TunerCache, WarmUp, Workload,
};

// All times are in nanoseconds.
const TICK: f64 = 1e3;
/// From submitting to the first command's start, and from the last one's end to waking up.
const ROUND_TRIP: f64 = 15e3;
/// The standard deviation of a round trip, as a share of it.
const ROUND_TRIP_NOISE: f64 = 0.03;
/// The device's pause before each launch.
const LAUNCH_GAP: f64 = 2e3;
const BUILD: f64 = 200e6;
/// Both are in bytes for each nanosecond.
const COPY_SPEED: f64 = 1000.0;
const LINK_SPEED: f64 = 12.0;
/// An idle H200 runs at 345 MHz, and a busy one at 1980.
const IDLE_SPEED: f64 = 345.0 / 1980.0;
/// The time constants with which the speed rises under load, and falls without.
const RISE: f64 = 40e6;
const FALL: f64 = 100e6;
/// Each launch has this much noise of its own, and as much again is common to its batch.
const NOISE: f64 = 0.01;

/// A tuning problem.
#[derive(Clone, Copy, Debug)]
pub struct Scenario {
    /// The microseconds that the best configuration takes.
    pub kernel_us: f64,
    /// The size of the kernel's output.
    pub output_bytes: u64,
    /// Whether the kernel reads its output, which then has to be restored before each launch.
    pub is_in_place: bool,
    /// The clock that the device offers.
    pub timer: Timer,
    /// How many configurations there are.
    pub configurations: usize,
}

/// How one tuning ended.
#[derive(Debug)]
pub struct Run {
    /// How much slower than the best configuration the winner really is, such as `0.01`.
    pub regret: f64,
    /// The winner's reported time over its real one.
    pub reported_over_real: f64,
    /// The simulated time that the tuning took.
    pub taken: Duration,
    /// What the tuner said.
    pub outcome: Outcome,
}

impl Scenario {
    /// Tunes with the default options. `seed` decides the kernel's times and all noise.
    ///
    /// # Panics
    ///
    /// If the tuning fails.
    pub fn tune(self, seed: u64) -> Run {
        let mut random = fastrand::Rng::with_seed(seed);
        // Six configurations are within 10% of the best, so most tunings have a close call.
        let slowdown = |rank| match rank {
            0 => 1.0,
            1..=6 => 1.0 + 0.1 * random.f64(),
            _ => 1.1 + 2.0 * random.f64(),
        };
        let slowdowns = (0..self.configurations).map(slowdown);
        let mut times: Vec<_> = slowdowns.map(|factor| factor * self.kernel_us * 1e3).collect();
        random.shuffle(&mut times);

        let world = Arc::new(World(Mutex::new(State { now: 1e9, speed: IDLE_SPEED, random })));
        let runner = Device {
            scenario: self,
            times: times.clone(),
            // OpenCL has an event for each launch, and wgpu two timestamps around a whole pass.
            has_events: seed.is_multiple_of(2),
            world: world.clone(),
            stopwatch: Stopwatch::default(),
        };
        let hash = FieldHasher::new("simulation").finish().into();
        let target = Target::new(Api::Other, "a simulated GPU", TargetKind::Discrete, hash);
        let space =
            Space::builder().param("NUMBER", 0..self.configurations).default_value("NUMBER", 0);
        let (program, space) = (Program::opaque("", "k"), space.build().expect("a valid space"));
        let job = Job::new(&target, WorkgroupLimits::NONE, program, space, runner);
        let start = world.elapsed();
        let tuner = Tuner::new(TunerCache::in_memory()).environment(world.clone());
        let outcome = tuner.tune(job).expect("every configuration works");

        let real = times[number(&outcome.configuration)];
        Run {
            regret: real / (self.kernel_us * 1e3) - 1.0,
            reported_over_real: outcome.median_ns.unwrap_or(0) as f64 / real,
            taken: world.elapsed() - start,
            outcome,
        }
    }
}

fn number(configuration: &Configuration) -> usize {
    configuration.params.integer("NUMBER").expect("the space's parameter")
}

#[derive(Debug)]
struct World(Mutex<State>);

#[derive(Debug)]
struct State {
    now: f64,
    /// The share of its full speed that the device runs at.
    speed: f64,
    random: fastrand::Rng,
}

impl World {
    fn state(&self) -> MutexGuard<'_, State> {
        self.0.lock().expect("nothing panics under this lock")
    }
}

impl Environment for World {
    fn elapsed(&self) -> Duration {
        Duration::from_nanos(self.state().now as u64)
    }
}

impl State {
    /// A factor around 1 with this standard deviation, from a nearly normal distribution.
    fn noise(&mut self, deviation: f64) -> f64 {
        1.0 + deviation * 2.0 * (self.random.f64() + self.random.f64() + self.random.f64() - 1.5)
    }

    fn idle(&mut self, time: f64) {
        self.now += time;
        self.speed = IDLE_SPEED + (self.speed - IDLE_SPEED) * (-time / FALL).exp();
    }

    /// Does what takes `time` at full speed.
    fn work(&mut self, time: f64) {
        let taken = time / self.speed * self.noise(NOISE);
        self.now += taken;
        self.speed = 1.0 - (1.0 - self.speed) * (-taken / RISE).exp();
    }

    fn round_trip(&mut self) {
        // Gaps this short do not show in the load by which a driver sets the clocks.
        self.now += ROUND_TRIP * self.noise(ROUND_TRIP_NOISE);
    }

    fn read_clock(&self) -> u64 {
        ((self.now / TICK).floor() * TICK) as u64
    }
}

struct Device {
    scenario: Scenario,
    times: Vec<f64>,
    has_events: bool,
    world: Arc<World>,
    stopwatch: Stopwatch,
}

impl Runner for Device {
    fn set_up(&mut self, _: Option<&Configuration>) -> Result<Setup, Failure> {
        let mut setup = Setup::default();
        setup.has_device_clock = self.scenario.timer == Timer::Device;
        setup.warm_up = WarmUp::None;
        Ok(setup)
    }

    fn build(&mut self, _: &Configuration) -> Result<(), Failure> {
        self.world.state().idle(BUILD);
        Ok(())
    }

    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        let mut queue = Queue {
            state: &mut self.world.state(),
            kernel: self.times[number(configuration)],
            restore: self
                .scenario
                .is_in_place
                .then_some(self.scenario.output_bytes as f64 / COPY_SPEED),
            has_events: self.has_events,
        };
        self.stopwatch.time(&mut queue, repeats, timer)
    }

    fn verifies(&self) -> bool {
        true
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.time(configuration, 1, Timer::Wall)?;
        self.world.state().idle(self.scenario.output_bytes as f64 / LINK_SPEED);
        Ok(())
    }
}

struct Queue<'a> {
    state: &'a mut State,
    kernel: f64,
    restore: Option<f64>,
    has_events: bool,
}

impl Workload for Queue<'_> {
    fn has_reset(&self) -> bool {
        self.restore.is_some()
    }

    fn reset(&mut self) -> Result<(), Failure> {
        self.state.work(self.restore.unwrap_or_default());
        self.state.round_trip();
        Ok(())
    }

    fn run(&mut self, launches: u32, _: Timer) -> Result<Batch, Failure> {
        let state = &mut *self.state;
        let submitted = state.now;
        state.round_trip();
        let kernel = self.kernel * state.noise(NOISE);
        let mut intervals = Vec::new();
        for index in 0..launches {
            if let Some(restore) = self.restore.filter(|_| index > 0) {
                state.work(restore);
            }
            state.now += LAUNCH_GAP;
            let start = state.read_clock();
            state.work(kernel);
            intervals.push(start..state.read_clock());
        }
        if !self.has_events
            && self.restore.is_none()
            && let (Some(first), Some(last)) = (intervals.first(), intervals.last())
        {
            let whole_pass = first.start..last.end;
            intervals = vec![whole_pass];
        }
        Ok(Batch::new(Duration::from_nanos((state.now - submitted) as u64), intervals))
    }
}
