//! The tools that `cargo xtask languages` installs.

use std::path::{Path, PathBuf};
use std::process::Command;

use super::{Ran, Scratch};

/// Where one of them is.
pub(crate) fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("languages").join(path);
    assert!(path.exists(), "run `cargo xtask languages` first");
    path
}

/// What `program` prints in the scratch folder. It must succeed. `arguments` are split at spaces.
#[track_caller]
pub(crate) fn output_of(scratch: &Scratch, program: impl AsRef<Path>, arguments: &str) -> String {
    let mut command = Command::new(program.as_ref());
    let ran = Ran::of(command.args(arguments.split_whitespace()).current_dir(scratch.path("")));
    assert_eq!(ran.code, Some(0), "{command:?}\n{}{}", ran.stdout, ran.stderr);
    ran.stdout
}
