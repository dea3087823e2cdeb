use std::time::Duration;

use hwid_core::Configuration;
use tuner_cache::{Metric, Origin, Timer};

/// How long one configuration takes right now, from a [`Benchmark`](crate::Benchmark).
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Timing {
    /// What was timed.
    pub configuration: Configuration,
    /// Whether that is a stored configuration. If not, it is the default.
    pub is_tuned: bool,
    /// Where a look-up found it. `None` if there was no look-up.
    pub origin: Option<Origin>,
    /// The median time of one launch, in nanoseconds.
    pub median_ns: f64,
    /// The standard deviation of the samples in nanoseconds, estimated so that outliers do not
    /// inflate it.
    pub spread_ns: f64,
    /// What was measured in place of those two, which are then 0, for a job with a metric.
    pub reading: Option<MetricReading>,
    /// How many samples were taken.
    pub samples: u32,
    /// The clock that they were taken by.
    pub timer: Timer,
    /// Whether its output was right both before and after the samples.
    pub verified: bool,
    /// What bears on how far the time can be trusted, such as another program on the GPU.
    pub notes: Vec<String>,
}

/// The figure of a [`Timing`] that is no time.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct MetricReading {
    /// What it stands for.
    pub metric: Metric,
    /// The median, in the metric's unit.
    pub value: f64,
    /// The robust standard deviation of the samples, in that unit.
    pub spread: f64,
}

impl Timing {
    /// A time to sample for that suits most kernels.
    pub const USUAL_TIME: Duration = Duration::from_secs(1);
}
