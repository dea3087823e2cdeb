use std::{
    io,
    path::{Path, PathBuf},
};

use hwid_core::text::printable;

/// Why something could not be read, saved or exported.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum CacheError {
    /// The file system refused.
    #[error("{}: {cause}", shown(path))]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        cause: io::Error,
    },
    /// A record or bundle is empty, cut short, garbled or impossible, in the way that this says.
    #[error("{0}")]
    Malformed(String),
    /// A record or bundle has this format version, which is newer than this release. It is left
    /// alone.
    #[error("written in format version {0} by a newer release")]
    NewerVersion(u64),
    /// The record is of an [anonymous](crate::Target::is_anonymous) device, so it is not kept.
    #[error("the device has neither a name nor an id, so its record could be any GPU's")]
    AnonymousDevice,
    /// A file that a bundle was to be merged into holds something else. It is left alone.
    #[error("{}: that file exists, and is no whole bundle: {cause}", shown(path))]
    #[non_exhaustive]
    NotABundle {
        /// The file.
        path: PathBuf,
        /// Why it cannot be read as one.
        cause: String,
    },
    /// No record's kernel has this in its name.
    #[error("no record's kernel matches `{}`", printable(.0))]
    NoSuchKernel(String),
    /// This names no record's device.
    #[error("no record's device matches `{}`", printable(.0))]
    NoSuchDevice(String),
    /// An export has no records, so its file is left alone.
    #[error("there is no record to export, so {} was not written", shown(path))]
    #[non_exhaustive]
    NothingToExport {
        /// The file.
        path: PathBuf,
    },
}

impl CacheError {
    pub(crate) fn at(path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |cause| Self::Io { path: path.into(), cause }
    }
}

pub(crate) fn shown(path: &Path) -> String {
    printable(&path.to_string_lossy())
}
