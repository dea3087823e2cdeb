use std::fmt;
use std::sync::Arc;

use hwid_core::text::excerpt;

use crate::Trial;

const MOST_CAUSES: usize = 20;

/// Why tuning gave no configuration.
///
/// It displays as one printable line that names the file or kernel, and the whole cause.
/// [`source`](std::error::Error::source) gives that cause as a value where there is one, such as a
/// [`SpaceError`](tuner_space::SpaceError), a [`Failure`](crate::Failure) or an I/O error.
#[derive(Clone, Debug)]
pub struct Error {
    kind: ErrorKind,
    message: String,
    /// Each cause by itself, if there are several.
    causes: Vec<String>,
    trials: Vec<Trial>,
    source: Option<Arc<dyn std::error::Error + Send + Sync>>,
}

/// The sort of trouble behind an [`Error`]. Spelled in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "kebab-case")]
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
    /// There is a device, but no compiler for it was found, as when CUDA lacks NVRTC.
    Compiler,
}

impl Error {
    /// An error about `subject`, which is a file or a kernel.
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, subject: impl fmt::Display, cause: impl fmt::Display) -> Self {
        Self {
            kind,
            message: excerpt(&format!("{subject}: {cause}"), 2000),
            causes: Vec::new(),
            trials: Vec::new(),
            source: None,
        }
    }

    /// Like [`Self::new`], but keeps `cause` as the error's source.
    #[doc(hidden)]
    pub fn caused_by(
        kind: ErrorKind,
        subject: impl fmt::Display,
        cause: impl std::error::Error + Send + Sync + 'static,
    ) -> Self {
        let error = Self::new(kind, subject, &cause);
        Self { source: Some(Arc::new(cause)), ..error }
    }

    /// Like [`Self::new`], for any number of causes. It displays them all in order, with numbers.
    #[doc(hidden)]
    pub fn with_causes(kind: ErrorKind, subject: impl fmt::Display, causes: &[String]) -> Self {
        if let [only] = causes {
            return Self::new(kind, subject, only);
        }
        let mut error = Self::new(kind, subject, format!("it has {} problems", causes.len()));
        error.causes = causes.iter().take(MOST_CAUSES).map(|cause| excerpt(cause, 1000)).collect();
        error
    }

    /// What it says before its [causes](Self::causes), or all that it says if it has just one.
    pub fn headline(&self) -> &str {
        &self.message
    }

    /// Its first 20 causes, if it has several. It is empty otherwise.
    pub fn causes(&self) -> &[String] {
        &self.causes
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
        f.write_str(&self.message)?;
        for (number, cause) in (1..).zip(&self.causes) {
            write!(f, "{} ({number}) {cause}", if number == 1 { ":" } else { "." })?;
        }
        Ok(())
    }
}

impl std::error::Error for Error {
    fn source(&self) -> Option<&(dyn std::error::Error + 'static)> {
        Some(self.source.as_deref()?)
    }
}
