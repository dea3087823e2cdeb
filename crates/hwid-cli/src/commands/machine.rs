//! `probe`, `hardware` and `capture`.

use anyhow::Result;
use gpu_probe::Hardware;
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
    let checked = configure(args)?.checked_hardware();
    for caveat in checked.caveats() {
        output.note(&format!("note: {caveat}"));
    }
    let keys = checked.inventory.machine().map(|machine| machine.keys()).unwrap_or_default();
    if let [model, class] = &keys[..]
        && wants_key
        && *class == checked.hardware.gate_key()
    {
        let note = format!("note: the gate records under {model}, and only falls back to {class}");
        output.note(&note);
    }
    Ok(checked.hardware)
}
