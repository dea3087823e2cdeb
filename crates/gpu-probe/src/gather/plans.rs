//! Which sources each kind of probe asks, and when one makes the next needless.

use std::sync::Arc;

use hwid_core::Vendor;

use super::schedule::Chain;
use super::sources::{GpuAccess, Sighting, SourceKind, SourceReport};
use crate::SourceStatus;

/// For an inventory. A vendor's tool is slow, so it runs only if NVML or sysfs left facts out.
pub(crate) fn for_inventory(target_sources: Vec<String>) -> Vec<Arc<Chain>> {
    let mut chains = vec![
        Chain::new([SourceKind::Sysfs, SourceKind::RocmSmi, SourceKind::AmdSmi], has_amd_facts),
        Chain::new([SourceKind::Nvml, SourceKind::NvidiaSmi], has_nvidia_facts),
        Chain::of_one(SourceKind::SystemProfiler),
    ];
    for name in target_sources {
        chains.push(Chain::of_one(SourceKind::of_targets(name)));
    }
    chains
}

/// For a summary, which takes the word of the first source that names a GPU.
pub(crate) fn for_summary() -> Vec<Arc<Chain>> {
    let sources = [
        SourceKind::NvidiaSmi,
        SourceKind::RocmSmi,
        SourceKind::Sysfs,
        SourceKind::AmdSmi,
        SourceKind::SystemProfiler,
    ];
    vec![Chain::new(sources, names_a_gpu)]
}

/// For a cross-check, which asks every source.
pub(crate) fn for_cross_check(target_sources: Vec<String>) -> Vec<Arc<Chain>> {
    let mut sources = vec![
        SourceKind::Sysfs,
        SourceKind::RocmSmi,
        SourceKind::AmdSmi,
        SourceKind::Nvml,
        SourceKind::NvidiaSmi,
        SourceKind::SystemProfiler,
    ];
    sources.extend(target_sources.into_iter().map(SourceKind::of_targets));
    sources.into_iter().map(Chain::of_one).collect()
}

/// A summary needs a name for its GPU, or PCI ids to stand for one.
fn names_a_gpu(report: &SourceReport) -> bool {
    report.sightings.iter().any(|gpu| gpu.name.is_some() || gpu.pci_id.is_some())
}

/// nvidia-smi asks the same library, so it would lose the same GPUs. But it knows older forms of
/// the queries, so it may have a figure that NVML did not give.
fn has_nvidia_facts(report: &SourceReport) -> bool {
    let has_answered =
        report.status == SourceStatus::Ok || report.sightings.iter().any(|gpu| gpu.name.is_some());
    let lacks_a_figure = |gpu: &Sighting| {
        let lacks_memory = gpu.memory_bytes.is_none() && !gpu.is_unified() && !gpu.mig_enabled;
        lacks_memory || gpu.name.is_none() || gpu.uuid.is_none() || gpu.arch.is_none()
    };
    let mut working = report.sightings.iter().filter(|gpu| gpu.access == Some(GpuAccess::Granted));
    has_answered && !working.any(lacks_a_figure)
}

fn has_amd_facts(report: &SourceReport) -> bool {
    let cards: Vec<&Sighting> =
        report.sightings.iter().filter(|gpu| gpu.vendor == Some(Vendor::Amd)).collect();
    let is_complete = |gpu: &&Sighting| gpu.memory_bytes.is_some() && gpu.identity().arch.is_some();
    !cards.is_empty() && cards.iter().all(is_complete)
}
