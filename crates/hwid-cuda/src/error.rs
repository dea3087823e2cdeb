use std::ffi::CString;

use hwid_core::text::excerpt;

/// Why a call failed. It displays as one printable line, with the remedy where there is one.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

/// The sort of trouble behind an [`Error`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum ErrorKind {
    /// NVIDIA's driver is not installed.
    NoDriver,
    /// The driver has no GPU for this process.
    NoDevice,
    /// The driver is there, but refuses to start.
    DoesNotStart,
    /// The driver is too old, or refused a call.
    Driver,
    /// No NVRTC of CUDA 12 or later was found.
    NoNvrtc,
    /// Every NVRTC that was found is of a later major version than the driver runs.
    ToolkitTooNew,
    /// No NVRTC that was found compiles for this architecture.
    UnknownArchitecture,
    /// The source or the options were refused.
    Compile,
    /// An argument is out of range.
    Input,
}

impl Error {
    pub(crate) fn new(kind: ErrorKind, message: impl AsRef<str>) -> Self {
        Self { kind, message: excerpt(message.as_ref(), 1500) }
    }

    /// The sort of trouble.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}

impl From<Error> for String {
    fn from(error: Error) -> Self {
        error.message
    }
}

pub(crate) fn c_string(text: &str) -> Result<CString, Error> {
    CString::new(text).map_err(|_| Error::new(ErrorKind::Input, "a text holds a NUL character"))
}
