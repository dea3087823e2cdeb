//! Whether this process can use a card. Being present is not enough: it needs evidence of its own.

use hwid_core::{Api, RuntimeAnswer, Target, Vendor};

use super::reports::{Reports, answered, cuda_report};
use crate::SourceStatus;
use crate::gather::sources::{GpuAccess, Sighting};

/// Weighs what the card's own files say against what its driver and the APIs did.
pub(super) fn of(card: &Sighting, reports: &Reports) -> Option<GpuAccess> {
    // CUDA can still list a card that has been lost, since listing it does no work on it.
    let is_listed = card.cuda.is_some() || card.partitions.iter().any(|slice| slice.cuda.is_some());
    if is_listed && card.why_broken().is_none() {
        return Some(GpuAccess::Granted);
    }
    let access = by_nvidia_tools(card, reports).or_else(|| by_files(card));
    let could_work = !matches!(access, Some(GpuAccess::Denied(_) | GpuAccess::Broken(_)));
    // A card that Vulkan reaches is still of use. The others are there for CUDA alone.
    let draws = card.targets.iter().any(|target| !matches!(target.api, Api::Cuda | Api::OpenCL));
    match cuda_fault(card, reports) {
        Some(fault) if could_work && !draws => Some(GpuAccess::Broken(fault)),
        _ => access,
    }
}

pub(super) fn compute_fault(card: &Sighting, reports: &Reports) -> Option<String> {
    cuda_fault(card, reports).or_else(|| rocm_fault(card))
}

/// Vulkan needs only a card's render node, whereas ROCm needs KFD too.
fn rocm_fault(card: &Sighting) -> Option<String> {
    // Mesa's OpenCL, which needs no KFD, has the name of its driver in that of each device.
    let is_from_rocm =
        |target: &Target| target.api == Api::OpenCL && !target.name.contains("radeonsi");
    let has_rocm_answered = card.is_listed_by_driver || card.targets.iter().any(is_from_rocm);
    if card.kernel_driver.as_deref() != Some("amdgpu") || has_rocm_answered {
        return None;
    }
    match &card.access {
        Some(GpuAccess::Denied(reason)) if !card.targets.is_empty() => Some(reason.clone()),
        Some(GpuAccess::Granted) if card.kfd_node.is_none() => {
            Some("KFD does not list it, so ROCm may not be able to use it".into())
        }
        _ => None,
    }
}

/// Why CUDA cannot use this card, if its driver said that it cannot use any.
fn cuda_fault(card: &Sighting, reports: &Reports) -> Option<String> {
    let report = cuda_report(reports)?;
    if card.could_have_cuda() && report.runtime == Some(RuntimeAnswer::DoesNotStart) {
        return Some(report.detail.clone());
    }
    None
}

/// What it means that NVML and nvidia-smi leave out a card which has their driver.
fn by_nvidia_tools(card: &Sighting, reports: &Reports) -> Option<GpuAccess> {
    if !card.could_have_cuda() || card.is_listed_by_driver || card.pci_address.is_none() {
        return None;
    }
    if answered(reports, Vendor::Nvidia) {
        return Some(GpuAccess::Denied(
            "the NVIDIA driver does not show it to this process".into(),
        ));
    }
    let faults = reports
        .iter()
        .filter(|(kind, report)| kind.vendor() == card.vendor && report.status.is_fault());
    // A source that failed tells more than one that timed out, so it is preferred.
    let (kind, report) = faults.min_by_key(|(_, report)| report.status != SourceStatus::Failed)?;
    let reason = format!("{}: {}", kind.name(), report.detail);
    match report.status {
        SourceStatus::Failed => Some(GpuAccess::Broken(reason)),
        _ => Some(GpuAccess::Doubtful(reason)),
    }
}

fn by_files(card: &Sighting) -> Option<GpuAccess> {
    let is_reached = !card.targets.is_empty();
    let access = match &card.access {
        Some(GpuAccess::Unproven(_)) if is_reached => Some(GpuAccess::Granted),
        access => access.clone(),
    };
    let hides_slices = card.mig_enabled && !card.is_listed_by_driver;
    if hides_slices && matches!(access, None | Some(GpuAccess::Granted)) {
        return Some(GpuAccess::Doubtful(
            "it has MIG slices, which only CUDA, NVML or nvidia-smi can describe".into(),
        ));
    }
    access
}
