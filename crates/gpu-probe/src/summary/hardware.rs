//! What one tool says of a machine's first GPU.

use hwid_core::text::printable;
use hwid_core::{Machine, ids};
use serde::{Deserialize, Serialize};

use crate::Probe;
use crate::gather::sources::{SourceKind, SourceReport};

/// A short summary of a machine, to store beside its benchmark results.
///
/// An empty string means unknown, `{}` parses, and `None` is left out of the JSON.
///
/// ```
/// let json = r#"{"gpu": "NVIDIA GB10", "driver": "580.126.09", "sm_clock_mhz": 208.0}"#;
/// let hardware: gpu_probe::Hardware = serde_json::from_str(json)?;
/// assert_eq!(hardware.one_line(), "NVIDIA GB10 · driver 580.126.09 · sm 208 MHz");
/// assert_eq!(hardware.gate_key(), "gb10");
/// # Ok::<(), serde_json::Error>(())
/// ```
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub struct Hardware {
    /// The first GPU's name, such as `NVIDIA H100 80GB HBM3`. It is `pci:0x10de:0x2330` from sysfs,
    /// and where an AMD tool has no real name.
    pub gpu: String,
    /// Its driver's version, such as `580.126.09`. AMD's is the kernel module's, not ROCm's.
    pub driver: String,
    /// The shader clock in MHz when probed, such as `1980.0`, from nvidia-smi's `clocks.sm` or
    /// rocm-smi's `sclk`. `None` from other sources, and if the tool gave no finite number.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sm_clock_mhz: Option<f64>,
    /// The GPUs in `nvidia-smi -L`, such as `8`. `None` from other sources: unmeasured, never one.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub gpu_count: Option<u32>,
    /// Which of `nvidia-smi`, `rocm-smi`, `sysfs`, `amd-smi` and `system_profiler` answered.
    pub source: String,
}

impl Hardware {
    /// The default value, in which nothing is known.
    pub fn unknown() -> Self {
        Self::default()
    }

    /// What the first of nvidia-smi, rocm-smi, sysfs, amd-smi and system_profiler to yield a GPU
    /// says, else [`Self::unknown`]. It takes at most ten seconds; [`Probe::hardware`] has options.
    pub fn probe() -> Self {
        Probe::new().hardware()
    }

    /// The first GPU in `report` that has a name or PCI ids.
    pub(crate) fn from_report(source: &SourceKind, report: &SourceReport) -> Option<Self> {
        for gpu in &report.sightings {
            let ids = gpu.pci_id.map(|id| id.to_string());
            // Stored keys were made from the ids for sysfs, so its names must not replace them.
            let name = match source {
                SourceKind::Sysfs => ids.or(gpu.name.clone()),
                _ => gpu.name.clone().or(ids),
            };
            let Some(name) = name else { continue };
            return Some(Self {
                gpu: name,
                driver: gpu.driver.clone().unwrap_or_default(),
                sm_clock_mhz: gpu.sm_clock_mhz,
                gpu_count: report.gpu_count,
                source: source.name().into(),
            });
        }
        None
    }

    /// Whether there is no name, driver or clock. The count and the source are ignored.
    pub fn is_unknown(&self) -> bool {
        self.gpu.is_empty() && self.driver.is_empty() && self.sm_clock_mhz.is_none()
    }

    /// `NVIDIA H100 80GB HBM3 ×8 · driver 535.161.07 · sm 345 MHz`, less what is missing, or
    /// `unknown hardware`. Control characters are escaped.
    pub fn one_line(&self) -> String {
        if self.is_unknown() {
            return "unknown hardware".into();
        }
        let mut parts = Vec::new();
        if !self.gpu.is_empty() {
            parts.push(match self.gpu_count {
                Some(count @ 2..) => format!("{} ×{count}", self.gpu),
                _ => self.gpu.clone(),
            });
        }
        if !self.driver.is_empty() {
            parts.push(format!("driver {}", self.driver));
        }
        if let Some(clock) = self.sm_clock_mhz {
            parts.push(format!("sm {clock:.0} MHz"));
        }
        printable(&parts.join(" · "))
    }

    /// The class of machine, such as `h100`, by the rules of [`hwid_core::ids::gate_key`].
    pub fn gate_key(&self) -> String {
        ids::gate_key(&self.gpu)
    }

    /// This hardware as `perf-gate` takes it.
    ///
    /// A summary does not know which GPU or slice a job gets, so for the local machine use
    /// [`Inventory::machine`](crate::Inventory::machine).
    pub fn machine(&self) -> Machine {
        let mut machine = Machine::new(&self.gpu);
        if !self.driver.is_empty() {
            machine.driver = Some(self.driver.clone());
        }
        machine.gpu_count = self.gpu_count;
        machine
    }
}
