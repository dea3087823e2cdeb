use serde::{Deserialize, Serialize};

use crate::text::without_versions;
use crate::{
    DeviceKind, FieldHasher, Identity, PciAddress, PciId, TopologyHash, Uuid, Vendor, identify,
};

/// The API through which a device is reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Api {
    /// Vulkan, through the device's own driver.
    Vulkan,
    /// Metal.
    Metal,
    /// Direct3D 12.
    Dx12,
    /// OpenCL.
    OpenCL,
    /// OpenGL or OpenGL ES.
    Gl,
    /// WebGPU in a browser.
    WebGpu,
    /// Vulkan translated to Direct3D 12, as on WSL. It is tuned apart from native Vulkan.
    Dozen,
    /// Anything else, such as the CPU, or HIP behind a runner of your own.
    Other,
    /// CUDA.
    Cuda,
}

impl Api {
    /// What to install if this API lacks a GPU of `vendor`, or of any vendor if that is `None`.
    #[doc(hidden)]
    pub fn driver_advice(self, vendor: Option<Vendor>) -> String {
        let (driver, in_a_container) = match self {
            Self::Vulkan => (
                "Vulkan",
                "libegl1, libxext6 and the `graphics` capability in NVIDIA_DRIVER_CAPABILITIES",
            ),
            Self::OpenCL => {
                ("OpenCL", "the line `libnvidia-opencl.so.1` in /etc/OpenCL/vendors/nvidia.icd")
            }
            _ => return "install the GPU's driver".into(),
        };
        let mut advice = format!("install the GPU's {driver} driver");
        if matches!(vendor, None | Some(Vendor::Nvidia)) {
            advice += &format!(", and in an NVIDIA container add {in_a_container}");
        }
        advice
    }
}

/// It reads its own spelling in any case, and the names of wgpu's back ends.
impl std::str::FromStr for Api {
    type Err = crate::ParseError;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        Ok(match text.to_lowercase().as_str() {
            "vulkan" => Self::Vulkan,
            "metal" => Self::Metal,
            "dx12" => Self::Dx12,
            "opencl" => Self::OpenCL,
            "cuda" => Self::Cuda,
            "gl" => Self::Gl,
            "webgpu" | "browserwebgpu" => Self::WebGpu,
            "dozen" => Self::Dozen,
            "other" | "noop" | "empty" => Self::Other,
            _ => return Err(crate::ParseError::new(text, "an API, such as `vulkan`")),
        })
    }
}

/// What stands behind a [`Target`]. Sorts from the best choice for compute to the worst.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum TargetKind {
    /// A GPU with memory of its own.
    Discrete,
    /// A GPU that shares the host's memory.
    Integrated,
    /// Hardware that is no GPU, such as an FPGA.
    Accelerator,
    /// The CPU, such as through lavapipe, WARP or PoCL.
    Software,
}

crate::display_as_serialized!(Api, TargetKind);

/// A device as one API sees it.
///
/// `forge-profile` and `opencl-info` make targets, `tuner-cache` files records under them, and
/// `gpu-probe` attaches them to physical GPUs.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Target {
    /// The API that reported it.
    pub api: Api,
    /// The driver's name for it, such as `AMD Radeon RX 7900 XTX (RADV NAVI31)`. Untrusted text.
    pub name: String,
    /// Whether it is a GPU, and of which sort.
    pub kind: TargetKind,
    /// The same for this kind of device through this API, on any machine.
    pub topology_hash: TopologyHash,
    /// The PCI or Khronos vendor id, such as `0x10de`. `None` if the API has none (Metal).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub vendor_id: Option<u32>,
    /// The PCI device id, such as `0x2330`. `None` if the API has none (Metal, GL, most OpenCL).
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub device_id: Option<u32>,
    /// Its place on the bus. `None` if the API gives none that can be trusted.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pci_address: Option<PciAddress>,
    /// From CUDA, or from OpenCL's `cl_khr_device_uuid`. `None` elsewhere.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub uuid: Option<Uuid>,
    /// The driver and its version, such as `NVIDIA 580.95.05`. `None` if unreported.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub driver: Option<String>,
    /// For a GPU through ROCm's OpenCL, the numbers in its topology hash, by which a cache
    /// knows it under another board name. Empty elsewhere.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub rocm_figures: Vec<u64>,
}

