//! An outcome as `hwid tune --json` prints it.

use std::collections::BTreeMap;
use std::fmt;

use gpu_tuner::{Outcome, Provenance, Status, Trial};
use hwid_core::{Configuration, Params, Target, TopologyHash, WorkgroupSize};
use serde::{Deserialize, Serialize};
use tuner_cache::{L2Cache, Metric, Timer, TunerProgramKey};

use crate::Outline;

/// The result of tuning one spec. It is one element of the array that `hwid tune --json` prints.
///
/// A field without its own description means the same as in [`Outcome`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Report {
    /// The spec's path.
    pub spec: String,
    /// The device's name. `None` for a replay that names none.
    pub device: Option<String>,
    /// The winner's size. `None` only for a replayed spec that has no launch.
    pub workgroup_size: Option<WorkgroupSize>,
    /// The winner's parameters.
    pub params: Params,
    /// The spec's `[problem]`.
    pub problem: Params,
    pub median_ns: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub metric: Option<Metric>,
    /// The winner's median in the unit of that metric. Each `value` here takes the place of a time.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// The winner's speed in GFLOP/s, if the spec gives `flops`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gflops: Option<f64>,
    /// The winner's speed in GB/s, if the spec gives `bytes`.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gb_per_s: Option<f64>,
    pub from: Provenance,
    pub key: Option<TunerProgramKey>,
    pub topology_hash: Option<TopologyHash>,
    pub launches: u64,
    pub timer: Timer,
    pub l2: Option<L2Cache>,
    pub verified: bool,
    pub provisional: bool,
    pub under_load: bool,
    #[serde(default)]
    pub notes: Vec<String>,
    /// How many configurations meet the restrictions. `None` for a record that does not say.
    pub space: Option<u64>,
    /// The finalists, fastest first. Where only the size is tuned, every other size follows.
    pub candidates: Vec<Candidate>,
    pub trials: Vec<ReportedTrial>,
    pub gain: Option<ReportedGain>,
    pub not_saved: Option<String>,
    /// The sweep's winners that may serve other problems, in the same order at each of its problems.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub travellers: Vec<ReportedTraveller>,
}

/// One of a [`Report`]'s candidates. Its fields are those of a [`Trial`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct Candidate {
    pub size: Option<WorkgroupSize>,
    pub params: Params,
    pub status: Status,
    pub median_ns: Option<u64>,
    pub spread_ns: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    /// The robust standard deviation of its values.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value_spread: Option<f64>,
    pub samples: u32,
    pub detail: Option<String>,
    /// Whether it is the spec's default.
    #[serde(default)]
    pub is_default: bool,
}

/// One of a [`Report`]'s trials. Its fields are those of a [`Trial`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ReportedTrial {
    pub params: Params,
    pub workgroup_size: Option<WorkgroupSize>,
    pub status: Status,
    pub median_ns: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
    pub samples: u32,
    pub verified: bool,
    pub reused: bool,
    pub detail: Option<String>,
}

/// A [`Report`]'s gain. Its figures are those of a [`Gain`](gpu_tuner::Gain).
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[allow(missing_docs)]
pub struct ReportedGain {
    /// The default's size. `None` for the driver's own choice.
    pub over: Option<WorkgroupSize>,
    /// The default's parameters.
    pub over_params: Params,
    pub speedup: f64,
    pub uncertainty: f64,
    pub is_real: bool,
}

/// A winner of some problem of a sweep, at the problem of one [`Report`].
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ReportedTraveller {
    /// Its parameters.
    pub params: Params,
    /// Its size here, or where it won if it cannot be launched here. `None` if the spec has no launch.
    pub workgroup_size: Option<WorkgroupSize>,
    /// Its time here, as measured beside the others. `None` if it cannot be launched here.
    pub median_ns: Option<u64>,
    /// What takes the place of that time, if the report has a metric.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub value: Option<f64>,
}

/// Gives each of these a method for its one figure, whichever field has it.
macro_rules! with_median {
    ($($type:ty),+) => {$(
        impl $type {
            /// Its `value`, or else its time in nanoseconds. It is above zero.
            pub fn median(&self) -> Option<f64> {
                self.value.or(self.median_ns.map(|ns| ns.max(1) as f64))
            }
        }
    )+};
}

with_median!(Report, Candidate, ReportedTrial, ReportedTraveller);

impl Candidate {
    /// Its spread, in the unit of its [median](Self::median).
    pub fn spread(&self) -> Option<f64> {
        self.value_spread.or(self.spread_ns.map(|ns| ns as f64))
    }
}

/// The speed-up with its uncertainty, such as `1.35× ± 0.04`.
impl fmt::Display for ReportedGain {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Self { speedup, uncertainty, .. } = *self;
        if uncertainty == 0.0 {
            write!(f, "{speedup:.2}×")
        } else if uncertainty < speedup / 4.0 {
            write!(f, "{speedup:.2}× ± {uncertainty:.2}")
        } else {
            // The uncertainty is symmetric on a log scale, which matters once it is this wide.
            let factor = (uncertainty / speedup).exp();
            write!(f, "{:.1}× to {:.1}×", speedup / factor, speedup * factor)
        }
    }
}

