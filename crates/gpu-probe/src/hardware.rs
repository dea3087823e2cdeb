use hwid_core::{Machine, ids, text::printable};
use serde::{Deserialize, Serialize};

use crate::sources::Report;
use crate::{Inventory, Probe};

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

    pub(crate) fn from_report(source: &str, report: &Report) -> Option<Self> {
        report.sightings.iter().find_map(|first| {
            let name = first.name.clone().filter(|_| source != "sysfs" || first.pci_id.is_none());
            Some(Self {
                gpu: name.or(first.pci_id.map(|id| id.to_string()))?,
                driver: first.driver.clone().unwrap_or_default(),
                sm_clock_mhz: first.sm_clock_mhz,
                gpu_count: report.gpu_count,
                source: source.into(),
            })
        })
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
        let count = self.gpu_count.filter(|&count| count > 1).map(|count| format!(" ×{count}"));
        let parts = [
            (!self.gpu.is_empty()).then(|| format!("{}{}", self.gpu, count.unwrap_or_default())),
            (!self.driver.is_empty()).then(|| format!("driver {}", self.driver)),
            self.sm_clock_mhz.map(|clock| format!("sm {clock:.0} MHz")),
        ];
        printable(&parts.into_iter().flatten().collect::<Vec<_>>().join(" · "))
    }

    /// The class of machine, such as `h100`, by the rules of [`hwid_core::ids::gate_key`].
    pub fn gate_key(&self) -> String {
        ids::gate_key(&self.gpu)
    }

    /// Where this summary misleads about the machine that `inventory` describes: its cards are of
    /// several models, or the gate would not look under [`Self::gate_key`]. Safe to print.
    pub fn caveats(&self, inventory: &Inventory) -> Vec<String> {
        let mut caveats = Vec::new();
        if self.is_unknown() {
            let found = inventory.gpus.first().map(|gpu| printable(&gpu.name));
            return Vec::from_iter(
                found.map(|name| format!("a whole probe has more sources, and finds {name}")),
            );
        }
        let mut models = Vec::new();
        for gpu in &inventory.gpus {
            let model = printable(gpu.model.as_ref().unwrap_or(&gpu.name));
            if !models.contains(&model) {
                models.push(model);
            }
        }
        if models.len() > 1 {
            let models = models.join(", ");
            caveats.push(format!("this describes one GPU, but there are several models: {models}"));
        }
        let own_key = self.gate_key();
        match inventory.machine().map(|machine| machine.keys()) {
            Ok(keys) if keys.contains(&own_key) => {}
            Ok(keys) if !keys.is_empty() => {
                caveats.push(format!("the gate would use the key {}, and not {own_key}", keys[0]));
            }
            Ok(_) => caveats.push(format!("the gate would not use the key {own_key}")),
            Err(error) => caveats.push(format!("the gate would use no key, as it {error}")),
        }
        caveats
    }

    /// This hardware as `perf-gate` takes it.
    ///
    /// A summary does not know which GPU or slice a job gets, so for the local machine use
    /// [`Inventory::machine`](crate::Inventory::machine).
    pub fn machine(&self) -> Machine {
        let mut machine = Machine::new(&self.gpu);
        machine.driver = Some(self.driver.clone()).filter(|driver| !driver.is_empty());
        machine.gpu_count = self.gpu_count;
        machine
    }
}
