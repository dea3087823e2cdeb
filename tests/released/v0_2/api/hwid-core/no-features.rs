//! The public API of `hwid-core` 0.2.0 with no features.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// hwid_core::Api
const _: hwid_core::Api = hwid_core::Api::Vulkan;
const _: hwid_core::Api = hwid_core::Api::Metal;
const _: hwid_core::Api = hwid_core::Api::Dx12;
const _: hwid_core::Api = hwid_core::Api::OpenCL;
const _: hwid_core::Api = hwid_core::Api::Gl;
const _: hwid_core::Api = hwid_core::Api::WebGpu;
const _: hwid_core::Api = hwid_core::Api::Dozen;
const _: hwid_core::Api = hwid_core::Api::Other;
fn api_traits(
    value: hwid_core::Api,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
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

// hwid_core::Arch
const _: fn(u32) -> hwid_core::Arch = hwid_core::Arch::Sm;
const _: fn(u32) -> hwid_core::Arch = hwid_core::Arch::Gfx;
const _: fn(&'static str) -> hwid_core::Arch = hwid_core::Arch::Intel;
const _: fn(u32) -> hwid_core::Arch = hwid_core::Arch::AppleM;
const fn arch_from_gfx_target_version(version: u32) -> Option<hwid_core::Arch> {
    hwid_core::Arch::from_gfx_target_version(version)
}
const _: fn(&str) -> Option<hwid_core::Arch> = hwid_core::Arch::from_gfx_name;
fn arch_traits(
    value: hwid_core::Arch,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// hwid_core::DeviceKind
const _: hwid_core::DeviceKind = hwid_core::DeviceKind::Gpu;
const _: hwid_core::DeviceKind = hwid_core::DeviceKind::Software;
const _: hwid_core::DeviceKind = hwid_core::DeviceKind::Display;
const _: hwid_core::DeviceKind = hwid_core::DeviceKind::Unknown;
fn device_kind_traits(
    value: hwid_core::DeviceKind,
) -> impl Clone
+ Copy
+ Default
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

// hwid_core::Digest
const fn digest_as_bytes(this: &hwid_core::Digest) -> &[u8; 32] {
    hwid_core::Digest::as_bytes(this)
}
fn digest_traits(
    value: hwid_core::Digest,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = hwid_core::ParseError> {
    value
}
fn digest_traits_topology_hash(value: hwid_core::TopologyHash) -> impl From<hwid_core::Digest> {
    value
}

// hwid_core::FieldHasher
const _: fn(&str) -> hwid_core::FieldHasher = hwid_core::FieldHasher::new;
fn field_hasher_bytes<'this>(
    this: &'this mut hwid_core::FieldHasher,
    field: impl AsRef<[u8]>,
) -> &'this mut hwid_core::FieldHasher {
    hwid_core::FieldHasher::bytes(this, field)
}
fn field_hasher_number<'this>(
    this: &'this mut hwid_core::FieldHasher,
    field: impl Into<u64>,
) -> &'this mut hwid_core::FieldHasher {
    hwid_core::FieldHasher::number(this, field)
}
const _: fn(&hwid_core::FieldHasher) -> hwid_core::Digest = hwid_core::FieldHasher::finish;
fn field_hasher_traits(
    value: hwid_core::FieldHasher,
) -> impl Clone
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// hwid_core::Identity
fn identity_fields(value: hwid_core::Identity) {
    let _: Option<hwid_core::Vendor> = value.vendor;
    let _: hwid_core::DeviceKind = value.kind;
    let _: Option<String> = value.model;
    let _: Option<hwid_core::Arch> = value.arch;
    let _: Option<hwid_core::MemoryClass> = value.memory_class;
    let _: bool = value.is_slice;
}
const _: fn(Option<&str>, Option<hwid_core::PciId>) -> hwid_core::Identity =
    hwid_core::Identity::of;
fn identity_traits(
    value: hwid_core::Identity,
) -> impl Clone
+ Default
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// hwid_core::Machine
fn machine_fields(value: hwid_core::Machine) {
    let _: String = value.gpu;
    let _: Option<String> = value.model;
    let _: bool = value.is_slice;
    let _: Option<String> = value.driver;
    let _: Option<u32> = value.gpu_count;
}
fn machine_new(gpu: impl Into<String>) -> hwid_core::Machine {
    hwid_core::Machine::new(gpu)
}
const _: fn(&hwid_core::Machine) -> Vec<String> = hwid_core::Machine::keys;
fn machine_traits(
    value: hwid_core::Machine,
) -> impl Clone
+ Default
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

