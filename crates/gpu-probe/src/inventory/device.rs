//! What a job gets: whole GPUs and partitions, in the order in which it gets them.

use hwid_core::MemoryClass;
use hwid_core::text::printable;

use crate::{CudaDevice, Gpu, Inventory, Partition};

/// What a job sees as one GPU: a whole card, or one partition of it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct UsableDevice<'a> {
    /// The card.
    pub gpu: &'a Gpu,
    /// The part of it. `None` for the whole.
    pub partition: Option<&'a Partition>,
}

/// Why an [`Inventory`] cannot say which hardware a job would run on.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("cannot identify the hardware: {0}")]
pub struct Unidentified(String);

impl Unidentified {
    pub(crate) fn new(cause: String) -> Self {
        Self(printable(&cause))
    }
}

impl<'a> UsableDevice<'a> {
    /// The card's name, then the partition's profile: `NVIDIA H100 PCIe (3g.40gb)`. Safe to print.
    pub fn name(&self) -> String {
        let Some(partition) = self.partition else { return printable(&self.gpu.name) };
        let profile = partition.profile.as_deref().unwrap_or("partition");
        printable(&format!("{} ({profile})", self.gpu.name))
    }

    /// The partition's model, or the whole card's. `None` if unknown.
    pub fn model(&self) -> Option<&'a str> {
        self.partition.map_or(&self.gpu.model, |part| &part.model).as_deref()
    }

    pub(crate) fn visible(&self) -> Option<bool> {
        self.partition.map_or(self.gpu.visible, |part| part.visible)
    }

    pub(crate) fn cuda(&self) -> Option<CudaDevice> {
        self.partition.map_or(self.gpu.cuda, |part| part.cuda)
    }

    /// The memory that a job can use. `None` if nothing is known of it.
    pub(crate) fn usable_memory(&self) -> Option<UsableMemory> {
        if let Some(bytes) = self.cuda().and_then(|cuda| cuda.memory_bytes) {
            return Some(UsableMemory::Exactly(bytes));
        }
        if let Some(part) = self.partition {
            let by_profile = || memory_of_profile(part.profile.as_ref()?);
            return part.memory_bytes.map(UsableMemory::Exactly).or_else(by_profile);
        }
        let gpu = self.gpu;
        if gpu.gtt_bytes.is_some() {
            // An APU's two pools are alternatives, and are never added.
            return gpu.gtt_bytes.max(gpu.carve_out_bytes).map(UsableMemory::Exactly);
        }
        // A unified part can use more than its carve-out, and more than one API may offer.
        let least = gpu.carve_out_bytes.max(gpu.shared_memory_bytes);
        match gpu.memory_bytes.or(gpu.host_memory_bytes) {
            Some(bytes) => Some(UsableMemory::Exactly(bytes.max(gpu.carve_out_bytes.unwrap_or(0)))),
            None => least.map(UsableMemory::AtLeast),
        }
    }
}

/// What is known of the bytes that a job can use.
#[derive(Clone, Copy)]
pub(crate) enum UsableMemory {
    Exactly(u64),
    AtLeast(u64),
    /// The range that a MIG profile stands for.
    ByProfile {
        least: u64,
        most: u64,
    },
}

fn memory_of_profile(profile: &str) -> Option<UsableMemory> {
    let gib: u16 = profile.split_once("g.")?.1.split_once("gb")?.0.parse().ok()?;
    // A profile's figure is rounded up from the real one, by as much as an eighth.
    let nominal = u64::from(gib) << 30;
    Some(UsableMemory::ByProfile { least: nominal / 100 * 85, most: nominal.saturating_sub(1) })
}

impl Inventory {
    /// The devices that a job started here would get: discrete GPUs before integrated ones, and
    /// each vendor's in the order that its `*_VISIBLE_DEVICES` variables give.
    pub fn visible_devices(&self) -> Vec<UsableDevice<'_>> {
        let mut devices = self.devices();
        devices.retain(|device| device.visible() == Some(true));
        devices.sort_by_key(|device| {
            let gpu = device.gpu;
            // Each runtime counts from 0, so a vendor's devices are kept together, at the place
            // of its first card.
            let is_alike = |other: &Gpu| {
                other.vendor == gpu.vendor && is_integrated(other) == is_integrated(gpu)
            };
            let place_of_vendor = self.gpus.iter().position(is_alike);
            let placing = device.partition.map_or(gpu.placing, |part| part.placing);
            (is_integrated(gpu), place_of_vendor, placing.index)
        });
        devices
    }

    /// Each partition and each card that has none, visible or not.
    pub(crate) fn devices(&self) -> Vec<UsableDevice<'_>> {
        let mut devices = Vec::new();
        for gpu in &self.gpus {
            if gpu.partitions.is_empty() {
                devices.push(UsableDevice { gpu, partition: None });
            }
            for partition in &gpu.partitions {
                devices.push(UsableDevice { gpu, partition: Some(partition) });
            }
        }
        devices
    }
}

pub(crate) fn is_integrated(gpu: &Gpu) -> bool {
    gpu.memory_class == Some(MemoryClass::Unified)
}
