//! Reads the list in `CUDA_VISIBLE_DEVICES`, as CUDA does.

use crate::Gpu;

/// A card, and the slice of it that was named.
#[derive(Clone, Copy, PartialEq)]
pub(super) struct ListedCard {
    pub card: usize,
    pub slice: Slice,
}

impl ListedCard {
    pub(super) fn whole(card: usize) -> Self {
        Self { card, slice: Slice::First }
    }
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Slice {
    First,
    At(usize),
    /// Named by its instance numbers, which are not in the inventory.
    Unknown,
}

/// How `CUDA_VISIBLE_DEVICES` named the chosen devices.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Naming {
    Unset,
    ByIndex,
    ByUuid,
}

pub(super) fn is_uuid(entry: &str) -> bool {
    ["GPU-", "MIG-"].iter().any(|prefix| entry.trim_start().starts_with(prefix))
}

/// An entry that is invalid, or of the other kind than the first, ends the list.
pub(super) fn choose(list: &str, cards: &[&mut Gpu]) -> Vec<ListedCard> {
    let mut chosen = Vec::new();
    for entry in list.split(',').map(str::trim) {
        if is_uuid(entry) != is_uuid(list) {
            break;
        }
        let choice = if is_uuid(entry) {
            by_uuid(entry, cards)
        } else {
            by_index(entry).filter(|&card| card < cards.len()).map(ListedCard::whole)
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
pub(super) fn by_index(entry: &str) -> Option<usize> {
    entry.trim_start_matches('+').split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()
}

fn by_uuid(entry: &str, cards: &[&mut Gpu]) -> Option<ListedCard> {
    if let Some(choice) = by_uuid_prefix(entry, cards) {
        return Some(choice);
    }
    // The old form is `MIG-GPU-<uuid>/<instance>/<compute instance>`.
    let (card_uuid, _) = entry.strip_prefix("MIG-")?.split_once('/')?;
    let card = by_uuid_prefix(card_uuid, cards)?.card;
    Some(ListedCard { card, slice: Slice::Unknown })
}

/// The one card or slice whose UUID starts with `prefix`. `None` if there are none or several.
fn by_uuid_prefix(prefix: &str, cards: &[&mut Gpu]) -> Option<ListedCard> {
    let prefix = prefix.to_ascii_lowercase();
    let has_prefix = |uuid: &Option<String>| {
        uuid.as_ref().is_some_and(|uuid| uuid.to_ascii_lowercase().starts_with(&prefix))
    };
    let mut found = Vec::new();
    for (card, gpu) in cards.iter().enumerate() {
        if has_prefix(&gpu.uuid) {
            found.push(ListedCard::whole(card));
        }
        for (at, partition) in gpu.partitions.iter().enumerate() {
            if has_prefix(&partition.uuid) {
                found.push(ListedCard { card, slice: Slice::At(at) });
            }
        }
    }
    match found[..] {
        [only] => Some(only),
        _ => None,
    }
}
