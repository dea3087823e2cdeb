//! The one GPU that a machine's benchmark results are filed under.

use hwid_core::Machine;

use crate::inventory::device::is_integrated;
use crate::{Gpu, Inventory, Unidentified, UsableDevice};

impl Inventory {
    /// The first of the [visible devices](Self::visible_devices), as `perf-gate` takes it.
    ///
    /// # Errors
    ///
    /// If no GPU is visible, or a fault or an unknown order leaves open which one a job gets.
    pub fn machine(&self) -> Result<Machine, Unidentified> {
        let visible = self.visible_devices();
        let first = visible.first();

        // A laptop whose NVIDIA driver is broken must not pass for its integrated GPU.
        for gpu in &self.gpus {
            if gpu.is_in_doubt() && could_displace(gpu, first) {
                return Err(Unidentified::new(format!("{}: {}", gpu.name, gpu.notes.join("; "))));
            }
        }
        let Some(first) = first else {
            let mut cause = String::from("no GPU is visible");
            for spot in self.blind_spots() {
                cause += &format!("; {}", spot.reason);
            }
            return Err(Unidentified::new(cause));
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

/// Whether the answer could be another model if a job did get `gpu`.
fn could_displace(gpu: &Gpu, first: Option<&UsableDevice>) -> bool {
    let Some(first) = first else { return true };
    let always_comes_later = is_integrated(gpu) && !is_integrated(first.gpu);
    gpu.model != first.gpu.model && !always_comes_later
}
