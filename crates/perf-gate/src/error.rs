use std::fmt::Display;
use std::path::Path;

use hwid_core::text::excerpt;

/// Why nothing could be compared or recorded. Each message is one printable line that names the
/// file or the benchmark.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum GateError {
    /// Results are unreadable or malformed, or do not fit their baselines.
    #[error("{}", excerpt(.0, 1000))]
    Results(String),
    /// A baseline file is unreadable, malformed, of a newer version, or cannot be written.
    #[error("{}", excerpt(.0, 1000))]
    Baseline(String),
    /// The hardware is unidentified, its key is no safe file name or is another product's, or its
    /// GPU count is not the baseline's.
    #[error("{}", excerpt(.0, 1000))]
    Hardware(String),
    /// A [`Policy`](crate::Policy) was given a setting that makes no sense.
    #[error("{}", excerpt(.0, 1000))]
    Policy(String),
}

pub(crate) fn about(path: &Path, cause: impl Display) -> String {
    format!("{}: {cause}", path.display())
}

pub(crate) fn about_benchmark(name: &str, cause: impl Display) -> String {
    format!("benchmark `{name}`: {cause}")
}
