//! A synthetic device. Its builds and launches advance a clock of its own, and take no real time.

use std::collections::{HashMap, HashSet};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use gpu_tuner::cache::{Api, FieldHasher, Query, Target, TargetKind, WorkgroupLimits};
use gpu_tuner::engine::{Depth, Reply, Task};
use gpu_tuner::*;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Call {
    Build,
    Time,
    Check,
    CheckFurther,
    Release,
}

#[derive(Debug, Default)]
pub(crate) struct World {
    state: Mutex<State>,
    pub is_busy: AtomicBool,
    /// What disturbs the GPU, and when that shows.
    pub disturbance: Mutex<Option<(Moment, Disturbance)>>,
}

#[derive(Debug, Default)]
pub(crate) struct State {
    pub now: Duration,
    /// Each with the `A` and `B` of its configuration.
    pub calls: Vec<(Call, Point)>,
    pub built: HashSet<Point>,
    pub most_built: usize,
    /// Every configuration that was named as upcoming.
    pub foretold: HashSet<Point>,
}

pub(crate) type Point = (i64, i64);

impl World {
    pub(crate) fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    pub(crate) fn count(&self, call: Call, point: Point) -> usize {
        self.state().calls.iter().filter(|&&made| made == (call, point)).count()
    }

    /// The configurations that were built, in order.
    pub(crate) fn builds(&self) -> Vec<Point> {
        let state = self.state();
        state
            .calls
            .iter()
            .filter(|(call, _)| *call == Call::Build)
            .map(|(_, point)| *point)
            .collect()
    }
}

impl Environment for World {
    fn elapsed(&self) -> Duration {
        self.state().now
    }

    fn is_cpu_busy(&self) -> bool {
        self.is_busy.load(Ordering::Relaxed)
    }

    fn disturbances(&self, _: &Target, now: Moment) -> Vec<Disturbance> {
        match self.disturbance.lock().unwrap().clone() {
            Some((moment, disturbance)) if moment == now => vec![disturbance],
            _ => Vec::new(),
        }
    }
}

#[derive(Clone)]
pub(crate) struct Device {
    pub world: Arc<World>,
    /// The milliseconds of one launch.
    pub time: fn(Point) -> f64,
    pub build_time: Duration,
    pub noise: f64,
    /// From this moment on, every launch takes so many times as long.
    pub change: Option<(Duration, f64)>,
    /// What a call of that kind gives for that configuration.
    pub faults: HashMap<(Call, Point), Failure>,
    pub panics_at_check_of: Option<Point>,
    /// A configuration with a data race, and the number of the one check in which that shows.
    pub race: Option<(Point, usize)>,
    /// If it is given, the clock reads each launch as a whole number of these.
    pub tick: Option<Duration>,
    pub timeout: Option<Duration>,
    /// The deepest check that it offers.
    pub depth: Depth,
    pub setup: Setup,
    pub target: Target,
    pub random: fastrand::Rng,
}

/// (5, 3) is best at 1 ms, and each step away from it costs another 0.25 ms.
pub(crate) fn bowl((a, b): Point) -> f64 {
    1.0 + 0.25 * ((a - 5).abs() + (b - 3).abs()) as f64
}

pub(crate) fn point(configuration: &Configuration) -> Point {
    let value = |name| configuration.params.integer(name).unwrap();
    (value("A"), value("B"))
}

/// `A` and `B` run from 1 up to these.
pub(crate) fn space(a: i64, b: i64) -> Space {
    Space::builder().param("A", 1..=a).param("B", 1..=b).build().unwrap()
}

pub(crate) fn target(name: &str) -> Target {
    Target::new(Api::Other, name, TargetKind::Discrete, FieldHasher::new(name).finish().into())
}

impl Device {
    pub(crate) fn new() -> Self {
        let mut setup = Setup::default();
        setup.has_device_clock = true;
        setup.warm_up = WarmUp::None;
        Self {
            world: Arc::default(),
            time: bowl,
            build_time: Duration::from_millis(100),
            noise: 0.01,
            change: None,
            faults: HashMap::new(),
            panics_at_check_of: None,
            race: None,
            tick: None,
            timeout: None,
            depth: Depth::Usual,
            setup,
            target: target("simulation"),
            random: fastrand::Rng::with_seed(1),
        }
    }

    pub(crate) fn with_time(time: fn(Point) -> f64) -> Self {
        Self { time, ..Self::new() }
    }

    pub(crate) fn seeded(self, seed: u64) -> Self {
        Self { random: fastrand::Rng::with_seed(seed), ..self }
    }

    pub(crate) fn job(&self, space: Space) -> Job<Self> {
        let program = Program::opaque("", "k");
        let job = Job::new(&self.target, WorkgroupLimits::WEBGPU, program, space, self.clone());
        match self.timeout {
            Some(timeout) => job.contained(timeout),
            None => job,
        }
    }

