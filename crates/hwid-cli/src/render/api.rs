//! `hwid profile` and `hwid opencl`.

use console::style;
use forge_profile::HardwareProfile;
use hwid_core::Target;
use hwid_core::text::{memory, printable};
use opencl_info::{OpenCLDeviceInfo, Platform, Platforms};

use super::phrases::or_dash;
use super::table::pairs;

pub(crate) fn profile(
    profile: &HardwareProfile,
    target: &Target,
    index: usize,
    adapters: usize,
) -> String {
    let (adapter, limits) = (&profile.adapter, &profile.constraints);
    let kind = format!(
        "{} on {}, with {} memory",
        adapter.device_type, adapter.backend, profile.memory_class
    );
    let workgroup = format!(
        "up to {:?} and {} invocations",
        limits.max_workgroup_size, limits.max_invocations_per_workgroup
    );
    let subgroup =
        format!("{} to {}", or_dash(limits.subgroup_min_size), or_dash(limits.subgroup_max_size));
    pairs([
        ("adapter", format!("{} (index {index}, of {adapters} in all)", adapter.name)),
        ("type", kind),
        ("ids", format!("{:#06x}:{:#06x}", adapter.vendor, adapter.device)),
        ("PCI address", or_dash(adapter.pci_address)),
        ("driver", or_dash(target.driver.as_ref())),
        ("workgroup", workgroup),
        ("workgroup memory", memory(profile.max_compute_workgroup_storage_size.into())),
        ("subgroup", subgroup),
        ("largest binding", memory(profile.max_storage_buffer_binding_size)),
        ("timestamps", yes_or_no(profile.supports_timestamp_query)),
        ("topology hash", target.topology_hash.to_string()),
    ])
}

pub(crate) fn platforms(found: &Platforms) -> String {
    let mut sections = Vec::new();
    for platform in &found.platforms {
        sections.push(heading(platform));
        sections.extend(platform.devices.iter().map(device));
    }
    sections.extend(found.detail.as_deref().map(printable));
    sections.join("\n\n")
}

fn heading(platform: &Platform) -> String {
    // After its first two words, such as `OpenCL 3.0`, a version may say anything.
    let version = platform.version.as_deref().unwrap_or_default();
    let standard: Vec<_> = version.split_whitespace().take(2).collect();
    let heading = format!("{} ({})", or_dash(platform.name.as_ref()), standard.join(" "));
    style(printable(&heading)).bold().to_string()
}

fn device(info: &OpenCLDeviceInfo) -> String {
    let device = &info.device;
    let conflict =
        if info.double_support_conflicts { ", as the driver's two answers disagree" } else { "" };
    let kind = format!(
        "{} by {}, with {} compute units",
        device.device_type, device.vendor, device.compute_units
    );
    let work_group =
        format!("up to {:?} and {} items", device.max_work_item_sizes, device.max_work_group_size);
    pairs([
        (&format!("device {}", device.device_id), info.target().name),
        ("type", kind),
        ("PCI address", or_dash(info.pci_address)),
        ("driver", or_dash(info.driver_version.as_ref())),
        ("work-group", work_group),
        ("global memory", memory(device.global_memory_size)),
        ("local memory", memory(device.local_memory_size)),
        ("constant buffer", memory(device.max_constant_buffer_size)),
        ("double precision", yes_or_no(device.supports_double) + conflict),
        ("extensions", device.extensions.join(" ")),
        ("topology hash", info.topology_hash().to_string()),
    ])
}

fn yes_or_no(is_so: bool) -> String {
    if is_so { "yes" } else { "no" }.into()
}
