use std::fmt;

/// Why a space cannot be built or enumerated. It displays as one line, with the place and the
/// cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct SpaceError {
    kind: SpaceErrorKind,
    message: String,
}

/// The sort of mistake behind a [`SpaceError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum SpaceErrorKind {
    /// An expression cannot be parsed.
    Syntax,
    /// An expression or the default uses a name that the space lacks.
    UnknownName,
    /// An expression divides by zero, overflows, or gives a value that does not suit its place.
    Evaluation,
    /// A parameter, constant or launch is not valid as it is defined.
    Definition,
    /// No configuration meets the restrictions.
    Empty,
    /// The default is not one of the space's configurations.
    DefaultOutside,
    /// The space or an expression is past one of the [`limits`](crate::limits).
    Limit,
}

impl SpaceError {
    /// `subject` is what the error is about, as the start of its message.
    pub(crate) fn new(kind: SpaceErrorKind, subject: &str, cause: impl fmt::Display) -> Self {
        Self { kind, message: hwid_core::text::excerpt(&format!("{subject}: {cause}"), 800) }
    }

    /// The sort of mistake.
    pub fn kind(&self) -> SpaceErrorKind {
        self.kind
    }
}

/// A part of a space's definition, for [`SpaceBuilder::locate`](crate::SpaceBuilder::locate).
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Place {
    /// The parameter, constant or figure of the problem that has this name.
    Name(String),
    /// The restriction at this position, counting from 0.
    Restriction(usize),
    /// The launch expressions under this key: `size`, `groups`, `workgroup` or `per_item`.
    Launch(&'static str),
    /// The default.
    Default,
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Name(name) => write!(f, "`{name}`"),
            Self::Restriction(index) => write!(f, "restriction {}", index + 1),
            Self::Launch(key) => write!(f, "`{key}`"),
            Self::Default => f.write_str("`default`"),
        }
    }
}
