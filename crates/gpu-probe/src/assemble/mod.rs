//! Turns the sources' reports into one inventory.

mod access;
mod blind_spots;
mod gpu;
pub(crate) mod join;

pub(crate) use gpu::name;
use hwid_core::{RuntimeAnswer, Target, Vendor, text};

use crate::host::Host;
use crate::sources::{Kind, Report, Sighting};
use crate::{Inventory, Source, SourceStatus, visibility};

type Reports = [(Kind, Report)];

pub(crate) fn inventory(mut reports: Vec<(Kind, Report)>, host: &dyn Host) -> Inventory {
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

fn cuda_report(reports: &Reports) -> Option<&Report> {
    reports.iter().find(|(kind, _)| *kind == Kind::Cuda).map(|(_, report)| report)
}
