use hwid_core::{Api, Target, WorkgroupLimits};

use crate::profile::memory_class;
use crate::{AdapterConstraints, AdapterIdentity, DeviceType, HardwareProfile};

/// What any version of wgpu tells of an adapter, as plain values. It makes the same [`Target`] as
/// the `wgpu30` and `wgpu31` modules do, and needs no feature.
///
/// Take the limits from the adapter, and not from a device, which may have lower ones.
///
/// ```
/// # #[cfg(feature = "wgpu")]
/// # for adapter in forge_profile::wgpu31::adapters() {
/// let (info, limits) = (adapter.get_info(), adapter.limits());
/// let target = forge_profile::PlainAdapter {
///     name: &info.name,
///     vendor: info.vendor,
///     device: info.device,
///     device_type: format!("{:?}", info.device_type).parse()?,
///     backend: info.backend.to_str().parse()?,
///     driver: &info.driver,
///     driver_info: &info.driver_info,
///     max_workgroup_size: [
///         limits.max_compute_workgroup_size_x,
///         limits.max_compute_workgroup_size_y,
///         limits.max_compute_workgroup_size_z,
///     ],
///     max_invocations_per_workgroup: limits.max_compute_invocations_per_workgroup,
///     max_workgroups_per_dimension: limits.max_compute_workgroups_per_dimension,
///     max_workgroup_storage_size: limits.max_compute_workgroup_storage_size,
/// }
/// .target();
/// # }
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PlainAdapter<'a> {
    /// The driver's name for it, such as `NVIDIA H100 PCIe`.
    pub name: &'a str,
    /// The PCI or Khronos vendor id, such as `0x10de`.
    pub vendor: u32,
    /// The PCI device id, such as `0x2331`.
    pub device: u32,
    /// It parses from wgpu's names too, such as `DiscreteGpu`.
    pub device_type: DeviceType,
    /// It parses from wgpu's names too, such as `vulkan`.
    pub backend: Api,
    /// The driver's name, such as `radv`.
    pub driver: &'a str,
    /// The driver's version, such as `Mesa 22.3.6`.
    pub driver_info: &'a str,
    /// The largest workgroup along x, y and z, such as `[1024, 1024, 64]`.
    pub max_workgroup_size: [u32; 3],
    /// The largest product of a workgroup's axes, such as `1024`.
    pub max_invocations_per_workgroup: u32,
    /// The most workgroups along one axis of a dispatch, such as `65535`.
    pub max_workgroups_per_dimension: u32,
    /// The bytes of workgroup memory, such as `32768`.
    pub max_workgroup_storage_size: u32,
}

impl PlainAdapter<'_> {
    /// The adapter as `tuner-cache` and `gpu-probe` know it.
    pub fn target(&self) -> Target {
        let backend = under_wgpu(self.backend, self.name);
        let mut adapter = AdapterIdentity::new(self.name, self.device_type, backend);
        adapter.vendor = self.vendor;
        adapter.device = self.device;
        adapter.driver = self.driver.into();
        adapter.driver_info = self.driver_info.into();

        let limits =
            WorkgroupLimits::new(self.max_workgroup_size, self.max_invocations_per_workgroup)
                .with_max_groups(self.max_workgroups_per_dimension);
        let profile = HardwareProfile {
            adapter,
            constraints: AdapterConstraints::new(limits),
            max_compute_workgroup_storage_size: self.max_workgroup_storage_size,
            // No target depends on these.
            memory_class: String::new(),
            supports_timestamp_query: false,
            max_storage_buffer_binding_size: 0,
            min_storage_buffer_offset_alignment: 0,
            min_uniform_buffer_offset_alignment: 0,
        };
        profile.target_with(memory_class(self.device_type))
    }
}

/// The API that an adapter of this `name` really runs on. wgpu calls Dozen Vulkan.
pub(crate) fn under_wgpu(backend: Api, name: &str) -> Api {
    if backend == Api::Vulkan && name.starts_with("Microsoft Direct3D12") {
        Api::Dozen
    } else {
        backend
    }
}
