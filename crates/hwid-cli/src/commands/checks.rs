//! `require` and `gate`.

use anyhow::{Context, Result};
use gpu_probe::{Machine, Requirement, Verdict};
use perf_gate::{Gate, Results};

use super::machine::configure;
use crate::args::{Format, GateArgs, RequireArgs};
use crate::output::{Exit, Output};

pub(super) fn require(args: &RequireArgs, output: Output) -> Result<Exit> {
    let needs = Requirement::new().min_count(args.min_count);
    let needs = args.vendor.into_iter().fold(needs, Requirement::vendor);
    let needs = args.min_cc.into_iter().fold(needs, Requirement::min_compute_capability);
    let needs = args.runs.clone().into_iter().fold(needs, Requirement::runs);
    let needs = args.min_memory.into_iter().fold(needs, Requirement::min_memory);
    let needs = args.min_driver.clone().into_iter().fold(needs, Requirement::min_driver);
    let assessment = needs.check(&configure(&args.probe)?.detect());
    output.result(&assessment, || assessment.to_string())?;
    Ok(match assessment.verdict {
        Verdict::Met => Exit::Success,
        Verdict::NotMet => Exit::No,
        Verdict::Unknown => Exit::Error,
    })
}

pub(super) fn gate(args: &GateArgs, output: Output) -> Result<Exit> {
    let results = Results::load(&args.results)?;
    let gate = Gate::new(&args.baselines, machine(args)?).with_update_command(update_command());
    let gate = args.hardware.iter().fold(gate, Gate::with_key);
    let report = if args.update { gate.update(&results) } else { gate.check(&results) }?;
    output.result(&report, || match args.format {
        Format::Table => report.to_string(),
        Format::Markdown => report.to_markdown(),
    })?;
    Ok(if report.passed { Exit::Success } else { Exit::No })
}

fn machine(args: &GateArgs) -> Result<Machine> {
    let probe = &args.machine.probe;
    if let Some(url) = &args.machine.url {
        return Ok(gpu_probe::try_fetch_hardware(url, probe.wait.timeout())?.machine());
    }
    match configure(probe)?.detect().machine() {
        Err(_) if args.hardware.is_some() => Ok(Machine::default()),
        found => found.context("no key to file the results under; give one with --hardware"),
    }
}

/// This very command, with `--update`, quoted for a shell.
fn update_command() -> String {
    let given = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = given.map(|word| hwid_core::text::without_credentials(&word)).collect();
    let quoted = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    format!("hwid {quoted} --update")
}
