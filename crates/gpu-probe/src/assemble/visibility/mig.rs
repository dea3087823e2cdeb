//! Which MIG slices a process gets, where CUDA itself has not said.
//!
//! Before driver R570 it gets one slice, and no whole card beside that. From R570 it gets one
//! compute instance of each GPU instance, on any number of cards, and whole cards too.

use super::cuda_list::{ListedCard, Naming, Slice};
use super::restriction::{CUDA_VARIABLE, restrict};
use crate::{DriverVersion, Gpu};

pub(super) const NO_SLICE: &str = "MIG is on, but it has no slice";

pub(super) fn lacks_slices(gpu: &Gpu) -> bool {
    gpu.mig_enabled && gpu.partitions.is_empty() && gpu.visible.is_some()
}

/// `None` if the driver's version is unknown.
pub(super) fn gives_several_slices(cards: &[&mut Gpu]) -> Option<bool> {
    let r570: DriverVersion = "570".parse().ok()?;
    r570.is_met_by(cards.iter().find_map(|gpu| gpu.driver.as_ref())?)
}

/// Narrows down the cards in `chosen`, of which the others are hidden already.
pub(super) fn apply(cards: &mut [&mut Gpu], chosen: &[ListedCard], naming: Naming) {
    let has_slices = |choice: &&ListedCard| !cards[choice.card].partitions.is_empty();
    let Some(&first) = chosen.iter().find(has_slices) else { return };
    let gives_several = gives_several_slices(cards);
    for (at, gpu) in cards.iter_mut().enumerate() {
        if gpu.placing.index.is_none() || gpu.visible == Some(false) {
            continue;
        }
        match gives_several {
            Some(true) => keep_slices(gpu, &slices_of(at, gpu, chosen, naming)),
            _ if at == first.card => keep_slices(gpu, &[(0, first.slice)]),
            Some(false) => {
                let reason = "before driver 570, a process that gets a MIG slice gets nothing else";
                restrict(gpu, Some(false), reason.into());
            }
            None => {
                let reason = "whether CUDA shows it beside a MIG slice depends on the driver";
                restrict(gpu, None, reason.into());
            }
        }
    }
}

/// The slices that are asked for of the card at `at`, each with its place in the job's order.
fn slices_of(at: usize, gpu: &Gpu, chosen: &[ListedCard], naming: Naming) -> Vec<(usize, Slice)> {
    let mut slices = Vec::new();
    for (place, choice) in chosen.iter().enumerate().filter(|(_, choice)| choice.card == at) {
        if naming == Naming::Unset {
            slices.extend((0..gpu.partitions.len()).map(|slice| (place, Slice::At(slice))));
        } else {
            slices.push((place, choice.slice));
        }
    }
    slices
}

fn keep_slices(gpu: &mut Gpu, wanted: &[(usize, Slice)]) {
    if gpu.partitions.is_empty() {
        return;
    }
    if wanted.iter().any(|(_, slice)| *slice == Slice::Unknown) {
        let reason = format!("{CUDA_VARIABLE} names a slice in the old form; use its UUID");
        return restrict(gpu, None, reason);
    }
    for partition in &mut gpu.partitions {
        partition.visible = Some(false);
    }
    let mut instances = Vec::new();
    for &(place, slice) in wanted {
        let partition = &mut gpu.partitions[if let Slice::At(at) = slice { at } else { 0 }];
        let instance = partition.profile.as_deref().and_then(shared_instance).map(String::from);
        if instance.is_some() && instances.contains(&instance) {
            partition.visible = None;
            continue;
        }
        instances.push(instance);
        partition.visible = gpu.visible;
        partition.placing.index = Some(place);
    }
    if gpu.visible.is_some() && gpu.partitions.iter().any(|slice| slice.visible.is_none()) {
        gpu.notes.push("some slices may share a GPU instance, of which CUDA takes one".into());
    }
}

/// The profile of the GPU instance that a slice is only a part of: `3g.40gb` for `1c.3g.40gb`.
fn shared_instance(profile: &str) -> Option<&str> {
    profile.split_once("c.").map(|(_, instance)| instance)
}
