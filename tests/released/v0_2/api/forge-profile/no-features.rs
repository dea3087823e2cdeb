//! The public API of `forge-profile` 0.2.0 with no features.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// forge_profile::AdapterConstraints
fn adapter_constraints_fields(value: forge_profile::AdapterConstraints) {
    let _: [u32; 3] = value.max_workgroup_size;
    let _: u32 = value.max_invocations_per_workgroup;
    let _: u32 = value.max_workgroups_per_dimension;
    let _: Option<u32> = value.subgroup_min_size;
    let _: Option<u32> = value.subgroup_max_size;
}
const fn adapter_constraints_new(
    limits: hwid_core::WorkgroupLimits,
) -> forge_profile::AdapterConstraints {
    forge_profile::AdapterConstraints::new(limits)
}
fn adapter_constraints_traits(
    value: forge_profile::AdapterConstraints,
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
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// forge_profile::AdapterIdentity
fn adapter_identity_fields(value: forge_profile::AdapterIdentity) {
    let _: String = value.name;
    let _: u32 = value.vendor;
    let _: u32 = value.device;
    let _: forge_profile::DeviceType = value.device_type;
    let _: hwid_core::Api = value.backend;
    let _: String = value.driver;
    let _: String = value.driver_info;
    let _: Option<hwid_core::PciAddress> = value.pci_address;
}
fn adapter_identity_new(
    name: impl Into<String>,
    device_type: forge_profile::DeviceType,
    backend: hwid_core::Api,
) -> forge_profile::AdapterIdentity {
    forge_profile::AdapterIdentity::new(name, device_type, backend)
}
fn adapter_identity_traits(
    value: forge_profile::AdapterIdentity,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// forge_profile::Api
const _: fn(forge_profile::Api) -> hwid_core::Api = std::convert::identity;

// forge_profile::DeviceType
const _: forge_profile::DeviceType = forge_profile::DeviceType::Discrete;
const _: forge_profile::DeviceType = forge_profile::DeviceType::Integrated;
const _: forge_profile::DeviceType = forge_profile::DeviceType::Virtual;
const _: forge_profile::DeviceType = forge_profile::DeviceType::Cpu;
const _: forge_profile::DeviceType = forge_profile::DeviceType::Other;
fn device_type_traits(
    value: forge_profile::DeviceType,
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

// forge_profile::ForgeError
const _: fn(String) -> forge_profile::ForgeError = forge_profile::ForgeError::MemoryClass;
const _: fn(String) -> forge_profile::ForgeError = forge_profile::ForgeError::Json;
fn forge_error_traits(
    value: forge_profile::ForgeError,
) -> impl Send
+ Sync
+ Unpin
+ std::error::Error
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// forge_profile::HardwareProfile
fn hardware_profile_fields(value: forge_profile::HardwareProfile) {
    let _: forge_profile::AdapterIdentity = value.adapter;
    let _: forge_profile::AdapterConstraints = value.constraints;
    let _: String = value.memory_class;
    let _: bool = value.supports_timestamp_query;
    let _: u32 = value.max_compute_workgroup_storage_size;
    let _: u64 = value.max_storage_buffer_binding_size;
    let _: u32 = value.min_storage_buffer_offset_alignment;
    let _: u32 = value.min_uniform_buffer_offset_alignment;
}
fn hardware_profile_literal(
    value: forge_profile::HardwareProfile,
) -> forge_profile::HardwareProfile {
    forge_profile::HardwareProfile {
        adapter: value.adapter,
        constraints: value.constraints,
        memory_class: value.memory_class,
        supports_timestamp_query: value.supports_timestamp_query,
        max_compute_workgroup_storage_size: value.max_compute_workgroup_storage_size,
        max_storage_buffer_binding_size: value.max_storage_buffer_binding_size,
        min_storage_buffer_offset_alignment: value.min_storage_buffer_offset_alignment,
        min_uniform_buffer_offset_alignment: value.min_uniform_buffer_offset_alignment,
    }
}
const _: fn(&forge_profile::HardwareProfile) -> Result<String, forge_profile::ForgeError> =
    forge_profile::HardwareProfile::to_pretty_json;
const _: fn(&forge_profile::HardwareProfile) -> Result<String, forge_profile::ForgeError> =
    forge_profile::HardwareProfile::topology_hash;
const _: fn(
    &forge_profile::HardwareProfile,
) -> Result<hwid_core::Target, forge_profile::ForgeError> = forge_profile::HardwareProfile::target;
fn hardware_profile_traits(
    value: forge_profile::HardwareProfile,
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

// forge_profile::Target
const _: fn(forge_profile::Target) -> hwid_core::Target = std::convert::identity;

// forge_profile::WorkgroupLimits
const _: fn(forge_profile::WorkgroupLimits) -> hwid_core::WorkgroupLimits = std::convert::identity;
