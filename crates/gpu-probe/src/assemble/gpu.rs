//! Makes a [`Gpu`] of all that the sources saw of one card.

use hwid_core::{Api, Identity, MemoryClass, TargetKind, Vendor, identify};

use super::reports::{Reports, cuda_report};
use super::{access, visibility};
use crate::gather::host::Host;
use crate::gather::sources::{GpuAccess, Sighting};
use crate::inventory::gpu::Placing;
use crate::{Gpu, Partition};

pub(super) fn of(card: Sighting, reports: &Reports, host: &dyn Host) -> Gpu {
    let name = name(&card);
    let identity = Identity::of(Some(&name), card.pci_id);
    let memory_class = memory_class(&card, &identity);
    let Usability { accessible, visible, broken, note } = usability(&card, reports);
    let model = match identity.model {
        Some(model) if card.is_virtual && !identity.is_slice => Some(model + "-vgpu"),
        model => model,
    };
    let mut gpu = Gpu {
        name,
        vendor: card.vendor.or(identity.vendor),
        partitions: partitions(&card, model.as_deref(), visible),
        model,
        arch: card.arch.or(identity.arch),
        sramecc: card.sramecc,
        pci_address: card.pci_address,
        uuid: card.uuid.clone(),
        driver: card.driver.clone(),
        kernel_driver: card.kernel_driver.clone(),
        cuda_version: card.cuda_version.clone(),
        compute_fault: access::compute_fault(&card, reports),
        cuda: card.cuda,
        memory_class,
        is_virtual: card.is_virtual || identity.is_slice,
        accessible,
        visible,
        broken,
        notes: Vec::from_iter(note),
        placing: Placing { node: card.kfd_node, ..Placing::default() },
        mig_enabled: card.mig_enabled,
        ..Gpu::default()
    };
    add_memory(&mut gpu, &card, reports);
    if accessible == Some(true) {
        gpu.notes.extend(remarks(&gpu, &card, reports, host));
    }
    Gpu { targets: card.targets, ..gpu }
}

/// What a card's access comes to, before any `*_VISIBLE_DEVICES` variable applies.
#[derive(Default)]
struct Usability {
    accessible: Option<bool>,
    visible: Option<bool>,
    broken: bool,
    note: Option<String>,
}

fn usability(card: &Sighting, reports: &Reports) -> Usability {
    let is_reached_by_an_api = !card.targets.is_empty();
    let mut usability = Usability::default();
    match access::of(card, reports) {
        Some(GpuAccess::Granted) => usability.accessible = Some(true),
        Some(GpuAccess::Denied(reason)) => {
            usability.accessible = Some(is_reached_by_an_api);
            usability.note = Some(reason);
        }
        Some(GpuAccess::Broken(reason)) => {
            usability.accessible = Some(false);
            usability.broken = true;
            usability.note = Some(reason);
        }
        Some(GpuAccess::Doubtful(reason) | GpuAccess::Unproven(reason)) => {
            usability.note = Some(reason)
        }
        None if is_reached_by_an_api => usability.accessible = Some(true),
        None => {}
    }
    // A card is taken to be visible unless something speaks against it.
    usability.visible = if usability.note.is_none() { Some(true) } else { usability.accessible };
    usability
}

/// The most telling name that any source has for the card.
pub(super) fn name(card: &Sighting) -> String {
    let mut names: Vec<&String> = card.name.iter().collect();
    names.extend(card.targets.iter().map(|target| &target.name));

    if let Some(&name) = names.iter().find(|name| identify(name).model.is_some()) {
        return name.clone();
    }
    if card.is_listed_by_driver
        && let Some(name) = &card.name
    {
        return name.clone();
    }
    if let Some(id) = card.pci_id {
        return id.to_string();
    }
    match names.first() {
        Some(&name) => name.clone(),
        None => "unidentified GPU".into(),
    }
}

fn memory_class(card: &Sighting, identity: &Identity) -> Option<MemoryClass> {
    let by_api = card.targets.first().map(|target| match target.kind {
        TargetKind::Integrated => MemoryClass::Unified,
        _ => MemoryClass::Discrete,
    });
    let by_arch = card.arch.and_then(|arch| arch.memory_class());
    // An APU that is too new to be known also reports memory, so AMD's figure shows nothing.
    let has_own_memory = card.memory_bytes.is_some() && card.vendor != Some(Vendor::Amd);
    let by_figure = has_own_memory.then_some(MemoryClass::Discrete);
    card.memory_class.or(identity.memory_class).or(by_api).or(by_arch).or(by_figure)
}

