//! The targets of a machine's GPUs, spelled for a build tool.

use std::collections::BTreeSet;
use std::str::FromStr;

use hwid_core::text::printable;
use hwid_core::{Arch, ParseError, Vendor};
use serde::de::value::{Error as NameError, StrDeserializer};
use serde::{Deserialize, Serialize};

use super::cuda::{self, Form, Reach};
use super::{BuildTargets, hip};
use crate::{ComputeCapability, Inventory};

/// What a list of targets is for. Displays and parses in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum BuildTool {
    /// `CMAKE_CUDA_ARCHITECTURES`, such as `80-real;90-real`.
    Cmake,
    /// `TORCH_CUDA_ARCH_LIST`, such as `8.0;9.0`.
    Torch,
    /// nvcc's options, such as `-gencode=arch=compute_80,code=sm_80`.
    Nvcc,
    /// `GPU_TARGETS`, `CMAKE_HIP_ARCHITECTURES` or `PYTORCH_ROCM_ARCH`, such as `gfx90a;gfx942`.
    Hip,
}

hwid_core::display_as_serialized!(BuildTool);

impl FromStr for BuildTool {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        Self::deserialize(StrDeserializer::<NameError>::new(&text.to_ascii_lowercase()))
            .map_err(|_| ParseError::new(text, "cmake, torch, nvcc or hip"))
    }
}

impl BuildTool {
    /// Whose GPUs it builds for.
    pub fn vendor(self) -> Vendor {
        if self == Self::Hip { Vendor::Amd } else { Vendor::Nvidia }
    }

    /// What stands between the entries of its list.
    pub fn separator(self) -> &'static str {
        if self == Self::Nvcc { " " } else { ";" }
    }
}

/// Tells a build tool what to compile for: every GPU of the machine, whether it is visible or not.
///
/// ```
/// use gpu_probe::{BuildList, BuildTool, Inventory};
///
/// // In a build script, this is `gpu_probe::Probe::new().load_drivers(false).detect()`.
/// let inventory = Inventory::default();
/// let list = BuildList::new(BuildTool::Nvcc).fallback("compute_75".parse()?);
/// assert_eq!(list.entries(&inventory)?, ["-gencode=arch=compute_75,code=compute_75"]);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
#[doc(alias = "CMAKE_CUDA_ARCHITECTURES", alias = "TORCH_CUDA_ARCH_LIST", alias = "gencode")]
pub struct BuildList {
    tool: BuildTool,
    has_ptx: bool,
    is_specific: bool,
    fallback: Option<BuildTargets>,
}

/// Why there is no list to build for. It displays as one printable line.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum BuildListError {
    /// The machine has no GPU of the tool's vendor, and there is no fallback.
    #[error("this machine has no {0} GPU, and no fallback is given")]
    NoGpu(Vendor),
    /// It has such a GPU, or may have, but its architecture is unknown.
    #[error("cannot tell what to build for: {0}")]
    Unknown(String),
    /// An option or the fallback does not suit the tool.
    #[error("{0}")]
    Options(String),
}

impl BuildList {
    /// Machine code for each GPU, and nothing else.
    pub fn new(tool: BuildTool) -> Self {
        Self { tool, has_ptx: false, is_specific: false, fallback: None }
    }

    /// Whether to add PTX for the newest GPU, so that the build also runs on later ones.
    pub fn ptx(self, has_ptx: bool) -> Self {
        Self { has_ptx, ..self }
    }

    /// Whether to add the suffix `a`, as in `sm_90a`, for the GPUs that have one. Such code may use
    /// all of a GPU's instructions, and runs on no other.
    pub fn specific(self, is_specific: bool) -> Self {
        Self { is_specific, ..self }
    }

    /// What to build for on a machine that has no GPU of the tool's vendor. It is taken as it is,
    /// without the other options, and never stands in for a GPU that could not be identified.
    pub fn fallback(self, targets: BuildTargets) -> Self {
        Self { fallback: Some(targets), ..self }
    }

    /// The list as one text, for a variable or a command line.
    ///
    /// # Errors
    ///
    /// As for [`Self::entries`].
    pub fn text(&self, inventory: &Inventory) -> Result<String, BuildListError> {
        Ok(self.entries(inventory)?.join(self.tool.separator()))
    }

