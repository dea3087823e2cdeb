use std::fmt;
use std::sync::Arc;

use hwid_core::text::excerpt;

use crate::Trial;

/// Why tuning gave no configuration.
///
/// It displays as one printable line that names the file or kernel, and the whole cause.
/// [`source`](std::error::Error::source) gives that cause as a value where there is one, such as a
/// [`SpaceError`](tuner_space::SpaceError), a [`Failure`](crate::Failure) or an I/O error.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    trials: Vec<Trial>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The sort of trouble behind an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// A spec, a source or a recording is missing or malformed, or asks for more than the device
    /// has.
    Input,
    /// The parameters, the restrictions or the default are at fault.
    Space,
    /// There is no such device, or its driver stopped working.
    Device,
    /// The kernel does not build or take its arguments, or its reference result cannot be trusted.
    Setup,
    /// Every configuration failed or was wrong, or none fits the device.
    NothingWorked,
}

impl Error {
    /// An error about `subject`, which is a file or a kernel.
    pub fn new(kind: ErrorKind, subject: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self {
            kind,
            message: excerpt(&format!("{subject}: {cause}"), 2000),
            trials: Vec::new(),
            source: None,
        }
    }

    /// Like [`Self::new`], but keeps `cause` as the error's source.
    pub fn caused_by(
        kind: ErrorKind,
        subject: impl fmt::Display,
        cause: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        let error = Self::new(kind, subject, &cause);
        Self { source: Some(Arc::new(cause)), ..error }
    }

    /// The sort of trouble.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// Every configuration that was tried, if the search ran to its end and found no winner.
    pub fn trials(&self) -> &[Trial] {
        &self.trials
    }

    pub(crate) fn with_trials(self, trials: Vec<Trial>) -> Self {
        Self { trials, ..self }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}
