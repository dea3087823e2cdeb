//! `ZE_AFFINITY_MASK`, as Intel's compute runtime reads it for Level Zero and OpenCL.

use std::collections::BTreeSet;

use hwid_core::{Arch, Vendor};

use super::restriction::restrict;
use crate::gather::host::Host;
use crate::inventory::device::is_integrated;
use crate::{Gpu, Partition};

const VARIABLE: &str = "ZE_AFFINITY_MASK";

/// A card's place in the runtime's order, and one of its tiles.
type Tile = (usize, usize);

pub(super) fn apply(gpus: &mut [Gpu], host: &dyn Host) {
    let is_counted =
        |gpu: &&mut Gpu| gpu.vendor == Some(Vendor::Intel) && gpu.accessible != Some(false);
    let mut cards: Vec<_> = gpus.iter_mut().filter(is_counted).collect();
    if cards.is_empty() {
        return;
    }
    // Unlike CUDA's variable, an empty one hides nothing.
    let Some(mask) = host.variable(VARIABLE).filter(|mask| !matches!(&**mask, "" | "default"))
    else {
        return;
    };
    if host.variable("ZE_ENABLE_PCI_ID_DEVICE_ORDER").is_none_or(|setting| setting == "0") {
        cards.sort_by_key(|gpu| is_integrated(gpu));
    }

    let tile_counts: Option<Vec<usize>> =
        cards.iter().map(|gpu| tile_count(gpu.model.as_deref(), gpu.arch)).collect();
    let hierarchy = host.variable("ZE_FLAT_DEVICE_HIERARCHY");
    let chosen = tile_counts.as_ref().and_then(|all| choose(&mask, all, hierarchy.as_deref()));
    let (Some(tile_counts), Some(chosen)) = (tile_counts, chosen) else {
        for gpu in cards {
            restrict(gpu, None, format!("only Intel's runtime knows what {VARIABLE}={mask} means"));
        }
        return;
    };
    for (at, gpu) in cards.into_iter().enumerate() {
        let kept: Vec<bool> =
            (0..tile_counts[at]).map(|tile| chosen.contains(&(at, tile))).collect();
        if !kept.contains(&true) {
            restrict(gpu, Some(false), format!("hidden by {VARIABLE}={mask}"));
        } else if kept.contains(&false) {
            split_into_tiles(gpu, &kept);
        }
    }
}

/// `None` for a Data Center GPU Max of an unknown model. No other card has several tiles.
pub(crate) fn tile_count(model: Option<&str>, arch: Option<Arch>) -> Option<usize> {
    match model {
        Some("max-1350" | "max-1550") => Some(2),
        Some("max-1100") => Some(1),
        _ if arch == Some(Arch::Intel("xe-hpc")) => None,
        _ => Some(1),
    }
}

/// `None` if the mask is malformed, or means different things to different releases of the runtime.
fn choose(mask: &str, tile_counts: &[usize], hierarchy: Option<&str>) -> Option<BTreeSet<Tile>> {
    let tiles_of = |card: usize| {
        (0..tile_counts.get(card).copied().unwrap_or(0)).map(move |tile| (card, tile))
    };
    let all: Vec<Tile> = (0..tile_counts.len()).flat_map(tiles_of).collect();
    let number = |text: &str| text.trim().parse::<usize>().ok();
    let mut chosen = BTreeSet::new();
    for entry in mask.split(',') {
        // An entry that is out of range is passed over.
        match (entry.split_once('.'), hierarchy) {
            (None, Some("COMPOSITE")) => chosen.extend(tiles_of(number(entry)?)),
            (None, _) => chosen.extend(all.get(number(entry)?)),
            (Some((card, tile)), Some("COMPOSITE")) => {
                chosen.insert((number(card)?, number(tile)?));
            }
            (Some(_), Some("FLAT" | "COMBINED")) => {}
            (Some(_), _) => return None,
        }
    }
    Some(chosen)
}

/// A job that gets some of a card's tiles gets only their part of its memory.
fn split_into_tiles(gpu: &mut Gpu, kept: &[bool]) {
    for &is_kept in kept {
        gpu.partitions.push(Partition {
            profile: Some("tile".into()),
            model: gpu.model.as_ref().map(|model| format!("{model}-tile")),
            memory_bytes: gpu.memory_bytes.map(|bytes| bytes / kept.len() as u64),
            visible: if is_kept { gpu.visible } else { Some(false) },
            ..Partition::default()
        });
    }
}
