//! Whether this process can use a card. Being present is not enough: it needs evidence of its own.

use hwid_core::{Api, RuntimeAnswer, Vendor};

use super::{Reports, answered, cuda_report};
use crate::SourceStatus;
use crate::sources::{Access, Sighting};

/// Weighs what the card's own files say against what its driver and the APIs did.
pub(super) fn of(card: &Sighting, reports: &Reports) -> Option<Access> {
    if card.cuda.is_some() || card.partitions.iter().any(|slice| slice.cuda.is_some()) {
        return Some(Access::Granted);
    }
    let access = by_nvidia_tools(card, reports).or_else(|| by_files(card));
    let could_work = !matches!(access, Some(Access::Denied(_) | Access::Broken(_)));
    // A card that Vulkan reaches is still of use. The others are there for CUDA alone.
    let draws = card.targets.iter().any(|target| !matches!(target.api, Api::Cuda | Api::OpenCL));
    match cuda_fault(card, reports) {
        Some(fault) if could_work && !draws => Some(Access::Broken(fault)),
        _ => access,
    }
}

/// Why CUDA cannot use this card, if its driver said that it cannot use any.
pub(super) fn cuda_fault(card: &Sighting, reports: &Reports) -> Option<String> {
    let report = cuda_report(reports).filter(|_| card.could_have_cuda())?;
    (report.runtime == Some(RuntimeAnswer::DoesNotStart)).then(|| report.detail.clone())
}

/// What it means that NVML and nvidia-smi leave out a card which has their driver.
fn by_nvidia_tools(card: &Sighting, reports: &Reports) -> Option<Access> {
    if !card.could_have_cuda() || card.is_listed_by_driver || card.pci_address.is_none() {
        return None;
    }
    if answered(reports, Vendor::Nvidia) {
        return Some(Access::Denied("the NVIDIA driver does not show it to this process".into()));
    }
    let faults = reports
        .iter()
        .filter(|(kind, report)| kind.vendor() == card.vendor && report.status.is_fault());
    let (kind, report) = faults.min_by_key(|(_, report)| report.status != SourceStatus::Failed)?;
    let reason = format!("{}: {}", kind.name(), report.detail);
    match report.status {
        SourceStatus::Failed => Some(Access::Broken(reason)),
        _ => Some(Access::Doubtful(reason)),
    }
}

fn by_files(card: &Sighting) -> Option<Access> {
    let is_reached = !card.targets.is_empty();
    let access = match &card.access {
        Some(Access::Unproven(_)) if is_reached => Some(Access::Granted),
        access => access.clone(),
    };
    let hides_slices = card.mig_enabled && !card.is_listed_by_driver;
    if hides_slices && matches!(access, None | Some(Access::Granted)) {
        return Some(Access::Doubtful(
            "it has MIG slices, which only CUDA, NVML or nvidia-smi can describe".into(),
        ));
    }
    access
}
