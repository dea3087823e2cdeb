//! Takes a sample on a GPU, in the same way through every API.
//!
//! Restoring a buffer is never part of the time:
//! - In OpenCL, each launch has its own profiling event.
//! - In CUDA, each launch has its own pair of events, or a sample has one pair if nothing is restored. The
//!   stream is held until the whole sample is queued, so that the host's time falls between no pair.
//! - In wgpu, the timestamp that begins a pass need not wait for earlier commands. So the time counts from
//!   the end of an empty pass after the copy, if that is later.
//! - By the wall's clock, each launch is timed alone, less the usual time of an empty submission.
//!
//! All but OpenCL's times include the device's pause between two launches, of a microsecond or two.

use std::collections::VecDeque;
use std::ops::Range;
use std::time::Duration;

use tuner_cache::Timer;

use crate::Failure;

/// APIs limit how many timestamps one submission may have.
pub(crate) const LARGEST_BATCH: u32 = 1024;
/// The device's clock may differ from the wall's by this factor.
const CLOCKS_AGREE_WITHIN: f64 = 1.5;
/// The most that submitting and waking up should add to the wall's time.
const LONGEST_ROUND_TRIP: Duration = Duration::from_millis(4);
/// What the ticks of a coarse clock may add to the device's.
const LONGEST_TICK: Duration = Duration::from_micros(100);
const ROUND_TRIPS_REMEMBERED: usize = 31;
/// However slow an empty round trip was, one part in so many of a sample is left.
const LEAST_REMAINDER: u32 = 128;
/// A batch this long shows a slow clock, however slow the round trip is.
const TELLING_BATCH: Duration = Duration::from_millis(40);
/// A clock that has not kept up in so many batches, which were too short to tell why, gets a long one.
const DOUBTS_BEFORE_A_LONG_BATCH: u32 = 3;

/// One kernel with its arguments, on a queue that runs commands in order.
pub trait Workload {
    /// Whether anything has to be done before each launch, such as restoring a buffer.
    fn has_reset(&self) -> bool;

    /// Does that, and waits until it is done.
    ///
    /// # Errors
    ///
    /// As for [`Runner::time`](crate::Runner::time).
    fn reset(&mut self) -> Result<(), Failure>;

    /// The most launches that one [`Self::run`] can take.
    fn largest_batch(&self) -> u32 {
        LARGEST_BATCH
    }

    /// Queues so many launches with a reset between each two, and then waits once. With no launches
    /// it submits an empty command, and waits for that.
    ///
    /// # Errors
    ///
    /// As for [`Runner::time`](crate::Runner::time).
    fn run(&mut self, launches: u32, timer: Timer) -> Result<Batch, Failure>;
}

/// What the clocks showed of one [`Workload::run`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Batch {
    /// The time from submitting the first command to the end of the wait.
    pub wall: Duration,
    /// For [`Timer::Device`], the readings of that clock in nanoseconds between which the kernel
    /// ran, in order. No reset may fall inside one.
    pub intervals: Vec<Range<u64>>,
}

impl Batch {
    /// A batch with these fields.
    pub fn new(wall: Duration, intervals: Vec<Range<u64>>) -> Self {
        Self { wall, intervals }
    }
}

/// Times the launches of a [`Workload`], for [`Runner::time`](crate::Runner::time). Keep one for each
/// device.
///
/// Resets are never part of the time. The device's clock is checked against the wall's, and the
/// wall's time is given less that of submitting and waiting.
#[derive(Clone, Debug, Default)]
pub struct Stopwatch {
    /// Whether the device's clock has once kept up with the wall's. A batch can be late for many
    /// reasons, but a slow clock can never keep up.
    has_kept_up: bool,
    /// How many batches have shown neither that it keeps up nor that it is slow.
    doubts: u32,
    /// The latest times of an empty command.
    round_trips: VecDeque<Duration>,
}