    /// The entries of the list, oldest architecture first. For nvcc, each is one argument.
    ///
    /// # Errors
    ///
    /// If there is no GPU and no fallback, a GPU's architecture is unknown, or the options do not
    /// suit the tool.
    pub fn entries(&self, inventory: &Inventory) -> Result<Vec<String>, BuildListError> {
        self.check_options()?;
        let vendor = self.tool.vendor();
        let archs = architectures(inventory, vendor)?;
        let build = if archs.is_empty() {
            self.fallback.clone().ok_or(BuildListError::NoGpu(vendor))?
        } else {
            self.build_for(&archs)
        };
        Ok(match self.tool {
            BuildTool::Cmake => for_cmake(&build.cuda),
            BuildTool::Torch => for_torch(&build.cuda),
            BuildTool::Nvcc => build.cuda.iter().map(for_nvcc).collect(),
            BuildTool::Hip => build.hip.iter().map(ToString::to_string).collect(),
        })
    }

    /// This goes first, so that a mistake shows on every machine.
    fn check_options(&self) -> Result<(), BuildListError> {
        let (tool, vendor) = (self.tool, self.tool.vendor());
        if tool == BuildTool::Hip && (self.has_ptx || self.is_specific) {
            return Err(BuildListError::Options("hip has neither PTX nor the suffix `a`".into()));
        }
        match &self.fallback {
            Some(fallback) if !fallback.has_code_for(vendor) => Err(BuildListError::Options(
                format!("the list for {tool} is of {vendor} GPUs, and the fallback has none"),
            )),
            _ => Ok(()),
        }
    }

    fn build_for(&self, archs: &BTreeSet<Arch>) -> BuildTargets {
        let mut build = BuildTargets { cuda: Vec::new(), hip: Vec::new(), toolkit: None };
        for &arch in archs {
            let Some(capability) = ComputeCapability::from_arch(arch) else {
                build.hip.push(hip::HipCode::for_arch(arch));
                continue;
            };
            let is_exact = self.is_specific && Reach::Exact.exists_for(capability);
            let reach = if is_exact { Reach::Exact } else { Reach::Portable };
            build.cuda.push(cuda::CudaCode { form: Form::Cubin, capability, reach });
        }
        if self.has_ptx
            && let Some(&newest) = build.cuda.last()
        {
            build.cuda.push(cuda::CudaCode { form: Form::Ptx, reach: Reach::Portable, ..newest });
        }
        build
    }
}

/// Empty only if the machine surely has no GPU of this vendor.
fn architectures(inventory: &Inventory, vendor: Vendor) -> Result<BTreeSet<Arch>, BuildListError> {
    let mut archs = BTreeSet::new();
    let mut gpus: Vec<_> = inventory.gpus.iter().filter(|gpu| gpu.vendor == Some(vendor)).collect();
    // An old display card under nouveau would put in a target that today's nvcc refuses.
    if gpus.iter().any(|gpu| gpu.could_have_cuda()) {
        gpus.retain(|gpu| gpu.could_have_cuda());
    }
    for gpu in gpus {
        let unknown = || format!("the architecture of {} is not known", printable(&gpu.name));
        archs.insert(gpu.arch_to_build_for().ok_or_else(|| BuildListError::Unknown(unknown()))?);
    }
    let mut spots = inventory.blind_spots().into_iter();
    match spots.find(|spot| spot.vendor.is_none_or(|own| own == vendor)) {
        Some(spot) if archs.is_empty() => Err(BuildListError::Unknown(spot.reason)),
        _ => Ok(archs),
    }
}

/// The code of one target in both of its forms.
struct TargetForms {
    first: cuda::CudaCode,
    has_cubin: bool,
    has_ptx: bool,
}

fn groups(codes: &[cuda::CudaCode]) -> Vec<TargetForms> {
    let mut groups: Vec<TargetForms> = Vec::new();
    for &first in codes {
        if groups.iter().all(|group| group.first.number() != first.number()) {
            let has = |form| codes.contains(&cuda::CudaCode { form, ..first });
            groups.push(TargetForms {
                first,
                has_cubin: has(Form::Cubin),
                has_ptx: has(Form::Ptx),
            });
        }
    }
    groups
}

fn for_cmake(codes: &[cuda::CudaCode]) -> Vec<String> {
    let entry = |group: TargetForms| match (group.has_cubin, group.has_ptx) {
        (true, true) => group.first.number(),
        (true, false) => format!("{}-real", group.first.number()),
        (false, _) => format!("{}-virtual", group.first.number()),
    };
    groups(codes).into_iter().map(entry).collect()
}

/// PyTorch cannot ask for PTX alone, so it builds the machine code too.
fn for_torch(codes: &[cuda::CudaCode]) -> Vec<String> {
    let entry = |TargetForms { first, has_ptx, .. }| {
        format!("{}{}{}", first.capability, first.reach.suffix(), if has_ptx { "+PTX" } else { "" })
    };
    groups(codes).into_iter().map(entry).collect()
}

fn for_nvcc(code: &cuda::CudaCode) -> String {
    format!("-gencode=arch=compute_{},code={code}", code.number())
}
