//! The topology of AMD's compute driver, which has each GPU's true target and its partitions.

use hwid_core::{Arch, PciAddress, PciId, Vendor};

use super::{Sighting, amd, field};
use crate::host::{Fault, Host, Question};

const NODES: &str = "/sys/class/kfd/kfd/topology/nodes";

#[derive(Default)]
pub(super) struct Topology {
    pub cards: Vec<Sighting>,
    /// The first render node of each card.
    pub render_nodes: Vec<(PciAddress, String)>,
    /// Whether the device cgroup hides some nodes.
    pub has_denied_nodes: bool,
}

pub(super) fn read(host: &dyn Host) -> Topology {
    let mut nodes: Vec<u32> =
        host.list(NODES).unwrap_or_default().iter().filter_map(|name| name.parse().ok()).collect();
    nodes.sort_unstable();
    let mut topology = Topology::default();
    let mut entries = Vec::new();
    for node in nodes {
        let answer = host.ask(Question::Read(&format!("{NODES}/{node}/properties")));
        topology.has_denied_nodes |= answer == Err(Fault::Denied);
        let properties = answer.unwrap_or_default().text;
        let number = |key| field(&properties, key, ' ')?.parse::<u64>().ok();
        // A node with no SIMDs is a CPU.
        let (Some(1..), Some(location)) = (number("simd_count"), number("location_id")) else {
            continue;
        };
        // Bits above the address may hold the partition's number, and so may the function.
        let address = PciAddress {
            domain: number("domain").unwrap_or(0) as u32,
            bus: (location >> 8) as u8,
            device: (location >> 3) as u8 & 31,
            function: location as u8 & 7,
        };
        if let Some(minor) = number("drm_render_minor") {
            topology
                .render_nodes
                .push((PciAddress { function: 0, ..address }, format!("renderD{minor}")));
        }
        let bank = host.read(&format!("{NODES}/{node}/mem_banks/0/properties")).unwrap_or_default();
        entries.push(Sighting {
            vendor: Some(Vendor::Amd),
            pci_id: number("device_id")
                .and_then(|id| id.try_into().ok())
                .map(|id| PciId::new(0x1002, id)),
            pci_address: Some(address),
            uuid: number("unique_id").and_then(amd::uuid),
            arch: number("gfx_target_version")
                .and_then(|version| Arch::from_gfx_target_version(version.try_into().ok()?)),
            memory_bytes: field(&bank, "size_in_bytes", ' ')
                .and_then(|size| size.parse().ok())
                .filter(|&size| size != 0),
            kfd_node: Some(node),
            ..Sighting::default()
        });
    }
    topology.cards = amd::fold_partitions(entries);
    topology
}
