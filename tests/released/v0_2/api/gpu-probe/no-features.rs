//! The public API of `gpu-probe` 0.2.0 with no features.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// gpu_probe::Arch
const _: fn(gpu_probe::Arch) -> hwid_core::Arch = std::convert::identity;

// gpu_probe::Assessment
fn assessment_fields(value: gpu_probe::Assessment) {
    let _: gpu_probe::Verdict = value.verdict;
    let _: u32 = value.wanted_count;
    let _: u32 = value.found_count;
    let _: Vec<gpu_probe::Condition> = value.conditions;
    let _: Vec<String> = value.faults;
}
fn assessment_traits(
    value: gpu_probe::Assessment,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::BuildTargets
const _: fn(&gpu_probe::BuildTargets, gpu_probe::ComputeCapability) -> bool =
    gpu_probe::BuildTargets::runs_on;
fn build_targets_traits(
    value: gpu_probe::BuildTargets,
) -> impl Clone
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

// gpu_probe::Capture
fn capture_load(
    path: impl AsRef<std::path::Path>,
) -> Result<gpu_probe::Capture, gpu_probe::CaptureError> {
    gpu_probe::Capture::load(path)
}
fn capture_traits(
    value: gpu_probe::Capture,
) -> impl Clone
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = gpu_probe::CaptureError> {
    value
}

// gpu_probe::CaptureError
fn capture_error_traits(
    value: gpu_probe::CaptureError,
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

// gpu_probe::ComputeCapability
fn compute_capability_fields(value: gpu_probe::ComputeCapability) {
    let _: u32 = value.major;
    let _: u32 = value.minor;
}
fn compute_capability_literal(value: gpu_probe::ComputeCapability) -> gpu_probe::ComputeCapability {
    gpu_probe::ComputeCapability { major: value.major, minor: value.minor }
}
const fn compute_capability_new(major: u32, minor: u32) -> gpu_probe::ComputeCapability {
    gpu_probe::ComputeCapability::new(major, minor)
}
fn compute_capability_traits(
    value: gpu_probe::ComputeCapability,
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

// gpu_probe::Condition
fn condition_fields(value: gpu_probe::Condition) {
    let _: &'static str = value.name;
    let _: String = value.wanted;
    let _: Vec<gpu_probe::Finding> = value.found;
}
fn condition_traits(
    value: gpu_probe::Condition,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::Device
fn device_fields<'a>(value: gpu_probe::Device<'a>) {
    let _: &'a gpu_probe::Gpu = value.gpu;
    let _: Option<&'a gpu_probe::Partition> = value.partition;
}
fn device_name<'a>(this: &gpu_probe::Device<'a>) -> String {
    gpu_probe::Device::name(this)
}
fn device_model<'a>(this: &gpu_probe::Device<'a>) -> Option<&'a str> {
    gpu_probe::Device::model(this)
}
fn device_traits<'a>(
    value: gpu_probe::Device<'a>,
) -> impl Clone
+ Copy
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::DriverVersion
fn driver_version_traits(
    value: gpu_probe::DriverVersion,
) -> impl Clone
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

