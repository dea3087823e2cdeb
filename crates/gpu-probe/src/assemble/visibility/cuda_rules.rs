//! `CUDA_VISIBLE_DEVICES`, where CUDA itself has not said what it means.

use super::cuda_list::{ListedCard, Naming, by_index, choose, is_uuid};
use super::mig;
use super::restriction::{CUDA_VARIABLE, restrict};
use crate::Gpu;
use crate::gather::host::Host;

const UNKNOWN_ORDER: &str =
    "CUDA's order of mixed models is unknown; use UUIDs, or set CUDA_DEVICE_ORDER=PCI_BUS_ID";
const UNKNOWN_INDICES: &str = "from driver 570, indices may count MIG slices; use their UUIDs";

pub(super) fn apply(cards: &mut [&mut Gpu], host: &dyn Host) {
    if cards.is_empty() {
        return;
    }
    let list = host.variable(CUDA_VARIABLE);
    let (naming, chosen) = match &list {
        None => (Naming::Unset, (0..cards.len()).map(ListedCard::whole).collect()),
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

    hide_unchosen(cards, &chosen, naming, &list);
    mig::apply(cards, &chosen, naming);
    if is_order_open {
        for gpu in cards.iter_mut().filter(|gpu| gpu.visible != Some(false)) {
            gpu.placing.index = None;
            gpu.placing.is_open = true;
            gpu.notes.push(UNKNOWN_ORDER.into());
        }
    }
}

/// Numbers the chosen cards, and hides the others.
fn hide_unchosen(cards: &mut [&mut Gpu], chosen: &[ListedCard], naming: Naming, list: &str) {
    // An entry that matched nothing may name a card whose UUID could not be read.
    let is_any_uuid_unread = cards.iter().any(|gpu| gpu.uuid.is_none() || gpu.visible.is_none());
    let has_unmatched_entry = chosen.len() < list.split(',').count();
    let may_be_named = naming == Naming::ByUuid && is_any_uuid_unread && has_unmatched_entry;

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