// hwid_core::MemoryClass
const _: hwid_core::MemoryClass = hwid_core::MemoryClass::Discrete;
const _: hwid_core::MemoryClass = hwid_core::MemoryClass::Unified;
fn memory_class_traits(
    value: hwid_core::MemoryClass,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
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

// hwid_core::ParseError
fn parse_error_new(found: &str, expected: impl Into<String>) -> hwid_core::ParseError {
    hwid_core::ParseError::new(found, expected)
}
fn parse_error_traits(
    value: hwid_core::ParseError,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::error::Error
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// hwid_core::PciAddress
fn pci_address_fields(value: hwid_core::PciAddress) {
    let _: u32 = value.domain;
    let _: u8 = value.bus;
    let _: u8 = value.device;
    let _: u8 = value.function;
}
fn pci_address_literal(value: hwid_core::PciAddress) -> hwid_core::PciAddress {
    hwid_core::PciAddress {
        domain: value.domain,
        bus: value.bus,
        device: value.device,
        function: value.function,
    }
}
fn pci_address_traits(
    value: hwid_core::PciAddress,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = hwid_core::ParseError> {
    value
}

// hwid_core::PciId
fn pci_id_fields(value: hwid_core::PciId) {
    let _: u16 = value.vendor;
    let _: u16 = value.device;
    let _: Option<u8> = value.revision;
}
const fn pci_id_new(vendor: u16, device: u16) -> hwid_core::PciId {
    hwid_core::PciId::new(vendor, device)
}
const fn pci_id_with_revision(this: hwid_core::PciId, revision: Option<u8>) -> hwid_core::PciId {
    hwid_core::PciId::with_revision(this, revision)
}
fn pci_id_traits(
    value: hwid_core::PciId,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = hwid_core::ParseError> {
    value
}

// hwid_core::Survey
fn survey_fields(value: hwid_core::Survey) {
    let _: Vec<hwid_core::Target> = value.targets;
    let _: Option<String> = value.detail;
    let _: bool = value.failed;
}
fn survey_traits(
    value: hwid_core::Survey,
) -> impl Clone
+ Default
+ Eq
+ From<Vec<hwid_core::Target>>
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

// hwid_core::Target
fn target_fields(value: hwid_core::Target) {
    let _: hwid_core::Api = value.api;
    let _: String = value.name;
    let _: hwid_core::TargetKind = value.kind;
    let _: hwid_core::TopologyHash = value.topology_hash;
    let _: Option<u32> = value.vendor_id;
    let _: Option<u32> = value.device_id;
    let _: Option<hwid_core::PciAddress> = value.pci_address;
    let _: Option<hwid_core::Uuid> = value.uuid;
    let _: Option<String> = value.driver;
}
fn target_new(
    api: hwid_core::Api,
    name: impl Into<String>,
    kind: hwid_core::TargetKind,
    hash: hwid_core::TopologyHash,
) -> hwid_core::Target {
    hwid_core::Target::new(api, name, kind, hash)
}
const _: fn(&hwid_core::Target) -> Option<hwid_core::PciId> = hwid_core::Target::pci_id;
const _: fn(&hwid_core::Target) -> hwid_core::Identity = hwid_core::Target::identity;
const _: fn(&hwid_core::Target) -> bool = hwid_core::Target::is_software;
fn target_traits(
    value: hwid_core::Target,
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

// hwid_core::TargetKind
const _: hwid_core::TargetKind = hwid_core::TargetKind::Discrete;
const _: hwid_core::TargetKind = hwid_core::TargetKind::Integrated;
const _: hwid_core::TargetKind = hwid_core::TargetKind::Accelerator;
const _: hwid_core::TargetKind = hwid_core::TargetKind::Software;
fn target_kind_traits(
    value: hwid_core::TargetKind,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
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

// hwid_core::TopologyHash
const fn topology_hash_digest(this: &hwid_core::TopologyHash) -> &hwid_core::Digest {
    hwid_core::TopologyHash::digest(this)
}
fn topology_hash_traits(
    value: hwid_core::TopologyHash,
) -> impl Clone
+ Copy
+ Eq
+ From<hwid_core::Digest>
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = hwid_core::ParseError> {
    value
}

// hwid_core::Uuid
const _: fn([u8; 16]) -> Option<hwid_core::Uuid> = hwid_core::Uuid::from_bytes;
fn uuid_traits(
    value: hwid_core::Uuid,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = hwid_core::ParseError> {
    value
}

// hwid_core::Vendor
const _: hwid_core::Vendor = hwid_core::Vendor::Nvidia;
const _: hwid_core::Vendor = hwid_core::Vendor::Amd;
const _: hwid_core::Vendor = hwid_core::Vendor::Intel;
const _: hwid_core::Vendor = hwid_core::Vendor::Apple;
const _: hwid_core::Vendor = hwid_core::Vendor::Arm;
const _: hwid_core::Vendor = hwid_core::Vendor::Qualcomm;
const _: hwid_core::Vendor = hwid_core::Vendor::Imagination;
const _: hwid_core::Vendor = hwid_core::Vendor::Broadcom;
const _: hwid_core::Vendor = hwid_core::Vendor::Samsung;
const fn vendor_from_id(id: u32) -> Option<hwid_core::Vendor> {
    hwid_core::Vendor::from_id(id)
}
fn vendor_traits(
    value: hwid_core::Vendor,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = hwid_core::ParseError> {
    value
}

// hwid_core::WorkgroupLimits
fn workgroup_limits_fields(value: hwid_core::WorkgroupLimits) {
    let _: [u32; 3] = value.max_size;
    let _: u32 = value.max_invocations;
    let _: u32 = value.max_groups;
}
const _: hwid_core::WorkgroupLimits = hwid_core::WorkgroupLimits::WEBGPU;
const fn workgroup_limits_new(
    max_size: [u32; 3],
    max_invocations: u32,
) -> hwid_core::WorkgroupLimits {
    hwid_core::WorkgroupLimits::new(max_size, max_invocations)
}
const fn workgroup_limits_with_max_groups(
    this: hwid_core::WorkgroupLimits,
    max_groups: u32,
) -> hwid_core::WorkgroupLimits {
    hwid_core::WorkgroupLimits::with_max_groups(this, max_groups)
}
const _: fn(&hwid_core::WorkgroupLimits, hwid_core::WorkgroupSize) -> bool =
    hwid_core::WorkgroupLimits::allows;
const _: fn(&hwid_core::WorkgroupLimits, hwid_core::WorkgroupSize, [u32; 3]) -> bool =
    hwid_core::WorkgroupLimits::allows_dispatch;
const _: fn(&hwid_core::WorkgroupLimits, hwid_core::WorkgroupSize) -> hwid_core::WorkgroupSize =
    hwid_core::WorkgroupLimits::clamp;
fn workgroup_limits_traits(
    value: hwid_core::WorkgroupLimits,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// hwid_core::WorkgroupSize
const _: u64 = hwid_core::WorkgroupSize::MAX_INVOCATIONS;
const fn workgroup_size_new(axes: [u32; 3]) -> Option<hwid_core::WorkgroupSize> {
    hwid_core::WorkgroupSize::new(axes)
}
const fn workgroup_size_get(this: hwid_core::WorkgroupSize) -> [u32; 3] {
    hwid_core::WorkgroupSize::get(this)
}
const fn workgroup_size_invocations(this: hwid_core::WorkgroupSize) -> u64 {
    hwid_core::WorkgroupSize::invocations(this)
}
const _: fn(hwid_core::WorkgroupSize, [u32; 3]) -> [u32; 3] = hwid_core::WorkgroupSize::groups;
const _: fn(hwid_core::WorkgroupSize, [u32; 3]) -> bool = hwid_core::WorkgroupSize::divides;
fn workgroup_size_traits(
    value: hwid_core::WorkgroupSize,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ TryFrom<[u32; 3], Error = hwid_core::ParseError>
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
fn workgroup_size_traits_u32_3(value: [u32; 3]) -> impl From<hwid_core::WorkgroupSize> {
    value
}

// hwid_core::identify
const _: fn(&str) -> hwid_core::Identity = hwid_core::identify;

// hwid_core::ids::gate_key
const _: fn(&str) -> String = hwid_core::ids::gate_key;

// hwid_core::ids::hardware_id_from_gpu_name
const _: fn(&str) -> Option<&'static str> = hwid_core::ids::hardware_id_from_gpu_name;

// hwid_core::select_target
const _: fn(&[hwid_core::Target], Option<&str>) -> Option<usize> = hwid_core::select_target;

// hwid_core::text::printable
const _: fn(&str) -> String = hwid_core::text::printable;

// hwid_core::text::without_versions
const _: fn(&str) -> String = hwid_core::text::without_versions;
