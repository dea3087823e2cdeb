//! amd-smi's JSON, in the shapes of ROCm 6.0 to 7.

use hwid_core::{Arch, PciId, Vendor};
use serde_json::Value;

use super::text::{bytes, find_json, hex, text_of};
use super::{Sighting, SourceReport, amd};
use crate::gather::host::{Host, HostFault};

pub(super) fn read(host: &dyn Host) -> Result<SourceReport, HostFault> {
    let reply = host.run("amd-smi", "static", &["static", "--json"])?;
    let json = find_json(&reply.text).unwrap_or_default();
    // Newer releases put the list inside an object.
    let list = json.get("gpu_data").unwrap_or(&json);
    let mut sightings = Vec::new();
    for entry in list.as_array().into_iter().flatten() {
        if entry.get("gpu").is_some() || entry.get("asic").is_some() {
            sightings.push(sighting(entry));
        }
    }
    if sightings.is_empty() {
        return Ok(amd::refusal(&reply));
    }
    Ok(SourceReport::found(amd::group_partitions(sightings)).with_tool_path(&reply))
}

fn sighting(gpu: &Value) -> Sighting {
    let get = |pointer| text_of(gpu.pointer(pointer)?);
    Sighting {
        name: amd::real_name([get("/asic/market_name"), get("/board/product_name")]),
        pci_id: get("/asic/device_id")
            .and_then(hex)
            .map(|id| PciId::new(0x1002, id).with_revision(get("/asic/rev_id").and_then(hex))),
        pci_address: get("/bus/bdf").and_then(|address| address.parse().ok()),
        uuid: get("/asic/asic_serial").and_then(hex).and_then(amd::uuid),
        arch: get("/asic/target_graphics_version").and_then(Arch::from_gfx_name),
        driver: get("/driver/version").or(get("/driver/driver_version")).map(kernel_release),
        memory_bytes: memory_bytes(gpu),
        ..Sighting::listed_by(Vendor::Amd)
    }
}

/// The version may be the kernel's whole banner, without its spaces.
fn kernel_release(version: &str) -> String {
    let Some(banner) = version.strip_prefix("Linux") else { return version.into() };
    let from_release = banner.trim_start_matches(|c: char| !c.is_ascii_digit());
    from_release.split(['(', ' ']).next().unwrap_or_default().into()
}

fn memory_bytes(gpu: &Value) -> Option<u64> {
    let vram = &gpu["vram"];
    match (vram["size"]["value"].as_f64(), text_of(&vram["size"]["unit"])) {
        (Some(amount), Some(unit)) => bytes(amount, unit),
        _ => bytes(vram["vram_size_mb"].as_f64()?, "MB"),
    }
}
