//! The inventory of a machine, and the values in it.

pub(crate) mod capability;
pub(crate) mod device;
pub(crate) mod disturbance;
pub(crate) mod gpu;
pub(crate) mod selection;
pub(crate) mod version;

use std::collections::BTreeSet;

use hwid_core::{Arch, Target, Vendor};
use serde::{Deserialize, Serialize};

use crate::Gpu;

/// What a probe found, and what it could not.
///
/// It can be read back from its JSON, which `hwid probe --json` prints, and then answers alike.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Inventory {
    /// Every physical GPU, usable or not, in the order of their PCI addresses.
    pub gpus: Vec<Gpu>,
    /// Targets that run on the CPU. They never count as GPUs.
    pub software: Vec<Target>,
    /// Hardware targets that are no GPU, or that could be either of two GPUs.
    pub unmatched: Vec<Target>,
    /// How each source ended.
    pub sources: Vec<ProbeSource>,
    /// `None` if the JSON that it was read from does not say.
    pub(crate) blind_spots: Option<Vec<BlindSpot>>,
}

/// A reason why a machine may have GPUs that its [`Inventory`] lacks.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BlindSpot {
    /// The one vendor whose GPUs may be missing. `None` if any vendor's may.
    pub vendor: Option<Vendor>,
    /// For a person. Safe to print.
    pub reason: String,
}

/// One place where a probe looked.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ProbeSource {
    /// `sysfs`, `nvml`, `nvidia-smi`, `rocm-smi`, `amd-smi`, `system_profiler`, `cuda`, or another
    /// source of targets.
    pub name: String,
    /// How it ended.
    pub status: SourceStatus,
    /// What it found, or why not and what to do. Safe to print.
    pub detail: String,
}

/// `nvml failed: the NVIDIA kernel driver is not loaded; …`
impl std::fmt::Display for ProbeSource {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "{} {}: {}", self.name, self.status, self.detail)
    }
}

/// How a [`ProbeSource`] ended. Spelled in kebab case: `timed-out`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum SourceStatus {
    /// It answered, perhaps with no GPU.
    #[default]
    Ok,
    /// It is not on this machine, which is normal.
    Absent,
    /// It is there and does not work, or works for only some GPUs.
    Failed,
    /// It did not answer within the deadline.
    TimedOut,
    /// It was not asked: another source had its facts, or the probe's options ruled it out.
    Skipped,
}

hwid_core::display_as_serialized!(SourceStatus);

impl SourceStatus {
    /// Whether it failed or timed out.
    pub fn is_fault(self) -> bool {
        matches!(self, Self::Failed | Self::TimedOut)
    }
}

impl Inventory {
    /// Why there may be more GPUs than were found. If this is empty, there are none.
    pub fn blind_spots(&self) -> Vec<BlindSpot> {
        if let Some(spots) = &self.blind_spots {
            return spots.clone();
        }
        // An inventory that was read from JSON may lack them, so any fault may hide a GPU.
        let faults = self.sources.iter().filter(|source| source.status.is_fault());
        faults.map(|source| BlindSpot { vendor: None, reason: source.to_string() }).collect()
    }

    /// The distinct architectures of all the GPUs, visible or not, in order: what to compile for.
    ///
    /// A GPU of a generation that neither its driver nor this release names is left out.
    /// [`BuildList`](crate::BuildList) refuses that, and spells the list for a build tool.
    pub fn architectures(&self) -> Vec<Arch> {
        let distinct: BTreeSet<Arch> = self.gpus.iter().filter_map(|gpu| gpu.arch).collect();
        distinct.into_iter().collect()
    }
}
