use serde::{Deserialize, Serialize};

use crate::{identify, ids};

/// The hardware that a benchmark runs on. `gpu-probe` makes one, and `perf-gate` files baselines by
/// it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Machine {
    /// The name of the GPU that a job gets first, such as `NVIDIA H100 PCIe`. Empty if unknown.
    pub gpu: String,
    /// Its product, such as `h100-pcie`. `None` if unidentified.
    pub model: Option<String>,
    /// Whether it is only part of a card.
    pub is_slice: bool,
    /// Its driver's version, such as `580.95.05`. `None` if unreported.
    pub driver: Option<String>,
    /// How many such GPUs the job can use. `None` if uncounted, which never means one.
    pub gpu_count: Option<u32>,
}

impl Machine {
    /// A machine with a GPU of this name, and no driver or count. Set those fields afterwards.
    pub fn new(gpu: impl Into<String>) -> Self {
        let gpu = gpu.into();
        let identity = identify(&gpu);
        Self { gpu, model: identity.model, is_slice: identity.is_slice, ..Self::default() }
    }

    /// The keys under which its baselines may be, best first: the model, then the gate key. A slice
    /// has no gate key, because that is its card's. Empty for unidentified hardware.
    ///
    /// ```
    /// # use hwid_core::Machine;
    /// assert_eq!(Machine::new("NVIDIA H100 PCIe").keys(), ["h100-pcie", "h100"]);
    /// assert_eq!(Machine::new("NVIDIA H100 PCIe MIG 1g.10gb").keys(), ["h100-pcie-mig-1g.10gb"]);
    /// ```
    pub fn keys(&self) -> Vec<String> {
        // A GPU known only by its PCI id has its class in its model.
        let class = self.model.as_deref().and_then(ids::hardware_id_from_gpu_name);
        let gate_key = match class {
            Some(class) => class.into(),
            None => ids::gate_key(&self.gpu),
        };

        let mut keys = Vec::new();
        if let Some(model) = &self.model {
            keys.push(model.clone());
        }
        if !self.is_slice && gate_key != "unknown" {
            keys.push(gate_key);
        }
        keys.dedup();
        keys
    }
}
