//! How finely a final has to tell times apart, and how finely its clock can.
//!
//! Two finalists that read the same whole number of ticks in nearly every launch may still differ by
//! almost a tick. That counts as doubt, and not as a tie.

use tuner_cache::Timer;

use crate::sampling::Meter;
use crate::sampling::stats::{self, LogRatio};

/// Of the time that a GPU's clock gives for one launch, up to so many nanoseconds may be the cost
/// of launching, which is the same for every configuration. They stand in for a measurement.
const LAUNCH_COST_BY_DEVICE: f64 = 1_500.0;
const LAUNCH_COST_BY_WALL: f64 = 6_000.0;
/// A kernel is taken to account for at least this share of its measured time.
const LEAST_SHARE: f64 = 0.4;

#[derive(Clone, Copy, Debug)]
pub(super) struct Precision {
    /// Whether the device is quiet enough to hold every result to the narrowest bound. A CPU is
    /// shared with the rest of the system, and is not.
    pub is_strict: bool,
    /// The least share of the best measured time that is the kernel's own. The cost of launching
    /// shrinks every difference between two kernels by that factor.
    share: f64,
    /// The nanoseconds of one tick. `None` for the wall clock.
    tick: Option<f64>,
}

impl Precision {
    /// `best_time` is in nanoseconds.
    pub(super) fn new(is_gpu: bool, meter: &Meter, best_time: f64) -> Self {
        let (timer, tick) = (meter.timer, meter.tick);
        let launch_cost = match timer {
            _ if !is_gpu => 0.0,
            Timer::Device => {
                meter.launch_cost.map_or(LAUNCH_COST_BY_DEVICE, |cost| cost.as_nanos() as f64)
            }
            Timer::Wall => LAUNCH_COST_BY_WALL,
            _ => 0.0,
        };
        Self {
            is_strict: is_gpu,
            share: (1.0 - launch_cost / best_time).max(LEAST_SHARE),
            tick: (timer == Timer::Device).then_some(tick.as_nanos() as f64),
        }
    }

    /// How much slower the kernel behind `samples` may be than the one behind `rival`.
    pub(super) fn ratio(self, samples: &[f64], rival: &[f64]) -> LogRatio {
        let LogRatio { estimate, mut margin } = LogRatio::between(samples, rival);
        // If every launch reads the same whole number of ticks, that looks like no noise at all.
        // Yet the times may differ by nearly a tick.
        if let Some(tick) = self.tick
            && [samples, rival].iter().all(|each| is_stuck_on_a_tick(each, tick))
        {
            margin = margin.max(tick / stats::fastest(samples).min(stats::fastest(rival)));
        }
        LogRatio { estimate: estimate / self.share, margin: margin / self.share }
    }

    /// Turns a result of [`Self::ratio`] back into one of measured times.
    pub(super) fn as_measured(self, ratio: LogRatio) -> LogRatio {
        LogRatio { estimate: ratio.estimate * self.share, margin: ratio.margin * self.share }
    }
}

fn is_stuck_on_a_tick(samples: &[f64], tick: f64) -> bool {
    let on_a_tick = samples.iter().filter(|&&sample| sample % tick == 0.0).count();
    on_a_tick * 2 > samples.len() && stats::spread(samples) == 0.0
}
