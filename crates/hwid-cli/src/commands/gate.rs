//! `gate`.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use anyhow::{Result, bail};
use gpu_probe::{Machine, Unidentified};
use indicatif::{ProgressBar, ProgressStyle};
use perf_gate::{Gate, GateError, GateOutcome, Job, Policy, Report, ResultSource, Suite, Verdict};

use crate::args::{Format, GateArgs};
use crate::output::{Exit, Output, to_json};
use crate::probing::configure;
use crate::signals::stop_on_signal;

/// A log should show that a long gate is alive, without being filled by it.
const BETWEEN_NOTES: Duration = Duration::from_secs(10);

pub(super) fn run(args: &GateArgs, output: Output) -> Result<Exit> {
    let mut policy = Policy::new().strict(args.strict).across_devices(args.hardware.is_some());
    if let Some(tolerance) = args.tolerance {
        policy = policy.with_tolerance(tolerance)?;
    }
    let mut probe_failure = None;
    let mut job = if let Some(folder) = &args.baselines {
        // The results may yet name their device.
        let probed = machine(args)?;
        probe_failure = probed.clone().err();
        with_baselines(args, folder, probed.unwrap_or_default(), policy)
    } else if let (Some(revision), Some(suite)) = (&args.against_rev, suite(args)) {
        Job::against_revision(policy, revision, suite)
    } else {
        with_base(args, policy)?
    };
    if !args.command.is_empty() {
        job = job.stop_on(stop_on_signal()?);
    }

    let outcome = run_showing_progress(&job, output);
    match &outcome.result {
        Ok(report) => print(report, args, output)?,
        Err(error) => {
            let message = format!("error: {error}{}", advice(error, probe_failure));
            message.lines().for_each(|line| output.note(line));
        }
    }
    Ok(match outcome.exit_status() {
        0 => Exit::Success,
        1 => Exit::No,
        _ => Exit::Error,
    })
}

fn with_baselines(args: &GateArgs, folder: &Path, machine: Machine, policy: Policy) -> Job {
    let mut gate =
        Gate::new(folder, machine).with_policy(policy).with_update_command(update_command(args));
    if let Some(key) = &args.hardware {
        gate = gate.with_key(key);
    }
    let source = head(args, &args.files);
    if args.update { Job::update(gate, source) } else { Job::check(gate, source) }
}

fn with_base(args: &GateArgs, policy: Policy) -> Result<Job> {
    // --against takes every path after it, so in `--against base.json head.json` it has them both.
    // Under --repeated those could be two runs of the base, which must not pass as a comparison.
    let (base, rest) = match (args.against.len(), args.files.len() + args.command.len()) {
        (2, 0) if !args.repeated => args.against.split_at(1),
        (_, 0) => bail!(
            "--against took every path, so there are no results to check; put those first, as in `hwid gate --repeated head-*.json --against base-*.json`"
        ),
        _ => (&args.against[..], &args.files[..]),
    };
    Ok(Job::against(policy, files(args, base), head(args, rest)))
}

fn head(args: &GateArgs, paths: &[PathBuf]) -> ResultSource {
    suite(args).map_or_else(|| files(args, paths), ResultSource::Suite)
}

fn files(args: &GateArgs, paths: &[PathBuf]) -> ResultSource {
    if args.repeated { ResultSource::Runs(paths.into()) } else { ResultSource::Parts(paths.into()) }
}

fn suite(args: &GateArgs) -> Option<Suite> {
    let (program, arguments) = args.command.split_first()?;
    let mut suite = Suite::new(program, arguments);
    if let Some(path) = &args.results {
        suite = suite.with_results(path);
    }
    if let Some(max_runs) = args.max_runs {
        suite = suite.with_max_runs(max_runs);
    }
    Some(suite)
}

fn machine(args: &GateArgs) -> Result<Result<Machine, Unidentified>> {
    let probe = &args.machine.probe;
    Ok(match &args.machine.url {
        Some(url) => Ok(gpu_probe::try_fetch_hardware(url, probe.wait.timeout())?.machine()),
        None => configure(probe)?.detect().machine(),
    })
}

/// This very command, with `--update`, quoted for a shell. A URL may have a token in any part.
fn update_command(args: &GateArgs) -> String {
    let shown = |word: String| match &args.machine.url {
        Some(url) if word == *url => "URL".into(),
        _ if word.starts_with("--url=") => "--url=URL".into(),
        _ => perf_gate::without_credentials(&word),
    };
    let given = std::env::args_os().skip(1).map(|word| word.to_string_lossy().into_owned());
    let mut words: Vec<_> = given.map(shown).collect();
    let end_of_flags = words.iter().position(|word| word == "--").unwrap_or(words.len());
    words.insert(end_of_flags, "--update".into());
    format!("hwid {}", shlex::try_join(words.iter().map(String::as_str)).unwrap_or_default())
}

/// A terminal gets a bar, and a log an occasional note.
fn run_showing_progress(job: &Job, output: Output) -> GateOutcome {
    let style = ProgressStyle::with_template("{bar:20} {elapsed} {wide_msg}");
    let bar = ProgressBar::no_length().with_style(style.unwrap_or(ProgressStyle::default_bar()));
    let mut last_note = Instant::now();
    let outcome = job.run_with(|progress| {
        if !bar.is_hidden() {
            bar.set_length(progress.max_runs.into());
            bar.set_position((progress.run - 1).into());
            bar.set_message(progress.to_string());
            bar.enable_steady_tick(Duration::from_secs(1));
        } else if last_note.elapsed() >= BETWEEN_NOTES {
            output.note(&format!("note: {progress}"));
            last_note = Instant::now();
        }
    });
    bar.finish_and_clear();
    outcome
}

fn print(report: &Report, args: &GateArgs, output: Output) -> Result<()> {
    output.line(&match args.format {
        // GitHub Actions takes `##[` for a command anywhere in a line, even of JSON.
        _ if output.is_json => to_json(report)?.replace("##[", r"##\u005b"),
        Format::Table => report.to_string(),
        Format::Markdown => report.to_markdown(),
    })?;
    if report.passed && !report.updated && report.count(Verdict::Inconclusive) > 0 {
        output.note(
            "note: to have this decided, give the benchmarks' command after `--`; --strict fails it as it is",
        );
    }
    Ok(())
}

/// The flag that helps with `error`, to follow its message.
fn advice(error: &GateError, probe_failure: Option<Unidentified>) -> String {
    match error {
        GateError::Unidentified => format!(
            "{}; give one with --hardware, such as `cpu` if this machine is meant to have no GPU",
            probe_failure.map(|cause| format!(" ({cause})")).unwrap_or_default()
        ),
        GateError::Hardware(_) => " (--hardware names the baseline)".into(),
        GateError::Devices { .. } => "; if that is meant, say so with --hardware".into(),
        GateError::Overlap { .. } => {
            "; if each is a run of the same suite, say so with --repeated".into()
        }
        _ => String::new(),
    }
}