/// The topology hash of an OpenCL device. `opencl-info` says what goes into it.
pub fn opencl_topology_hash(device_type: &str, name: &str, figures: &[u64]) -> TopologyHash {
    let mut hasher = FieldHasher::new("hwid/topology/opencl/v1");
    hasher.bytes(device_type).bytes(without_versions(name));
    for &figure in figures {
        hasher.number(figure);
    }
    hasher.finish().into()
}

impl Target {
    /// A target with no ids, address or driver. Set those fields afterwards.
    pub fn new(api: Api, name: impl Into<String>, kind: TargetKind, hash: TopologyHash) -> Self {
        Self {
            api,
            name: name.into(),
            kind,
            topology_hash: hash,
            vendor_id: None,
            device_id: None,
            pci_address: None,
            uuid: None,
            driver: None,
            rocm_figures: Vec::new(),
        }
    }

    /// The vendor and device ids, if both are known and are PCI's.
    pub fn pci_id(&self) -> Option<PciId> {
        Some(PciId::new(self.vendor_id?.try_into().ok()?, self.device_id?.try_into().ok()?))
    }

    /// What the name and the ids say of the product.
    pub fn identity(&self) -> Identity {
        let mut identity = Identity::of(Some(&self.name), self.pci_id());
        identity.vendor = self.vendor_id.and_then(Vendor::from_id).or(identity.vendor);
        identity
    }

    /// Whether it has neither a name nor an id, as in a browser. Its hash may then be any GPU's.
    pub fn is_anonymous(&self) -> bool {
        self.name.trim().is_empty() && self.vendor_id.is_none() && self.device_id.is_none()
    }

    /// Whether the CPU does the work. Goes by name too, because WARP can claim to be a GPU.
    pub fn is_software(&self) -> bool {
        let is_warp = self.pci_id() == Some(PciId::new(0x1414, 0x008c));
        self.kind == TargetKind::Software
            || is_warp
            || identify(&self.name).kind == DeviceKind::Software
    }
}

/// The position of the best target that `selector` matches: discrete before integrated, software
/// last, and a native driver before a translation layer. `None` if nothing matches.
///
/// A selector is an index below 100, a PCI address, or part of a name in any case. A longer number
/// is part of a name, as in `4090`. With no selector every target matches.
pub fn select_target(targets: &[Target], selector: Option<&str>) -> Option<usize> {
    matching_targets(targets, selector).first().copied()
}

/// The positions of all targets that `selector` matches, from the one that [`select_target`] gives.
pub fn matching_targets(targets: &[Target], selector: Option<&str>) -> Vec<usize> {
    let mut matching: Vec<usize> = (0..targets.len()).collect();
    if let Some(selector) = selector {
        matching.retain(|&index| is_selected(selector, index, &targets[index]));
    }
    matching.sort_by_key(|&index| (targets[index].kind, targets[index].api));
    matching
}

fn is_selected(selector: &str, index: usize, target: &Target) -> bool {
    if let Ok(wanted @ ..100) = selector.parse::<usize>() {
        return wanted == index;
    }
    if let Ok(address) = selector.parse::<PciAddress>() {
        return target.pci_address == Some(address);
    }
    !selector.is_empty() && target.name.to_lowercase().contains(&selector.to_lowercase())
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn selection_prefers_native_hardware_and_never_guesses() {
        let target =
            |api, name, kind| Target::new(api, name, kind, FieldHasher::new("").finish().into());
        let mut targets = [
            target(Api::Vulkan, "llvmpipe", TargetKind::Software),
            target(Api::Dozen, "Microsoft Direct3D12 (RTX 4090)", TargetKind::Discrete),
            target(Api::Vulkan, "RTX 4090", TargetKind::Discrete),
        ];
        targets[1].pci_address = "01:00.0".parse().ok();
        let chosen = |selector| select_target(&targets, selector);
        assert_eq!([chosen(None), chosen(Some("4090"))], [Some(2); 2]);
        assert_eq!([chosen(Some("0")), chosen(Some("LLVM"))], [Some(0); 2]);
        assert_eq!(chosen(Some("0000:01:00.0")), Some(1));
        assert_eq!([chosen(Some("9")), chosen(Some("radeon")), chosen(Some(""))], [None; 3]);
    }
}
