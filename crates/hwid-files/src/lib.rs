//! Replaces a file whole or not at all.
//!
//! ```
//! # let folder = tempfile::tempdir()?;
//! let path = folder.path().join("results.json");
//! hwid_files::replace(&path, b"[]\n")?;
//! assert_eq!(std::fs::read(&path)?, b"[]\n");
//! # Ok::<(), std::io::Error>(())
//! ```
//!
//! Where a user names the file, [`check_output`] finds out first that nothing else would be lost.

#![forbid(unsafe_code)]

mod draft;
mod guard;

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

pub use guard::{OutputError, check_output, is_same_file};

/// As many as Linux follows.
const MAX_LINKS: usize = 40;

/// Gives the file at `path` these contents, or leaves it as it was. A reader sees the old contents
/// or the new, whenever the writer is killed.
///
/// The file keeps its permissions, and its owner and group where the caller may give those. A link
/// is followed. A device or a pipe, such as `/dev/stdout`, is written to.
///
/// On Linux's local file systems the new contents have no name until they are whole, so a killed
/// writer leaves nothing behind. Elsewhere it leaves a hidden file, which the next call for the same
/// folder removes.
///
/// # Errors
///
/// If the folder is missing or cannot be written, or the disk is full.
pub fn replace(path: &Path, contents: &[u8]) -> io::Result<()> {
    let old = fs::metadata(path).ok();
    if old.as_ref().is_some_and(|old| !old.is_file()) {
        return fs::write(path, contents);
    }
    let path = destination(path)?;
    let folder = folder_of(&path);
    draft::remove_abandoned(folder);
    draft::write(folder, contents, old.as_ref())?.persist(&path)?;
    Ok(())
}

/// The file that [`replace`] would write for `path`, which need not exist yet. It is absolute and
/// leads through no link, so two paths to one file give the same.
///
/// # Errors
///
/// If the folder is missing, or the links form a loop.
pub fn destination(path: &Path) -> io::Result<PathBuf> {
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        if let Ok(existing) = path.canonicalize() {
            return Ok(existing);
        }
        let folder = folder_of(&path).canonicalize()?;
        match fs::read_link(&path) {
            Ok(target) => path = folder.join(target),
            Err(_) => return Ok(folder.join(path.file_name().ok_or(io::ErrorKind::NotFound)?)),
        }
    }
    Err(io::Error::other("its links form a loop"))
}

/// The folder that holds `path`, which is `.` for a bare name.
#[doc(hidden)]
pub fn folder_of(path: &Path) -> &Path {
    path.parent().filter(|folder| !folder.as_os_str().is_empty()).unwrap_or(Path::new("."))
}

/// Whether `path` still leads to `file`. Whoever has waited for a lock on a file must ask this, because
/// the last holder may have replaced or removed it. Off Unix, their dates and lengths are compared.
#[doc(hidden)]
pub fn is_at(file: &File, path: &Path) -> bool {
    let (Ok(held), Ok(named)) = (file.metadata(), fs::metadata(path)) else { return false };
    #[cfg(unix)]
    let identity = |metadata| std::os::unix::fs::MetadataExt::ino(metadata);
    #[cfg(not(unix))]
    let identity = |metadata: &fs::Metadata| (metadata.len(), metadata.modified().ok());
    identity(&held) == identity(&named)
}
