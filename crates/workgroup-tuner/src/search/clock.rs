//! Takes samples, by a clock that has earned trust.

use std::time::{Duration, Instant};

use tuner_cache::{Timer, WorkgroupSize};

use crate::{Failure, Runner};

/// A sample this long dwarfs a device clock's resolution.
const DEVICE_SAMPLE: Duration = Duration::from_micros(200);
/// A sample this long dwarfs the cost of submitting and waiting. None is made longer by repeating.
const WALL_SAMPLE: Duration = Duration::from_millis(2);
const MAX_REPEATS: u32 = 64;
const CLOCK_CHECKS: usize = 3;
/// Tries at one sample before its clock is given up on.
const TRIES: usize = 3;

#[derive(Debug)]
pub(super) struct Clock {
    pub timer: Timer,
    /// The same for every size, so that fixed costs weigh the same. `None` before calibration.
    repeats: Option<u32>,
    pub launches: u64,
    /// The sum of all samples, by the clock that took them.
    pub measured: Duration,
}

impl Clock {
    pub(super) fn new(has_device_clock: bool, launches: u64) -> Self {
        let timer = if has_device_clock { Timer::Device } else { Timer::Wall };
        Self { timer, repeats: None, launches, measured: Duration::ZERO }
    }

    /// Nanoseconds for one launch. [`Failure::BadClock`] means that this timer is of no use.
    pub(super) fn sample(
        &mut self,
        runner: &mut dyn Runner,
        size: Option<WorkgroupSize>,
    ) -> Result<f64, Failure> {
        let repeats = match self.repeats {
            Some(repeats) => repeats,
            None => self.calibrate(runner, size)?,
        };
        self.repeats = Some(repeats);
        let time = (0..TRIES)
            .map(|_| self.time(runner, size, repeats))
            .find(|time| *time != Err(Failure::BadClock));
        Ok(time.unwrap_or(Err(Failure::BadClock))?.as_nanos() as f64 / f64::from(repeats))
    }

    pub(super) fn fall_back_to_wall(&mut self) {
        (self.timer, self.repeats) = (Timer::Wall, None);
    }

    /// Finds how often to repeat a short kernel, and checks the clock. Its samples are warm-ups.
    fn calibrate(
        &mut self,
        runner: &mut dyn Runner,
        size: Option<WorkgroupSize>,
    ) -> Result<u32, Failure> {
        let long_enough = if self.timer == Timer::Device { DEVICE_SAMPLE } else { WALL_SAMPLE };
        let mut repeats = 1;
        loop {
            // The fastest of a few, so that one hiccup does not pass for a long kernel.
            let timings: Vec<_> = (0..CLOCK_CHECKS)
                .map(|_| (Instant::now(), self.time(runner, size, repeats)))
                .map(|(start, time)| (time, start.elapsed()))
                .collect();
            let wall = timings.iter().map(|timing| timing.1).min().unwrap_or_default();
            let times: Result<Vec<_>, _> = timings.into_iter().map(|timing| timing.0).collect();
            let is_last = repeats == MAX_REPEATS || wall >= WALL_SAMPLE;
            match times {
                // One launch may be shorter than a tick.
                Err(Failure::BadClock) if !is_last => {}
                Err(failure) => return Err(failure),
                Ok(times) if is_last || times.iter().all(|&time| time >= long_enough) => {
                    return Ok(repeats);
                }
                Ok(_) => {}
            }
            repeats *= 4;
        }
    }

    fn time(
        &mut self,
        runner: &mut dyn Runner,
        size: Option<WorkgroupSize>,
        repeats: u32,
    ) -> Result<Duration, Failure> {
        self.launches += u64::from(repeats);
        let time = match size {
            Some(size) => runner.time(size, repeats, self.timer),
            None => runner.time_automatic(repeats, self.timer),
        }?;
        self.measured = self.measured.saturating_add(time);
        if time.is_zero() { Err(Failure::BadClock) } else { Ok(time) }
    }
}
