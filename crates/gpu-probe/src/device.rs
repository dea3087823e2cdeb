//! What a job gets: whole GPUs and partitions, in the order in which it gets them.

use std::ops::RangeInclusive;

use hwid_core::{Machine, MemoryClass, text::printable};

use crate::{Gpu, Inventory, Partition};

/// What a job sees as one GPU: a whole card, or one partition of it.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Device<'a> {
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

impl<'a> Device<'a> {
    /// The card's name, then the partition's profile: `NVIDIA H100 PCIe (3g.40gb)`. Safe to print.
    pub fn name(&self) -> String {
        printable(&match self.partition {
            Some(part) => {
                format!("{} ({})", self.gpu.name, part.profile.as_deref().unwrap_or("partition"))
            }
            None => self.gpu.name.clone(),
        })
    }

    /// The partition's model, or the whole card's. `None` if unknown.
    pub fn model(&self) -> Option<&'a str> {
        self.partition.map_or(&self.gpu.model, |part| &part.model).as_deref()
    }

    pub(crate) fn visible(&self) -> Option<bool> {
        self.partition.map_or(self.gpu.visible, |part| part.visible)
    }

    /// The least and the most bytes that a job can use. They differ where only a profile is known.
    pub(crate) fn usable_memory(&self) -> Option<RangeInclusive<u64>> {
        let gpu = self.gpu;
        let exact = match self.partition {
            Some(Partition { memory_bytes: None, profile, .. }) => {
                let gib: u16 =
                    profile.as_ref()?.split_once("g.")?.1.split_once("gb")?.0.parse().ok()?;
                // A profile's figure is rounded up from the real one, by as much as an eighth.
                let nominal = u64::from(gib) << 30;
                return Some(nominal / 100 * 85..=nominal.saturating_sub(1));
            }
            Some(part) => part.memory_bytes,
            // An APU's two pools are alternatives, and are never added.
            None if gpu.gtt_bytes.is_some() => gpu.gtt_bytes.max(gpu.carve_out_bytes),
            None => gpu.memory_bytes.or(gpu.host_memory_bytes),
        };
        exact.map(|bytes| bytes..=bytes)
    }
}

impl Inventory {
    /// The devices that a job started here would get: discrete GPUs before integrated ones, and
    /// each vendor's in the order that its `*_VISIBLE_DEVICES` variables give.
    pub fn visible_devices(&self) -> Vec<Device<'_>> {
        let mut devices: Vec<_> =
            self.devices().filter(|device| device.visible() == Some(true)).collect();
        devices.sort_by_key(|device| {
            let placing = device.partition.map_or(device.gpu.placing, |part| part.placing);
            let is_alike = |other: &Gpu| {
                (other.vendor, is_integrated(other))
                    == (device.gpu.vendor, is_integrated(device.gpu))
            };
            (is_integrated(device.gpu), self.gpus.iter().position(is_alike), placing.index)
        });
        devices
    }

    pub(crate) fn devices(&self) -> impl Iterator<Item = Device<'_>> {
        self.gpus.iter().flat_map(|gpu| {
            let whole = gpu.partitions.is_empty().then_some(None);
            whole
                .into_iter()
                .chain(gpu.partitions.iter().map(Some))
                .map(move |partition| Device { gpu, partition })
        })
    }

    /// The first of the [visible devices](Self::visible_devices), as `perf-gate` takes it.
    ///
    /// # Errors
    ///
    /// If no GPU is visible, or a fault or an unknown order leaves open which one a job gets.
    pub fn machine(&self) -> Result<Machine, Unidentified> {
        let visible = self.visible_devices();
        let first = visible.first();
        // A laptop whose NVIDIA driver is broken must not pass for its integrated GPU.
        let could_come_first = |gpu: &Gpu| {
            first.is_none_or(|first| {
                gpu.model != first.gpu.model && is_integrated(gpu) <= is_integrated(first.gpu)
            })
        };
        if let Some(gpu) = self.gpus.iter().find(|gpu| gpu.is_in_doubt() && could_come_first(gpu)) {
            return Err(Unidentified(format!(
                "{}: {}",
                printable(&gpu.name),
                gpu.notes.join("; ")
            )));
        }
        let Some(first) = first else {
            let faults = self.blind_spots.iter().map(|(_, fault)| format!("; {fault}"));
            return Err(Unidentified(format!("no GPU is visible{}", faults.collect::<String>())));
        };
        let mut machine = Machine::new(first.name());
        machine.model = first.model().map(Into::into);
        machine.is_slice = first.partition.is_some() || first.gpu.is_virtual;
        machine.driver.clone_from(&first.gpu.driver);
        let alike = visible.iter().filter(|device| device.model() == first.model()).count();
        machine.gpu_count = alike.try_into().ok();
        Ok(machine)
    }
}

pub(crate) fn is_integrated(gpu: &Gpu) -> bool {
    gpu.memory_class == Some(MemoryClass::Unified)
}
