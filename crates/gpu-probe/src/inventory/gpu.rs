//! One GPU and its partitions.

use hwid_core::{Arch, MemoryClass, PciAddress, Target, Vendor};
use serde::{Deserialize, Serialize};

use crate::ComputeCapability;

/// One physical GPU, with all that every source said of it. What is unknown is `None`, never 0.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "card", alias = "adapter", alias = "graphics card")]
pub struct Gpu {
    /// The driver's name for it, such as `NVIDIA H100 PCIe`, else `pci:0x10de:0x2331`. Untrusted
    /// text: pass it through [`hwid_core::text::printable`] on its way to a terminal.
    pub name: String,
    /// Who designed it. `None` for a vendor that this release does not know.
    pub vendor: Option<Vendor>,
    /// The product, such as `h100-pcie`. `None` if its name and ids fit several, or none.
    pub model: Option<String>,
    /// Its instruction set, such as `sm_90` or `gfx942`, from the driver or else from its ids.
    pub arch: Option<Arch>,
    /// The target that ROCm is told it has by `HSA_OVERRIDE_GFX_VERSION`. `None` without that.
    pub effective_arch: Option<Arch>,
    /// Whether ROCm runs it with the feature `xnack`. `None` if that is not known.
    pub xnack: Option<bool>,
    /// Whether ROCm runs it with the feature `sramecc`. `None` if that is not known.
    pub sramecc: Option<bool>,
    /// Its place on the bus. `None` for a GPU that is not on PCI, and on macOS.
    pub pci_address: Option<PciAddress>,
    /// As `CUDA_VISIBLE_DEVICES` or `ROCR_VISIBLE_DEVICES` takes it: `GPU-` and hex digits. `None`
    /// for other vendors and many consumer AMD cards.
    pub uuid: Option<String>,
    /// The driver's version, such as `580.95.05`. AMD's is the kernel module's, not ROCm's.
    pub driver: Option<String>,
    /// The Linux module bound to it, such as `amdgpu`. `None` if there is none, or no sysfs.
    pub kernel_driver: Option<String>,
    /// The newest CUDA that the driver supports, such as `13.0`. It does not show that CUDA is
    /// installed.
    pub cuda_version: Option<String>,
    /// What CUDA's driver says of it. `None` if CUDA was not asked, or does not list it whole.
    pub cuda: Option<CudaDevice>,
    /// Why CUDA or ROCm may be unable to use it, although a graphics API can. `None` if nothing
    /// shows that.
    pub compute_fault: Option<String>,
    /// Whether it has memory of its own. Never inferred from a failed memory query.
    pub memory_class: Option<MemoryClass>,
    /// Dedicated memory in bytes, such as `85520809984`. Always `None` for unified memory.
    #[doc(alias = "VRAM", alias = "total_memory")]
    pub memory_bytes: Option<u64>,
    /// How many of `memory_bytes` were free when probed.
    pub free_memory_bytes: Option<u64>,
    /// For unified memory, the host's RAM in bytes, such as `130663165952`. `None` otherwise.
    pub host_memory_bytes: Option<u64>,
    /// For unified memory, the most bytes that an API such as OpenCL offers to a program.
    pub shared_memory_bytes: Option<u64>,
    /// For unified memory, the bytes that the firmware sets aside for it, such as `536870912`.
    pub carve_out_bytes: Option<u64>,
    /// For an AMD APU, the bytes of host RAM that the kernel lets it map (GTT).
    pub gtt_bytes: Option<u64>,
    /// Whether it is a vGPU or a virtual function, and so a share of a card that the host has.
    pub is_virtual: bool,
    /// Whether this process may open it. `None` if nothing showed either way.
    pub accessible: Option<bool>,
    /// Whether a compute job started here would get it: it is not known to be inaccessible, and no
    /// `*_VISIBLE_DEVICES` variable hides it. `None` if that cannot be told; `notes` says why.
    #[doc(alias = "CUDA_VISIBLE_DEVICES", alias = "ROCR_VISIBLE_DEVICES")]
    pub visible: Option<bool>,
    /// Whether its driver is missing or fails, or has lost it. `notes` has the reason.
    pub broken: bool,
    /// Why it is broken, inaccessible or hidden, and what else a person should know.
    #[serde(default)]
    pub notes: Vec<String>,
    /// Its MIG slices, AMD compute partitions, or the Intel tiles that a mask parts. Empty for a
    /// whole card.
    #[serde(default)]
    pub partitions: Vec<Partition>,
    /// Its views through Vulkan, OpenCL and so on, if the probe was given those sources.
    #[serde(default)]
    pub targets: Vec<Target>,
    // The fields below are in the JSON so that an inventory which is read back answers alike.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) placing: Placing,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) mig_enabled: bool,
    /// Whether a `*_VISIBLE_DEVICES` variable or MIG hides it, or may.
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) is_restricted: bool,
}

