//! The GPU code in a build: what a list of targets holds, where it runs, and what to build.

mod cuda;
mod hip;
mod list;
mod parse;

use std::fmt;

use hwid_core::Vendor;
pub use list::{BuildList, BuildListError, BuildTool};

use crate::judge::judgement::Judgement;
use crate::{ComputeCapability, CudaVersion, Gpu};

/// The GPU code that a CUDA or HIP build contains.
///
/// Parses a list as nvcc, CMake, PyTorch or hipcc spells it, separated by `;`, `,` or spaces. A bad
/// entry is an error, and so is an empty list. So are `native`, `all` and `all-major`, which stand
/// for no fixed list.
///
/// | entry | holds |
/// | --- | --- |
/// | `sm_90`, `9.0`, `90-real`, `-gencode arch=compute_90,code=sm_90` | machine code |
/// | `compute_90`, `90-virtual` | PTX |
/// | `9.0+PTX`, `90`, `-arch=sm_90` | both |
/// | `Ampere`, `Hopper`, `Volta+Tegra` | what PyTorch builds for that name |
/// | `gfx942`, `gfx90a:xnack-`, `--offload-arch=gfx11-generic` | code for AMD |
/// | `gfx110X-all`, `gfx94X-dcgpu` | what ROCm's builds have for that family |
/// | `amdgcnspirv` | SPIR-V, which ROCm 6.4 and later compile for the GPU at hand |
///
/// NVIDIA's may have `a` (that capability only) or `f` (its family) after the number.
/// `-arch=sm_90a` also holds the portable PTX of `compute_90`.
///
/// ```
/// use gpu_probe::{BuildTargets, ComputeCapability};
///
/// let build: BuildTargets = "8.0;9.0a".parse()?;
/// assert!(build.runs_on(ComputeCapability::new(8, 9)));
/// assert!(!build.runs_on(ComputeCapability::new(10, 0)));
/// # Ok::<(), gpu_probe::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct BuildTargets {
    cuda: Vec<cuda::CudaCode>,
    hip: Vec<hip::HipCode>,
    toolkit: Option<CudaVersion>,
}

impl BuildTargets {
    /// Says which CUDA toolkit made the build. Its PTX then needs a driver that is as new, and its
    /// machine code one of the same major version. Without this, the toolkit is taken to be the
    /// first that knew all of the targets.
    #[must_use]
    pub fn built_with(self, toolkit: CudaVersion) -> Self {
        Self { toolkit: Some(toolkit), ..self }
    }

    /// Whether any of the code runs on `gpu`, going by the numbers alone.
    ///
    /// Machine code runs on the same major version with an equal or higher minor, except that Tegra
    /// (Jetson) is only promised its own. PTX runs on every later GPU.
    ///
    /// [`Requirement::runs`](crate::Requirement::runs) knows more. It checks that the driver is new
    /// enough, that Thor is 10.1 to an old driver and 11.0 to a new one, and AMD's GPUs too.
    pub fn runs_on(&self, gpu: ComputeCapability) -> bool {
        self.cuda.iter().any(|code| code.runs_on(gpu))
    }

    pub(crate) fn has_code_for(&self, vendor: Vendor) -> bool {
        match vendor {
            Vendor::Nvidia => !self.cuda.is_empty(),
            Vendor::Amd => !self.hip.is_empty(),
            _ => false,
        }
    }

    /// `None` if the GPU's architecture is unknown.
    pub(crate) fn judge(&self, gpu: &Gpu) -> Option<Judgement> {
        match gpu.vendor? {
            Vendor::Amd => hip::judge(&self.hip, gpu),
            _ => cuda::judge(&self.cuda, self.toolkit, gpu),
        }
    }
}

/// In the compilers' spelling: `sm_86, compute_86, gfx942`.
impl fmt::Display for BuildTargets {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let cuda = self.cuda.iter().map(ToString::to_string);
        let all: Vec<_> = cuda.chain(self.hip.iter().map(ToString::to_string)).collect();
        f.write_str(&all.join(", "))
    }
}