// gpu_probe::Finding
fn finding_fields(value: gpu_probe::Finding) {
    let _: String = value.gpu;
    let _: String = value.value;
    let _: gpu_probe::Verdict = value.verdict;
}
fn finding_traits(
    value: gpu_probe::Finding,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::Gpu
fn gpu_fields(value: gpu_probe::Gpu) {
    let _: String = value.name;
    let _: Option<hwid_core::Vendor> = value.vendor;
    let _: Option<String> = value.model;
    let _: Option<hwid_core::Arch> = value.arch;
    let _: Option<hwid_core::Arch> = value.effective_arch;
    let _: Option<hwid_core::PciAddress> = value.pci_address;
    let _: Option<String> = value.uuid;
    let _: Option<String> = value.driver;
    let _: Option<String> = value.kernel_driver;
    let _: Option<String> = value.cuda_version;
    let _: Option<hwid_core::MemoryClass> = value.memory_class;
    let _: Option<u64> = value.memory_bytes;
    let _: Option<u64> = value.free_memory_bytes;
    let _: Option<u64> = value.host_memory_bytes;
    let _: Option<u64> = value.carve_out_bytes;
    let _: Option<u64> = value.gtt_bytes;
    let _: bool = value.is_virtual;
    let _: Option<bool> = value.accessible;
    let _: Option<bool> = value.visible;
    let _: bool = value.broken;
    let _: Vec<String> = value.notes;
    let _: Vec<gpu_probe::Partition> = value.partitions;
    let _: Vec<hwid_core::Target> = value.targets;
}
const _: fn(&gpu_probe::Gpu) -> Option<gpu_probe::ComputeCapability> =
    gpu_probe::Gpu::compute_capability;
fn gpu_traits(
    value: gpu_probe::Gpu,
) -> impl Clone
+ Default
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::Hardware
fn hardware_fields(value: gpu_probe::Hardware) {
    let _: String = value.gpu;
    let _: String = value.driver;
    let _: Option<f64> = value.sm_clock_mhz;
    let _: Option<u32> = value.gpu_count;
    let _: String = value.source;
}
fn hardware_literal(value: gpu_probe::Hardware) -> gpu_probe::Hardware {
    gpu_probe::Hardware {
        gpu: value.gpu,
        driver: value.driver,
        sm_clock_mhz: value.sm_clock_mhz,
        gpu_count: value.gpu_count,
        source: value.source,
    }
}
const _: fn() -> gpu_probe::Hardware = gpu_probe::Hardware::unknown;
const _: fn() -> gpu_probe::Hardware = gpu_probe::Hardware::probe;
const _: fn(&gpu_probe::Hardware) -> bool = gpu_probe::Hardware::is_unknown;
const _: fn(&gpu_probe::Hardware) -> String = gpu_probe::Hardware::one_line;
const _: fn(&gpu_probe::Hardware) -> String = gpu_probe::Hardware::gate_key;
const _: fn(&gpu_probe::Hardware) -> hwid_core::Machine = gpu_probe::Hardware::machine;
fn hardware_traits(
    value: gpu_probe::Hardware,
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

// gpu_probe::Inventory
fn inventory_fields(value: gpu_probe::Inventory) {
    let _: Vec<gpu_probe::Gpu> = value.gpus;
    let _: Vec<hwid_core::Target> = value.software;
    let _: Vec<hwid_core::Target> = value.unmatched;
    let _: Vec<gpu_probe::Source> = value.sources;
}
const _: fn(&gpu_probe::Inventory) -> Vec<gpu_probe::Device<'_>> =
    gpu_probe::Inventory::visible_devices;
const _: fn(&gpu_probe::Inventory) -> Result<hwid_core::Machine, gpu_probe::Unidentified> =
    gpu_probe::Inventory::machine;
const _: fn(&gpu_probe::Inventory) -> Vec<hwid_core::Arch> = gpu_probe::Inventory::architectures;
fn inventory_traits(
    value: gpu_probe::Inventory,
) -> impl Clone
+ Default
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::Machine
const _: fn(gpu_probe::Machine) -> hwid_core::Machine = std::convert::identity;

// gpu_probe::MemoryClass
const _: fn(gpu_probe::MemoryClass) -> hwid_core::MemoryClass = std::convert::identity;

// gpu_probe::ParseError
const _: fn(gpu_probe::ParseError) -> hwid_core::ParseError = std::convert::identity;

// gpu_probe::Partition
fn partition_fields(value: gpu_probe::Partition) {
    let _: Option<String> = value.profile;
    let _: Option<String> = value.model;
    let _: Option<String> = value.uuid;
    let _: Option<u64> = value.memory_bytes;
    let _: Option<bool> = value.visible;
}
fn partition_traits(
    value: gpu_probe::Partition,
) -> impl Clone
+ Default
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::PciAddress
const _: fn(gpu_probe::PciAddress) -> hwid_core::PciAddress = std::convert::identity;

// gpu_probe::Probe
const _: fn() -> gpu_probe::Probe = gpu_probe::Probe::new;
const _: fn(gpu_probe::Probe, std::time::Duration) -> gpu_probe::Probe = gpu_probe::Probe::timeout;
fn probe_root(this: gpu_probe::Probe, root: impl Into<std::path::PathBuf>) -> gpu_probe::Probe {
    gpu_probe::Probe::root(this, root)
}
const _: fn(gpu_probe::Probe, bool) -> gpu_probe::Probe = gpu_probe::Probe::passive;
const _: fn(gpu_probe::Probe, bool) -> gpu_probe::Probe = gpu_probe::Probe::load_drivers;
const _: fn(gpu_probe::Probe, gpu_probe::Capture) -> gpu_probe::Probe = gpu_probe::Probe::replay;
fn probe_targets(
    this: gpu_probe::Probe,
    name: &str,
    survey: impl Fn() -> hwid_core::Survey + Send + Sync + 'static,
) -> gpu_probe::Probe {
    gpu_probe::Probe::targets(this, name, survey)
}
fn probe_helper(
    this: gpu_probe::Probe,
    name: &str,
    program: impl Into<std::path::PathBuf>,
    args: impl IntoIterator<Item = impl Into<std::ffi::OsString>>,
) -> gpu_probe::Probe {
    gpu_probe::Probe::helper(this, name, program, args)
}
const _: fn(&gpu_probe::Probe) -> gpu_probe::Inventory = gpu_probe::Probe::detect;
const _: fn(&gpu_probe::Probe) -> gpu_probe::Hardware = gpu_probe::Probe::hardware;
const _: fn(&gpu_probe::Probe) -> (gpu_probe::Hardware, Vec<gpu_probe::Source>) =
    gpu_probe::Probe::hardware_and_sources;
const _: fn(&gpu_probe::Probe) -> gpu_probe::Capture = gpu_probe::Probe::capture;
fn probe_traits(
    value: gpu_probe::Probe,
) -> impl Clone + Default + Send + Sync + Unpin + std::fmt::Debug {
    value
}

// gpu_probe::Requirement
const _: fn() -> gpu_probe::Requirement = gpu_probe::Requirement::new;
const _: fn(gpu_probe::Requirement, u32) -> gpu_probe::Requirement =
    gpu_probe::Requirement::min_count;
const _: fn(gpu_probe::Requirement, hwid_core::Vendor) -> gpu_probe::Requirement =
    gpu_probe::Requirement::vendor;
const _: fn(gpu_probe::Requirement, gpu_probe::ComputeCapability) -> gpu_probe::Requirement =
    gpu_probe::Requirement::min_compute_capability;
const _: fn(gpu_probe::Requirement, gpu_probe::BuildTargets) -> gpu_probe::Requirement =
    gpu_probe::Requirement::runs;
const _: fn(gpu_probe::Requirement, u64) -> gpu_probe::Requirement =
    gpu_probe::Requirement::min_memory;
const _: fn(gpu_probe::Requirement, gpu_probe::DriverVersion) -> gpu_probe::Requirement =
    gpu_probe::Requirement::min_driver;
const _: fn(&gpu_probe::Requirement, &gpu_probe::Inventory) -> gpu_probe::Assessment =
    gpu_probe::Requirement::check;
fn requirement_traits(
    value: gpu_probe::Requirement,
) -> impl Clone
+ Default
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// gpu_probe::Source
fn source_fields(value: gpu_probe::Source) {
    let _: String = value.name;
    let _: gpu_probe::SourceStatus = value.status;
    let _: String = value.detail;
}
fn source_traits(
    value: gpu_probe::Source,
) -> impl Clone
+ Eq
+ PartialEq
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

// gpu_probe::SourceStatus
const _: gpu_probe::SourceStatus = gpu_probe::SourceStatus::Ok;
const _: gpu_probe::SourceStatus = gpu_probe::SourceStatus::Absent;
const _: gpu_probe::SourceStatus = gpu_probe::SourceStatus::Failed;
const _: gpu_probe::SourceStatus = gpu_probe::SourceStatus::TimedOut;
const _: gpu_probe::SourceStatus = gpu_probe::SourceStatus::Skipped;
const _: fn(gpu_probe::SourceStatus) -> bool = gpu_probe::SourceStatus::is_fault;
fn source_status_traits(
    value: gpu_probe::SourceStatus,
) -> impl Clone
+ Copy
+ Default
+ Eq
+ PartialEq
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

// gpu_probe::Survey
const _: fn(gpu_probe::Survey) -> hwid_core::Survey = std::convert::identity;

// gpu_probe::Target
const _: fn(gpu_probe::Target) -> hwid_core::Target = std::convert::identity;

// gpu_probe::Unidentified
fn unidentified_traits(
    value: gpu_probe::Unidentified,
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

// gpu_probe::Vendor
const _: fn(gpu_probe::Vendor) -> hwid_core::Vendor = std::convert::identity;

// gpu_probe::Verdict
const _: gpu_probe::Verdict = gpu_probe::Verdict::NotMet;
const _: gpu_probe::Verdict = gpu_probe::Verdict::Unknown;
const _: gpu_probe::Verdict = gpu_probe::Verdict::Met;
fn verdict_is_exhaustive(value: gpu_probe::Verdict) {
    match value {
        gpu_probe::Verdict::NotMet => {}
        gpu_probe::Verdict::Unknown => {}
        gpu_probe::Verdict::Met => {}
    }
}
fn verdict_traits(
    value: gpu_probe::Verdict,
) -> impl Clone
+ Copy
+ Eq
+ From<Option<bool>>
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

// gpu_probe::detect
const _: fn() -> gpu_probe::Inventory = gpu_probe::detect;

// gpu_probe::helper::survey_reply
const _: fn(&hwid_core::Survey) -> String = gpu_probe::helper::survey_reply;

// gpu_probe::parse::gpu_count
const _: fn(&str) -> Option<u32> = gpu_probe::parse::gpu_count;
