//! `CUDA_VISIBLE_DEVICES`, where CUDA itself has not said what it means.

use super::mig::{self, Naming};
use super::{CUDA_VARIABLE, only, restrict};
use crate::Gpu;
use crate::host::Host;

const UNKNOWN_ORDER: &str =
    "CUDA's order of mixed models is unknown; use UUIDs, or set CUDA_DEVICE_ORDER=PCI_BUS_ID";
const UNKNOWN_INDICES: &str = "from driver 570, indices may count MIG slices; use their UUIDs";

/// A card, and the slice of it that was named.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct Choice {
    pub card: usize,
    pub slice: Slice,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slice {
    First,
    At(usize),
    /// Named by its instance numbers, which are not in the inventory.
    Unknown,
}

pub(super) fn apply(cards: &mut [&mut Gpu], host: &dyn Host) {
    if cards.is_empty() {
        return;
    }
    let list = host.variable(CUDA_VARIABLE);
    let (naming, chosen) = match &list {
        None => (Naming::Unset, (0..cards.len()).map(Choice::whole).collect()),
        Some(list) if is_uuid(list) => (Naming::ByUuid, choose(list, cards)),
        Some(list) => (Naming::ByIndex, choose(list, cards)),
    };
    let list = list.unwrap_or_default();
    let is_order_open = naming != Naming::ByUuid && !is_order_known(cards, host);
    let doubt = if is_order_open && (1..cards.len()).contains(&chosen.len()) {
        Some(UNKNOWN_ORDER)
    } else if naming == Naming::ByIndex && may_count_slices(&list, cards) {
        Some(UNKNOWN_INDICES)
    } else {
        None
    };
    if let Some(doubt) = doubt {
        for gpu in cards {
            restrict(gpu, None, format!("{CUDA_VARIABLE}={list} may mean any GPU: {doubt}"));
        }
        return;
    }

    let is_any_uuid_unread = cards.iter().any(|gpu| gpu.uuid.is_none() || gpu.visible.is_none());
    let may_be_named =
        naming == Naming::ByUuid && is_any_uuid_unread && chosen.len() < list.split(',').count();
    for (at, gpu) in cards.iter_mut().enumerate() {
        gpu.placing.index = chosen.iter().position(|choice| choice.card == at);
        if gpu.placing.index.is_none() && may_be_named {
            restrict(gpu, None, format!("{CUDA_VARIABLE} names a UUID, and not all could be read"));
        } else if gpu.placing.index.is_none() {
            restrict(gpu, Some(false), format!("hidden by {CUDA_VARIABLE}={list}"));
        } else if mig::lacks_slices(gpu) {
            restrict(gpu, Some(false), mig::NO_SLICE.into());
        }
    }
    mig::apply(cards, &chosen, naming);
    if is_order_open {
        for gpu in cards.iter_mut().filter(|gpu| gpu.visible != Some(false)) {
            gpu.placing.index = None;
            gpu.placing.is_open = true;
            gpu.notes.push(UNKNOWN_ORDER.into());
        }
    }
}

impl Choice {
    fn whole(card: usize) -> Self {
        Self { card, slice: Slice::First }
    }
}

/// By default CUDA puts the fastest first, and only CUDA knows which that is.
fn is_order_known(cards: &[&mut Gpu], host: &dyn Host) -> bool {
    host.variable("CUDA_DEVICE_ORDER").as_deref() == Some("PCI_BUS_ID")
        || cards.iter().all(|gpu| (&gpu.model, gpu.arch) == (&cards[0].model, cards[0].arch))
}

/// NVIDIA does not say whether an index counts cards or slices. Only the first is the same in both.
fn may_count_slices(list: &str, cards: &[&mut Gpu]) -> bool {
    mig::gives_several_slices(cards) == Some(true)
        && cards.iter().any(|gpu| gpu.partitions.len() > 1)
        && list.split(',').map_while(|entry| by_index(entry.trim())).any(|index| index > 0)
}

fn is_uuid(entry: &str) -> bool {
    ["GPU-", "MIG-"].iter().any(|prefix| entry.trim_start().starts_with(prefix))
}

/// An entry that is invalid, or of the other kind than the first, ends the list.
fn choose(list: &str, cards: &[&mut Gpu]) -> Vec<Choice> {
    let mut chosen = Vec::new();
    for entry in list.split(',').map(str::trim) {
        let choice = match (is_uuid(list), is_uuid(entry)) {
            (true, true) => by_uuid(entry, cards),
            (false, false) => by_index(entry).filter(|&card| card < cards.len()).map(Choice::whole),
            _ => None,
        };
        match choice {
            Some(choice) if chosen.contains(&choice) => return Vec::new(),
            Some(choice) => chosen.push(choice),
            None => break,
        }
    }
    chosen
}

/// Junk after the digits is ignored.
fn by_index(entry: &str) -> Option<usize> {
    entry.trim_start_matches('+').split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn by_uuid(entry: &str, cards: &[&mut Gpu]) -> Option<Choice> {
    let find = |prefix: &str| {
        let everything = cards.iter().enumerate().flat_map(|(card, gpu)| {
            let slices = gpu
                .partitions
                .iter()
                .enumerate()
                .map(|(at, partition)| (Slice::At(at), &partition.uuid));
            slices
                .chain([(Slice::First, &gpu.uuid)])
                .map(move |(slice, uuid)| (Choice { card, slice }, uuid))
        });
        let prefix = prefix.to_ascii_lowercase();
        only(everything, |(_, uuid)| {
            uuid.as_ref().is_some_and(|uuid| uuid.to_ascii_lowercase().starts_with(&prefix))
        })
        .map(|found| found.0)
    };
    // The old form is `MIG-GPU-<uuid>/<instance>/<compute instance>`.
    let by_card = || {
        find(entry.strip_prefix("MIG-")?.split_once('/')?.0)
            .map(|choice| Choice { slice: Slice::Unknown, ..choice })
    };
    find(entry).or_else(by_card)
}
