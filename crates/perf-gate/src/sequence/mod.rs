//! How often a suite is run. What a run is, is up to the caller.

use std::fmt;

use hwid_core::text::count;

use crate::compare::Sampling;
use crate::error::GateError;
use crate::policy::InterimReport;
use crate::report::Report;
use crate::results::Results;

/// How many runs a baseline is made of.
const RUNS_TO_RECORD: u32 = 10;

/// The run that is about to start. It displays as `run 4 of at most 20, 2 benchmarks undecided`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct NextRun {
    /// Its number, from 1. Against a revision, it stands for one run on each side.
    pub run: u32,
    /// The number of the last run that there can be.
    pub max_runs: u32,
    /// How many benchmarks need it. `None` for a first run, and while a baseline is recorded.
    pub undecided: Option<usize>,
}

impl fmt::Display for NextRun {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "run {} of at most {}", self.run, self.max_runs)?;
        match self.undecided {
            Some(undecided) => write!(f, ", {} undecided", count(undecided, "benchmark")),
            None => Ok(()),
        }
    }
}

/// The runs for a baseline.
pub(crate) fn record(
    max_runs: u32,
    mut run: impl FnMut(&NextRun) -> Result<Results, GateError>,
) -> Result<Results, GateError> {
    let max_runs = max_runs.min(RUNS_TO_RECORD);
    let runs =
        (1..=max_runs).map(|number| run(&NextRun { run: number, max_runs, undecided: None }));
    Results::of_numbered(&runs.collect::<Result<Vec<_>, _>>()?)
}

/// Runs, and judges all the runs so far, until no benchmark needs another.
pub(crate) fn until_decided(
    max_runs: u32,
    mut run: impl FnMut(&NextRun) -> Result<Results, GateError>,
    mut judge: impl FnMut(&Results, Sampling) -> Result<InterimReport, GateError>,
) -> Result<Report, GateError> {
    let mut runs = Vec::new();
    let mut progress = NextRun { run: 1, max_runs, undecided: None };
    loop {
        runs.push(run(&progress)?);
        let InterimReport { report, undecided } =
            judge(&Results::of_numbered(&runs)?, Sampling::Sequential { max_runs })?;
        if undecided == 0 || progress.run >= max_runs {
            return Ok(report);
        }
        progress = NextRun { run: progress.run + 1, max_runs, undecided: Some(undecided) };
    }
}

#[cfg(test)]
mod simulation;
