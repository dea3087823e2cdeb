//! What each Linux GPU driver adds to sysfs and /proc.

use hwid_core::MemoryClass;

use super::{Sighting, amd, field, hex};
use crate::host::Host;

pub(super) fn nvidia_version(host: &dyn Host) -> Option<String> {
    host.read("/sys/module/nvidia/version").or_else(|| {
        let banner = host.read("/proc/driver/nvidia/version")?;
        let is_version = |word: &&str| {
            word.contains('.') && word.chars().all(|c| c.is_ascii_digit() || c == '.')
        };
        banner.lines().next()?.split_whitespace().find(is_version).map(Into::into)
    })
}

/// A module that is part of the kernel has no version of its own.
pub(super) fn version(host: &dyn Host, module: &str) -> Option<String> {
    match module {
        "nvidia" => nvidia_version(host),
        "amdgpu" => host
            .read("/sys/module/amdgpu/version")
            .or_else(|| host.read("/proc/sys/kernel/osrelease")),
        "i915" | "xe" | "nouveau" | "radeon" => host.read("/proc/sys/kernel/osrelease"),
        _ => None,
    }
}

/// Reading NVIDIA's /proc files, or a card's memory use, would wake a suspended GPU.
fn is_asleep(host: &dyn Host, folder: &str) -> bool {
    host.read(&format!("{folder}/power/runtime_status"))
        .is_some_and(|status| status.starts_with("suspend"))
}

/// Adds the name, the UUID and whether it has MIG instances, and returns the number of its
/// /dev/nvidia file.
pub(super) fn add_nvidia(host: &dyn Host, folder: &str, card: &mut Sighting) -> Option<u32> {
    let address = card.pci_address.filter(|_| !is_asleep(host, folder))?;
    let information = host.read(&format!("/proc/driver/nvidia/gpus/{address}/information"))?;
    let get = |key| {
        field(&information, key, ':').filter(|value| *value != "Unknown" && !value.contains('?'))
    };
    card.name = get("Model").map(Into::into);
    card.uuid = get("GPU UUID").map(Into::into);
    let minor = get("Device Minor")?.parse().ok()?;
    let capabilities =
        host.list(&format!("/proc/driver/nvidia/capabilities/gpu{minor}/mig")).unwrap_or_default();
    card.mig_enabled = capabilities.iter().any(|name| name.starts_with("gi"));
    Some(minor)
}

pub(super) fn add_amdgpu(host: &dyn Host, folder: &str, card: &mut Sighting) {
    let read = |file| host.read(&format!("{folder}/{file}"));
    let size = |file| host.parse::<u64>(&format!("{folder}/{file}"));
    // A container may be shown one partition, which KFD alone would take for the whole card.
    if let Some(mode) =
        read("current_compute_partition").filter(|mode| mode != "SPX" && mode.ends_with("PX"))
    {
        if card.partitions.is_empty() {
            amd::split(card);
        }
        card.partitions
            .iter_mut()
            .for_each(|partition| partition.profile = Some(mode.to_lowercase()));
    }
    card.name = amd::real_name([read("product_name").as_deref()]);
    card.uuid = card.uuid.take().or_else(|| amd::uuid(hex(&read("unique_id")?)?));
    let total = size("mem_info_vram_total").filter(|&bytes| bytes != 0);
    // On an APU, KFD's figure is a carve-out or the GTT, depending on the kernel.
    let from_kfd =
        card.memory_bytes.filter(|_| card.identity().memory_class != Some(MemoryClass::Unified));
    card.memory_bytes = total.or(from_kfd);
    card.gtt_bytes = size("mem_info_gtt_total").filter(|&bytes| bytes != 0);
    if !is_asleep(host, folder) {
        card.free_memory_bytes =
            total.and_then(|total| total.checked_sub(size("mem_info_vram_used")?));
    }
}
