//! What the cross-crate tests share with the `fixtures`, `stress` and `bench` tasks.

pub mod discrete_gpu;
pub mod machines;
pub mod synthetic;

use std::path::{Path, PathBuf};

/// A path under the repository's root.
pub fn in_repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("..").join(path)
}

/// The `hwid` binary that was built beside the running test or task.
///
/// # Panics
///
/// If it is not there: it is built by `cargo test --workspace`, but not by `cargo test -p`.
pub fn hwid() -> PathBuf {
    let own = std::env::current_exe().expect("a process knows its own path");
    let mut beside = own
        .ancestors()
        .skip(1)
        .take(2)
        .map(|folder| folder.join(format!("hwid{}", std::env::consts::EXE_SUFFIX)));
    beside.find(|path| path.is_file()).expect("build hwid first, or test with --workspace")
}
