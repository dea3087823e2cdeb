//! The reasons why a machine may have GPUs that its inventory lacks.

use hwid_core::Vendor;

use super::reports::{Reports, answered, sees_all_cards, source};
use crate::gather::sources::SourceKind;
use crate::{BlindSpot, Gpu, SourceStatus};

pub(super) fn all(reports: &Reports, gpus: &[Gpu]) -> Vec<BlindSpot> {
    let mut spots = of_faults(reports);
    if !sees_all_cards(reports) {
        spots.extend(without_a_bus(reports, gpus));
    }
    spots
}

/// The faults that no other source makes up for.
fn of_faults(reports: &Reports) -> Vec<BlindSpot> {
    let mut spots = Vec::new();
    for (kind, report) in reports.iter().filter(|(_, report)| report.status.is_fault()) {
        let vendor = if *kind == SourceKind::Cuda { Some(Vendor::Nvidia) } else { kind.vendor() };
        let is_only_a_view = matches!(kind, SourceKind::Cuda | SourceKind::Targets(_));
        let is_made_up_for = vendor.is_some_and(|vendor| answered(reports, vendor))
            || (is_only_a_view && sees_all_cards(reports));
        if !is_made_up_for {
            spots.push(BlindSpot { vendor, reason: source(kind, report).to_string() });
        }
    }
    spots
}

/// gVisor, WSL, Windows and macOS have no list of cards in files, so finding none proves nothing.
fn without_a_bus(reports: &Reports, gpus: &[Gpu]) -> Vec<BlindSpot> {
    if reports.iter().any(|(kind, report)| kind.is_tool() && report.is_forbidden) {
        let reason = "no file here lists the cards, and a passive probe asks no driver".into();
        return vec![BlindSpot { vendor: None, reason }];
    }
    let mut spots = of_apis_not_asked(reports, gpus);
    spots.extend(of_unexplained_files(reports, gpus));
    spots
}

/// NVIDIA's driver always comes with NVML, but the other vendors' need have no tool.
fn of_apis_not_asked(reports: &Reports, gpus: &[Gpu]) -> Vec<BlindSpot> {
    let has_asked_for_all = reports.iter().any(|(kind, report)| match kind {
        SourceKind::SystemProfiler => report.status != SourceStatus::Absent,
        kind => matches!(kind, SourceKind::Targets(_)),
    });
    let has_no_files = reports.iter().any(|(_, report)| report.has_no_device_files);
    if !gpus.is_empty() || !has_no_files || has_asked_for_all {
        return Vec::new();
    }
    let mut spots = Vec::new();
    for vendor in [Vendor::Amd, Vendor::Intel] {
        if !answered(reports, vendor) {
            let reason =
                format!("only wgpu or OpenCL can find {vendor} GPUs here, and neither was asked");
            spots.push(BlindSpot { vendor: Some(vendor), reason });
        }
    }
    spots
}

/// The files that only a machine with a GPU has, where no such GPU was found.
fn of_unexplained_files(reports: &Reports, gpus: &[Gpu]) -> Vec<BlindSpot> {
    let mut spots = Vec::new();
    for &(vendor, file) in reports.iter().flat_map(|(_, report)| &report.signs_of_gpus) {
        let is_explained = gpus.iter().any(|gpu| vendor.is_none() || gpu.vendor == vendor)
            || vendor.is_some_and(|vendor| answered(reports, vendor));
        if !is_explained {
            let reason = format!(
                "{file} is there, but no file lists its cards, and no driver or tool named one"
            );
            spots.push(BlindSpot { vendor, reason });
        }
    }
    spots
}
