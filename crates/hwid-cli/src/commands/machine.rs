//! `probe`, `hardware` and `capture`.

use anyhow::{Context, Result, ensure};
use gpu_probe::{Capture, Probe, helper};

use crate::args::{DriverSource, MachineArgs, ProbeArgs};
use crate::output::{Output, inert_json};
use crate::render;

/// A probe that runs every driver library in a process of its own.
pub(super) fn configure(args: &ProbeArgs) -> Result<Probe> {
    let mut probe = Probe::new().timeout(args.wait.timeout()).passive(args.passive);
    if let Some(file) = &args.replay {
        return Ok(probe.replay(Capture::load(file)?));
    }
    if let Some(root) = &args.root {
        ensure!(root.is_dir(), "--root {}: no such folder", root.display());
        probe = probe.root(root);
    }
    let program =
        std::env::current_exe().context("cannot find this program, to run it as a helper")?;
    Ok(["nvml", "wgpu", "opencl", "cuda"]
        .into_iter()
        .fold(probe, |probe, name| probe.helper(name, &program, ["helper", name])))
}

pub(super) fn helper(source: DriverSource, output: Output) -> Result<()> {
    // The adapters outlive the reply, so that nobody waits for them to be torn down.
    let adapters;
    let reply = match source {
        DriverSource::Nvml => helper::nvml_reply(),
        DriverSource::Opencl => helper::survey_reply(&opencl_info::platforms().survey()),
        DriverSource::Cuda => helper::survey_reply(&hwid_cuda::survey()),
        DriverSource::Wgpu => {
            adapters = forge_profile::wgpu31::adapters();
            helper::survey_reply(&forge_profile::wgpu31::survey(&adapters))
        }
    };
    output.line(reply.trim_end())
}

pub(super) fn probe(args: &ProbeArgs, output: Output) -> Result<()> {
    let inventory = configure(args)?.detect();
    output.result(&inventory, || render::inventory(&inventory))
}

pub(super) fn capture(args: &ProbeArgs, output: Output) -> Result<()> {
    output.line(&inert_json(&configure(args)?.capture().to_string()))
}

pub(super) fn hardware(wants_key: bool, args: &MachineArgs, output: Output) -> Result<()> {
    let (hardware, sources) = match &args.url {
        Some(url) => (gpu_probe::try_fetch_hardware(url, args.probe.wait.timeout())?, Vec::new()),
        None => configure(&args.probe)?.hardware_and_sources(),
    };
    for source in sources.iter().filter(|source| hardware.is_unknown() || source.status.is_fault())
    {
        output.note(&format!("note: {source}"));
    }
    if !wants_key {
        return output.result(&hardware, || hardware.one_line());
    }
    let mut json = serde_json::to_value(&hardware)?;
    json["key"] = hardware.gate_key().into();
    output.result(&json, || hardware.gate_key())
}
