//! What AMD's two tools and KFD have in common.

use hwid_core::{Arch, PciAddress, identify};

use super::text::{describe_failure, find_json};
use super::{GpuAccess, Sighting, SourceReport};
use crate::Partition;
use crate::gather::host::HostReply;
use crate::inventory::gpu::Placing;

/// The first of `names` that tells a model, or else the first that tells an architecture. Names
/// such as `0x1002` and `AMD Radeon Graphics` tell neither.
pub(super) fn real_name<'a>(names: impl IntoIterator<Item = Option<&'a str>>) -> Option<String> {
    let names: Vec<&str> = names.into_iter().flatten().collect();
    let with_model = names.iter().find(|name| identify(name).model.is_some());
    let with_arch = || names.iter().find(|name| identify(name).arch.is_some());
    with_model.or_else(with_arch).map(|name| name.to_string())
}

/// A unique id as `ROCR_VISIBLE_DEVICES` spells it.
pub(super) fn uuid(unique_id: u64) -> Option<String> {
    (unique_id != 0).then(|| format!("GPU-{unique_id:016x}"))
}

/// A tool's reply that holds no GPU. rocm-smi exits 0 even so.
pub(super) fn refusal(reply: &HostReply) -> SourceReport {
    let said = describe_failure(reply);
    let signs =
        ["not initialized", "not loaded", "not found in modules", "no json data", "no amd gpus"];
    let is_empty_list = find_json(&reply.text).is_some() && reply.exit == 0;
    let lacks_driver = is_empty_list || signs.iter().any(|sign| said.to_lowercase().contains(sign));
    let report =
        SourceReport::failed(format!("it lists no GPU; check that amdgpu is loaded ({said})"));
    SourceReport { lacks_driver, ..report }.with_tool_path(reply)
}

/// The MI300, MI325 and MI350 series.
pub(crate) fn is_mi300_family(arch: Arch) -> bool {
    matches!(arch, Arch::Gfx(0x940..=0x95f))
}

/// Makes one card of the entries of a partitioned card, with those entries as its partitions.
pub(super) fn group_partitions(entries: Vec<Sighting>) -> Vec<Sighting> {
    let mut cards: Vec<Sighting> = Vec::new();
    for mut entry in entries {
        let Some(address) = partitionable_card(&entry) else {
            cards.push(entry);
            continue;
        };
        if let Some(card) = cards.iter_mut().find(|card| card.pci_address == Some(address)) {
            add_partition(card, entry);
            continue;
        }
        // A container may be shown one partition alone, and only the first has function 0.
        if entry.pci_address != Some(address) {
            entry.pci_address = Some(address);
            split(&mut entry);
        }
        cards.push(entry);
    }
    for card in &mut cards {
        drop_shared_uuids(card);
    }
    cards
}

/// The address of the card that `entry` may be a partition of.
///
/// Partitions differ at most in the function of their address. Only some chips can be partitioned,
/// and virtual functions, which also differ so, are cards of their own.
fn partitionable_card(entry: &Sighting) -> Option<PciAddress> {
    let identity = entry.identity();
    if identity.is_slice || !identity.arch.is_some_and(is_mi300_family) {
        return None;
    }
    Some(PciAddress { function: 0, ..entry.pci_address? })
}

fn add_partition(card: &mut Sighting, entry: Sighting) {
    if card.partitions.is_empty() {
        split(card);
    }
    card.partitions.push(as_partition(&entry));
    if entry.access == Some(GpuAccess::Granted) {
        card.access = entry.access;
    }
}

/// Older kernels give every partition the id of its card, which then names none of them.
fn drop_shared_uuids(card: &mut Sighting) {
    let is_shared = card.partitions.iter().all(|partition| partition.uuid == card.uuid);
    if card.partitions.len() > 1 && is_shared {
        for partition in &mut card.partitions {
            partition.uuid = None;
        }
    }
}

/// Turns what was taken for a whole card into the card's first partition.
pub(super) fn split(card: &mut Sighting) {
    card.partitions.push(as_partition(card));
    // Partitions may share their memory, so the card's is not their sum.
    card.memory_bytes = None;
    card.free_memory_bytes = None;
}

fn as_partition(entry: &Sighting) -> Partition {
    Partition {
        uuid: entry.uuid.clone(),
        memory_bytes: entry.memory_bytes,
        accessible: entry.access.as_ref().map(|access| *access == GpuAccess::Granted),
        placing: Placing { node: entry.kfd_node, ..Placing::default() },
        ..Partition::default()
    }
}
