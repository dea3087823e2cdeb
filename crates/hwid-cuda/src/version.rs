//! Versions of CUDA, and of the GPUs that it compiles for.

use std::fmt;
use std::str::FromStr;

use hwid_core::ParseError;

/// A version of CUDA, such as 12.9.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Version {
    /// 12 in `12.9`.
    pub major: u32,
    /// 9 in `12.9`.
    pub minor: u32,
}

impl fmt::Display for Version {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}.{}", self.major, self.minor)
    }
}

/// What a cubin is compiled for. It is spelled as nvcc does, such as `sm_90` or `sm_90a`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Architecture {
    number: u32,
    suffix: Option<char>,
}

impl Architecture {
    /// That of the compute capability `major.minor`.
    pub const fn new(major: u32, minor: u32) -> Self {
        Self { number: major.saturating_mul(10).saturating_add(minor), suffix: None }
    }

    /// 90 for `sm_90` and for `sm_90a`.
    pub const fn number(self) -> u32 {
        self.number
    }
}

impl fmt::Display for Architecture {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "sm_{}", self.number)?;
        self.suffix.map_or(Ok(()), |suffix| write!(f, "{suffix}"))
    }
}

impl FromStr for Architecture {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let refusal = || ParseError::new(text, "a CUDA architecture, such as `sm_90` or `sm_90a`");
        let rest = text.strip_prefix("sm_").ok_or_else(refusal)?;
        let digits = rest.strip_suffix(['a', 'f']).unwrap_or(rest);
        if !(2..=3).contains(&digits.len()) || !digits.bytes().all(|byte| byte.is_ascii_digit()) {
            return Err(refusal());
        }
        let number = digits.parse().map_err(|_| refusal())?;
        Ok(Self { number, suffix: rest[digits.len()..].chars().next() })
    }
}

hwid_core::serde_as_text!(Architecture);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_architecture_is_spelled_as_nvcc_does() {
        for text in ["sm_75", "sm_90a", "sm_100f", "sm_121"] {
            assert_eq!(text.parse::<Architecture>().unwrap().to_string(), text);
        }
        for text in ["", "90", "sm_9", "sm_90x", "sm_+90", "compute_90", "sm_90 -G", "gfx942"] {
            assert!(text.parse::<Architecture>().is_err(), "{text}");
        }
        assert_eq!(Architecture::new(12, 0).to_string(), "sm_120");
    }
}
