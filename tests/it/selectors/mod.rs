//! Selectors, built with each language's real tools and held to `hwid choose`.

mod agreement;
mod drivers;
mod files;
mod guides;
mod kernels;

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::support::{Ran, Scratch};

/// A program that `cargo xtask languages` has installed.
fn installed(path: &str) -> PathBuf {
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("languages").join(path);
    assert!(path.exists(), "run `cargo xtask languages` first");
    path
}

/// What `program` prints in the scratch folder. It must succeed. `arguments` are split at spaces.
#[track_caller]
fn output_of(scratch: &Scratch, program: impl AsRef<Path>, arguments: &str) -> String {
    let mut command = Command::new(program.as_ref());
    let ran = Ran::of(command.args(arguments.split_whitespace()).current_dir(scratch.path("")));
    assert_eq!(ran.code, Some(0), "{command:?}\n{}{}", ran.stdout, ran.stderr);
    ran.stdout
}

/// What Python prints for `script`, after it has imported `tuned.py`.
#[track_caller]
fn python(scratch: &Scratch, script: &str) -> String {
    scratch.write("ask.py", format!("import tuned\n{script}\n"));
    output_of(scratch, "python3", "-B ask.py")
}

/// Stores the times in `k.csv` as those of the GPU of this name.
#[track_caller]
fn tune(scratch: &Scratch, spec: &str, gpu: &str) {
    let ran = Ran::of(scratch.command(&format!("tune {spec} --replay k.csv --gpu")).arg(gpu));
    assert_eq!(ran.code, Some(0), "{spec}: {}", ran.stderr);
}
