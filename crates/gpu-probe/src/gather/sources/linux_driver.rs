//! What each Linux GPU driver adds to sysfs and /proc.

use hwid_core::MemoryClass;

use super::text::hex;
use super::{Sighting, amd};
use crate::gather::host::Host;

pub(super) fn nvidia_version(host: &dyn Host) -> Option<String> {
    if let Some(version) = host.read("/sys/module/nvidia/version") {
        return Some(version);
    }
    let banner = host.read("/proc/driver/nvidia/version")?;
    let is_version =
        |word: &&str| word.contains('.') && word.chars().all(|c| c.is_ascii_digit() || c == '.');
    banner.lines().next()?.split_whitespace().find(is_version).map(Into::into)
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
pub(super) fn is_asleep(host: &dyn Host, folder: &str) -> bool {
    host.read(&format!("{folder}/power/runtime_status"))
        .is_some_and(|status| status.starts_with("suspend"))
}

/// The path of the render node that belongs to the device in `folder`.
pub(super) fn render_node(host: &dyn Host, folder: &str) -> Option<String> {
    let names = host.list(&format!("{folder}/drm")).ok()?;
    names.iter().find(|name| name.starts_with("renderD")).map(|name| format!("/dev/dri/{name}"))
}

/// Only some builds of xe and i915 have these files. OpenCL or Vulkan gives the figure otherwise.
pub(super) fn intel_memory(host: &dyn Host, folder: &str) -> Option<u64> {
    let size = |file: String| {
        let text = host.read(&format!("{folder}/{file}"))?;
        if text.starts_with("0x") { hex::<u64>(&text) } else { text.parse().ok() }
    };
    let of_xe = (0..4).map_while(|tile| size(format!("tile{tile}/physical_vram_size_bytes")));
    let of_i915 = || {
        let names = host.list(&format!("{folder}/drm")).ok()?;
        let card = names.iter().find(|name| name.starts_with("card"))?;
        size(format!("drm/{card}/lmem_total_bytes"))
    };
    of_xe.reduce(u64::saturating_add).or_else(of_i915).filter(|&bytes| bytes != 0)
}

pub(super) fn add_amdgpu(host: &dyn Host, folder: &str, card: &mut Sighting) {
    let read = |file| host.read(&format!("{folder}/{file}"));
    if let Some(mode) = read("current_compute_partition") {
        add_partition_mode(card, &mode);
    }
    card.name = amd::real_name([read("product_name").as_deref()]);

    // KFD's id for a partitioned card may be that of its first partition.
    let by_file = read("unique_id").and_then(|id| amd::uuid(hex(&id)?));
    let by_kfd = card.uuid.take();
    card.uuid = if card.partitions.is_empty() { by_kfd.or(by_file) } else { by_file.or(by_kfd) };

    add_amdgpu_memory(host, folder, card);
}

fn add_partition_mode(card: &mut Sighting, mode: &str) {
    let is_partitioned = mode.ends_with("PX") && mode != "SPX";
    if !is_partitioned {
        return;
    }
    // A container may be shown one partition, which KFD alone would take for the whole card.
    if card.partitions.is_empty() {
        amd::split(card);
    }
    for partition in &mut card.partitions {
        partition.profile = Some(mode.to_lowercase());
    }
}

fn add_amdgpu_memory(host: &dyn Host, folder: &str, card: &mut Sighting) {
    let size = |file| host.parse::<u64>(&format!("{folder}/{file}"));
    let total = size("mem_info_vram_total").filter(|&bytes| bytes != 0);
    // On an APU, KFD's figure is a carve-out or the GTT, depending on the kernel, so it is dropped.
    let is_apu = card.identity().memory_class == Some(MemoryClass::Unified);
    if total.is_some() || is_apu {
        card.memory_bytes = total;
    }
    card.gtt_bytes = size("mem_info_gtt_total").filter(|&bytes| bytes != 0);
    if !is_asleep(host, folder) {
        card.free_memory_bytes =
            total.and_then(|total| total.checked_sub(size("mem_info_vram_used")?));
    }
}
