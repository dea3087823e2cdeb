use std::fmt::Display;
use std::path::Path;

use hwid_core::text::excerpt;

use crate::{Remedy, Survey};

/// Why a whole survey, tuning or run could not be done. It displays as one printable line.
///
/// Trouble with one node or one kind is no error, but a part of the result.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct FleetError {
    kind: ErrorKind,
    message: String,
    remedy: Option<Remedy>,
    partial_survey: Option<Box<Survey>>,
}

/// The sort of trouble behind a [`FleetError`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// An option is wrong, or a file on this machine cannot be read or written.
    Input,
    /// The scheduler's tools are missing or fail, or it has no node with a GPU.
    Scheduler,
    /// The flag of [`Fleet::stop_when`](crate::Fleet::stop_when) was set.
    Stopped,
}

impl FleetError {
    /// What sort of trouble it is.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// What would get past it, if an option would.
    pub fn remedy(&self) -> Option<&Remedy> {
        self.remedy.as_ref()
    }

    /// What a survey had found when it was stopped. The nodes that it did not get to are unreached.
    pub fn partial_survey(&self) -> Option<&Survey> {
        self.partial_survey.as_deref()
    }

    pub(crate) fn with_partial_survey(self, survey: Survey) -> Self {
        Self { partial_survey: Some(Box::new(survey)), ..self }
    }

    pub(crate) fn with_remedy(self, remedy: Remedy) -> Self {
        Self { remedy: Some(remedy), ..self }
    }

    pub(crate) fn input(cause: impl Display) -> Self {
        Self::new(ErrorKind::Input, cause)
    }

    pub(crate) fn file(path: &Path, cause: impl Display) -> Self {
        Self::input(format!("{}: {cause}", path.display()))
    }

    pub(crate) fn scheduler(cause: impl Display) -> Self {
        Self::new(ErrorKind::Scheduler, cause)
    }

    pub(crate) fn stopped() -> Self {
        Self::new(ErrorKind::Stopped, "stopped, and its jobs are cancelled")
    }

    fn new(kind: ErrorKind, cause: impl Display) -> Self {
        Self {
            kind,
            message: excerpt(&cause.to_string(), 1000),
            remedy: None,
            partial_survey: None,
        }
    }
}
