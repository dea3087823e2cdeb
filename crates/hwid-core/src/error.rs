use crate::text::excerpt;

/// Text that does not spell the value it should. The message quotes it and says what was expected.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("`{found}` is not {expected}")]
pub struct ParseError {
    found: String,
    expected: String,
}

impl ParseError {
    /// `expected` completes the sentence "`found` is not …".
    #[doc(hidden)]
    pub fn new(found: &str, expected: impl Into<String>) -> Self {
        Self { found: excerpt(found, 80), expected: expected.into() }
    }
}
