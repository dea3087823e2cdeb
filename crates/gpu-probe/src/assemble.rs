//! Turns the sources' reports into one inventory.

use hwid_core::{Api, Identity, MemoryClass, Target, TargetKind, Vendor, identify, text};

use crate::gpu::Placing;
use crate::host::Host;
use crate::sources::{Access, Kind, Report, Sighting};
use crate::{Gpu, Inventory, Source, SourceStatus, join, visibility};

type Reports = [(Kind, Report)];

pub(crate) fn inventory(mut reports: Vec<(Kind, Report)>, host: &dyn Host) -> Inventory {
    let (mut cards, mut targets) = (Vec::new(), Vec::new());
    for (_, report) in &mut reports {
        join::add_sightings(&mut cards, report.sightings.clone());
        targets.append(&mut report.targets);
    }
    let (software, hardware) = targets.into_iter().partition(Target::is_software);
    let unmatched = join::add_targets(&mut cards, hardware);
    cards.sort_by_key(|card| (card.pci_address.is_none(), card.pci_address));
    excuse_missing_drivers(&mut reports, &cards);
    let mut gpus: Vec<_> = cards.into_iter().map(|card| gpu(card, &reports, host)).collect();
    visibility::apply(&mut gpus, host);
    for note in gpus.iter_mut().flat_map(|gpu| &mut gpu.notes) {
        *note = text::excerpt(note, 600);
    }
    let sources: Vec<_> = reports.iter().map(|(kind, report)| source(kind, report)).collect();
    Inventory { gpus, software, unmatched, blind_spots: blind_spots(&reports), sources }
}

pub(crate) fn source(kind: &Kind, report: &Report) -> Source {
    Source {
        name: text::excerpt(kind.name(), 40),
        status: report.status,
        detail: text::excerpt(&report.detail, 600),
    }
}

fn sees_all_cards(reports: &Reports) -> bool {
    reports.iter().any(|(_, report)| report.sees_all_cards)
}

/// A shared system image puts vendors' tools on machines that have none of their GPUs.
fn excuse_missing_drivers(reports: &mut Reports, cards: &[Sighting]) {
    let is_sure = sees_all_cards(reports);
    for (kind, report) in reports.iter_mut().filter(|(_, report)| report.lacks_driver && is_sure) {
        if let Some(vendor) =
            kind.vendor().filter(|&vendor| cards.iter().all(|card| card.vendor != Some(vendor)))
        {
            *report = Report::ended(
                SourceStatus::Absent,
                format!("installed, but this machine has no {vendor} GPU"),
            );
        }
    }
}

fn answered(reports: &Reports, vendor: Vendor) -> bool {
    reports
        .iter()
        .any(|(kind, report)| kind.vendor() == Some(vendor) && report.status == SourceStatus::Ok)
}

/// The faults that no other source makes up for.
fn blind_spots(reports: &Reports) -> Vec<(Option<Vendor>, String)> {
    let hides_gpus = |kind: &Kind| match kind {
        Kind::Targets(_) => !sees_all_cards(reports),
        _ => kind.vendor().is_none_or(|vendor| !answered(reports, vendor)),
    };
    let faults =
        reports.iter().filter(|(kind, report)| report.status.is_fault() && hides_gpus(kind));
    faults.map(|(kind, report)| (kind.vendor(), source(kind, report).to_string())).collect()
}

/// Weighs what the card's own files say against what its driver and the APIs did.
fn access(card: &Sighting, reports: &Reports) -> Option<Access> {
    let is_settled = card.is_listed_by_driver
        || card.pci_address.is_none()
        || card.kernel_driver.as_deref().is_some_and(|d| d != "nvidia");
    if card.vendor == Some(Vendor::Nvidia) && !is_settled {
        if answered(reports, Vendor::Nvidia) {
            return Some(Access::Denied(
                "the NVIDIA driver does not show it to this process".into(),
            ));
        }
        let faults = reports
            .iter()
            .filter(|(kind, report)| kind.vendor() == card.vendor && report.status.is_fault());
        if let Some((kind, report)) =
            faults.min_by_key(|(_, report)| report.status != SourceStatus::Failed)
        {
            let reason = format!("{}: {}", kind.name(), report.detail);
            return Some(if report.status == SourceStatus::Failed {
                Access::Broken(reason)
            } else {
                Access::Doubtful(reason)
            });
        }
    }
    let hides_slices = card.mig_enabled
        && !card.is_listed_by_driver
        && matches!(card.access, None | Some(Access::Granted));
    if hides_slices {
        return Some(Access::Doubtful(
            "it has MIG slices, which only NVML or nvidia-smi can describe".into(),
        ));
    }
    card.access.clone()
}

/// The first name that tells the product, else the first at all.
pub(crate) fn name(card: &Sighting) -> String {
    let mut given = card.name.iter().chain(card.targets.iter().map(|target| &target.name));
    let telling = given.clone().find(|name| identify(name).model.is_some()).cloned();
    let from_tool = card.name.clone().filter(|_| card.is_listed_by_driver);
    telling
        .or(from_tool)
        .or(card.pci_id.map(|id| id.to_string()))
        .or(given.next().cloned())
        .unwrap_or("unidentified GPU".into())
}

