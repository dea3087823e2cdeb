//! Words the tasks that launch, counts those launches, and takes samples by a clock that has earned
//! trust.

use std::collections::HashMap;
use std::time::Duration;

use tuner_cache::Timer;

use super::attempt::{Attempt, Checked};
use super::warmth::Warmth;
use crate::{Brief, Depth, Done, Failure, Reply, Scores, Setup, Task, WarmUp};

/// A sample lasts for so many ticks of the device's clock.
const TICKS_IN_A_SAMPLE: u32 = 500;
/// Drivers claim finer ticks than they have, and this is the real one of NVIDIA's and Apple's.
const FINEST_TICK: Duration = Duration::from_micros(1);
/// A sample this long dwarfs the cost of submitting and waiting.
const WALL_SAMPLE: Duration = Duration::from_millis(2);
/// No sample is made to cost more than this by repeating its launch.
const DEAREST_SAMPLE: Duration = Duration::from_millis(20);
const MAX_REPEATS: u32 = 1024;
/// How many times in a row a clock may fail before it is given up on.
const CLOCK_TRIES: usize = 6;
/// A launch of so many nanoseconds outlasts most interruptions, and is dear to repeat.
pub(crate) const LONG_LAUNCH: f64 = 50e6;

/// What a task does with one attempt.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Action {
    Build,
    /// One launch whose time is discarded.
    WarmUp,
    Check(Depth),
    /// So many launches that serve only to bring the device up to speed.
    WarmDevice(u32),
    /// So many launches that count.
    Sample(u32),
}

/// What came of an [`Action`] that did not fail.
pub(crate) enum Reading {
    /// It gave no score that counts. If it was a sample, the clock failed, so take another.
    Nothing,
    Score(f64),
    /// The device's clock has been given up on, and earlier samples are not comparable with later.
    ClockChanged,
}

#[derive(Debug)]
pub(crate) struct Meter {
    /// [`Timer::Unknown`] where the scores are not the times of launches.
    pub timer: Timer,
    pub tick: Duration,
    /// By the device's clock, if the driver has measured it.
    pub launch_cost: Option<Duration>,
    warm_up: WarmUp,
    deepest_check: Option<Depth>,
    /// `None` for the CPU, whose speed the launches of a tuning do not change.
    warmth: Option<Warmth>,
    /// The fastest reading of each attempt that warmed the device before it had a sample, by its
    /// number in the grid.
    pub best_while_warming: HashMap<usize, f64>,
    pub launches: u64,
    /// The least that a launch has cost beyond its own time. Most of that is restoring its buffers.
    least_overhead: Duration,
    /// Raised for a clock that reads zero over too few launches.
    least_repeats: u32,
    clock_failures: usize,
}

impl Meter {
    /// One warming takes at most a share of `budget`.
    pub(crate) fn new(brief: &Brief, setup: &Setup, budget: Duration) -> Self {
        let timer = match brief.scores {
            Scores::Metric | Scores::ReportedTimes => Timer::Unknown,
            Scores::Times if setup.has_device_clock => Timer::Device,
            Scores::Times => Timer::Wall,
        };
        Self {
            timer,
            tick: setup.clock_tick.unwrap_or_default().max(FINEST_TICK),
            launch_cost: setup.launch_cost,
            warm_up: setup.warm_up,
            deepest_check: brief.checks,
            warmth: (brief.is_gpu && brief.scores == Scores::Times).then(|| Warmth::new(budget)),
            best_while_warming: HashMap::new(),
            launches: setup.verification.launches.into(),
            least_overhead: Duration::MAX,
            least_repeats: 1,
            clock_failures: 0,
        }
    }

    /// What `attempt` needs before it can be sampled, if it needs anything.
    pub(crate) fn preparation(&self, attempt: &Attempt) -> Option<Action> {
        if !attempt.is_built {
            return Some(Action::Build);
        }
        (!attempt.is_warm && self.warm_up == WarmUp::Launch).then_some(Action::WarmUp)
    }

    /// How `attempt` can bring the device up to speed. `None` if the device is warm enough.
    pub(crate) fn warming(&mut self, attempt: &Attempt) -> Option<Action> {
        if !self.is_cold() {
            return None;
        }
        // A long launch brings the device up to speed by itself.
        let Some(estimate) = attempt.estimate().filter(|&time| time < LONG_LAUNCH) else {
            self.warmth.as_mut()?.give_up();
            return None;
        };
        Some(Action::WarmDevice(self.repeats_for(estimate, attempt.expected_cost())))
    }

