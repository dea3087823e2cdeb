//! Builds the stand-ins for the driver and for NVRTC, and gives a scratch machine both.

use std::fs;
use std::ops::{Deref, DerefMut};
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::OnceLock;

use workspace_tests::in_repository;

use super::{packages, real_nvrtc};
use crate::support::Scratch;

/// A scratch machine whose only GPU is the stand-in. It fails its test if a call has broken one of
/// the driver's rules.
pub(super) struct StandIn(Scratch);

impl StandIn {
    pub(super) fn new() -> Self {
        let mut scratch = Scratch::bare();
        scratch.set("LD_LIBRARY_PATH", libraries());
        scratch.set("HWID_NVRTC", libraries());
        scratch.set("STAND_IN_MISUSE", scratch.path("misuse"));
        Self(scratch)
    }

    /// With `k.cu`, and `k.toml` for it.
    pub(super) fn with_spec(source: &str, keys: &str) -> Self {
        let scratch = Self::new();
        scratch.write("k.cu", source);
        scratch.write("k.toml", format!("source = 'k.cu'\n{keys}"));
        scratch
    }
}

impl Deref for StandIn {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl DerefMut for StandIn {
    fn deref_mut(&mut self) -> &mut Scratch {
        &mut self.0
    }
}

impl Drop for StandIn {
    fn drop(&mut self) {
        let misuse = fs::read_to_string(self.path("misuse")).unwrap_or_default();
        assert!(misuse.is_empty() || std::thread::panicking(), "{misuse}");
    }
}

/// The folder of both libraries, which is laid out as in a toolkit.
pub(super) fn libraries() -> &'static Path {
    static FOLDER: OnceLock<PathBuf> = OnceLock::new();
    FOLDER.get_or_init(|| {
        let toolkit = Path::new(env!("CARGO_TARGET_TMPDIR")).join("cuda-stand-in");
        let (folder, nvidia) = (toolkit.join("lib64"), packages(12).join("nvidia"));
        fs::create_dir_all(&folder).unwrap();
        // It is there already after the first run.
        let _ = std::os::unix::fs::symlink(
            nvidia.join("cuda_runtime/include"),
            toolkit.join("include"),
        );

        let sources = in_repository("tests/it/support/cuda_stand_in");
        let real = format!("-DREAL_NVRTC={:?}", real_nvrtc(12).join("libnvrtc.so.12"));
        let header = format!("-DKERNEL_HEADER={:?}", sources.join("kernel.h"));
        for (source, library) in [("driver.cpp", "libcuda.so.1"), ("nvrtc.cpp", "libnvrtc.so.12")] {
            // Another test process may have the old one loaded.
            let unfinished = folder.join(format!("unfinished-{}", std::process::id()));
            let mut compiler = Command::new("g++");
            // The fibers jump between stacks, which a fortified longjmp refuses.
            compiler.args(["-std=c++17", "-O2", "-U_FORTIFY_SOURCE", "-shared", "-fPIC", "-Wall"]);
            // A function that differs from its declaration in NVIDIA's header would have none.
            compiler.args(["-Werror=missing-declarations", &real, &header]);
            for package in ["cuda_runtime", "cuda_nvrtc"] {
                compiler.arg("-isystem").arg(nvidia.join(package).join("include"));
            }
            compiler.arg(sources.join(source)).arg("-o").arg(&unfinished).arg("-ldl");
            assert!(compiler.status().unwrap().success());
            fs::rename(unfinished, folder.join(library)).unwrap();
        }
        folder
    })
}
