//! Where the short summary of a machine misleads.

use hwid_core::text::printable;

use crate::{Hardware, Inventory, ProbeSource};

/// A machine's summary, beside its whole inventory.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct CheckedHardware {
    /// The summary.
    pub hardware: Hardware,
    /// How each of its sources ended.
    pub sources: Vec<ProbeSource>,
    /// What a whole probe found at the same time.
    pub inventory: Inventory,
}

impl CheckedHardware {
    /// Where the summary misleads: a source failed, the machine's cards are of several models, or
    /// the gate would not look under [`Hardware::gate_key`]. Safe to print.
    pub fn caveats(&self) -> Vec<String> {
        let Self { hardware, sources, inventory } = self;
        let telling = sources.iter().filter(|own| hardware.is_unknown() || own.status.is_fault());
        let mut caveats: Vec<_> = telling.map(ProbeSource::to_string).collect();
        if hardware.is_unknown() {
            if let Some(gpu) = inventory.gpus.first() {
                let name = printable(&gpu.name);
                caveats.push(format!("a whole probe has more sources, and finds {name}"));
            }
            return caveats;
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
        let own_key = hardware.gate_key();
        match inventory.machine().map(|machine| machine.keys()) {
            Ok(keys) if keys.contains(&own_key) => {}
            Ok(keys) if !keys.is_empty() => {
                caveats.push(format!(
                    "the gate would use the baseline {}, and not {own_key}",
                    keys[0]
                ));
            }
            Ok(_) => caveats.push(format!("the gate would not use the baseline {own_key}")),
            Err(error) => caveats.push(format!("the gate would use no baseline, as it {error}")),
        }
        caveats
    }
}