impl Report {
    /// `target` is the device that was tuned on, and `None` for a replay.
    pub fn new(outline: &Outline, target: Option<&Target>, outcome: &Outcome) -> Self {
        let has_size = outline.space().has_size();
        let size = |configuration: &Configuration| has_size.then_some(configuration.workgroup_size);
        let winner = &outcome.configuration;
        // So many things in each nanosecond are as many billions in each second.
        let rate =
            |amount: Option<f64>| Some(amount? / outcome.median_ns.filter(|&ns| ns > 0)? as f64);

        // A record keeps the default's time, but does not say which of its finalists that is.
        let default = match outcome.from {
            Provenance::Cache => outline.default(outline.name()).ok(),
            _ => outcome.default.clone(),
        };
        let value = |trial: &Trial| Some(outcome.metric.as_ref()?.value(trial.metric?));
        let value_spread =
            |trial: &Trial| Some(value(trial)? * trial.metric_spread? / trial.metric?);
        let candidate = |trial: &Trial| Candidate {
            size: size(&trial.configuration),
            params: trial.configuration.params.clone(),
            status: trial.status,
            median_ns: trial.median_ns,
            spread_ns: trial.spread_ns,
            value: value(trial),
            value_spread: value_spread(trial),
            samples: trial.samples,
            detail: trial.detail.clone(),
            is_default: default.as_ref() == Some(&trial.configuration),
        };
        let reported = |trial: &Trial| ReportedTrial {
            params: trial.configuration.params.clone(),
            workgroup_size: size(&trial.configuration),
            status: trial.status,
            median_ns: trial.median_ns,
            value: value(trial),
            samples: trial.samples,
            verified: trial.verified,
            reused: trial.reused,
            detail: trial.detail.clone(),
        };
        let candidates = if outline.space().has_params() {
            outcome.finalists.iter().collect()
        } else {
            outcome.ranked()
        };
        Self {
            spec: outline.name().into(),
            device: target.map(|target| target.name.clone()),
            workgroup_size: size(winner),
            params: winner.params.clone(),
            problem: outline.space().problem().clone(),
            median_ns: outcome.median_ns,
            metric: outcome.metric.clone(),
            value: outcome
                .finalists
                .iter()
                .find(|each| each.configuration == *winner)
                .and_then(value),
            gflops: rate(outline.flops(winner)),
            gb_per_s: rate(outline.bytes(winner)),
            from: outcome.from,
            key: outcome.key.clone(),
            topology_hash: outcome.topology_hash,
            launches: outcome.launches,
            timer: outcome.timer,
            verified: outcome.verified,
            provisional: outcome.provisional,
            under_load: outcome.under_load,
            l2: outcome.l2,
            notes: outcome.notes.clone(),
            space: outcome.coverage.map(|coverage| coverage.configurations),
            candidates: candidates.into_iter().map(candidate).collect(),
            trials: outcome.trials.iter().map(reported).collect(),
            gain: outcome.gain.as_ref().map(|gain| ReportedGain {
                over: gain.over.as_ref().and_then(size),
                over_params: gain.over.as_ref().map(|over| over.params.clone()).unwrap_or_default(),
                speedup: gain.speedup,
                uncertainty: gain.uncertainty,
                is_real: gain.is_real,
            }),
            not_saved: outcome.not_saved.clone(),
            travellers: Vec::new(),
        }
    }

    /// The default's [median](Self::median), if it was among the finalists.
    pub fn median_of_default(&self) -> Option<f64> {
        self.candidates.iter().find(|each| each.is_default)?.median()
    }

    /// Turns any of its medians into a number of which the lower is the better.
    pub fn score(&self, median: f64) -> f64 {
        self.metric.as_ref().map_or(median, |metric| metric.score(median))
    }

    /// How many times as fast as the default the winner is. It is 1 if the gain is not real. An answer
    /// from the cache has no `gain`, and goes by the stored times.
    pub fn speedup(&self) -> Option<f64> {
        match &self.gain {
            Some(gain) => Some(if gain.is_real { gain.speedup } else { 1.0 }),
            None if self.from != Provenance::Cache => None,
            None => Some(self.score(self.median_of_default()?) / self.score(self.median()?)),
        }
    }
}

/// The trials that have failed, by cause, with the commonest first. `failure_of` gives the status and
/// the detail of one. Details that differ only in their numbers have the same cause.
#[doc(hidden)]
pub fn group_failures<'a, T>(
    trials: impl IntoIterator<Item = &'a T>,
    failure_of: impl Fn(&'a T) -> Option<(Status, &'a str)>,
) -> Vec<Vec<&'a T>> {
    let mut by_cause: BTreeMap<_, Vec<_>> = BTreeMap::new();
    for trial in trials {
        if let Some((status, detail)) = failure_of(trial) {
            let cause = detail.replace(|c: char| c.is_ascii_digit() || matches!(c, '.' | '-'), "");
            by_cause.entry((status, cause)).or_default().push(trial);
        }
    }
    let mut groups: Vec<_> = by_cause.into_values().collect();
    groups.sort_by_key(|group| std::cmp::Reverse(group.len()));
    groups
}
