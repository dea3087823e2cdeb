//! The topology of AMD's compute driver, which has each GPU's true target and its partitions.

use std::collections::BTreeMap;

use hwid_core::{Arch, PciAddress, PciId, Vendor};

use super::text::field;
use super::{Sighting, amd, linux_access};
use crate::gather::host::{Host, HostFault, Question};

const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";
/// The bit of a node's `capability` that says that its SRAM has error correction turned on.
const SRAM_ECC: u64 = 1 << 26;

#[derive(Default)]
pub(super) struct Topology {
    pub cards: Vec<Sighting>,
    /// Whether the device cgroup hides some nodes.
    pub has_denied_nodes: bool,
}

pub(super) fn read(host: &dyn Host) -> Topology {
    let mut topology = Topology::default();
    let mut entries = Vec::new();
    for node in node_numbers(host) {
        let answer = host.ask(Question::Read(&format!("{NODES}/{node}/properties")));
        topology.has_denied_nodes |= answer == Err(HostFault::Denied);
        entries.extend(gpu(host, node, &answer.unwrap_or_default().text));
    }
    topology.cards = amd::group_partitions(entries);
    topology
}

/// For each card, the render nodes of its partitions in their order.
pub(crate) fn render_nodes_by_card(host: &dyn Host) -> Vec<Vec<String>> {
    let mut cards: BTreeMap<PciAddress, Vec<String>> = BTreeMap::new();
    for node in node_numbers(host) {
        let properties = host.read(&format!("{NODES}/{node}/properties")).unwrap_or_default();
        if let Some(address) = gpu_address(&properties) {
            let card = PciAddress { function: 0, ..address };
            cards.entry(card).or_default().extend(render_node(&properties));
        }
    }
    cards.into_values().collect()
}

fn node_numbers(host: &dyn Host) -> Vec<u32> {
    let names = host.list(NODES).unwrap_or_default();
    let mut nodes: Vec<u32> = names.iter().filter_map(|name| name.parse().ok()).collect();
    nodes.sort_unstable();
    nodes
}

fn property(properties: &str, key: &str) -> Option<u64> {
    field(properties, key, ' ')?.parse().ok()
}

fn render_node(properties: &str) -> Option<String> {
    property(properties, "drm_render_minor").map(|minor| format!("/dev/dri/renderD{minor}"))
}

/// `None` for a CPU, which has no SIMDs.
fn gpu_address(properties: &str) -> Option<PciAddress> {
    if property(properties, "simd_count")? == 0 {
        return None;
    }
    // Bits above the address may hold the partition's number, and so may the function.
    let location = property(properties, "location_id")?;
    Some(PciAddress {
        domain: property(properties, "domain").unwrap_or(0) as u32,
        bus: (location >> 8) as u8,
        device: (location >> 3) as u8 & 31,
        function: location as u8 & 7,
    })
}

/// A card or a partition. `None` for a CPU.
fn gpu(host: &dyn Host, node: u32, properties: &str) -> Option<Sighting> {
    let number = |key| property(properties, key);
    let address = gpu_address(properties)?;
    // Each partition has a render node of its own, and a container is given only some.
    let files: Vec<_> = render_node(properties).into_iter().chain(["/dev/kfd".into()]).collect();
    let bank = host.read(&format!("{NODES}/{node}/mem_banks/0/properties")).unwrap_or_default();
    Some(Sighting {
        vendor: Some(Vendor::Amd),
        pci_id: number("device_id")
            .and_then(|id| id.try_into().ok())
            .map(|id| PciId::new(0x1002, id)),
        pci_address: Some(address),
        uuid: number("unique_id").and_then(amd::uuid),
        arch: number("gfx_target_version")
            .and_then(|version| arch_of_version(version.try_into().ok()?)),
        sramecc: number("capability").map(|bits| bits & SRAM_ECC != 0),
        memory_bytes: field(&bank, "size_in_bytes", ' ')
            .and_then(|size| size.parse().ok())
            .filter(|&size| size != 0),
        kfd_node: Some(node),
        access: linux_access::of_files(host, &files),
        ..Sighting::default()
    })
}

/// Decodes KFD's `gfx_target_version`, in which 90010 is `gfx90a`. `None` for 0 and nonsense.
pub(crate) fn arch_of_version(version: u32) -> Option<Arch> {
    let (major, minor, stepping) = (version / 10000, version / 100 % 100, version % 100);
    if major == 0 || major > 99 || minor > 15 || stepping > 15 {
        return None;
    }
    // The major version stays decimal.
    Some(Arch::Gfx((major / 10) << 12 | (major % 10) << 8 | minor << 4 | stepping))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_version_has_a_decimal_major_and_hex_rest() {
        for (version, name) in [(90010, "gfx90a"), (90402, "gfx942"), (110501, "gfx1151")] {
            assert_eq!(arch_of_version(version), Arch::from_gfx_name(name));
        }
        assert_eq!(arch_of_version(0), None);
    }
}
