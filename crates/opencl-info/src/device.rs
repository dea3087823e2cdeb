use hwid_core::{
    Api, PciAddress, Target, TargetKind, TopologyHash, Uuid, WorkgroupLimits, opencl_topology_hash,
};
use serde::{Deserialize, Serialize};

/// `CL_DEVICE_TYPE`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub enum OpenCLDeviceType {
    /// A graphics processor.
    GPU,
    /// The host's processor.
    CPU,
    /// Such as an FPGA or a DSP.
    Accelerator,
    /// A device that runs only built-in kernels.
    Custom,
}

hwid_core::display_as_serialized!(OpenCLDeviceType);

/// What `clGetDeviceInfo` says of a device.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct OpenCLDevice {
    /// Its position among the devices of all platforms, from 0. Not a `cl_device_id`.
    pub device_id: usize,
    /// `CL_DEVICE_NAME`, such as `NVIDIA A10`. AMD gives the target here: `gfx90a:sramecc+:xnack-`.
    pub name: String,
    /// `CL_DEVICE_VENDOR`, such as `NVIDIA Corporation`.
    pub vendor: String,
    /// `CL_DEVICE_TYPE`.
    pub device_type: OpenCLDeviceType,
    /// `CL_DEVICE_MAX_COMPUTE_UNITS`: SMs, CUs or CPU threads, such as `72`.
    pub compute_units: u32,
    /// `CL_DEVICE_MAX_WORK_GROUP_SIZE` in work items, such as `1024`. A kernel's may be lower.
    #[doc(alias = "local size", alias = "block size")]
    pub max_work_group_size: usize,
    /// `CL_DEVICE_MAX_WORK_ITEM_DIMENSIONS`, such as `3`.
    pub max_work_item_dimensions: u32,
    /// `CL_DEVICE_MAX_WORK_ITEM_SIZES` in work items along each dimension, such as
    /// `[1024, 1024, 64]`.
    pub max_work_item_sizes: Vec<usize>,
    /// `CL_DEVICE_GLOBAL_MEM_SIZE` in bytes, such as `17163091968`.
    #[doc(alias = "VRAM")]
    pub global_memory_size: u64,
    /// `CL_DEVICE_LOCAL_MEM_SIZE` in bytes for each work-group, such as `65536`.
    #[doc(alias = "shared memory")]
    pub local_memory_size: u64,
    /// `CL_DEVICE_MAX_CONSTANT_BUFFER_SIZE` in bytes, such as `65536`.
    pub max_constant_buffer_size: u64,
    /// Whether `CL_DEVICE_DOUBLE_FP_CONFIG` and `cl_khr_fp64` both say that `double` works.
    pub supports_double: bool,
    /// `CL_DEVICE_EXTENSIONS`, such as `cl_khr_fp64`, in the driver's order.
    pub extensions: Vec<String>,
}

/// An [`OpenCLDevice`], with the facts that travel beside it. In JSON they are one object.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OpenCLDeviceInfo {
    /// The queries that every device answers.
    #[serde(flatten)]
    pub device: OpenCLDevice,
    /// `CL_DRIVER_VERSION`, such as `3.1+debian`. `None` if empty.
    pub driver_version: Option<String>,
    /// `CL_DEVICE_BOARD_NAME_AMD`, such as `AMD Instinct MI210`. `None` on other drivers.
    pub board_name: Option<String>,
    /// `CL_DEVICE_VENDOR_ID`, such as `0x10de`. `None` if 0.
    pub vendor_id: Option<u32>,
    /// From `cl_khr_pci_bus_info` or AMD's extension. `None` without one, or if all zeros.
    pub pci_address: Option<PciAddress>,
    /// From `cl_khr_device_uuid`. `None` without it, or if all zeros.
    pub uuid: Option<Uuid>,
    /// `CL_DEVICE_HOST_UNIFIED_MEMORY`. `None` if the driver has dropped that query.
    pub unified_memory: Option<bool>,
    /// `CL_DEVICE_MAX_WORK_GROUP_SIZE_AMD`, such as `1024`. AMD's driver allows this many work items
    /// to a kernel with `reqd_work_group_size`, and reports 256 otherwise. `None` on other drivers.
    #[serde(default)]
    pub max_required_work_group_size: Option<usize>,
    /// Whether `CL_DEVICE_DOUBLE_FP_CONFIG` and `cl_khr_fp64` disagree. The second is in
    /// `extensions`.
    #[serde(default)]
    pub double_support_conflicts: bool,
}

