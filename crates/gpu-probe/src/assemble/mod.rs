//! Assembles an inventory: joins the sources' reports, and works out which GPUs a job gets.

mod access;
mod blind_spots;
pub(crate) mod cross_check;
mod gpu;
mod join;
mod reports;
mod visibility;

use hwid_core::{RuntimeAnswer, Target, text};
pub(crate) use reports::source;
use reports::{Reports, cuda_report, sees_all_cards};

use crate::gather::host::Host;
use crate::gather::sources::{Sighting, SourceKind, SourceReport};
use crate::{Inventory, SourceStatus};

pub(crate) fn inventory(
    mut reports: Vec<(SourceKind, SourceReport)>,
    host: &dyn Host,
) -> Inventory {
    let (mut cards, mut targets) = (Vec::new(), Vec::new());
    for (_, report) in &mut reports {
        join::add_sightings(&mut cards, report.sightings.clone());
        targets.append(&mut report.targets);
    }
    let mut has_cuda_listed = false;
    if let Some(report) = cuda_report(&reports)
        && report.runtime == Some(RuntimeAnswer::Listed)
    {
        has_cuda_listed = join::add_cuda_cards(&mut cards, report.cuda_cards.clone());
    }
    let (software, hardware) = targets.into_iter().partition(Target::is_software);
    let unmatched = join::add_targets(&mut cards, hardware);
    cards.sort_by_key(|card| (card.pci_address.is_none(), card.pci_address));
    excuse_missing_drivers(&mut reports, &cards);

    let mut gpus: Vec<_> = cards.into_iter().map(|card| gpu::of(card, &reports, host)).collect();
    visibility::apply(&mut gpus, host, has_cuda_listed);
    for note in gpus.iter_mut().flat_map(|gpu| gpu.notes.iter_mut().chain(&mut gpu.compute_fault)) {
        *note = text::excerpt(note, 600);
    }
    let sources = reports.iter().map(|(kind, report)| source(kind, report)).collect();
    let blind_spots = Some(blind_spots::all(&reports, &gpus));
    Inventory { gpus, software, unmatched, sources, blind_spots }
}

/// A shared system image puts vendors' tools on machines that have none of their GPUs. Those tools
/// fail there, but that is no fault.
fn excuse_missing_drivers(reports: &mut Reports, cards: &[Sighting]) {
    if !sees_all_cards(reports) {
        return;
    }
    for (kind, report) in reports {
        let Some(vendor) = kind.vendor() else { continue };
        let has_its_gpu = cards.iter().any(|card| card.vendor == Some(vendor));
        if report.lacks_driver && !has_its_gpu {
            let detail = format!("installed, but this machine has no {vendor} GPU");
            *report = SourceReport::ended(SourceStatus::Absent, detail);
        }
    }
}
