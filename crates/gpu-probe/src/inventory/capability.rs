//! The version of an NVIDIA GPU's instruction set.

use std::fmt;
use std::str::FromStr;

use hwid_core::{Arch, ParseError};
use serde::{Deserialize, Serialize};

/// The version of an NVIDIA GPU's instruction set. Displays as `8.6`.
///
/// The order compares versions, and does not say that code runs: for that, see
/// [`BuildTargets`](crate::BuildTargets).
///
/// ```
/// use gpu_probe::ComputeCapability;
///
/// assert_eq!("sm_121".parse(), Ok(ComputeCapability::new(12, 1)));
/// assert!(ComputeCapability::new(10, 0) > "8.9".parse()?);
/// # Ok::<(), gpu_probe::ParseError>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[doc(alias = "sm", alias = "SM version", alias = "compute_cap")]
pub struct ComputeCapability {
    /// The generation: 8 in `8.6`.
    pub major: u32,
    /// The revision within it: 6 in `8.6`.
    pub minor: u32,
}

impl ComputeCapability {
    /// `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }

    pub(crate) fn from_arch(arch: Arch) -> Option<Self> {
        let Arch::Sm(number) = arch else { return None };
        Some(Self::new(number / 10, number % 10))
    }

    /// `None` for numbers that no `sm_` name can spell.
    pub(crate) fn arch(self) -> Option<Arch> {
        if !(1..100).contains(&self.major) || self.minor >= 10 {
            return None;
        }
        Some(Arch::Sm(self.major * 10 + self.minor))
    }

    /// Reads `86` or `121`, whose last digit is the minor version.
    pub(crate) fn from_digits(digits: &str) -> Option<Self> {
        match number(digits)? {
            both @ 10..1000 => Self::from_arch(Arch::Sm(both)),
            _ => None,
        }
    }

    pub(crate) fn from_dotted(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(Self::new(number(major)?, number(minor)?))
    }
}

/// Digits only: `parse` alone would take a sign.
fn number(digits: &str) -> Option<u32> {
    if digits.starts_with('+') {
        return None;
    }
    digits.parse().ok()
}

impl fmt::Display for ComputeCapability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}

/// Takes `8.6`, `sm_86` and `compute_86`.
impl FromStr for ComputeCapability {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let text = text.trim();
        let parsed = match text.strip_prefix("sm_").or(text.strip_prefix("compute_")) {
            Some(digits) => Self::from_digits(digits),
            None => Self::from_dotted(text),
        };
        parsed.ok_or_else(|| ParseError::new(text, "a compute capability such as 8.6 or sm_86"))
    }
}
