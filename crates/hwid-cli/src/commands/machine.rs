//! `probe`, `hardware` and `capture`.

use std::thread;

use anyhow::Result;
use gpu_probe::{Hardware, Inventory};
use serde::Serialize;

use crate::args::{MachineArgs, ProbeArgs};
use crate::output::{Output, inert_json};
use crate::probing::configure;
use crate::render;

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

fn local_hardware(wants_key: bool, args: &ProbeArgs, output: Output) -> Result<Hardware> {
    let probe = configure(args)?;
    // The summary and the inventory are taken at once, so that they keep to one deadline.
    thread::scope(|scope| {
        let inventory_thread = thread::Builder::new().spawn_scoped(scope, || probe.detect());
        let (hardware, sources) = probe.hardware_and_sources();
        for source in sources {
            if hardware.is_unknown() || source.status.is_fault() {
                output.note(&format!("note: {source}"));
            }
        }
        if let Ok(thread) = inventory_thread
            && let Ok(inventory) = thread.join()
        {
            note_differences(&hardware, &inventory, wants_key, output);
        }
        Ok(hardware)
    })
}

/// Says how the summary differs from what the gate would make of this machine.
fn note_differences(hardware: &Hardware, inventory: &Inventory, wants_key: bool, output: Output) {
    for caveat in hardware.caveats(inventory) {
        output.note(&format!("note: {caveat}"));
    }
    let keys = inventory.machine().map(|machine| machine.keys()).unwrap_or_default();
    if let [model, class] = &keys[..]
        && wants_key
        && *class == hardware.gate_key()
    {
        let note = format!("note: the gate records under {model}, and only falls back to {class}");
        output.note(&note);
    }
}
