//! macOS's list of graphics hardware.

use hwid_core::{DeviceKind, MemoryClass, PciId, Vendor, identify};
use serde_json::Value;

use super::text::{bytes, describe_failure, find_json, hex, text_of};
use super::{GpuAccess, Sighting, SourceReport};
use crate::gather::host::{Host, HostFault};

pub(super) fn read(host: &dyn Host) -> Result<SourceReport, HostFault> {
    let reply = host.run("system_profiler", "displays", &["SPDisplaysDataType", "-json"])?;
    let json = find_json(&reply.text).unwrap_or_default();
    // A virtual machine may print nothing at all.
    let is_silent = reply.exit == 0 && reply.text.trim().is_empty();
    let mut sightings: Vec<Sighting> = match json["SPDisplaysDataType"].as_array() {
        Some(entries) => entries.iter().filter_map(sighting).collect(),
        None if is_silent => Vec::new(),
        None => {
            let failure = describe_failure(&reply);
            let detail = format!("its output is not the JSON that was asked for ({failure})");
            return Ok(SourceReport::failed(detail));
        }
    };

    let sysctl = host.run("sysctl", "memory and build", &["-n", "hw.memsize", "kern.osversion"]);
    let sysctl = sysctl.unwrap_or_default().text;
    let mut lines = sysctl.lines();
    let host_memory_bytes = lines.next().and_then(|line| line.parse().ok());
    // The driver ships with the system, and has no version of its own.
    if host_memory_bytes.is_some()
        && let Some(build) = lines.next()
    {
        for gpu in &mut sightings {
            gpu.driver = Some(format!("macOS {build}"));
        }
    }
    Ok(SourceReport {
        sees_all_cards: !sightings.is_empty(),
        host_memory_bytes,
        ..SourceReport::found(sightings)
    })
}

fn sighting(entry: &Value) -> Option<Sighting> {
    let get = |key| text_of(entry.get(key)?);
    let name = get("sppci_model").filter(|name| identify(name).kind != DeviceKind::Display)?;
    let vendor = get("spdisplays_vendor").and_then(|token| {
        token.trim_start_matches("sppci_vendor_").split(' ').next()?.parse().ok()
    });
    let vendor = vendor.or(identify(name).vendor);
    let vendor_id = match vendor {
        Some(Vendor::Amd) => Some(0x1002),
        Some(Vendor::Intel) => Some(0x8086),
        Some(Vendor::Nvidia) => Some(0x10de),
        _ => None,
    };
    let is_shared = get("spdisplays_vram_shared").is_some();
    let stated_memory = get("spdisplays_vram").or(get("_spdisplays_vram"));
    let memory = if is_shared { None } else { stated_memory.and_then(parse_memory) };
    Some(Sighting {
        vendor,
        name: Some(name.into()),
        pci_id: vendor_id
            .zip(get("spdisplays_device-id").and_then(hex))
            .map(|(vendor, device)| PciId::new(vendor, device)),
        memory_class: is_shared.then_some(MemoryClass::Unified),
        memory_bytes: memory,
        access: Some(GpuAccess::Granted),
        ..Sighting::default()
    })
}

/// Reads `8 GB` or `1536MB`.
fn parse_memory(text: &str) -> Option<u64> {
    let (amount, unit) = text.split_at(text.find(char::is_alphabetic)?);
    bytes(amount.trim().parse().ok()?, unit)
}
