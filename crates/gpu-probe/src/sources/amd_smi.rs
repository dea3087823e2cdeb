//! amd-smi's JSON, in the shapes of ROCm 6.0 to 7.

use hwid_core::{Arch, PciId, Vendor};
use serde_json::Value;

use super::{Report, Sighting, amd, bytes, find_json, hex, text_of};
use crate::host::{Fault, Host};

pub(super) fn read(host: &dyn Host) -> Result<Report, Fault> {
    let reply = host.run("amd-smi", "static", &["static", "--json"])?;
    let json = find_json(&reply.text).unwrap_or_default();
    let entries = json.get("gpu_data").unwrap_or(&json).as_array().into_iter().flatten();
    let sightings: Vec<_> =
        entries.filter(|gpu| gpu.get("gpu").or(gpu.get("asic")).is_some()).map(sighting).collect();
    if sightings.is_empty() {
        return Ok(amd::refusal(&reply));
    }
    Ok(Report::found(amd::fold_partitions(sightings)).by(&reply))
}

fn sighting(gpu: &Value) -> Sighting {
    let get = |pointer| text_of(gpu.pointer(pointer)?);
    let number = |pointer| gpu.pointer(pointer)?.as_f64();
    let memory = number("/vram/size/value")
        .zip(get("/vram/size/unit"))
        .or(number("/vram/vram_size_mb").zip(Some("MB")));
    Sighting {
        name: amd::real_name([get("/asic/market_name"), get("/board/product_name")]),
        pci_id: get("/asic/device_id")
            .and_then(hex)
            .map(|id| PciId::new(0x1002, id).with_revision(get("/asic/rev_id").and_then(hex))),
        pci_address: get("/bus/bdf").and_then(|address| address.parse().ok()),
        uuid: get("/asic/asic_serial").and_then(hex).and_then(amd::uuid),
        arch: get("/asic/target_graphics_version").and_then(Arch::from_gfx_name),
        driver: get("/driver/version").or(get("/driver/driver_version")).map(kernel_release),
        memory_bytes: memory.and_then(|(amount, unit)| bytes(amount, unit)),
        ..Sighting::listed_by(Vendor::Amd)
    }
}

/// The version may be the kernel's whole banner, without its spaces.
fn kernel_release(version: &str) -> String {
    let release = version
        .strip_prefix("Linux")
        .map(|banner| banner.trim_start_matches(|c: char| !c.is_ascii_digit()));
    release.and_then(|release| release.split(['(', ' ']).next()).unwrap_or(version).into()
}
