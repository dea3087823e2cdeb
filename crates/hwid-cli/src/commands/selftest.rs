//! `selftest`.

use std::time::Duration;

use anyhow::{Result, ensure};
use gpu_probe::{Capture, CrossCheck, Gpu, Inventory, Probe};
use hwid_core::{Api, Target, Vendor};
use serde::Serialize;
use tuner_spec::{Check, Language, Verdict, Workers};

use crate::args::{ProbeArgs, SelftestArgs};
use crate::files::{Destination, FileKind, InputFiles};
use crate::output::{Exit, Output, to_json};
use crate::{devices, probing, render};

/// No kernel of the self-test takes a second, but a driver may compile for much longer.
const TIMEOUT: Duration = Duration::from_secs(30);

#[derive(Serialize)]
struct Results {
    passed: bool,
    version: &'static str,
    os: &'static str,
    checks: Vec<Check>,
}

/// It is a capture with one more field, so `--replay` reads it too.
#[derive(Serialize)]
struct BugReport {
    selftest: Results,
    #[serde(flatten)]
    capture: Capture,
}

pub(super) fn run(args: &SelftestArgs, output: Output) -> Result<Exit> {
    let claim =
        |path| Destination::new("--output", path, FileKind::Selftest, InputFiles::default());
    let file = args.output.as_deref().map(claim).transpose()?;
    let probe = probing::configure(&ProbeArgs::default())?;
    let capture = probe.capture_every_source();
    // The replay has only anonymized ids, and so have the rows that quote it.
    let comparisons = Probe::new().replay(capture.clone()).cross_check();
    let mut checks: Vec<_> = comparisons.iter().map(as_check).collect();

    checks.extend(check_kernels(args, &probe, output)?);

    let passed = checks.iter().all(|check| check.verdict != Verdict::Failed);
    let (version, os) = (env!("CARGO_PKG_VERSION"), std::env::consts::OS);
    let mut results = Results { passed, version, os, checks };
    output.result(&results, || render::selftest(&results.checks))?;
    if let Some(file) = file {
        for check in &mut results.checks {
            check.detail = probe.anonymize(&check.detail);
        }
        file.write(to_json(&BugReport { selftest: results, capture })? + "\n")?;
    }
    Ok(if passed { Exit::Success } else { Exit::No })
}

fn check_kernels(args: &SelftestArgs, probe: &Probe, output: Output) -> Result<Vec<Check>> {
    let (workers, _) = devices::workers(&args.device, TIMEOUT, output)?;
    let languages = [Language::Wgsl, Language::OpenCL, Language::Cuda];
    let mut checks = Vec::new();
    let mut reasons_to_skip = Vec::new();
    for language in languages {
        let own = tuner_spec::selftest(&workers, language);
        if own[0].verdict == Verdict::Skipped {
            reasons_to_skip.push(own[0].detail.clone());
        }
        checks.extend(own);
    }

    let has_run_nothing = reasons_to_skip.len() == languages.len();
    if args.device.device.is_some() {
        ensure!(!has_run_nothing, "{}", reasons_to_skip.join("; "));
        return Ok(checks);
    }

    let inventory = probe.detect();
    let mut visible: Vec<_> = inventory.visible_devices().iter().map(|each| each.gpu).collect();
    // A card is listed once for each of its partitions.
    visible.dedup();
    checks.extend(visible.into_iter().map(|gpu| check_gpu(gpu, &inventory, &workers)));
    // A GPU that has failed says better what is missing.
    if has_run_nothing && checks.iter().all(|check| check.verdict != Verdict::Failed) {
        let detail = "no kernel could be run; install the GPU's Vulkan, OpenCL or CUDA driver";
        checks.push(Check::new("any API", "it has a device", Verdict::Failed, detail));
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
        let workers = workers.clone().chooser(move |targets, _| {
            let index = targets.iter().position(|target| *target == view);
            index.map(Some).ok_or_else(|| "the API no longer lists it".into())
        });
        match tuner_spec::run_test_kernel(&workers, language) {
            Ok(()) => return check(Verdict::Passed, &format!("through {name}")),
            Err(error) => lacks.push(format!("{name}: {error}")),
        }
    }
    let may_be_its_view = |target: &Target| target.identity().vendor == gpu.vendor;
    if gpu.targets.is_empty() && inventory.unmatched.iter().any(may_be_its_view) {
        return check(Verdict::Skipped, "no API tells it from another card; try it with --device");
    }
    check(Verdict::Failed, &lacks.join(". "))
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

fn as_check(comparison: &CrossCheck) -> Check {
    let verdict = match comparison.agrees {
        Some(true) => Verdict::Passed,
        Some(false) => Verdict::Failed,
        None => Verdict::Skipped,
    };
    Check::new("probe", &comparison.subject, verdict, &comparison.detail)
}
