//! The public API of `opencl-info` 0.2.0 with no features.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// opencl_info::DeviceInfo
fn device_info_fields(value: opencl_info::DeviceInfo) {
    let _: opencl_info::OpenCLDevice = value.device;
    let _: Option<String> = value.driver_version;
    let _: Option<String> = value.board_name;
    let _: Option<u32> = value.vendor_id;
    let _: Option<hwid_core::PciAddress> = value.pci_address;
    let _: Option<hwid_core::Uuid> = value.uuid;
    let _: Option<bool> = value.unified_memory;
    let _: bool = value.double_support_conflicts;
}
const _: fn(&opencl_info::DeviceInfo) -> hwid_core::TopologyHash =
    opencl_info::DeviceInfo::topology_hash;
const _: fn(&opencl_info::DeviceInfo) -> hwid_core::Target = opencl_info::DeviceInfo::target;
const _: fn(&opencl_info::DeviceInfo) -> hwid_core::WorkgroupLimits =
    opencl_info::DeviceInfo::workgroup_limits;
fn device_info_traits(
    value: opencl_info::DeviceInfo,
) -> impl Clone
+ From<opencl_info::OpenCLDevice>
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// opencl_info::OpenCLDevice
fn open_cldevice_fields(value: opencl_info::OpenCLDevice) {
    let _: usize = value.device_id;
    let _: String = value.name;
    let _: String = value.vendor;
    let _: opencl_info::OpenCLDeviceType = value.device_type;
    let _: u32 = value.compute_units;
    let _: usize = value.max_work_group_size;
    let _: u32 = value.max_work_item_dimensions;
    let _: Vec<usize> = value.max_work_item_sizes;
    let _: u64 = value.global_memory_size;
    let _: u64 = value.local_memory_size;
    let _: u64 = value.max_constant_buffer_size;
    let _: bool = value.supports_double;
    let _: Vec<String> = value.extensions;
}
fn open_cldevice_literal(value: opencl_info::OpenCLDevice) -> opencl_info::OpenCLDevice {
    opencl_info::OpenCLDevice {
        device_id: value.device_id,
        name: value.name,
        vendor: value.vendor,
        device_type: value.device_type,
        compute_units: value.compute_units,
        max_work_group_size: value.max_work_group_size,
        max_work_item_dimensions: value.max_work_item_dimensions,
        max_work_item_sizes: value.max_work_item_sizes,
        global_memory_size: value.global_memory_size,
        local_memory_size: value.local_memory_size,
        max_constant_buffer_size: value.max_constant_buffer_size,
        supports_double: value.supports_double,
        extensions: value.extensions,
    }
}
fn open_cldevice_traits(
    value: opencl_info::OpenCLDevice,
) -> impl Clone
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}
fn open_cldevice_traits_device_info(
    value: opencl_info::DeviceInfo,
) -> impl From<opencl_info::OpenCLDevice> {
    value
}

// opencl_info::OpenCLDeviceType
const _: opencl_info::OpenCLDeviceType = opencl_info::OpenCLDeviceType::GPU;
const _: opencl_info::OpenCLDeviceType = opencl_info::OpenCLDeviceType::CPU;
const _: opencl_info::OpenCLDeviceType = opencl_info::OpenCLDeviceType::Accelerator;
const _: opencl_info::OpenCLDeviceType = opencl_info::OpenCLDeviceType::Custom;
fn open_cldevice_type_is_exhaustive(value: opencl_info::OpenCLDeviceType) {
    match value {
        opencl_info::OpenCLDeviceType::GPU => {}
        opencl_info::OpenCLDeviceType::CPU => {}
        opencl_info::OpenCLDeviceType::Accelerator => {}
        opencl_info::OpenCLDeviceType::Custom => {}
    }
}
fn open_cldevice_type_traits(
    value: opencl_info::OpenCLDeviceType,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// opencl_info::Platform
fn platform_fields(value: opencl_info::Platform) {
    let _: Option<String> = value.name;
    let _: Option<String> = value.vendor;
    let _: Option<String> = value.version;
    let _: Vec<opencl_info::DeviceInfo> = value.devices;
    let _: Vec<String> = value.problems;
}
fn platform_traits(
    value: opencl_info::Platform,
) -> impl Clone
+ Default
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// opencl_info::Platforms
fn platforms_fields(value: opencl_info::Platforms) {
    let _: Vec<opencl_info::Platform> = value.platforms;
    let _: Option<String> = value.detail;
    let _: bool = value.failed;
}
fn platforms_devices(
    this: &opencl_info::Platforms,
) -> impl Iterator<Item = &opencl_info::DeviceInfo> {
    opencl_info::Platforms::devices(this)
}
const _: fn(&opencl_info::Platforms) -> hwid_core::Survey = opencl_info::Platforms::survey;
fn platforms_traits(
    value: opencl_info::Platforms,
) -> impl Clone
+ Default
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// opencl_info::Target
const _: fn(opencl_info::Target) -> hwid_core::Target = std::convert::identity;
