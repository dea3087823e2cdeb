//! What AMD's two tools and KFD have in common.

use hwid_core::{Arch, PciAddress, identify};

use super::{Access, Report, Sighting, complaint};
use crate::Partition;
use crate::gpu::Placing;
use crate::host::Reply;

/// The first of `names` that says something, unlike `0x1002` or `AMD Radeon Graphics`.
pub(super) fn real_name<'a>(names: impl IntoIterator<Item = Option<&'a str>>) -> Option<String> {
    let known = names.into_iter().flatten().map(|name| (name, identify(name)));
    let telling = known.filter(|(_, identity)| identity.model.is_some() || identity.arch.is_some());
    telling.min_by_key(|(_, identity)| identity.model.is_none()).map(|(name, _)| name.into())
}

/// A unique id as `ROCR_VISIBLE_DEVICES` spells it.
pub(super) fn uuid(unique_id: u64) -> Option<String> {
    (unique_id != 0).then(|| format!("GPU-{unique_id:016x}"))
}

/// A tool's reply that holds no GPU. rocm-smi exits 0 even so.
pub(super) fn refusal(reply: &Reply) -> Report {
    let said = complaint(reply);
    let signs =
        ["not initialized", "not loaded", "not found in modules", "no json data", "no amd gpus"];
    let is_empty_list = super::find_json(&reply.text).is_some() && reply.exit == 0;
    let lacks_driver = is_empty_list || signs.iter().any(|sign| said.to_lowercase().contains(sign));
    Report {
        lacks_driver,
        ..Report::failed(format!("it lists no GPU; check that amdgpu is loaded ({said})"))
    }
    .by(reply)
}

/// Folds the entries of a partitioned card into one, with the entries as its partitions.
///
/// The MI300, MI325 and MI350 series.
pub(crate) fn is_mi300_family(arch: Arch) -> bool {
    matches!(arch, Arch::Gfx(0x940..=0x95f))
}

/// Partitions differ at most in the function of their address. Only some chips can be partitioned,
/// and virtual functions, which also differ so, are cards of their own.
pub(super) fn fold_partitions(entries: Vec<Sighting>) -> Vec<Sighting> {
    let card_of = |entry: &Sighting| {
        let identity = entry.identity();
        let can_be_split = identity.arch.is_some_and(is_mi300_family) && !identity.is_slice;
        entry
            .pci_address
            .filter(|_| can_be_split)
            .map(|address| PciAddress { function: 0, ..address })
    };
    let mut cards: Vec<Sighting> = Vec::new();
    for mut entry in entries {
        let address = card_of(&entry);
        match cards.iter_mut().find(|card| address.is_some() && card.pci_address == address) {
            Some(card) => {
                if card.partitions.is_empty() {
                    split(card);
                }
                card.partitions.push(as_partition(&entry));
                if entry.access == Some(Access::Granted) {
                    card.access = entry.access;
                }
            }
            None => {
                // A container may be shown one partition alone, and only the first has function 0.
                if address.is_some() && address != entry.pci_address {
                    entry.pci_address = address;
                    split(&mut entry);
                }
                cards.push(entry);
            }
        }
    }
    // Older kernels give every partition the id of its card.
    for card in cards.iter_mut().filter(|card| card.partitions.len() > 1) {
        if card.partitions.iter().all(|partition| partition.uuid == card.uuid) {
            card.partitions.iter_mut().for_each(|partition| partition.uuid = None);
        }
    }
    cards
}

/// Turns what was taken for a whole card into the card's first partition.
pub(super) fn split(card: &mut Sighting) {
    card.partitions.push(as_partition(card));
    // Partitions may share their memory, so the card's is not their sum.
    (card.memory_bytes, card.free_memory_bytes) = (None, None);
}

fn as_partition(entry: &Sighting) -> Partition {
    Partition {
        uuid: entry.uuid.clone(),
        memory_bytes: entry.memory_bytes,
        accessible: entry.access.as_ref().map(|access| *access == Access::Granted),
        placing: Placing { node: entry.kfd_node, ..Placing::default() },
        ..Partition::default()
    }
}