    /// Those that the journal has.
    pub(crate) fn past_trials(&self, cache: &TunerCache, space: Space) -> Vec<Trial> {
        let mut outcome = Outcome::new(WorkgroupSize::ONE.into(), Provenance::Cache);
        self.tuner(cache).add_past_trials(&self.job(space), &mut outcome).unwrap();
        outcome.trials
    }

    pub(crate) fn query(&self) -> Query {
        self.job(space(1, 1)).query().clone()
    }

    /// A tuner on this device's clock, which also forgets the calls so far.
    pub(crate) fn tuner<'a>(&self, cache: &'a TunerCache) -> Tuner<&'a TunerCache> {
        *self.world.state() = State::default();
        Tuner::new(cache).environment(self.world.clone())
    }

    pub(crate) fn tune(&self, space: Space) -> Outcome {
        self.tuner(&TunerCache::in_memory()).tune(self.job(space)).unwrap()
    }

    fn call(
        &self,
        call: Call,
        configuration: &Configuration,
        time: Duration,
    ) -> Result<(), Failure> {
        let (point, mut state) = (point(configuration), self.world.state());
        assert!(
            call == Call::Build || state.built.contains(&point),
            "{call:?} of {point:?} unbuilt"
        );
        state.calls.push((call, point));
        let fault = self.faults.get(&(call, point)).cloned();
        state.now += if let Some(Failure::TimedOut(after)) = fault { after } else { time };
        fault.map_or(Ok(()), Err)
    }

    fn launch_time(&mut self, configuration: &Configuration) -> Duration {
        let jitter = 1.0 + self.noise * (2.0 * self.random.f64() - 1.0);
        let factor = match self.change {
            Some((moment, factor)) if self.world.elapsed() >= moment => factor,
            _ => 1.0,
        };
        Duration::from_secs_f64((self.time)(point(configuration)) * jitter * factor / 1e3)
    }
}

impl Executor for Device {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        match task {
            Task::SetUp { default } => return self.set_up(default.as_ref()).map(Reply::SetUp),
            Task::Sample { configuration, repeats, .. } => {
                return Ok(Reply::of_time(self.time(configuration, *repeats)?, *repeats));
            }
            Task::Build(configuration) => self.build(configuration)?,
            Task::BuildAhead(upcoming) => {
                self.world.state().foretold.extend(upcoming.iter().map(point))
            }
            Task::Release(configuration) => self.release(configuration),
            Task::Check(configuration, Depth::Usual) => self.check(configuration)?,
            Task::Check(configuration, Depth::Further) => self.check_further(configuration)?,
            Task::SampleAutomatic { .. } | Task::Stop => panic!("it was not offered: {task:?}"),
        }
        Ok(Reply::Nothing)
    }

    fn checks(&self) -> Option<Depth> {
        Some(self.depth)
    }
}

impl Device {
    fn set_up(&mut self, default: Option<&Configuration>) -> Result<Setup, Failure> {
        // Like a real runner, it has to build the default before anything else.
        match default.and_then(|default| self.faults.get(&(Call::Build, point(default)))) {
            Some(failure) => Err(failure.clone()),
            None => Ok(self.setup.clone()),
        }
    }

    fn build(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        let mut state = self.world.state();
        state.built.insert(point(configuration));
        state.most_built = state.most_built.max(state.built.len());
        drop(state);
        self.call(Call::Build, configuration, self.build_time)
    }

    fn release(&mut self, configuration: &Configuration) {
        self.call(Call::Release, configuration, Duration::ZERO).unwrap();
        self.world.state().built.remove(&point(configuration));
    }

    fn time(&mut self, configuration: &Configuration, repeats: u32) -> Result<Duration, Failure> {
        let launch = self.launch_time(configuration);
        self.call(Call::Time, configuration, launch * repeats)?;
        let reading = match self.tick {
            Some(tick) => tick * launch.div_duration_f64(tick) as u32,
            None => launch,
        };
        Ok(reading * repeats)
    }

    fn check_further(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        let time = 4 * self.launch_time(configuration);
        self.call(Call::CheckFurther, configuration, time)
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        assert_ne!(self.panics_at_check_of, Some(point(configuration)), "a simulated crash");
        let time = self.launch_time(configuration);
        self.call(Call::Check, configuration, time)?;
        let point = point(configuration);
        if self.race == Some((point, self.world.count(Call::Check, point))) {
            return Err(Failure::WrongResult("a simulated race".into()));
        }
        Ok(())
    }
}

pub(crate) fn trial(outcome: &Outcome, wanted: Point) -> &Trial {
    outcome.trials.iter().find(|trial| point(&trial.configuration) == wanted).unwrap()
}