fn memory_class(card: &Sighting, identity: &Identity) -> Option<MemoryClass> {
    let by_api = card.targets.first().map(|target| match target.kind {
        TargetKind::Integrated => MemoryClass::Unified,
        _ => MemoryClass::Discrete,
    });
    // An APU that is too new to be known also reports memory, so AMD's figure shows nothing.
    let by_figure = card
        .memory_bytes
        .filter(|_| card.vendor != Some(Vendor::Amd))
        .map(|_| MemoryClass::Discrete);
    let by_arch = card.arch.and_then(|arch| identify(&arch.to_string()).memory_class);
    card.memory_class.or(identity.memory_class).or(by_api).or(by_arch).or(by_figure)
}

fn gpu(card: Sighting, reports: &Reports, host: &dyn Host) -> Gpu {
    let name = name(&card);
    let identity = Identity::of(Some(&name), card.pci_id);
    let memory_class = memory_class(&card, &identity);
    let is_unified = memory_class == Some(MemoryClass::Unified);
    let is_apu = is_unified && card.vendor == Some(Vendor::Amd);
    let is_reached = !card.targets.is_empty();
    let (accessible, broken, note) = match access(&card, reports) {
        Some(Access::Granted) => (Some(true), false, None),
        Some(Access::Denied(reason)) => (Some(is_reached), false, Some(reason)),
        Some(Access::Broken(reason)) => (Some(false), true, Some(reason)),
        Some(Access::Doubtful(reason)) => (None, false, Some(reason)),
        None => (is_reached.then_some(true), false, None),
    };
    let visible = accessible.or(note.is_none().then_some(true));
    let mut notes = Vec::from_iter(note);
    if accessible == Some(true) {
        notes.extend(remarks(&card, is_unified, host));
    }
    let model = match identity.model {
        Some(model) if card.is_virtual && !identity.is_slice => Some(model + "-vgpu"),
        model => model,
    };
    let mut partitions = card.partitions;
    let share = format!("1of{}", partitions.len());
    for partition in &mut partitions {
        let kind = if card.mig_enabled { "mig-" } else { "" };
        let profile = partition.profile.as_ref().map(|p| {
            p.to_lowercase().replace(|c: char| !c.is_ascii_alphanumeric() && c != '.', "-")
        });
        partition.model = model
            .as_ref()
            .map(|model| format!("{model}-{kind}{}", profile.as_ref().unwrap_or(&share)));
        partition.visible = visible;
    }
    Gpu {
        name,
        vendor: card.vendor.or(identity.vendor),
        model,
        arch: card.arch.or(identity.arch),
        effective_arch: None,
        pci_address: card.pci_address,
        uuid: card.uuid,
        driver: card.driver,
        kernel_driver: card.kernel_driver,
        cuda_version: card.cuda_version,
        memory_class,
        memory_bytes: card.memory_bytes.filter(|_| !is_unified),
        free_memory_bytes: card.memory_bytes.and(card.free_memory_bytes).filter(|_| !is_unified),
        host_memory_bytes: reports
            .iter()
            .find_map(|(_, report)| report.host_memory_bytes)
            .filter(|_| is_unified),
        carve_out_bytes: card.memory_bytes.filter(|_| is_apu),
        gtt_bytes: card.gtt_bytes.filter(|_| is_apu),
        is_virtual: card.is_virtual || identity.is_slice,
        accessible,
        visible,
        broken,
        notes,
        partitions,
        targets: card.targets,
        placing: Placing { node: card.kfd_node, ..Placing::default() },
        mig_enabled: card.mig_enabled,
        is_restricted: false,
    }
}

/// What a person should know of a GPU that works.
fn remarks(card: &Sighting, is_unified: bool, host: &dyn Host) -> impl Iterator<Item = String> {
    let is_nvidia = card.vendor == Some(Vendor::Nvidia);
    let has = |api| card.targets.iter().any(|target| target.api == api);
    let lacks_graphics = |list: String| {
        !list.split(',').any(|capability| matches!(capability.trim(), "all" | "graphics"))
    };
    let remarks = [
        (is_nvidia
            && card.is_listed_by_driver
            && card.memory_bytes.is_none()
            && !is_unified
            && !card.mig_enabled)
            .then_some("the driver does not report its memory"),
        (is_nvidia
            && !has(Api::Vulkan)
            && host.variable("NVIDIA_DRIVER_CAPABILITIES").is_some_and(lacks_graphics))
        .then_some("Vulkan needs `graphics` in the container's NVIDIA_DRIVER_CAPABILITIES"),
        (has(Api::Dozen) && !has(Api::Vulkan))
            .then_some("Vulkan reaches it only through Dozen, a translation layer"),
    ];
    remarks.into_iter().flatten().map(Into::into)
}
