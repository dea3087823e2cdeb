//! `selftest`.

use std::time::Duration;

use anyhow::Result;
use gpu_probe::{Capture, CrossCheck, Probe};
use serde::Serialize;
use tuner_spec::{Check, CheckResult};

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

    let workers = devices::workers(&args.device, TIMEOUT)?;
    checks.extend(tuner_spec::selftest_machine(&workers, &probe)?);

    let passed = checks.iter().all(|check| check.verdict != CheckResult::Failed);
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

fn as_check(comparison: &CrossCheck) -> Check {
    let verdict = match comparison.agrees {
        Some(true) => CheckResult::Passed,
        Some(false) => CheckResult::Failed,
        None => CheckResult::Skipped,
    };
    Check::new("probe", &comparison.subject, verdict, &comparison.detail)
}
