//! Probes that run each driver library in a helper process, which is this program again.

use anyhow::{Context, Result, bail, ensure};
use gpu_probe::{Capture, Probe, helper};
use hwid_core::TargetFacts;

use crate::args::{DriverSource, ProbeArgs};
use crate::output::Output;
use crate::vulkan;

/// The probe that these flags ask for.
pub(crate) fn configure(args: &ProbeArgs) -> Result<Probe> {
    let mut probe = Probe::new().timeout(args.wait.timeout()).passive(args.passive);
    if let Some(file) = &args.replay {
        return match Capture::load(file) {
            Err(error) if error.is_malformed() => bail!("{error}; `hwid capture` prints one"),
            capture => Ok(probe.replay(capture?)),
        };
    }
    if let Some(root) = &args.root {
        ensure!(root.is_dir(), "--root {}: no such folder", root.display());
        probe = probe.root(root);
    }
    with_helpers(probe, &["nvml", "wgpu", "opencl", "cuda"])
}

/// Has `probe` run each of these drivers in a process of its own.
pub(crate) fn with_helpers(mut probe: Probe, drivers: &[&str]) -> Result<Probe> {
    let program =
        std::env::current_exe().context("cannot find this program, to run it as a helper")?;
    for &name in drivers {
        probe = if name == "cuda" && hwid_cuda::is_driver_absent() {
            probe.targets(name, hwid_cuda::survey)
        } else {
            probe.helper(name, &program, ["helper", name])
        };
    }
    Ok(probe)
}

/// What a helper process does.
pub(crate) fn answer_as_helper(source: DriverSource, output: Output) -> Result<()> {
    // The adapters outlive the reply, so that nobody waits for them to be torn down.
    let adapters;
    let reply = match source {
        DriverSource::Nvml => helper::nvml_reply(),
        DriverSource::Opencl => helper::survey_reply(&opencl_info::platforms().survey()),
        DriverSource::Cuda => helper::survey_reply(&hwid_cuda::survey()),
        DriverSource::Wgpu => {
            adapters = forge_profile::wgpu31::adapters();
            let mut survey = forge_profile::wgpu31::survey(&adapters);
            for adapter in &adapters {
                survey.facts.push(TargetFacts::with_memory(vulkan::memory_bytes(adapter)));
            }
            helper::survey_reply(&survey)
        }
    };
    output.line(reply.trim_end())
}
