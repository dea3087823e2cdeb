//! Whether an API reaches a device.

use hwid_core::{Api, Target, TargetKind};

use crate::judge::judgement::Judgement;
use crate::{Gpu, Inventory, SourceStatus, UsableDevice};

pub(super) fn judge(api: Api, device: UsableDevice, inventory: &Inventory) -> Judgement {
    let is_reached = match targets_of(api, device.gpu).as_slice() {
        [] => by_unmatched_targets(api, device.gpu, inventory),
        targets => by_own_targets(targets, device),
    };
    match is_reached {
        Reached::Yes => Judgement::new(format!("{api} lists it"), true),
        Reached::Perhaps => {
            Judgement::new(format!("{api} lists such a GPU, but does not tell which"), None)
        }
        Reached::No => unlisted(api, device.gpu, inventory),
    }
}

enum Reached {
    Yes,
    Perhaps,
    No,
}

impl Reached {
    /// For `devices` that cannot be told apart: each is reached only if there is a target for each.
    fn by_count(targets: &[&Target], devices: usize) -> Self {
        // Two drivers may list the same device.
        let of_same_driver =
            |one: &&Target| targets.iter().filter(|other| other.driver == one.driver).count();
        match targets.iter().map(of_same_driver).max() {
            None => Self::No,
            Some(listed) if listed >= devices => Self::Yes,
            Some(_) => Self::Perhaps,
        }
    }
}

fn targets_of(api: Api, gpu: &Gpu) -> Vec<&Target> {
    gpu.targets.iter().filter(|target| target.api == api).collect()
}

/// The targets of a card's partitions are all attached to the card.
fn by_own_targets(targets: &[&Target], device: UsableDevice) -> Reached {
    let Some(own) = device.partition else { return Reached::Yes };
    let partitions = &device.gpu.partitions;
    let has_uuid = |target: &Target, uuid: &Option<String>| {
        target.uuid.is_some() && uuid.as_ref().and_then(|uuid| uuid.parse().ok()) == target.uuid
    };
    if targets.iter().any(|target| has_uuid(target, &own.uuid)) {
        return Reached::Yes;
    }
    let mut unnamed = targets.to_vec();
    unnamed.retain(|target| !partitions.iter().any(|other| has_uuid(target, &other.uuid)));
    let visible = partitions.iter().filter(|partition| partition.visible != Some(false));
    Reached::by_count(&unnamed, visible.count())
}

/// DX12, for one, does not tell identical cards apart.
fn by_unmatched_targets(api: Api, gpu: &Gpu, inventory: &Inventory) -> Reached {
    let mut targets: Vec<&Target> = inventory.unmatched.iter().collect();
    targets.retain(|target| target.api == api && could_be(target, gpu));
    let is_rival = |other: &&Gpu| {
        other.accessible != Some(false)
            && targets_of(api, other).is_empty()
            && targets.iter().any(|target| could_be(target, other))
    };
    let rivals = inventory.gpus.iter().filter(is_rival);
    Reached::by_count(&targets, rivals.map(|rival| rival.partitions.len().max(1)).sum())
}

fn could_be(target: &Target, gpu: &Gpu) -> bool {
    let identity = target.identity();
    let are_both_known = identity.model.is_some() && gpu.model.is_some();
    target.kind != TargetKind::Accelerator
        && identity.vendor == gpu.vendor
        && !(are_both_known && identity.model != gpu.model)
}

/// That an API lacks a GPU proves something only if the API has answered in full.
fn unlisted(api: Api, gpu: &Gpu, inventory: &Inventory) -> Judgement {
    let name = match api {
        Api::Cuda => "cuda",
        Api::OpenCL => "opencl",
        _ => "wgpu",
    };
    let Some(source) = inventory.sources.iter().find(|source| source.name == name) else {
        return Judgement::new(format!("the probe had no source `{name}`"), None);
    };
    if !matches!(source.status, SourceStatus::Ok | SourceStatus::Absent) {
        return Judgement::new(source, None);
    }
    let stand_in = inventory.software.iter().find(|target| target.api == api);
    let reason = if api == Api::Vulkan && !targets_of(Api::Dozen, gpu).is_empty() {
        "only Dozen lists it, which wgpu hides unless a program asks for it".into()
    } else if let Some(software) = stand_in {
        format!("{api} does not list it, and {} runs on the CPU", software.name)
    } else if source.status == SourceStatus::Absent {
        source.to_string()
    } else {
        format!("{api} does not list it")
    };
    Judgement::new(reason, false)
}