impl From<OpenCLDevice> for OpenCLDeviceInfo {
    fn from(device: OpenCLDevice) -> Self {
        Self {
            device,
            driver_version: None,
            board_name: None,
            vendor_id: None,
            pci_address: None,
            uuid: None,
            unified_memory: None,
            max_required_work_group_size: None,
            double_support_conflicts: false,
        }
    }
}

impl OpenCLDeviceInfo {
    /// Names this kind of device through OpenCL, in every release.
    ///
    /// It covers the type, the board name or else the name (less versions), compute units,
    /// work-group limits and local memory. Global memory, extensions and the driver are left out.
    pub fn topology_hash(&self) -> TopologyHash {
        let device = &self.device;
        let name = self.board_name.as_ref().unwrap_or(&device.name);
        // PoCL renamed its CPU driver from `pthread` to `cpu`.
        let name = name.strip_prefix("pthread-").or(name.strip_prefix("cpu-")).unwrap_or(name);
        opencl_topology_hash(&device.device_type.to_string(), name, &self.hashed_figures())
    }

    fn hashed_figures(&self) -> Vec<u64> {
        let device = &self.device;
        let mut figures = vec![
            device.compute_units.into(),
            device.local_memory_size,
            device.max_work_group_size as u64,
            device.max_work_item_dimensions.into(),
        ];
        figures.extend(device.max_work_item_sizes.iter().map(|&size| size as u64));
        figures
    }

    /// The device as `tuner-cache` and `gpu-probe` know it.
    pub fn target(&self) -> Target {
        let kind = match self.device.device_type {
            OpenCLDeviceType::GPU if self.unified_memory == Some(true) => TargetKind::Integrated,
            OpenCLDeviceType::GPU => TargetKind::Discrete,
            OpenCLDeviceType::CPU => TargetKind::Software,
            OpenCLDeviceType::Accelerator | OpenCLDeviceType::Custom => TargetKind::Accelerator,
        };
        // Keeping AMD's target in the name makes records stale when HSA_OVERRIDE_GFX_VERSION
        // changes it.
        let name = match &self.board_name {
            Some(board) => format!("{board} ({})", self.device.name),
            None => self.device.name.clone(),
        };
        let mut target = Target::new(Api::OpenCL, name, kind, self.topology_hash());
        target.vendor_id = self.vendor_id;
        target.pci_address = self.pci_address;
        target.uuid = self.uuid;
        target.driver.clone_from(&self.driver_version);
        if self.device.device_type == OpenCLDeviceType::GPU && self.device.name.starts_with("gfx") {
            target.rocm_figures = self.hashed_figures();
        }
        target
    }

    /// The largest work-groups that the device allows.
    pub fn workgroup_limits(&self) -> WorkgroupLimits {
        let narrow = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
        let sizes = &self.device.max_work_item_sizes;
        let max_size = std::array::from_fn(|axis| sizes.get(axis).map_or(1, |&size| narrow(size)));
        WorkgroupLimits::new(max_size, narrow(self.device.max_work_group_size))
    }

    /// The largest work-groups of a kernel that declares its size with `reqd_work_group_size`. They
    /// exceed [`Self::workgroup_limits`] only on AMD's driver.
    pub fn limits_with_required_size(&self) -> WorkgroupLimits {
        let usual = self.workgroup_limits();
        let required = self.max_required_work_group_size.and_then(|size| size.try_into().ok());
        WorkgroupLimits::new(usual.max_size, usual.max_invocations.max(required.unwrap_or(0)))
    }
}
