//! `CUDA_VISIBLE_DEVICES` and MIG.

use hwid_core::Vendor;

use super::{only, restrict};
use crate::Gpu;
use crate::host::Host;

const VARIABLE: &str = "CUDA_VISIBLE_DEVICES";

const UNKNOWN_ORDER: &str =
    "CUDA's order of mixed models is unknown; use UUIDs, or set CUDA_DEVICE_ORDER=PCI_BUS_ID";

/// A card, and the slice of it that was named.
#[derive(Clone, Copy, PartialEq)]
struct Choice {
    card: usize,
    slice: Slice,
}

#[derive(Clone, Copy, PartialEq)]
enum Slice {
    First,
    At(usize),
    /// Named by its instance numbers, which are not in the inventory.
    Unknown,
}

pub(super) fn apply(gpus: &mut [Gpu], host: &dyn Host) {
    let is_counted =
        |gpu: &&mut Gpu| gpu.vendor == Some(Vendor::Nvidia) && gpu.accessible != Some(false);
    let mut cards: Vec<_> = gpus.iter_mut().filter(is_counted).collect();
    if cards.is_empty() {
        return;
    }
    let list = host.variable(VARIABLE);
    let chosen = match &list {
        Some(list) => choose(list, &cards),
        None => (0..cards.len()).map(|card| Choice { card, slice: Slice::First }).collect(),
    };
    let list = list.unwrap_or_default();
    // By default CUDA puts the fastest first, and only CUDA knows which that is.
    let is_order_known = host.variable("CUDA_DEVICE_ORDER").as_deref() == Some("PCI_BUS_ID")
        || cards.iter().all(|gpu| (&gpu.model, gpu.arch) == (&cards[0].model, cards[0].arch));
    let is_order_open = !is_order_known && !is_uuid(&list);
    if is_order_open && (1..cards.len()).contains(&chosen.len()) {
        let reason = format!("{VARIABLE}={list} may mean any GPU: {UNKNOWN_ORDER}");
        return cards.into_iter().for_each(|gpu| restrict(gpu, None, reason.clone()));
    }
    let is_any_uuid_unread = cards.iter().any(|gpu| gpu.uuid.is_none() || gpu.visible.is_none());
    let may_be_named =
        is_uuid(&list) && is_any_uuid_unread && chosen.len() < list.split(',').count();
    let with_slice =
        chosen.iter().find(|choice| !cards[choice.card].partitions.is_empty()).copied();
    for (at, gpu) in cards.iter_mut().enumerate() {
        gpu.placing.index = chosen.iter().position(|choice| choice.card == at);
        match with_slice {
            _ if gpu.placing.index.is_none() && may_be_named => {
                restrict(gpu, None, format!("{VARIABLE} names a UUID, and not all could be read"))
            }
            _ if gpu.placing.index.is_none() => {
                restrict(gpu, Some(false), format!("hidden by {VARIABLE}={list}"))
            }
            _ if gpu.mig_enabled && gpu.partitions.is_empty() && gpu.visible.is_some() => {
                restrict(gpu, Some(false), "MIG is on, but it has no slice".into())
            }
            Some(choice) if choice.card == at => keep_one_slice(gpu, choice.slice),
            Some(_) => restrict(
                gpu,
                None,
                "whether CUDA shows it beside another GPU's MIG slice depends on the driver".into(),
            ),
            None => {}
        }
        if is_order_open && gpu.placing.index.take().is_some() {
            gpu.placing.is_open = true;
            gpu.notes.push(UNKNOWN_ORDER.into());
        }
    }
}

/// A process gets at most one slice of a card.
fn keep_one_slice(gpu: &mut Gpu, slice: Slice) {
    let kept = match slice {
        Slice::First => 0,
        Slice::At(at) => at,
        Slice::Unknown => {
            return restrict(
                gpu,
                None,
                format!("{VARIABLE} names a slice in the old form; use its UUID"),
            );
        }
    };
    for (_, partition) in gpu.partitions.iter_mut().enumerate().filter(|(at, _)| *at != kept) {
        partition.visible = Some(false);
    }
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
            (false, false) => by_index(entry)
                .filter(|&card| card < cards.len())
                .map(|card| Choice { card, slice: Slice::First }),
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
