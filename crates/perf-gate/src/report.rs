use serde::{Deserialize, Serialize};

use crate::unit::Better;

/// The result of a check or an update. It displays as a table, and [`Self::to_markdown`] suits a
/// pull request. In both, benchmark names stay plain text.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// The hardware key, which names the baseline file: `h100-pcie`. It is empty for a report from
    /// [`Policy::compare`](crate::Policy::compare), which uses no file.
    pub key: String,
    /// For a check: whether something was compared, and nothing regressed or is missing. Under a
    /// strict policy, or where the gate ran the benchmarks itself, nothing may be inconclusive
    /// either. An update always passes.
    pub passed: bool,
    /// Whether the baseline was just written. The comparisons are then with the one before.
    pub updated: bool,
    /// How many runs of the suite the results are from. Against a revision, each side had so many.
    #[serde(default)]
    pub runs: u32,
    /// The results in their order, then the baselines that they lack.
    pub benchmarks: Vec<BenchmarkRow>,
    /// What a person should know, such as a changed driver, or how to record a missing baseline.
    pub notes: Vec<String>,
}

impl Report {
    /// How many benchmarks have this verdict.
    pub fn count(&self, verdict: Verdict) -> usize {
        self.benchmarks.iter().filter(|benchmark| benchmark.verdict == verdict).count()
    }

    /// Whether any benchmark had both a baseline and a result.
    pub(crate) fn has_compared(&self) -> bool {
        self.count(Verdict::New) + self.count(Verdict::Missing) < self.benchmarks.len()
    }
}

/// One benchmark against its baseline.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BenchmarkRow {
    /// Its name. Untrusted text.
    pub name: String,
    /// How it fared.
    pub verdict: Verdict,
    /// The result, in `unit`. `None` if it is missing.
    pub value: Option<f64>,
    /// The baseline, in `unit`. `None` if it is new.
    pub baseline: Option<f64>,
    /// The baseline's unit, or the result's if it is new.
    pub unit: String,
    /// Which way it should move. `None` if it is new or missing, and nothing says.
    pub better: Option<Better>,
    /// The result less the baseline, as a fraction of the baseline: `0.1` is 10% higher. `None` if
    /// either is absent, or the baseline is 0.
    pub change: Option<f64>,
    /// The fraction that it may move by, such as `0.05`. `None` if it is new.
    pub tolerance: Option<f64>,
    /// The largest change for the worse that noise explains, as a fraction of the baseline. `None`
    /// if the baseline has no noise recorded, so that the tolerance alone decides.
    pub noise_margin: Option<f64>,
    /// How many runs on each side would tell a change of this size from noise, nine times in ten.
    /// `None` unless the verdict is [`Verdict::Inconclusive`].
    pub runs_needed: Option<u32>,
}

/// How a benchmark fared. Spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Within its tolerance, or better by no more than noise explains.
    Ok,
    /// Better by more than its tolerance, and by more than noise explains.
    Improved,
    /// Worse by more than its tolerance, and by more than noise explains. This fails the check.
    Regressed,
    /// It has no baseline.
    New,
    /// It has a baseline but no result. This fails the check.
    Missing,
    /// Worse by more than its tolerance, but the runs cannot tell that from noise. This fails the
    /// check if the gate ran the benchmarks itself, or under a [strict](crate::Policy::strict) policy.
    Inconclusive,
}

hwid_core::display_as_serialized!(Verdict);
