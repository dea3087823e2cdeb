//! Tells the tuner what the probe knows: which GPU a job here would get, and what disturbs it.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use gpu_probe::{Inventory, Probe};
use gpu_tuner::{Disturbance, Environment, Moment};
use hwid_core::Target;
use tuner_spec::Workers;

use crate::args::DeviceArgs;
use crate::output::Output;

/// Workers on the right GPU, and the environment to tune with them in.
pub(crate) fn workers(
    args: &DeviceArgs,
    timeout: Duration,
    output: Output,
) -> Result<(Workers, Arc<dyn Environment>)> {
    let mut workers = Workers::new().timeout(timeout);
    if let Some(selector) = &args.device {
        workers = workers.device(selector);
    }
    let machine = Arc::new(Machine {
        probe: Probe::new().helper("nvml", std::env::current_exe()?, ["helper", "nvml"]),
        clock: workers.clock(),
        inventories: Mutex::default(),
    });
    let chooser = machine.clone();
    let workers =
        workers.chooser(move |targets, selector| chooser.choose(targets, selector, output));
    Ok((workers, machine))
}

#[derive(Debug)]
struct Machine {
    probe: Probe,
    clock: Arc<dyn Environment>,
    /// For the targets of each API, an inventory that has them attached to its GPUs.
    inventories: Mutex<HashMap<Vec<Target>, Inventory>>,
}

impl Machine {
    fn choose(
        &self,
        targets: &[Target],
        selector: Option<&str>,
        output: Output,
    ) -> Result<Option<usize>, String> {
        // A probe takes longer than an answer from the cache, so it is made only if it can matter.
        if targets.iter().all(Target::is_software) {
            return Ok(None);
        }
        let mut inventories = self.inventories.lock().unwrap_or_else(PoisonError::into_inner);
        let is_first = !inventories.contains_key(targets);
        let inventory = inventories.entry(targets.to_vec()).or_insert_with(|| {
            let targets = targets.to_vec();
            self.probe.clone().targets("api", move || targets.clone().into()).detect()
        });
        let selection = inventory.select_target(targets, selector);
        let selection = selection.map_err(|error| format!("{error}; name one with --device"))?;
        if let Some(note) =
            selection.as_ref().and_then(|own| own.note.as_ref()).filter(|_| is_first)
        {
            output.note(&format!("note: {note}"));
        }
        Ok(selection.map(|selection| selection.index))
    }
}

impl Environment for Machine {
    fn elapsed(&self) -> Duration {
        self.clock.elapsed()
    }

    fn disturbances(&self, target: &Target, moment: Moment) -> Vec<Disturbance> {
        let inventories = self.inventories.lock().unwrap_or_else(PoisonError::into_inner);
        let Some(gpu) = inventories.values().find_map(|inventory| inventory.gpu_of(target)) else {
            return Vec::new();
        };
        let own_contexts = u32::from(moment == Moment::AfterSearch);
        let convert = |seen: gpu_probe::Disturbance| match seen {
            gpu_probe::Disturbance::Throttled(_) => Disturbance::Throttled(seen.to_string()),
            _ => Disturbance::OtherProgram(seen.to_string()),
        };
        self.probe.disturbances(gpu, own_contexts).into_iter().map(convert).collect()
    }
}
