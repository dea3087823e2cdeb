//! A figure that a program reports, and that counts in place of a time.

use hwid_core::text::printable;
use serde::{Deserialize, Serialize};

/// What a program's figure means, where that is no time.
///
/// Searches and records rank by *scores*, of which the lower is always the better. So the score of a
/// rate is its reciprocal.
///
/// ```
/// use tuner_cache::Metric;
///
/// let rate = Metric::new("GB/s", true);
/// assert!(rate.score(800.0) < rate.score(49.0));
/// assert_eq!(rate.show(rate.value(rate.score(49.0))), "49 GB/s");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Metric {
    /// Such as `GFLOP/s`. It may be empty.
    pub unit: String,
    /// Whether it is a rate, or any other figure of which more is better.
    pub higher_is_better: bool,
}

impl Metric {
    /// A metric with these fields.
    pub fn new(unit: impl Into<String>, higher_is_better: bool) -> Self {
        Self { unit: unit.into(), higher_is_better }
    }

    /// The score of a `value` that is above zero.
    pub fn score(&self, value: f64) -> f64 {
        if self.higher_is_better { value.recip() } else { value }
    }

    /// The value that has this `score`.
    pub fn value(&self, score: f64) -> f64 {
        // Two reciprocals may change the last digit.
        rounded(self.score(score), 14)
    }

    /// `value` to five digits and with its unit, as printable text.
    pub fn show(&self, value: f64) -> String {
        let number = match rounded(value, 5) {
            usual @ (0.0 | 1e-4..1e9) => usual.to_string(),
            extreme => format!("{extreme:e}"),
        };
        printable(format!("{number} {}", self.unit).trim_end())
    }
}

fn rounded(value: f64, digits: usize) -> f64 {
    format!("{value:.*e}", digits - 1).parse().unwrap_or(value)
}