fn add_memory(gpu: &mut Gpu, card: &Sighting, reports: &Reports) {
    let by_api = memory_by_api(card, reports);
    if gpu.memory_class != Some(MemoryClass::Unified) {
        gpu.memory_bytes = card.memory_bytes.or(by_api);
        gpu.free_memory_bytes = card.memory_bytes.and(card.free_memory_bytes);
        return;
    }
    gpu.host_memory_bytes = reports.iter().find_map(|(_, report)| report.host_memory_bytes);
    gpu.gtt_bytes = card.gtt_bytes;
    gpu.shared_memory_bytes = by_api;
    // Some of NVIDIA's drivers report the host's memory here, and others a small part of it.
    let is_a_part = |bytes: &u64| gpu.host_memory_bytes.is_none_or(|host| *bytes < host / 2);
    gpu.carve_out_bytes =
        card.memory_bytes.filter(|bytes| card.vendor == Some(Vendor::Amd) || is_a_part(bytes));
}

/// The largest figure of any API, since each keeps a little back. A partition's is not its card's.
fn memory_by_api(card: &Sighting, reports: &Reports) -> Option<u64> {
    if card.mig_enabled || !card.partitions.is_empty() {
        return None;
    }
    let figures = reports.iter().flat_map(|(_, report)| &report.memory_by_target);
    let bytes = figures
        .filter(|(target, _)| card.targets.contains(target))
        .map(|(_, bytes)| *bytes)
        .max()?;
    // Intel's runtime usually offers each tile as a device, and no tile has more than this.
    const LARGEST_TILE: u64 = 64 << 30;
    let tiles = visibility::tile_count(card.identity().model.as_deref(), None).unwrap_or(1);
    Some(if bytes <= LARGEST_TILE { bytes * tiles as u64 } else { bytes })
}

fn partitions(card: &Sighting, model: Option<&str>, visible: Option<bool>) -> Vec<Partition> {
    let kind = if card.mig_enabled { "mig-" } else { "" };
    let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '.';
    let mut partitions = card.partitions.clone();
    for partition in &mut partitions {
        let share = match &partition.profile {
            Some(profile) => profile.to_lowercase().replace(is_separator, "-"),
            None => format!("1of{}", card.partitions.len()),
        };
        partition.model = model.map(|model| format!("{model}-{kind}{share}"));
        partition.visible = if partition.accessible == Some(false) { Some(false) } else { visible };
    }
    partitions
}

/// What a person should know of a GPU that works.
fn remarks(gpu: &Gpu, card: &Sighting, reports: &Reports, host: &dyn Host) -> Vec<String> {
    let has = |api| card.targets.iter().any(|target| target.api == api);
    let mut remarks = Vec::new();
    if card.could_have_cuda() {
        let is_whole_card = gpu.memory_class != Some(MemoryClass::Unified) && !card.mig_enabled;
        if card.is_listed_by_driver && is_whole_card && gpu.memory_bytes.is_none() {
            remarks.push("the driver does not report its memory".into());
        }
        let has_graphics = |list: String| {
            list.split(',').any(|capability| matches!(capability.trim(), "all" | "graphics"))
        };
        if !has(Api::Vulkan)
            && !host.variable("NVIDIA_DRIVER_CAPABILITIES").is_none_or(has_graphics)
        {
            remarks.push(
                "Vulkan needs `graphics` in the container's NVIDIA_DRIVER_CAPABILITIES".into(),
            );
        }
        if let Some(fault) = &gpu.compute_fault {
            remarks.push(fault.clone());
        } else if cuda_report(reports).is_some_and(|report| report.status.is_fault()) {
            remarks.push("CUDA gave no answer, so it is not known to start".into());
        }
    }
    if has(Api::Dozen) && !has(Api::Vulkan) {
        remarks.push("Vulkan reaches it only through Dozen, a translation layer".into());
    }
    if card.partitions.iter().any(|partition| partition.accessible == Some(false)) {
        remarks.push("this process may not open the render nodes of some of its slices".into());
    }
    remarks
}
