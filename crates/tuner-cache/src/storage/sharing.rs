//! Lets all who may write a cache's folder use what any of them creates in it.

use std::path::Path;

/// Gives the group and the others the access to `path` that they have to its folder, if they may
/// write that. A umask would otherwise shut them out. Only the owner can, so failures are ignored.
#[cfg(unix)]
pub(crate) fn share(path: &Path) {
    use std::fs::{self, Permissions};
    use std::os::unix::fs::{MetadataExt, PermissionsExt, lchown};

    const GROUP: u32 = 0o070;
    const OTHERS: u32 = 0o007;
    const WRITE: u32 = 0o222;
    const READ_AND_WRITE: u32 = 0o666;

    let Some(Ok(folder)) = path.parent().map(fs::metadata) else { return };
    let writers: u32 = [GROUP, OTHERS].iter().filter(|&who| folder.mode() & who & WRITE != 0).sum();
    if writers == 0 {
        return;
    }
    let Ok(own) = fs::symlink_metadata(path) else { return };
    let wanted = if own.is_dir() { writers } else { writers & READ_AND_WRITE };
    if writers & GROUP != 0 && own.gid() != folder.gid() {
        let _ = lchown(path, None, Some(folder.gid()));
    }
    if own.mode() & wanted != wanted && !own.is_symlink() {
        let _ = fs::set_permissions(path, Permissions::from_mode(own.mode() | wanted));
    }
}

/// On Windows, what is created in a folder inherits its access rights.
#[cfg(not(unix))]
pub(crate) fn share(_: &Path) {}
