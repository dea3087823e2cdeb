//! The device that a program's records belong to: the GPU that a job here would get, or else the
//! processor.

use gpu_probe::{Gpu, Inventory};
use hwid_core::{Target, TargetList, identify};
use tuner_cache::{host_target, named_target};

use crate::worker::choosing::choose_device;
use crate::{DeviceError, Workers};

const API: &str = "usable";

impl Workers {
    pub(in crate::worker) fn program_target(&self) -> Result<Target, DeviceError> {
        let mut targets = gpus_of_a_job(self.surroundings.inventory())?;
        let is_gpu_required = std::env::var("HWID_REQUIRE_GPU").is_ok_and(|value| value == "1");
        if targets.is_empty() && is_gpu_required {
            return Err(DeviceError::NoGpuForProgram);
        }
        targets.push(host_target());

        let index = match self.device.as_deref() {
            None => 0,
            Some(selector) if selector.eq_ignore_ascii_case("cpu") => targets.len() - 1,
            selector => choose_device(&TargetList::from(targets.clone()), API, selector)?,
        };
        // Nothing here can make the program use that GPU.
        let (chosen, first) = (&targets[index], &targets[0]);
        if !chosen.is_software() && chosen.topology_hash != first.topology_hash {
            let (named, first) = (chosen.name.clone(), first.name.clone());
            return Err(DeviceError::NotOfProgram { named, first });
        }
        self.surroundings.watch(chosen);
        Ok(targets.swap_remove(index))
    }
}

/// The first is the one that a program takes unless it is told otherwise.
fn gpus_of_a_job(inventory: &Inventory) -> Result<Vec<Target>, DeviceError> {
    let visible = inventory.visible_devices();
    if !visible.is_empty() {
        return Ok(visible
            .iter()
            .map(|each| target(each.gpu, &each.name(), each.model()))
            .collect());
    }
    // A variable may pick among the cards in a way that cannot be followed. The job still has one.
    let in_doubt =
        inventory.gpus.iter().filter(|gpu| gpu.accessible == Some(true) && gpu.visible.is_none());
    let targets: Vec<_> =
        in_doubt.map(|gpu| target(gpu, &gpu.name, gpu.model.as_deref())).collect();
    if targets.iter().any(|each| each.topology_hash != targets[0].topology_hash) {
        return Err(DeviceError::UnclearForProgram);
    }
    Ok(targets)
}

/// A program has no API that could name its GPU, so that is known by its model.
fn target(gpu: &Gpu, name: &str, model: Option<&str>) -> Target {
    let name =
        model.filter(|&model| identify(name).model.as_deref() != Some(model)).unwrap_or(name);
    let mut target = named_target(name);
    (target.driver, target.pci_address) = (gpu.driver.clone(), gpu.pci_address);
    target
}
