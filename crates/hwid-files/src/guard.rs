//! Keeps a result from taking the place of a file that is something else.

use std::path::{Path, PathBuf};
use std::{fmt, fs, io};

use crate::{destination, draft, folder_of};

/// Why a result should not be written to a path. The message leaves it to the caller to name that.
#[derive(Debug)]
#[non_exhaustive]
pub enum OutputError {
    /// Its folder does not exist.
    NoFolder,
    /// It is a folder itself.
    IsAFolder,
    /// The system would refuse, for this cause.
    Unwritable(io::Error),
    /// The work reads that file.
    IsAnInput,
    /// The file holds something other than an earlier result.
    HoldsSomethingElse,
}

/// Finds out before long work whether its result may [replace](crate::replace) `path`. It changes
/// nothing.
///
/// Only if that file exists is `inputs` asked for the files that the work reads, and
/// `is_earlier_result` whether the contents are of the kind that will be written.
///
/// # Errors
///
/// If `path` cannot be written, or writing it would lose an input or somebody's other file.
pub fn check_output(
    path: &Path,
    inputs: impl FnOnce() -> Vec<PathBuf>,
    is_earlier_result: impl FnOnce(&Path) -> bool,
) -> Result<(), OutputError> {
    if !folder_of(path).is_dir() {
        return Err(OutputError::NoFolder);
    }
    if path.is_dir() {
        return Err(OutputError::IsAFolder);
    }
    let old = fs::metadata(path).ok();
    // A device or a pipe is written to, and has nothing to lose.
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return Ok(());
    }
    let trial = destination(path).and_then(|path| draft::write(folder_of(&path), b"", None));
    trial.map_err(OutputError::Unwritable)?;
    let Some(old) = old else { return Ok(()) };
    if inputs().iter().any(|input| is_same_file(path, input)) {
        return Err(OutputError::IsAnInput);
    }
    if old.len() > 0 && !is_earlier_result(path) {
        return Err(OutputError::HoldsSomethingElse);
    }
    Ok(())
}

/// Whether both paths lead to one file, which need not exist yet.
pub fn is_same_file(one: &Path, other: &Path) -> bool {
    matches!((destination(one), destination(other)), (Ok(one), Ok(other)) if one == other)
}

impl fmt::Display for OutputError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoFolder => f.write_str("its folder does not exist"),
            Self::IsAFolder => f.write_str("that is a folder"),
            Self::Unwritable(cause) => cause.fmt(f),
            Self::IsAnInput => f.write_str("that would overwrite an input"),
            Self::HoldsSomethingElse => f.write_str("that file exists, and holds something else"),
        }
    }
}

impl std::error::Error for OutputError {}
