use serde::Serialize;

use crate::Better;

/// The result of a check or an update. It displays as a table, and [`Self::to_markdown`] suits a
/// pull request. In both, benchmark names stay plain text.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
#[must_use]
pub struct Report {
    /// The hardware key, which names the baseline file: `h100-pcie`.
    pub key: String,
    /// For a check: whether something was compared, and nothing regressed or is missing. An update
    /// always passes.
    pub passed: bool,
    /// Whether the baseline was just written. The comparisons are then with the one before.
    pub updated: bool,
    /// The results in their order, then the baselines that they lack.
    pub benchmarks: Vec<Comparison>,
    /// What a person should know, such as a changed driver, or how to record a missing baseline.
    pub notes: Vec<String>,
}

/// One benchmark against its baseline.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Comparison {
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
}

/// How a benchmark fared. Spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Verdict {
    /// Within its tolerance.
    Ok,
    /// Better by more than its tolerance.
    Improved,
    /// Worse by more than its tolerance. This fails the check.
    Regressed,
    /// It has no baseline.
    New,
    /// It has a baseline but no result. This fails the check.
    Missing,
}

hwid_core::display_as_serialized!(Verdict);
