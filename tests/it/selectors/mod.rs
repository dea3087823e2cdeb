//! Selectors, built with each language's real tools and held to `hwid choose`.

mod agreement;
mod drivers;
mod files;
mod guides;
mod kernels;

use crate::support::languages::{installed, output_of};
use crate::support::{Ran, Scratch};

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
