//! Chooses the device to tune on, by what the probe knows: which GPU a job here would get, and what
//! disturbs it.

use std::collections::HashMap;
use std::ffi::OsString;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use gpu_probe::{Gpu, GpuDisturbance, Inventory, Probe};
use gpu_tuner::{Disturbance, Environment, Moment};
use hwid_core::{Api, Target, TargetList, select_target};
use hwid_process::worker::AwakeClock;

/// Why there is no device to tune on. It is the source of an error of the kind `Device`.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum DeviceError {
    /// The API lists no device, for this reason.
    #[error("{api} has no device: {reason}")]
    NoDevice { api: String, reason: String },
    /// The selector matches none of the devices that are listed.
    #[error("no {api} device matches `{selector}`; there are: {listed}")]
    NoMatch { api: String, selector: String, listed: String },
    /// The job's GPU cannot be told from the others, or is hidden, as this says.
    #[error("{0}; name one")]
    Unclear(String),
    /// The job has a GPU, but the API's driver for it is missing.
    #[error(
        "{api} has only the software device {software} here, and not {gpu}; {advice}, or name the \
         software device"
    )]
    OnlySoftware { api: Api, software: String, gpu: String, advice: String },
    /// `HWID_REQUIRE_GPU` is `1`.
    #[error(
        "{api} has only the software device {software} here, which is refused under \
         HWID_REQUIRE_GPU=1; {advice}"
    )]
    GpuRequired { api: Api, software: String, advice: String },
    /// `HWID_REQUIRE_GPU` is `1`, and a program would have only the processor.
    #[error("a job here would get no GPU, which is refused under HWID_REQUIRE_GPU=1")]
    NoGpuForProgram,
    /// It is not known which of several kinds of GPU a program would get.
    #[error("it is unclear which GPU the program would get; {SHOW_ONE}")]
    UnclearForProgram,
    /// The selector names another kind of GPU than a program would take.
    #[error("a program chooses its own GPU, and would take {first} before {named}; {SHOW_ONE}")]
    NotOfProgram { named: String, first: String },
}

const SHOW_ONE: &str = "show it just one, as with CUDA_VISIBLE_DEVICES or ROCR_VISIBLE_DEVICES";

/// The position in `survey` of the device that `selector` names, or of the best if it is `None`. It
/// asks no probe.
#[doc(hidden)]
pub fn choose_device(
    survey: &TargetList,
    api: &str,
    selector: Option<&str>,
) -> Result<usize, DeviceError> {
    if survey.targets.is_empty() {
        let reason = survey.detail.clone().unwrap_or_default();
        return Err(DeviceError::NoDevice { api: api.into(), reason });
    }
    select_target(&survey.targets, selector).ok_or_else(|| {
        let targets = survey.targets.iter().enumerate();
        let listed: Vec<_> =
            targets.map(|(index, target)| format!("{index} {}", target.name)).collect();
        let selector = selector.unwrap_or_default().into();
        DeviceError::NoMatch { api: api.into(), selector, listed: listed.join(", ") }
    })
}

#[derive(Debug)]
pub(super) struct Surroundings {
    probe: Probe,
    clock: Arc<AwakeClock>,
    /// For the targets of each API, an inventory that has them attached to its GPUs. A probe
    /// takes longer than an answer from the cache, so it is `None` until it can matter.
    inventories: Mutex<HashMap<Vec<Target>, Option<Inventory>>>,
    /// One with the targets of no API, for programs.
    plain_inventory: OnceLock<Inventory>,
}

impl Surroundings {
    pub(super) fn new(probe: Probe, clock: Arc<AwakeClock>) -> Self {
        Self { probe, clock, inventories: Mutex::default(), plain_inventory: OnceLock::new() }
    }

    pub(super) fn inventory(&self) -> &Inventory {
        self.plain_inventory.get_or_init(|| self.probe.clone().detect())
    }

    /// Gets ready to tell what disturbs `target`, which no API has listed.
    pub(super) fn watch(&self, target: &Target) {
        let mut inventories = self.inventories.lock().unwrap_or_else(PoisonError::into_inner);
        inventories.entry(vec![target.clone()]).or_default();
    }

    /// Like [`choose_device`], but takes the first GPU that a job here would get.
    pub(super) fn choose(
        &self,
        survey: &TargetList,
        api: &str,
        selector: Option<&str>,
    ) -> Result<usize, DeviceError> {
        let mut index = choose_device(survey, api, selector)?;
        let targets = &survey.targets;
        let mut inventories = self.inventories.lock().unwrap_or_else(PoisonError::into_inner);
        let known = inventories.entry(targets.clone()).or_default();
        if is_a_choice(targets) {
            let is_first = known.is_none();
            let inventory = known.get_or_insert_with(|| self.detect(targets));
            let selection = inventory.select_target(targets, selector);
            if let Some(selection) =
                selection.map_err(|why| DeviceError::Unclear(why.to_string()))?
            {
                index = selection.index;
                if is_first && let Some(note) = selection.note {
                    log::warn!("{note}");
                }
            }
        }

        let is_required = match std::env::var("HWID_REQUIRE_GPU").as_deref() {
            _ if !targets[index].is_software() => return Ok(index),
            Ok("1") => true,
            Ok("0") => return Ok(index),
            _ if selector.is_some() => return Ok(index),
            _ => false,
        };
        let inventory = known.get_or_insert_with(|| self.detect(targets));
        check_software(&targets[index], inventory, is_required).map(|()| index)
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
    // CUDA lists only what a job here gets, and in that order.
    let gpus = targets.iter().filter(|target| !target.is_software() && target.api != Api::Cuda);
    match gpus.count() {
        0 => false,
        1 => std::env::vars_os().any(|(name, _)| hides_gpus(name)),
        _ => true,
    }
}

/// In a job that has a GPU, a software device means that the API's driver is missing.
fn check_software(
    software: &Target,
    inventory: &Inventory,
    is_required: bool,
) -> Result<(), DeviceError> {
    let visible = inventory.visible_devices().first().map(|device| device.gpu);
    // A variable may pick among the cards in a way that cannot be followed. The job still has one.
    let is_in_doubt = |gpu: &&Gpu| gpu.accessible == Some(true) && gpu.visible.is_none();
    let gpu = visible.or_else(|| inventory.gpus.iter().find(is_in_doubt));

    let (api, software) = (software.api, software.name.clone());
    let advice = api.driver_advice(gpu.and_then(|gpu| gpu.vendor));
    match gpu {
        _ if is_required => Err(DeviceError::GpuRequired { api, software, advice }),
        Some(gpu) => {
            Err(DeviceError::OnlySoftware { api, software, gpu: gpu.name.clone(), advice })
        }
        None => Ok(()),
    }
}

impl Environment for Surroundings {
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

        // After a search, the worker still has the GPU open. A program has exited.
        let own_contexts =
            if moment == Moment::AfterSearch && target.api != Api::Other { 1 } else { 0 };
        let convert = |seen: GpuDisturbance| match seen {
            GpuDisturbance::Throttled(_) => Disturbance::Throttled(seen.to_string()),
            GpuDisturbance::Shared(_) => Disturbance::OtherProgram(seen.to_string()),
            _ => Disturbance::Background(seen.to_string()),
        };
        self.probe.disturbances(gpu, own_contexts).into_iter().map(convert).collect()
    }
}
