//! CUDA, compiled by NVIDIA's real NVRTC, and launched on a stand-in for its driver.

mod binding;
mod compiling;
mod finding;
mod kernels;
mod probing;
mod runner;
mod stand_in;

use std::fs;
use std::path::{Path, PathBuf};

use workspace_tests::in_repository;

use crate::support::Scratch;

/// Where `cargo xtask nvrtc` has put NVIDIA's packages for this major version.
fn packages(major: u32) -> PathBuf {
    let folder =
        Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("cuda").join(major.to_string());
    assert!(folder.is_dir(), "run `cargo xtask nvrtc` first");
    folder
}

/// The folder of NVIDIA's real library.
fn real_nvrtc(major: u32) -> PathBuf {
    packages(major).join(if major == 12 { "nvidia/cuda_nvrtc/lib" } else { "nvidia/cu13/lib" })
}

/// Copies in the bundled kernels, and returns the names of the specs for CUDA.
fn copy_bundled(scratch: &Scratch) -> Vec<String> {
    let mut specs = Vec::new();
    for folder in ["crates/tuner-spec/kernels", "crates/tuner-spec/kernels/size-only"] {
        let own = folder.rsplit('/').next().unwrap();
        let entries = fs::read_dir(in_repository(folder)).unwrap().flatten();
        for file in entries.filter(|entry| entry.path().is_file()) {
            let name = format!("{own}/{}", file.file_name().to_string_lossy());
            scratch.write(&name, fs::read(file.path()).unwrap());
            specs.extend(Some(name).filter(|name| name.ends_with("-cu.toml")));
        }
    }
    assert_eq!(specs.len(), 10, "{specs:?}");
    specs
}
