//! What is known of one configuration.

use std::time::Duration;

use hwid_core::text::excerpt;
use hwid_core::{Configuration, WorkgroupLimits};

use super::{FEWEST_SAMPLES, LONG_LAUNCH, stats};
use crate::{Failure, Scores, Status, Trial};

/// How far an attempt's output has been found right in this search.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Checked {
    No,
    /// It has passed the usual check, and there is a further one.
    Partly,
    /// It has passed every check that there is.
    Fully,
    /// It has passed the usual check, and failed the further one.
    FailedFurther,
}

#[derive(Debug)]
pub(crate) struct Attempt {
    /// Its number in the grid.
    pub index: usize,
    pub configuration: Configuration,
    pub scores: Scores,
    /// The score of each sample that was taken while exploring.
    pub samples: Vec<f64>,
    /// A first reading that was too rough to count, and only tells how often to repeat the launch.
    pub pilot: Option<f64>,
    /// How many launches a sample of it should have.
    pub repeats: u32,
    pub failure: Option<Failure>,
    pub failed_to_build: bool,
    pub is_built: bool,
    /// The bytes of workgroup memory that its build uses, if that is known.
    pub memory: Option<u32>,
    /// Whether it has been launched since it was built.
    pub is_warm: bool,
    pub checked: Checked,
    /// Whether the journal says that it agreed with the default's output.
    pub agreed_earlier: bool,
    /// Whether its samples or its failure come from the journal.
    pub is_reused: bool,
    pub build_time: Option<Duration>,
    /// The least that one launch has cost by the wall clock, with its resets and its waiting.
    pub launch_cost: Option<Duration>,
    /// The least that a check of it has cost.
    pub check_cost: Option<Duration>,
}

impl Attempt {
    pub(crate) fn new(index: usize, configuration: Configuration, scores: Scores) -> Self {
        Self {
            index,
            configuration,
            scores,
            samples: Vec::new(),
            failure: None,
            failed_to_build: false,
            is_built: false,
            memory: None,
            is_warm: false,
            checked: Checked::No,
            is_reused: false,
            build_time: None,
            launch_cost: None,
            check_cost: None,
            pilot: None,
            repeats: 1,
            agreed_earlier: false,
        }
    }

    /// The score that it is ranked by. `None` if it has failed or has no sample.
    ///
    /// Interference only ever adds time, so of a few samples the fastest is the truest.
    pub(crate) fn score(&self) -> Option<f64> {
        if self.failure.is_some() || self.samples.is_empty() {
            return None;
        }
        Some(stats::fastest(&self.samples))
    }

    /// How long one launch keeps the device busy, if its score tells.
    pub(crate) fn launch_time(&self) -> Option<Duration> {
        self.time().filter(|_| self.scores == Scores::Times)
    }

    /// Its score, if that is a time.
    pub(crate) fn time(&self) -> Option<Duration> {
        let time = self.score().filter(|_| self.scores != Scores::Metric)?;
        Some(Duration::from_nanos(time as u64))
    }

    /// Whether a launch of it is known to outlast most interruptions, and so is dear to repeat.
    pub(crate) fn is_long(&self) -> bool {
        let launch = self.launch_time().unwrap_or(self.expected_cost());
        launch.as_nanos() as f64 >= LONG_LAUNCH
    }

    /// Its score, or else a rough idea of it.
    pub(crate) fn estimate(&self) -> Option<f64> {
        self.score().or(self.pilot)
    }

    /// Whether its output matched the reference. `None` if the two were never compared.
    pub(crate) fn agrees(&self) -> Option<bool> {
        match self.failure {
            Some(Failure::WrongResult(_)) => Some(false),
            _ => (self.checked != Checked::No || self.agreed_earlier).then_some(true),
        }
    }

    /// Whether a device with these `limits` can launch it.
    pub(crate) fn is_within(&self, limits: WorkgroupLimits) -> bool {
        limits.allows(self.configuration.workgroup_size)
            && self.memory.is_none_or(|bytes| bytes <= limits.max_memory)
    }

    pub(crate) fn note_check_cost(&mut self, cost: Duration) {
        self.check_cost = Some(self.check_cost.map_or(cost, |known| known.min(cost)));
        self.note_launch_cost(cost);
    }

    pub(crate) fn note_launch_cost(&mut self, cost: Duration) {
        self.launch_cost = Some(self.launch_cost.map_or(cost, |known| known.min(cost)));
    }

    /// What one more launch is expected to take from the budget.
    pub(crate) fn expected_cost(&self) -> Duration {
        self.launch_cost.or(self.launch_time()).unwrap_or_default()
    }

    /// What one more sample is expected to take from the budget.
    pub(crate) fn expected_sample_cost(&self) -> Duration {
        self.expected_cost().saturating_mul(self.repeats)
    }

    /// `raced` are its samples from the final. They take the place of those from exploring, unless
    /// there are fewer of them.
    pub(crate) fn trial(&self, raced: &[f64]) -> Trial {
        let status = match &self.failure {
            None => Status::Ok,
            Some(failure) if failure.is_wrong_result() => Status::WrongResult,
            Some(Failure::Crashed(_)) => Status::Crashed,
            Some(Failure::TimedOut(_) | Failure::Hung { .. }) => Status::TimedOut,
            Some(_) => Status::Failed,
        };
        let mut trial = Trial {
            verified: self.checked == Checked::Fully && status == Status::Ok,
            reused: self.is_reused,
            failed_to_build: self.failed_to_build,
            build_ns: self.build_time.map(|time| time.as_nanos() as u64),
            workgroup_memory: self.memory,
            detail: self.failure.as_ref().map(detail),
            ..Trial::new(self.configuration.clone(), status)
        };
        if status == Status::Ok {
            let samples = if raced.len() >= self.samples.len() { raced } else { &self.samples };
            trial.samples = samples.len() as u32;
            let median = stats::median(samples);
            let spread = (samples.len() >= FEWEST_SAMPLES).then(|| stats::spread(samples));
            if self.scores == Scores::Metric {
                (trial.metric, trial.metric_spread) = (Some(median), spread);
            } else {
                trial.median_ns = Some(median.round() as u64);
                trial.spread_ns = spread.map(|spread| spread.round() as u64);
            }
        }
        trial
    }
}

/// A failure as one short, printable line.
pub(crate) fn detail(failure: &Failure) -> String {
    excerpt(&failure.to_string(), 400)
}
