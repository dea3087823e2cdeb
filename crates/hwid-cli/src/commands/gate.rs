//! `gate`.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gpu_probe::Machine;
use perf_gate::{Gate, GateError, Policy, Report, Results};

use crate::args::{Format, GateArgs};
use crate::output::{Exit, Output};
use crate::probing::configure;

pub(super) fn run(args: &GateArgs, output: Output) -> Result<Exit> {
    let mut policy = Policy::new().strict(args.strict);
    if let Some(tolerance) = args.tolerance {
        policy = policy.with_tolerance(tolerance)?;
    }
    let report = match &args.baselines {
        Some(folder) => with_baselines(args, folder, policy)?,
        None => with_base(args, policy)?,
    };
    output.result(&report, || match args.format {
        Format::Table => report.to_string(),
        Format::Markdown => report.to_markdown(),
    })?;
    Ok(if report.passed { Exit::Success } else { Exit::No })
}

fn with_baselines(args: &GateArgs, folder: &Path, policy: Policy) -> Result<Report> {
    if folder.is_file() {
        bail!("--baselines {}: give the folder that has that file", folder.display());
    }
    let results = load(args, &args.results)?;
    let mut gate =
        Gate::new(folder, machine(args)?).with_policy(policy).with_update_command(update_command());
    if let Some(key) = &args.hardware {
        gate = gate.with_key(key);
    }
    Ok(if args.update { gate.update(&results)? } else { gate.check(&results)? })
}

fn with_base(args: &GateArgs, policy: Policy) -> Result<Report> {
    // --against takes every path after it, so in `--against base.json head.json` it has them both.
    // Under --repeated those could be two runs of the base, which must not pass as a comparison.
    let (base, head) = match (args.against.len(), args.results.len()) {
        (2, 0) if !args.repeated => args.against.split_at(1),
        (_, 0) => bail!(
            "--against took every path, so there are no results to check; put those first, as in `hwid gate --repeated head-*.json --against base-*.json`"
        ),
        _ => (&args.against[..], &args.results[..]),
    };
    let real_path = |path: &PathBuf| path.canonicalize().ok();
    let base_paths: Vec<_> = base.iter().filter_map(real_path).collect();
    for path in head {
        if real_path(path).is_some_and(|real| base_paths.contains(&real)) {
            bail!("{} is given as both base and head, so it could never regress", path.display());
        }
    }
    Ok(policy.compare(&load(args, base)?, &load(args, head)?)?)
}

fn load(args: &GateArgs, paths: &[PathBuf]) -> Result<Results, GateError> {
    if args.repeated { Results::load_runs(paths) } else { Results::load(paths) }
}

fn machine(args: &GateArgs) -> Result<Machine> {
    let probe = &args.machine.probe;
    if let Some(url) = &args.machine.url {
        return Ok(gpu_probe::try_fetch_hardware(url, probe.wait.timeout())?.machine());
    }
    match configure(probe)?.detect().machine() {
        Err(_) if args.hardware.is_some() => Ok(Machine::default()),
        found => found.context(
            "no key to file the results under; give one with --hardware, such as `cpu` if \
             this machine is meant to have no GPU",
        ),
    }
}

/// This very command, with `--update`, quoted for a shell.
fn update_command() -> String {
    let given = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let words: Vec<_> = given.map(|word| hwid_core::text::without_credentials(&word)).collect();
    let quoted = shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default();
    format!("hwid {quoted} --update")
}
