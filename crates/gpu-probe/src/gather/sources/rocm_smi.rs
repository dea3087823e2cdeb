//! rocm-smi's JSON, whose keys have drifted from ROCm 4 to 7.

use hwid_core::{Arch, PciId, Vendor};
use serde_json::{Map, Value};

use super::text::{find_json, hex, text_of};
use super::{Sighting, SourceReport, amd};
use crate::gather::host::{Host, HostFault};

const ARGS: &[&str] = &[
    "--showid",
    "--showproductname",
    "--showbus",
    "--showuniqueid",
    "--showclocks",
    "--showdriverversion",
    "--showmeminfo",
    "vram",
    "gtt",
    "--json",
];

pub(super) fn read(host: &dyn Host) -> Result<SourceReport, HostFault> {
    let reply = host.run("rocm-smi", "show", ARGS)?;
    let json = find_json(&reply.text).unwrap_or_default();
    let driver = json["system"].as_object().and_then(|system| get(system, "Driver version"));

    let mut cards = Vec::new();
    for (key, value) in json.as_object().into_iter().flatten() {
        if let Some(digits) = key.strip_prefix("card")
            && let Ok(index) = digits.parse::<u32>()
            && let Some(fields) = value.as_object()
        {
            cards.push((index, Sighting { driver: driver.map(Into::into), ..sighting(fields) }));
        }
    }
    if cards.is_empty() {
        return Ok(amd::refusal(&reply));
    }

    // As text, `card10` sorts before `card2`.
    cards.sort_by_key(|(index, _)| *index);
    let sightings = cards.into_iter().map(|(_, card)| card).collect();
    Ok(SourceReport::found(amd::group_partitions(sightings)).with_tool_path(&reply))
}

/// The case of the keys differs between releases.
fn get<'a>(fields: &'a Map<String, Value>, wanted: &str) -> Option<&'a str> {
    fields
        .iter()
        .find(|(key, _)| key.eq_ignore_ascii_case(wanted))
        .and_then(|(_, value)| text_of(value))
}

fn sighting(card: &Map<String, Value>) -> Sighting {
    let get = |key| get(card, key);
    let number = |key| get(key)?.parse::<u64>().ok();
    let clock = |key| megahertz(get(key)?);
    // `Card Model` is the device id only from ROCm 6.1.1, which also added `GFX Version`.
    let device_id =
        get("Device ID").or(get("GPU ID")).or(get("GFX Version").and(get("Card Model")));
    let memory_bytes = number("VRAM Total Memory (B)").filter(|&bytes| bytes != 0);
    Sighting {
        name: amd::real_name([get("Card Series"), get("Device Name")]),
        pci_id: device_id
            .and_then(hex)
            .map(|id| PciId::new(0x1002, id).with_revision(get("Device Rev").and_then(hex))),
        pci_address: get("PCI Bus").and_then(|address| address.parse().ok()),
        uuid: get("Unique ID").and_then(hex).and_then(amd::uuid),
        arch: get("GFX Version").and_then(Arch::from_gfx_name),
        memory_bytes,
        free_memory_bytes: memory_bytes
            .and_then(|total| total.checked_sub(number("VRAM Total Used Memory (B)")?)),
        gtt_bytes: number("GTT Total Memory (B)").filter(|&bytes| bytes != 0),
        sm_clock_mhz: clock("sclk clock speed:").or_else(|| clock("sclk clock level")),
        kfd_node: get("Node ID").and_then(|node| node.parse().ok()),
        ..Sighting::listed_by(Vendor::Amd)
    }
}

/// Reads `(500Mhz)` or `0 (500Mhz)`. An idle GPU really does run at 0.
fn megahertz(text: &str) -> Option<f64> {
    let number = text.split_once('(')?.1.trim_end_matches(|c: char| !c.is_ascii_digit());
    number.parse::<u32>().ok().map(Into::into)
}
