//! What the engine asks of its driver, and what comes back. All of it can cross a pipe as data.

use std::time::Duration;

use hwid_core::Configuration;
use serde::{Deserialize, Serialize};
use tuner_cache::Timer;

use crate::{Failure, Setup};

/// One thing for the driver to do. It is at most one build, one sample or one check.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Task {
    /// Get ready to launch, and give [`Reply::SetUp`]. This comes first.
    ///
    /// Any failure but [`Failure::Fatal`] and [`Failure::ProvesNothing`] is taken to be the default's.
    /// If that was merely the first combination of the parameters, the task comes again with the next.
    SetUp {
        /// The configuration to beat, whose output may serve as the right result. It is `None` where
        /// only the size is tuned and the space names no default.
        default: Option<Configuration>,
    },
    /// Compile this configuration, and keep the build until it is released. [`Reply::Built`] may say
    /// what it needs.
    Build(Configuration),
    /// Start on these builds in the background, soonest first, in place of the last list. It is asked
    /// only of a driver that has builders.
    BuildAhead(Vec<Configuration>),
    /// Free the build of a configuration that has lost. It is built again before any further use.
    Release(Configuration),
    /// Launch a configuration, and give the [`Reply::Score`] of one launch.
    Sample {
        /// It has been built.
        configuration: Configuration,
        /// How many launches to take the mean of.
        repeats: u32,
        /// The clock to read, which is the device's only if [`Setup::has_device_clock`].
        timer: Timer,
    },
    /// The same with the size left to the driver, if [`Setup::has_automatic_size`]. That cannot win, but
    /// without a default the gain is measured against it.
    SampleAutomatic {
        /// How many launches to take the mean of.
        repeats: u32,
        /// The clock to read.
        timer: Timer,
    },
    /// Launch a configuration from the initial data, and fail if its output is wrong. It is asked only
    /// as deep as [`Brief::checks`](crate::Brief::checks) offers.
    Check(Configuration, Depth),
    /// Nothing is left to do, and nothing need be told.
    Stop,
}

/// How thorough a check is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub enum Depth {
    /// One launch on the data that is timed. Whatever might win gets it.
    Usual,
    /// A dearer check, such as one on other data. Whatever leads or will be stored gets it, after the
    /// usual one.
    Further,
}

/// What a [`Task`] gave.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub enum Reply {
    /// It went well, and has nothing to tell.
    Nothing,
    /// What setting up has shown.
    SetUp(Setup),
    /// What a build needs.
    Built {
        /// Its bytes of workgroup memory, if they are known.
        workgroup_memory: Option<u32>,
    },
    /// The score of one launch, which is above zero and better when lower. A time is in nanoseconds.
    Score(f64),
}

impl Reply {
    /// The score of `repeats` launches that took `time` together.
    pub fn of_time(time: Duration, repeats: u32) -> Self {
        Self::Score(time.as_nanos() as f64 / f64::from(repeats))
    }
}

/// What came of a [`Task`].
#[derive(Clone, Debug, PartialEq)]
pub struct Done {
    /// Its reply. A failure puts the task's configuration out, and the search goes on unless it is
    /// [`Failure::Fatal`].
    pub result: Result<Reply, Failure>,
    /// How long the task took by the wall clock, which counts against the budget.
    pub cost: Duration,
}

impl Done {
    /// Whether a hang was waited out. One that is only told again, as of a shared build, takes no time.
    pub(crate) fn has_hung(&self) -> bool {
        let timeout = self.result.as_ref().err().and_then(Failure::timeout);
        timeout.is_some_and(|timeout| self.cost >= timeout / 2)
    }
}