    /// A sample of so many launches, or of more if the clock cannot read so few.
    pub(crate) fn sample(&self, repeats: u32) -> Action {
        Action::Sample(repeats.max(self.least_repeats))
    }

    pub(crate) fn task(&self, action: Action, attempt: &Attempt) -> Task {
        let configuration = attempt.configuration.clone();
        match action {
            Action::Build => Task::Build(configuration),
            Action::WarmUp => Task::Sample { configuration, repeats: 1, timer: Timer::Wall },
            Action::Check(depth) => Task::Check(configuration, depth),
            Action::WarmDevice(repeats) | Action::Sample(repeats) => {
                Task::Sample { configuration, repeats, timer: self.timer }
            }
        }
    }

    /// Notes in `attempt` what came of `action`.
    pub(crate) fn record(
        &mut self,
        action: Action,
        attempt: &mut Attempt,
        done: Done,
    ) -> Result<Reading, Failure> {
        match action {
            Action::Build => self.record_build(attempt, done)?,
            Action::WarmUp => self.record_warm_up(attempt, done)?,
            Action::Check(depth) => self.record_check(depth, attempt, done)?,
            Action::WarmDevice(repeats) => self.record_warming(repeats, attempt, done)?,
            Action::Sample(repeats) => {
                attempt.is_warm = true;
                attempt.note_launch_cost(done.cost / repeats);
                return self.record_sample(repeats, done);
            }
        }
        Ok(Reading::Nothing)
    }

    fn record_build(&mut self, attempt: &mut Attempt, done: Done) -> Result<(), Failure> {
        self.note_pause(done.cost);
        // It counts as built even if it failed, so that whatever is left of it is released.
        attempt.is_built = true;
        attempt.build_time.get_or_insert(done.cost);
        attempt.failed_to_build = matches!(done.result, Err(Failure::Failed(_)));
        if let Reply::Built { workgroup_memory } = done.result? {
            attempt.memory = workgroup_memory.filter(|&bytes| bytes > 0);
        }
        Ok(())
    }

