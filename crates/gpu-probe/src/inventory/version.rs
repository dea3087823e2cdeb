//! Versions of drivers and of CUDA.

use std::fmt;
use std::str::FromStr;

use hwid_core::ParseError;

/// The oldest driver that a [`Requirement`](crate::Requirement) accepts, such as `535.104.05`.
///
/// Parts compare as numbers, and missing parts as 0.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct DriverVersion {
    text: String,
    numbers: Vec<u32>,
}

impl DriverVersion {
    /// Whether `found` is at least this version. `None` if it does not start with a version.
    pub(crate) fn is_met_by(&self, found: &str) -> Option<bool> {
        let start = found.split(|c: char| !c.is_ascii_digit() && c != '.').next()?;
        let found: Self = start.trim_end_matches('.').parse().ok()?;
        Some(found.numbers >= self.numbers)
    }
}

impl FromStr for DriverVersion {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let numbers = text.split('.').map(str::parse).collect::<Result<Vec<u32>, _>>();
        let mut numbers =
            numbers.map_err(|_| ParseError::new(text, "a driver version such as 535.104.05"))?;
        // Without its trailing zeros, `535.0` compares as equal to `535`.
        while numbers.last() == Some(&0) {
            numbers.pop();
        }
        Ok(Self { text: text.into(), numbers })
    }
}

impl fmt::Display for DriverVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&self.text)
    }
}

/// A release of CUDA, such as `12.9`. A third number is read and dropped.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct CudaVersion {
    /// 12 in `12.9`.
    pub major: u32,
    /// 9 in `12.9`.
    pub minor: u32,
}

impl CudaVersion {
    /// `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { major, minor }
    }
}

impl FromStr for CudaVersion {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let numbers: Result<Vec<u32>, _> = text.trim().split('.').map(str::parse).collect();
        match numbers.as_deref() {
            Ok(&[major @ 1..100, minor] | &[major @ 1..100, minor, _]) => {
                Ok(Self::new(major, minor))
            }
            _ => Err(ParseError::new(text, "a release of CUDA such as 12.9")),
        }
    }
}

impl fmt::Display for CudaVersion {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(&format!("{}.{}", self.major, self.minor))
    }
}
