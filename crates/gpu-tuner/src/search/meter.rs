//! Calls the runner, counts its launches, and takes samples by a clock that has earned trust.

use std::sync::Arc;
use std::time::Duration;

use tuner_cache::{Configuration, Timer};

use super::attempt::Attempt;
use crate::{Environment, Failure, Runner, Setup, WarmUp};

/// A sample this long dwarfs a device clock's resolution.
const DEVICE_SAMPLE: Duration = Duration::from_micros(200);
/// A sample this long dwarfs the cost of submitting and waiting.
const WALL_SAMPLE: Duration = Duration::from_millis(2);
/// No sample is made to cost more than this by repeating its launch.
const DEAREST_SAMPLE: Duration = Duration::from_millis(20);
const MAX_REPEATS: u32 = 64;
/// How many times in a row a clock may fail before it is given up on.
const CLOCK_TRIES: usize = 4;

#[derive(Debug)]
pub(super) struct Meter {
    environment: Arc<dyn Environment>,
    pub timer: Timer,
    warm_up: WarmUp,
    pub launches: u64,
    /// Raised for a clock that reads zero over too few launches.
    least_repeats: u32,
    clock_failures: usize,
}

/// What came of asking for a sample.
pub(super) enum Reading {
    /// The nanoseconds of one launch.
    Sample(f64),
    /// The clock failed, so ask again.
    Retry,
    /// The device's clock has been given up on, and earlier samples are not comparable with later.
    ClockChanged,
}

impl Meter {
    pub(super) fn new(setup: &Setup, environment: Arc<dyn Environment>) -> Self {
        Self {
            environment,
            timer: if setup.has_device_clock { Timer::Device } else { Timer::Wall },
            warm_up: setup.warm_up,
            launches: setup.launches.into(),
            least_repeats: 1,
            clock_failures: 0,
        }
    }

    /// Whether `attempt` can be sampled now.
    pub(super) fn is_ready(&self, attempt: &Attempt) -> bool {
        attempt.is_built && (attempt.is_warm || self.warm_up == WarmUp::None)
    }

    /// Builds `attempt`, or warms it up if it is built.
    pub(super) fn prepare(
        &mut self,
        runner: &mut dyn Runner,
        attempt: &mut Attempt,
    ) -> Result<(), Failure> {
        if !attempt.is_built {
            let (result, time) = self.timed(|| runner.build(&attempt.configuration));
            // It counts as built even if it failed, so that whatever is left of it is released.
            attempt.is_built = true;
            attempt.build_time.get_or_insert(time);
            attempt.failed_to_build = matches!(result, Err(Failure::Failed(_)));
            return result;
        }
        if self.warm_up == WarmUp::Check {
            return self.check(runner, attempt);
        }
        self.launches += 1;
        attempt.is_warm = true;
        match runner.time(&attempt.configuration, 1, Timer::Wall) {
            Ok(_) | Err(Failure::BadClock) => Ok(()),
            Err(failure) => Err(failure),
        }
    }

    pub(super) fn check(
        &mut self,
        runner: &mut dyn Runner,
        attempt: &mut Attempt,
    ) -> Result<(), Failure> {
        self.launches += 1;
        let (result, cost) = self.timed(|| runner.check(&attempt.configuration));
        result?;
        attempt.note_launch_cost(cost);
        attempt.is_warm = true;
        attempt.is_verified = runner.verifies();
        Ok(())
    }

    /// How often to repeat a launch that takes `time` nanoseconds by the timer and `cost` in all.
    pub(super) fn repeats_for(&self, time: f64, cost: Duration) -> u32 {
        let long_enough = if self.timer == Timer::Device { DEVICE_SAMPLE } else { WALL_SAMPLE };
        let mut repeats = 1;
        while repeats < MAX_REPEATS
            && time * f64::from(repeats) < long_enough.as_nanos() as f64
            && cost.saturating_mul(repeats * 4) <= DEAREST_SAMPLE
        {
            repeats *= 4;
        }
        repeats
    }

    /// The most repeats that are worth spending on a launch of `time` nanoseconds.
    pub(super) fn most_repeats(&self, time: f64) -> u32 {
        ((DEAREST_SAMPLE.as_nanos() as f64 / time) as u32).max(1)
    }

    /// Takes one sample of `attempt`, or of the driver's choice of size if that is `None`.
    pub(super) fn sample(
        &mut self,
        runner: &mut dyn Runner,
        attempt: Option<&mut Attempt>,
        repeats: u32,
    ) -> Result<Reading, Failure> {
        let repeats = repeats.max(self.least_repeats);
        let timer = self.timer;
        let configuration: Option<&Configuration> =
            attempt.as_ref().map(|each| &each.configuration);
        let (result, cost) = self.timed(|| match configuration {
            Some(configuration) => runner.time(configuration, repeats, timer),
            None => runner.time_automatic(repeats, timer),
        });
        self.launches += u64::from(repeats);
        if let Some(attempt) = attempt {
            attempt.is_warm = true;
            attempt.note_launch_cost(cost / repeats);
        }
        match result {
            Ok(time) if !time.is_zero() => {
                self.clock_failures = 0;
                Ok(Reading::Sample(time.as_nanos() as f64 / f64::from(repeats)))
            }
            Ok(_) | Err(Failure::BadClock) => self.after_bad_clock(repeats, cost),
            Err(failure) => {
                self.clock_failures = 0;
                Err(failure)
            }
        }
    }

    fn after_bad_clock(&mut self, repeats: u32, cost: Duration) -> Result<Reading, Failure> {
        self.clock_failures += 1;
        if self.clock_failures < CLOCK_TRIES {
            // A quick launch may be shorter than one tick.
            if cost < WALL_SAMPLE {
                self.least_repeats = (repeats * 4).min(MAX_REPEATS);
            }
            return Ok(Reading::Retry);
        }
        self.clock_failures = 0;
        self.least_repeats = 1;
        if self.timer != Timer::Device {
            return Err(Failure::BadClock);
        }
        self.timer = Timer::Wall;
        // The wall clock also counts what a driver compiles at a kernel's first launch.
        if self.warm_up == WarmUp::None {
            self.warm_up = WarmUp::Launch;
        }
        Ok(Reading::ClockChanged)
    }

    fn timed<T>(&self, work: impl FnOnce() -> T) -> (T, Duration) {
        let start = self.environment.elapsed();
        let value = work();
        (value, self.environment.elapsed().saturating_sub(start))
    }
}