impl Stopwatch {
    /// How long `repeats` launches take together.
    ///
    /// # Errors
    ///
    /// The workload's, or [`Failure::BadClock`] if the device's clock gave zeros, ran backwards or
    /// disagreed with the wall's.
    pub fn time(
        &mut self,
        workload: &mut dyn Workload,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        // The wall clock cannot leave out a reset that is queued between two launches.
        let is_timed_alone = timer != Timer::Device && workload.has_reset();
        let largest = if is_timed_alone { 1 } else { workload.largest_batch().max(1) };
        let (mut total, mut batches, mut left) = (Duration::ZERO, 0, repeats);
        while left > 0 {
            let launches = left.min(largest);
            if workload.has_reset() {
                workload.reset()?;
            }
            let batch = workload.run(launches, timer)?;
            if timer == Timer::Device {
                total += self.device_time(&batch)?;
                self.settle_doubt(workload, batch.wall / launches)?;
            } else {
                total += batch.wall;
                self.time_round_trip(workload)?;
            }
            batches += 1;
            left -= launches;
        }
        if timer == Timer::Device {
            return Ok(total);
        }
        Ok(total.saturating_sub(self.usual_round_trip() * batches).max(total / LEAST_REMAINDER))
    }

    fn device_time(&mut self, batch: &Batch) -> Result<Duration, Failure> {
        let (Some(first), Some(last)) = (batch.intervals.first(), batch.intervals.last()) else {
            return Err(Failure::BadClock);
        };
        let mut nanoseconds = 0u64;
        for interval in &batch.intervals {
            if interval.start == 0 || interval.end < interval.start {
                return Err(Failure::BadClock);
            }
            nanoseconds = nanoseconds.saturating_add(interval.end - interval.start);
        }
        let time = Duration::from_nanos(nanoseconds);

        let span = Duration::from_nanos(last.end.saturating_sub(first.start)).max(time);
        let generous_span = span.mul_f64(CLOCKS_AGREE_WITHIN);
        let runs_fast = span > batch.wall.mul_f64(CLOCKS_AGREE_WITHIN) + LONGEST_TICK;
        let runs_slow = generous_span + LONGEST_ROUND_TRIP < batch.wall;
        if runs_fast || (runs_slow && !self.has_kept_up) {
            return Err(Failure::BadClock);
        }
        self.has_kept_up |= generous_span >= batch.wall;
        Ok(time)
    }

    /// `launch` is what one launch has just cost by the wall clock.
    fn settle_doubt(
        &mut self,
        workload: &mut dyn Workload,
        launch: Duration,
    ) -> Result<(), Failure> {
        if self.has_kept_up {
            return Ok(());
        }
        if self.doubts + 1 == DOUBTS_BEFORE_A_LONG_BATCH {
            let mut launch = launch;
            if workload.has_reset() {
                // A reset comes between each two launches, and may cost far more than they do.
                workload.reset()?;
                launch = launch.max(workload.run(2, Timer::Wall)?.wall / 2);
                workload.reset()?;
            }
            let launches = (TELLING_BATCH.div_duration_f64(launch) as u32)
                .min(workload.largest_batch())
                .max(1);
            // After a failure the count stays, so the next sample is put to the same test.
            self.device_time(&workload.run(launches, Timer::Device)?)?;
        }
        self.doubts = self.doubts.saturating_add(1);
        Ok(())
    }

    fn time_round_trip(&mut self, workload: &mut dyn Workload) -> Result<(), Failure> {
        if self.round_trips.len() == ROUND_TRIPS_REMEMBERED {
            self.round_trips.pop_front();
        }
        self.round_trips.push_back(workload.run(0, Timer::Wall)?.wall);
        Ok(())
    }

