//! What AMD's two tools and KFD have in common.

use hwid_core::{Arch, PciAddress, identify};

use super::{Report, Sighting, complaint};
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
/// Partitions differ at most in the function of their address. Only some chips can be partitioned,
/// and virtual functions, which also differ so, are cards of their own.
pub(super) fn fold_partitions(entries: Vec<Sighting>) -> Vec<Sighting> {
    let card_of = |entry: &Sighting| {
        let identity = entry.identity();
        let can_be_split =
            matches!(identity.arch, Some(Arch::Gfx(0x940..=0x95f))) && !identity.is_slice;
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
            }
            None => {
                entry.pci_address = address.or(entry.pci_address);
                cards.push(entry);
            }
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
    let placing = Placing { node: entry.kfd_node, ..Placing::default() };
    Partition { memory_bytes: entry.memory_bytes, placing, ..Partition::default() }
}
