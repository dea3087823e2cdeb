//! The answer for one device and one condition.

use crate::Verdict;

/// What a device has, for a person, and whether that is enough.
pub(crate) struct Judgement {
    pub value: String,
    pub verdict: Verdict,
}

impl Judgement {
    pub(crate) fn new(value: impl ToString, is_met: impl Into<Option<bool>>) -> Self {
        Self { value: value.to_string(), verdict: is_met.into().into() }
    }

    pub(crate) fn unknown() -> Self {
        Self::new("unknown", None)
    }
}
