//! Makes what was written survive a power cut.

use std::fs::File;
use std::io;
use std::path::Path;

/// Makes renames last. Windows and some file systems cannot, and the record is there.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// A file system that syncs all of its files in one call, which costs far less than a call for each.
pub(crate) struct FileSystem(#[cfg(target_os = "linux")] File);

#[cfg(target_os = "linux")]
impl FileSystem {
    /// The one that holds `folder`, if that call is known to reach its disk. On FUSE, for one, it
    /// succeeds without doing so.
    pub(crate) fn of(folder: &Path) -> Option<Self> {
        const EXT4: u32 = 0xEF53;
        const XFS: u32 = 0x5846_5342;
        const BTRFS: u32 = 0x9123_683E;

        let folder = File::open(folder).ok()?;
        let kind = rustix::fs::fstatfs(&folder).ok()?.f_type as u32;
        [EXT4, XFS, BTRFS].contains(&kind).then_some(Self(folder))
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        Ok(rustix::fs::syncfs(&self.0)?)
    }
}

/// Only Linux has such a call.
#[cfg(not(target_os = "linux"))]
impl FileSystem {
    pub(crate) fn of(_: &Path) -> Option<Self> {
        None
    }

    pub(crate) fn sync(&self) -> io::Result<()> {
        Err(io::ErrorKind::Unsupported.into())
    }
}