    /// The lower median, because taking off too much would exaggerate every difference.
    fn usual_round_trip(&self) -> Duration {
        let mut sorted = Vec::from(self.round_trips.clone());
        sorted.sort();
        sorted.get(sorted.len().saturating_sub(1) / 2).copied().unwrap_or_default()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const MILLISECOND: u64 = 1_000_000;

    /// A launch takes 1 ms, a reset 100 ms, and a round trip `latency`.
    struct Fake {
        clock_rate: f64,
        latency: u64,
        waits: u32,
        largest: u32,
    }

    impl Workload for Fake {
        fn has_reset(&self) -> bool {
            true
        }

        fn reset(&mut self) -> Result<(), Failure> {
            Ok(())
        }

        fn run(&mut self, launches: u32, _: Timer) -> Result<Batch, Failure> {
            self.waits += 1;
            self.largest = self.largest.max(launches);
            let read =
                |milliseconds| 1 + ((milliseconds * MILLISECOND) as f64 * self.clock_rate) as u64;
            let starts = (0..u64::from(launches)).map(|launch| launch * 101);
            let busy = (u64::from(launches) * 101).saturating_sub(100) * MILLISECOND;
            let intervals = starts.map(|start| read(start)..read(start + 1)).collect();
            Ok(Batch::new(Duration::from_nanos(busy + self.latency), intervals))
        }
    }

    fn fake(clock_rate: f64) -> Fake {
        Fake { clock_rate, latency: MILLISECOND / 2, waits: 0, largest: 0 }
    }

    #[test]
    fn neither_clock_counts_resets_or_waiting() {
        for (timer, waits) in [(Timer::Device, 1), (Timer::Wall, 16)] {
            let mut workload = fake(1.0);
            let time = Stopwatch::default().time(&mut workload, 8, timer);
            assert_eq!((time, workload.waits), (Ok(Duration::from_millis(8)), waits));
        }
    }

    #[test]
    fn a_clock_that_runs_fast_or_slow_is_refused() {
        for rate in [0.0, 1.0 / 42.0, 0.5, 2.0, 83.0] {
            let time = Stopwatch::default().time(&mut fake(rate), 8, Timer::Device);
            assert_eq!(time, Err(Failure::BadClock), "{rate}");
        }
    }

    #[test]
    fn a_slow_clock_is_found_out_even_if_every_sample_is_short() {
        /// A launch takes 0.1 ms, and a round trip 0.5 ms.
        struct Short(u64);

        impl Workload for Short {
            fn has_reset(&self) -> bool {
                false
            }

            fn reset(&mut self) -> Result<(), Failure> {
                Ok(())
            }

            fn run(&mut self, launches: u32, _: Timer) -> Result<Batch, Failure> {
                let busy = u64::from(launches) * MILLISECOND / 10;
                let interval = 1..1 + busy / self.0;
                Ok(Batch::new(Duration::from_nanos(busy + MILLISECOND / 2), vec![interval]))
            }
        }

        for (slowness, failures) in [(1, 0), (3, 8)] {
            let mut stopwatch = Stopwatch::default();
            let samples = (0..10).map(|_| stopwatch.time(&mut Short(slowness), 5, Timer::Device));
            assert_eq!(samples.filter(Result::is_err).count(), failures);
        }
    }

    #[test]
    fn the_batch_that_settles_a_doubt_counts_its_resets() {
        // The round trip keeps each single launch from showing that the clock keeps up.
        let (mut stopwatch, mut workload) = (Stopwatch::default(), fake(1.0));
        workload.latency = 2 * MILLISECOND;
        for _ in 0..DOUBTS_BEFORE_A_LONG_BATCH {
            stopwatch.time(&mut workload, 1, Timer::Device).unwrap();
        }
        assert_eq!((workload.waits, workload.largest), (DOUBTS_BEFORE_A_LONG_BATCH + 2, 2));
    }

    #[test]
    fn a_late_batch_does_not_discredit_a_clock_that_has_kept_up() {
        let (mut stopwatch, mut late) = (Stopwatch::default(), fake(1.0));
        late.latency = 200 * MILLISECOND;
        assert_eq!(stopwatch.time(&mut late, 1, Timer::Device), Err(Failure::BadClock));
        stopwatch.time(&mut fake(1.0), 8, Timer::Device).unwrap();
        assert_eq!(stopwatch.time(&mut late, 1, Timer::Device), Ok(Duration::from_millis(1)));
    }
}
