//! The self-test of a whole machine: every API, and every GPU that a job here would get.

use gpu_probe::{Gpu, Inventory, Probe};
use gpu_tuner::{Error, ErrorKind};
use hwid_core::{Api, Target, Vendor};

use super::{Check, CheckResult, run_test_kernel, selftest};
use crate::{Language, Workers};

/// Runs [`selftest`] on every API. Unless `workers` name a device, it then checks that each GPU which
/// a job here would get runs a kernel through some API. `probe` must know the targets of all three.
///
/// # Errors
///
/// If `workers` name a device that no API has.
pub fn selftest_machine(workers: &Workers, probe: &Probe) -> Result<Vec<Check>, Error> {
    let languages = [Language::Wgsl, Language::OpenCL, Language::Cuda];
    let mut checks = Vec::new();
    let mut reasons_to_skip = Vec::new();
    for language in languages {
        let own = selftest(workers, language);
        if own[0].verdict == CheckResult::Skipped {
            reasons_to_skip.push(own[0].detail.clone());
        }
        checks.extend(own);
    }

    let has_run_nothing = reasons_to_skip.len() == languages.len();
    if workers.has_selector() && has_run_nothing {
        return Err(Error::new(ErrorKind::Device, "the self-test", reasons_to_skip.join("; ")));
    }
    if workers.has_selector() {
        return Ok(checks);
    }

    let inventory = probe.detect();
    let mut visible: Vec<_> = inventory.visible_devices().iter().map(|each| each.gpu).collect();
    // A card is listed once for each of its partitions.
    visible.dedup();
    checks.extend(visible.into_iter().map(|gpu| check_gpu(gpu, &inventory, workers)));
    // A GPU that has failed says better what is missing.
    if has_run_nothing && checks.iter().all(|check| check.verdict != CheckResult::Failed) {
        let detail = "no kernel could be run; install the GPU's Vulkan, OpenCL or CUDA driver";
        checks.push(Check::new("any API", "it has a device", CheckResult::Failed, detail));
    }
    Ok(checks)
}

/// Whether any API runs a kernel on `gpu`, and if none does, what each one lacks.
fn check_gpu(gpu: &Gpu, inventory: &Inventory, workers: &Workers) -> Check {
    let check = |verdict, detail: &str| Check::new(&gpu.name, "it runs a kernel", verdict, detail);
    let mut lacks = Vec::new();
    for (language, name) in
        [(Language::Cuda, "CUDA"), (Language::OpenCL, "OpenCL"), (Language::Wgsl, "wgpu")]
    {
        let Some(view) = gpu.targets.iter().find(|each| language_of(each) == language).cloned()
        else {
            lacks.extend(advice(language, gpu, inventory).map(|text| format!("{name}: {text}")));
            continue;
        };
        match run_test_kernel(&workers.clone().only_on(view), language) {
            Ok(()) => return check(CheckResult::Passed, &format!("through {name}")),
            Err(error) => lacks.push(format!("{name}: {error}")),
        }
    }
    let may_be_its_view = |target: &Target| target.identity().vendor == gpu.vendor;
    if gpu.targets.is_empty() && inventory.unmatched.iter().any(may_be_its_view) {
        return check(
            CheckResult::Skipped,
            "no API tells it from another card; try it by name or index",
        );
    }
    check(CheckResult::Failed, &lacks.join(". "))
}

fn language_of(target: &Target) -> Language {
    match target.api {
        Api::Cuda => Language::Cuda,
        Api::OpenCL => Language::OpenCL,
        _ => Language::Wgsl,
    }
}

/// What would make the API of `language` list `gpu`. `None` if nothing would.
fn advice(language: Language, gpu: &Gpu, inventory: &Inventory) -> Option<String> {
    match language {
        Language::Wgsl if cfg!(target_os = "linux") => Some(Api::Vulkan.driver_advice(gpu.vendor)),
        Language::Wgsl => Some(Api::Other.driver_advice(gpu.vendor)),
        Language::OpenCL => Some(Api::OpenCL.driver_advice(gpu.vendor)),
        Language::Cuda if gpu.vendor == Some(Vendor::Nvidia) => {
            let source = inventory.sources.iter().find(|source| source.name == "cuda");
            gpu.compute_fault.clone().or(source.map(|source| source.detail.clone()))
        }
        _ => None,
    }
}
