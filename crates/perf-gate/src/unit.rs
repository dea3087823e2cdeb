//! Units, and which of them convert into each other.

use serde::{Deserialize, Serialize};

/// Which way a benchmark should move. Spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    /// As for a time.
    Lower,
    /// As for a throughput.
    Higher,
}

hwid_core::display_as_serialized!(Better);

const TIMES: &[(f64, &str)] = &[
    (1e-12, "ps"),
    (1e-9, "ns"),
    (1e-6, "us µs μs"),
    (1e-3, "ms"),
    (1.0, "s sec second seconds"),
    (60.0, "min"),
    (3600.0, "h"),
];
const PREFIXES: &[(f64, &str)] = &[
    (1.0, ""),
    (1e3, "k K"),
    (1e6, "M"),
    (1e9, "G"),
    (1e12, "T"),
    (1e15, "P"),
    ((1u64 << 10) as f64, "Ki"),
    ((1u64 << 20) as f64, "Mi"),
    ((1u64 << 30) as f64, "Gi"),
    ((1u64 << 40) as f64, "Ti"),
];
/// What may follow a prefix, and the kind that it is.
const BASES: &[(&str, &str)] = &[
    ("B", "B byte bytes"),
    ("bit", "bit bits"),
    ("FLOP", "FLOP flop"),
    ("FLOP/s", "FLOPS flops"),
    ("elem", "elem"),
    ("op", "op ops"),
    ("Hz", "Hz"),
    ("cycle", "cycle cycles"),
];

/// A unit as a multiple of its kind's base: `GB/ms` is 10^12 of `B/s`. One that is not known is a
/// kind of its own.
pub(crate) struct MeasuredUnit {
    kind: String,
    scale: f64,
}

fn spellings<T: Copy>(table: &[(T, &'static str)]) -> impl Iterator<Item = (T, &'static str)> {
    table
        .iter()
        .flat_map(|&(value, spellings)| spellings.split(' ').map(move |spelling| (value, spelling)))
}

impl MeasuredUnit {
    pub(crate) fn new(text: &str) -> Self {
        let Some((above, below)) = text.split_once('/') else { return Self::simple(text.trim()) };
        let (above, below) = (Self::simple(above.trim()), Self::simple(below.trim()));
        Self { kind: format!("{}/{}", above.kind, below.kind), scale: above.scale / below.scale }
    }

    fn simple(text: &str) -> Self {
        let time =
            spellings(TIMES).find(|&(_, spelling)| spelling == text).map(|(scale, _)| ("s", scale));
        let prefixed = || {
            spellings(PREFIXES).find_map(|(scale, prefix)| {
                spellings(BASES)
                    .find(|&(_, base)| text.strip_prefix(prefix) == Some(base))
                    .map(|(kind, _)| (kind, scale))
            })
        };
        let (kind, scale) = time.or_else(prefixed).unwrap_or((text, 1.0));
        Self { kind: kind.into(), scale }
    }

    /// `None` if the units are of different kinds.
    pub(crate) fn convert(&self, value: f64, to: &Self) -> Option<f64> {
        if self.kind != to.kind {
            return None;
        }
        Some(value * (self.scale / to.scale))
    }

    pub(crate) fn is_time(&self) -> bool {
        self.kind == "s"
    }

    /// Times, cycles and sizes should fall, and rates rise. `None` for anything else.
    pub(crate) fn better(&self) -> Option<Better> {
        match self.kind.split_once('/').unwrap_or((&self.kind, "")) {
            ("s", _) | ("B" | "bit", "") => Some(Better::Lower),
            (_, "s" | "cycle") | ("Hz" | "fps", "") => Some(Better::Higher),
            ("cycle", _) | ("cpb", "") => Some(Better::Lower),
            _ => None,
        }
    }
}

/// `value` rounded to so many significant digits, of which there is at least one.
pub(crate) fn to_digits(value: f64, digits: usize) -> f64 {
    format!("{value:.decimals$e}", decimals = digits - 1).parse().unwrap_or(value)
}