/// A MIG slice, an AMD compute partition, or a tile of an Intel card.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
#[doc(alias = "MIG", alias = "slice")]
pub struct Partition {
    /// A MIG profile such as `3g.40gb`, or an AMD mode such as `cpx`. `None` if unreported.
    pub profile: Option<String>,
    /// Its card's model and its profile, such as `h100-sxm-mig-3g.40gb`, or `mi300x-1of4` with no
    /// profile. `None` if the card's is unknown.
    pub model: Option<String>,
    /// `MIG-` and hex digits, which last only as long as the slice, or `GPU-` and AMD's id for the
    /// partition. `None` if it has none of its own.
    pub uuid: Option<String>,
    /// Its memory in bytes, such as `42144366592`. `None` from nvidia-smi, which only has the
    /// profile.
    pub memory_bytes: Option<u64>,
    /// As [`Gpu::cuda`].
    pub cuda: Option<CudaDevice>,
    /// Whether this process may open its render node. `None` if it has none, or nothing showed.
    pub accessible: Option<bool>,
    /// As [`Gpu::visible`].
    pub visible: Option<bool>,
    #[serde(default, skip_serializing_if = "is_default")]
    pub(crate) placing: Placing,
}

/// A card or a slice, as CUDA's own driver gives it to a job here.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct CudaDevice {
    /// Its number in a CUDA program, such as `0`.
    #[doc(alias = "ordinal")]
    pub index: usize,
    /// The bytes that CUDA can use, which are a little fewer than the card has. `None` if
    /// unreported.
    pub memory_bytes: Option<u64>,
    /// Whether its compute mode forbids every process to use it.
    pub is_prohibited: bool,
}

/// Where a GPU or partition stands in its runtime's order.
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Placing {
    /// The KFD node, which orders AMD devices before any variable applies.
    pub node: Option<u32>,
    /// Its index after the variables have applied.
    pub index: Option<usize>,
    /// Whether it is visible, but only its runtime knows at which index.
    #[serde(skip_serializing_if = "is_default")]
    pub is_open: bool,
}

impl Gpu {
    /// `arch` as a compute capability. `None` unless this is an NVIDIA GPU of a known generation.
    pub fn compute_capability(&self) -> Option<ComputeCapability> {
        ComputeCapability::from_arch(self.arch?)
    }

    pub(crate) fn could_have_cuda(&self) -> bool {
        has_cuda_driver(self.vendor, self.kernel_driver.as_deref())
    }

    /// The target that code must be built for.
    pub(crate) fn arch_to_build_for(&self) -> Option<Arch> {
        self.effective_arch.or(self.arch)
    }

    /// Whether a job might get it first for all we know, or would if its driver worked.
    pub(crate) fn is_in_doubt(&self) -> bool {
        self.broken || self.visible.is_none() || self.placing.is_open
    }
}

/// Whether a GPU is NVIDIA's, and is not known to have a driver without CUDA, such as nouveau.
pub(crate) fn has_cuda_driver(vendor: Option<Vendor>, kernel_driver: Option<&str>) -> bool {
    // The last two are Jetson's.
    vendor == Some(Vendor::Nvidia)
        && matches!(kernel_driver, None | Some("nvidia" | "gk20a" | "nvgpu"))
}

fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}
