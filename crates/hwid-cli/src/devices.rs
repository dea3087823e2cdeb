//! Tells the tuner what the probe knows: which GPU a job here would get, and what disturbs it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use anyhow::Result;
use gpu_probe::{Gpu, Inventory, Probe};
use gpu_tuner::{Disturbance, Environment, Moment};
use hwid_core::{Api, Target};
use tuner_spec::Workers;

use crate::args::DeviceArgs;
use crate::output::Output;
use crate::probing::with_helpers;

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
        probe: with_helpers(Probe::new(), &["nvml", "cuda"])?,
        clock: workers.clock(),
        inventories: Mutex::default(),
    });
    let chooser = machine.clone();
    let workers = workers.chooser(move |targets, selector| {
        let chosen = chooser.choose(targets, selector, output)?;
        let index = chosen.or_else(|| hwid_core::select_target(targets, selector));
        if let Some(target) = index.map(|index| &targets[index]).filter(|each| each.is_software()) {
            chooser.check_software(targets, target, selector.is_some())?;
        }
        Ok(chosen)
    });
    Ok((workers, machine))
}

#[derive(Debug)]
struct Machine {
    probe: Probe,
    clock: Arc<dyn Environment>,
    /// For the targets of each API, an inventory that has them attached to its GPUs. A probe
    /// takes longer than an answer from the cache, so it is `None` until it can matter.
    inventories: Mutex<HashMap<Vec<Target>, Option<Inventory>>>,
}

impl Machine {
    fn choose(
        &self,
        targets: &[Target],
        selector: Option<&str>,
        output: Output,
    ) -> Result<Option<usize>, String> {
        let mut inventories = self.inventories.lock().unwrap_or_else(PoisonError::into_inner);
        let known = inventories.entry(targets.to_vec()).or_default();
        // CUDA lists only what a job here gets, and in that order.
        let is_cuda = targets.first().is_some_and(|target| target.api == Api::Cuda);
        if is_cuda || !is_a_choice(targets) {
            return Ok(None);
        }
        let is_first = known.is_none();
        let inventory = known.get_or_insert_with(|| self.detect(targets));
        let selection = inventory.select_target(targets, selector);
        let selection = selection.map_err(|error| format!("{error}; name one with --device"))?;
        let Some(selection) = selection else { return Ok(None) };
        if is_first && let Some(note) = &selection.note {
            output.note(&format!("note: {note}"));
        }
        Ok(Some(selection.index))
    }

    /// In a job that has a GPU, a software device means that the API's driver is missing.
    fn check_software(
        &self,
        targets: &[Target],
        software: &Target,
        is_named: bool,
    ) -> Result<(), String> {
        let is_required = match std::env::var("HWID_REQUIRE_GPU").as_deref() {
            Ok("1") => true,
            Ok("0") => return Ok(()),
            _ if is_named => return Ok(()),
            _ => false,
        };
        let mut inventories = self.inventories.lock().unwrap_or_else(PoisonError::into_inner);
        let known = inventories.entry(targets.to_vec()).or_default();
        let inventory = known.get_or_insert_with(|| self.detect(targets));
        let visible = inventory.visible_devices().first().map(|device| device.gpu);
        // A variable may pick among the cards in a way that cannot be followed. The job still has one.
        let is_in_doubt = |gpu: &&Gpu| gpu.accessible == Some(true) && gpu.visible.is_none();
        let gpu = visible.or_else(|| inventory.gpus.iter().find(is_in_doubt));

        let Target { api, name, .. } = software;
        let found = format!("{api} has only the software device {name} here");
        let advice = api.driver_advice(gpu.and_then(|gpu| gpu.vendor));
        match gpu {
            _ if is_required => Err(format!(
                "{found}, which is refused under HWID_REQUIRE_GPU=1, or in a fleet without --allow-software; {advice}"
            )),
            Some(gpu) => Err(format!(
                "{found}, and not {}; {advice}, or name the software device with --device",
                gpu.name
            )),
            None => Ok(()),
        }
    }

    fn detect(&self, targets: &[Target]) -> Inventory {
        let targets = targets.to_vec();
        self.probe.clone().targets("api", move || targets.clone().into()).detect()
    }
}

/// Whether there are several GPUs, or one that a variable may hide.
fn is_a_choice(targets: &[Target]) -> bool {
    let hides_gpus = |name: OsString| {
        name.to_string_lossy().ends_with("_VISIBLE_DEVICES") || name == "ZE_AFFINITY_MASK"
    };
    match targets.iter().filter(|target| !target.is_software()).count() {
        0 => false,
        1 => std::env::vars_os().any(|(name, _)| hides_gpus(name)),
        _ => true,
    }
}

impl Environment for Machine {
    fn elapsed(&self) -> Duration {
        self.clock.elapsed()
    }

    fn disturbances(&self, target: &Target, moment: Moment) -> Vec<Disturbance> {
        let mut inventories = self.inventories.lock().unwrap_or_else(PoisonError::into_inner);
        let Some((targets, known)) =
            inventories.iter_mut().find(|(targets, _)| targets.contains(target))
        else {
            return Vec::new();
        };
        let inventory = known.get_or_insert_with(|| self.detect(targets));
        let Some(gpu) = inventory.gpu_of(target) else { return Vec::new() };

        // After a search, the worker still has the GPU open.
        let own_contexts = if moment == Moment::AfterSearch { 1 } else { 0 };
        let convert = |seen: gpu_probe::GpuDisturbance| match seen {
            gpu_probe::GpuDisturbance::Throttled(_) => Disturbance::Throttled(seen.to_string()),
            gpu_probe::GpuDisturbance::Shared(_) => Disturbance::OtherProgram(seen.to_string()),
            _ => Disturbance::Background(seen.to_string()),
        };
        self.probe.disturbances(gpu, own_contexts).into_iter().map(convert).collect()
    }
}
