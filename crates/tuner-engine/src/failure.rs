use std::time::Duration;

use serde::{Deserialize, Serialize};

/// Why a build or a launch gave no usable time.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Failure {
    /// It did not build or launch, for this reason.
    #[error("{0}")]
    Failed(String),
    /// Its output differs from the reference, in this way.
    #[error("{0}")]
    WrongResult(String),
    /// It wrote outside a buffer, as this says.
    #[error("{0}")]
    OutOfBounds(String),
    /// The right result is such that a wrong configuration would match it too, for this reason.
    #[error("{0}")]
    ProvesNothing(String),
    /// It crashed a process or lost the device, as this says. The runner recovers by itself, or
    /// else gives [`Self::Fatal`] from then on.
    #[error("{0}")]
    Crashed(String),
    /// It was given up on after this long. The runner recovers by itself.
    #[error(
        "timed out after {0:?}, so the kernel or driver hangs; if it is only slow, raise the timeout"
    )]
    TimedOut(Duration),
    /// The same, where more is known.
    #[error("{detail}")]
    Hung {
        /// How long it was waited for.
        after: Duration,
        /// The whole message, such as with what a program last printed.
        detail: String,
    },
    /// The clock gave zeros, ran backwards, or disagreed with the wall clock.
    #[error("the clock gave no usable time")]
    BadClock,
    /// Nothing can be launched any more, for this reason, and no configuration is to blame.
    #[error("{0}")]
    Fatal(String),
}

impl Failure {
    /// How long it was waited for, if it was given up on.
    pub fn timeout(&self) -> Option<Duration> {
        match self {
            Self::TimedOut(after) | Self::Hung { after, .. } => Some(*after),
            _ => None,
        }
    }

    /// Whether the kernel ran, and what it did was wrong.
    pub fn is_wrong_result(&self) -> bool {
        matches!(self, Self::WrongResult(_) | Self::OutOfBounds(_))
    }
}

/// So that `?` works in a closure that says in words what is wrong.
impl From<Failure> for String {
    fn from(failure: Failure) -> Self {
        failure.to_string()
    }
}
