use std::str::FromStr;

use hwid_core::{Api, ParseError, PciAddress, WorkgroupLimits};
use serde::{Deserialize, Serialize};

/// What sort of adapter the driver says it is. Spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum DeviceType {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// A GPU as a virtual machine sees it.
    Virtual,
    /// A software renderer.
    Cpu,
    /// The driver did not say.
    Other,
}

hwid_core::display_as_serialized!(DeviceType);

/// It reads its own spelling, and the names of wgpu's variants, such as `DiscreteGpu`.
impl FromStr for DeviceType {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let all = [Self::Discrete, Self::Integrated, Self::Virtual, Self::Cpu, Self::Other];
        let name = text.strip_suffix("Gpu").unwrap_or(text).to_lowercase();
        let found = all.into_iter().find(|each| each.to_string() == name);
        found.ok_or_else(|| ParseError::new(text, "a type of device, such as `discrete`"))
    }
}

/// Which adapter a profile describes, from wgpu's `AdapterInfo`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AdapterIdentity {
    /// The driver's name for it, such as `llvmpipe (LLVM 15.0.6, 256 bits)`. Untrusted text.
    pub name: String,
    /// The PCI or Khronos vendor id, such as `0x10de`. 0 on Metal.
    pub vendor: u32,
    /// The PCI device id, such as `0x2330`. 0 on Metal and GL, and for lavapipe.
    pub device: u32,
    /// Discrete, integrated, or no GPU.
    pub device_type: DeviceType,
    /// The API under wgpu.
    pub backend: Api,
    /// The driver's name, such as `radv`; on DX12, its version. Empty on Metal.
    pub driver: String,
    /// The driver's version, such as `Mesa 22.3.6 (LLVM 15.0.6)`. Empty on DX12 and Metal.
    pub driver_info: String,
    /// From Vulkan. `None` elsewhere, because DX12 gives identical cards the same address.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pci_address: Option<PciAddress>,
}

impl AdapterIdentity {
    /// An adapter with ids of 0, and no driver or address. Set those fields afterwards.
    pub fn new(name: impl Into<String>, device_type: DeviceType, backend: Api) -> Self {
        Self {
            name: name.into(),
            vendor: 0,
            device: 0,
            device_type,
            backend,
            driver: String::new(),
            driver_info: String::new(),
            pci_address: None,
        }
    }
}

/// An adapter's workgroup limits and subgroup sizes, in invocations, as it reports them.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct AdapterConstraints {
    /// The largest workgroup along x, y and z, such as `[1024, 1024, 64]`.
    #[doc(alias = "block size", alias = "local size")]
    pub max_workgroup_size: [u32; 3],
    /// The largest product of a workgroup's axes, such as `1024`.
    pub max_invocations_per_workgroup: u32,
    /// The most workgroups along one axis of a dispatch, such as `65535`.
    pub max_workgroups_per_dimension: u32,
    /// The smallest subgroup, such as `32`. Always 4 on Metal. `None` if unreported.
    #[doc(alias = "warp size", alias = "wavefront size")]
    pub subgroup_min_size: Option<u32>,
    /// The largest subgroup, such as `64`. Always 64 on Metal. `None` if unreported.
    pub subgroup_max_size: Option<u32>,
}

impl AdapterConstraints {
    /// Constraints with these limits and no subgroup sizes.
    pub const fn new(limits: WorkgroupLimits) -> Self {
        Self {
            max_workgroup_size: limits.max_size,
            max_invocations_per_workgroup: limits.max_invocations,
            max_workgroups_per_dimension: limits.max_groups,
            subgroup_min_size: None,
            subgroup_max_size: None,
        }
    }
}
