//! A `build.rs` that compiles CUDA for the GPUs of the machine that it runs on.
#![allow(clippy::print_stdout)]

use gpu_probe::{Arch, Probe};

fn main() {
    // No driver is loaded into the build script, so none can crash it.
    let inventory = Probe::new().load_drivers(false).detect();
    for source in inventory.sources.iter().filter(|source| source.status.is_fault()) {
        println!("cargo::warning={source}");
    }
    let mut flags = Vec::new();
    for arch in inventory.architectures() {
        if let Arch::Sm(number) = arch {
            flags.push(format!("-gencode=arch=compute_{number},code=sm_{number}"));
        }
    }
    if flags.is_empty() {
        println!(
            "cargo::warning=no NVIDIA GPU here, so building PTX that runs on Turing and later"
        );
        flags.push("-gencode=arch=compute_75,code=compute_75".into());
    }
    println!("cargo::rustc-env=NVCC_FLAGS={}", flags.join(" "));
}
