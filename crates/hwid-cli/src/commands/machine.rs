//! `probe`, `hardware` and `capture`.

use std::thread;

use anyhow::{Result, ensure};
use gpu_probe::{Capture, Hardware, Probe, helper};
use hwid_core::TargetFacts;
use serde::Serialize;

use crate::args::{DriverSource, MachineArgs, ProbeArgs};
use crate::output::{Output, inert_json};
use crate::{devices, render, vulkan};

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
    devices::with_helpers(probe, &["nvml", "wgpu", "opencl", "cuda"])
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
            let mut survey = forge_profile::wgpu31::survey(&adapters);
            for adapter in &adapters {
                survey.facts.push(TargetFacts::with_memory(vulkan::memory_bytes(adapter)));
            }
            helper::survey_reply(&survey)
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
    #[derive(Serialize)]
    struct WithKey {
        #[serde(flatten)]
        hardware: Hardware,
        key: String,
    }
    let hardware = match &args.url {
        Some(url) => gpu_probe::try_fetch_hardware(url, args.probe.wait.timeout())?,
        None => local_hardware(wants_key, &args.probe, output)?,
    };
    if !wants_key {
        return output.result(&hardware, || hardware.one_line());
    }
    let answer = WithKey { key: hardware.gate_key(), hardware };
    output.result(&answer, || answer.key.clone())
}

/// Notes how it differs from what the gate would make of this machine.
fn local_hardware(wants_key: bool, args: &ProbeArgs, output: Output) -> Result<Hardware> {
    let probe = configure(args)?;
    // Both run at once, so that they keep to one deadline.
    let ((hardware, sources), inventory) = thread::scope(|scope| {
        let inventory = thread::Builder::new().spawn_scoped(scope, || probe.detect());
        (probe.hardware_and_sources(), inventory.ok().and_then(|thread| thread.join().ok()))
    });
    for source in sources.iter().filter(|source| hardware.is_unknown() || source.status.is_fault())
    {
        output.note(&format!("note: {source}"));
    }
    let Some(inventory) = inventory else { return Ok(hardware) };
    for caveat in hardware.caveats(&inventory) {
        output.note(&format!("note: {caveat}"));
    }
    let keys = inventory.machine().map(|machine| machine.keys()).unwrap_or_default();
    if let [model, class] = &keys[..]
        && wants_key
        && *class == hardware.gate_key()
    {
        output
            .note(&format!("note: the gate records under {model}, and only falls back to {class}"));
    }
    Ok(hardware)
}