    fn record_warm_up(&mut self, attempt: &mut Attempt, done: Done) -> Result<(), Failure> {
        self.launches += 1;
        attempt.is_warm = true;
        self.note_pause(done.cost);
        match done.result {
            Ok(_) | Err(Failure::BadClock) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    fn record_check(
        &mut self,
        depth: Depth,
        attempt: &mut Attempt,
        done: Done,
    ) -> Result<(), Failure> {
        self.launches += 1;
        self.note_pause(done.cost);
        if depth == Depth::Further && done.result.is_err() {
            attempt.checked = Checked::FailedFurther;
        }
        done.result?;
        if depth == Depth::Usual {
            attempt.note_check_cost(done.cost);
            attempt.is_warm = true;
        }
        if Some(depth) == self.deepest_check {
            attempt.checked = Checked::Fully;
        } else if attempt.checked == Checked::No {
            attempt.checked = Checked::Partly;
        }
        Ok(())
    }

    fn record_warming(
        &mut self,
        repeats: u32,
        attempt: &Attempt,
        done: Done,
    ) -> Result<(), Failure> {
        self.launches += u64::from(repeats);
        let Some(warmth) = &mut self.warmth else { return Ok(()) };
        match score_of(done.result) {
            Ok(time) => {
                let usual_time = if attempt.is_reused { None } else { attempt.score() };
                warmth.add(time, done.cost.max(launches_of(time, repeats)), usual_time);
                if attempt.samples.is_empty() {
                    let best = self.best_while_warming.entry(attempt.index).or_insert(time);
                    *best = best.min(time);
                }
            }
            Err(failure @ Failure::Fatal(_)) => return Err(failure),
            // The failure is not that of the configuration on trial. If it lasts, the samples that
            // count will meet it.
            Err(_) => warmth.give_up(),
        }
        Ok(())
    }

    /// Notes a sample of so many launches, which may be of the driver's choice of size.
    pub(crate) fn record_sample(&mut self, repeats: u32, done: Done) -> Result<Reading, Failure> {
        self.launches += u64::from(repeats);
        if let Some(warmth) = &mut self.warmth {
            warmth.note_sample();
        }
        // Scores are compared by their ratios. Failing such a one might put out the very best.
        if let (Timer::Unknown, Ok(Reply::Score(score @ ..=0.0))) = (self.timer, &done.result) {
            return Err(Failure::Fatal(format!(
                "a sample scored {score}, but a metric must be above zero"
            )));
        }
        let result = score_of(done.result);
        if result == Err(Failure::BadClock) {
            return self.after_bad_clock(repeats, done.cost);
        }
        self.clock_failures = 0;
        let score = result?;
        let overhead = done.cost.saturating_sub(self.busy_time(score, repeats, done.cost));
        self.least_overhead = self.least_overhead.min(overhead / repeats);
        Ok(Reading::Score(score))
    }

    fn after_bad_clock(&mut self, repeats: u32, cost: Duration) -> Result<Reading, Failure> {
        if self.timer == Timer::Unknown {
            return Err(Failure::Failed("its score is no finite number".into()));
        }
        self.clock_failures += 1;
        if self.clock_failures < CLOCK_TRIES {
            // A quick launch may be shorter than one tick.
            if cost < WALL_SAMPLE {
                self.least_repeats = (repeats * 4).min(MAX_REPEATS);
            }
            return Ok(Reading::Nothing);
        }
        self.clock_failures = 0;
        self.least_repeats = 1;
        if self.timer != Timer::Device {
            return Err(Failure::BadClock);
        }
        self.timer = Timer::Wall;
        if let Some(warmth) = &mut self.warmth {
            warmth.start_again();
        }
        // The wall clock also counts what a driver compiles at a kernel's first launch.
        self.warm_up = WarmUp::Launch;
        Ok(Reading::ClockChanged)
    }

    /// How long the device worked on a sample with this `score` and `cost`.
    pub(crate) fn busy_time(&self, score: f64, repeats: u32, cost: Duration) -> Duration {
        if self.timer == Timer::Unknown { cost } else { launches_of(score, repeats) }
    }

    fn is_cold(&self) -> bool {
        self.warmth.as_ref().is_some_and(Warmth::is_cold)
    }

    /// Whether a first launch of `time` nanoseconds must not count as a sample, because the device
    /// was cold or the clock is too coarse for it.
    pub(crate) fn is_rough(&self, time: f64) -> bool {
        let is_short = time < self.shortest_sample().as_nanos() as f64;
        self.warmth.is_some() && (is_short || (self.is_cold() && time < LONG_LAUNCH))
    }

    /// How often to repeat a launch that takes `time` nanoseconds by the timer and `cost` in all.
    pub(crate) fn repeats_for(&self, time: f64, cost: Duration) -> u32 {
        // The cost of a first launch may be mostly the driver's compiling.
        let cost = cost.min(Duration::from_nanos(time as u64).saturating_add(self.least_overhead));
        let long_enough = self.shortest_sample().as_nanos() as f64;
        let mut repeats = 1;
        while repeats < MAX_REPEATS
            && time * f64::from(repeats) < long_enough
            && cost.saturating_mul(repeats * 2) <= DEAREST_SAMPLE
        {
            repeats *= 2;
        }
        repeats
    }

    /// The most repeats that are worth spending on a launch of `time` nanoseconds.
    pub(crate) fn most_repeats(&self, time: f64) -> u32 {
        ((DEAREST_SAMPLE.as_nanos() as f64 / time) as u32).max(1)
    }

    fn shortest_sample(&self) -> Duration {
        match self.timer {
            Timer::Device => self.tick.saturating_mul(TICKS_IN_A_SAMPLE),
            Timer::Wall => WALL_SAMPLE,
            _ => Duration::ZERO,
        }
    }

    /// Call this for `time` between two launching tasks, in which the device was idle.
    pub(crate) fn note_gap(&mut self, time: Duration) {
        if let Some(warmth) = &mut self.warmth {
            warmth.note_gap(time);
        }
    }

    /// Call this after a task of `time` in which the device may have had nothing to do.
    fn note_pause(&mut self, time: Duration) {
        if let Some(warmth) = &mut self.warmth {
            warmth.note_pause(time);
        }
    }
}

fn score_of(result: Result<Reply, Failure>) -> Result<f64, Failure> {
    match result? {
        Reply::Score(score) if score > 0.0 && score.is_finite() => Ok(score),
        Reply::Score(_) => Err(Failure::BadClock),
        _ => Err(Failure::Fatal("a sample was answered with no score".into())),
    }
}

fn launches_of(nanoseconds: f64, repeats: u32) -> Duration {
    Duration::from_nanos((nanoseconds * f64::from(repeats)).round() as u64)
}
