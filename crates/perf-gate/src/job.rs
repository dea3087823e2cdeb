use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use crate::compare::Sampling;
use crate::error::GateError;
use crate::gate::Gate;
use crate::outcome::GateOutcome;
use crate::policy::{InterimReport, Policy};
use crate::report::Report;
use crate::results::Results;
use crate::sequence::{self, NextRun};
use crate::suite::Suite;
use crate::words::about;
use crate::worktree::Worktree;

/// Where a job's results come from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResultSource {
    /// A command, which the job runs as often as it needs to.
    Suite(Suite),
    /// Files that are the parts of one run, as for [`Results::load`].
    Parts(Vec<PathBuf>),
    /// Files that are each a whole run, as for [`Results::load_runs`].
    Runs(Vec<PathBuf>),
}

impl From<Suite> for ResultSource {
    fn from(suite: Suite) -> Self {
        Self::Suite(suite)
    }
}

impl ResultSource {
    fn paths(&self) -> &[PathBuf] {
        match self {
            Self::Suite(_) => &[],
            Self::Parts(paths) | Self::Runs(paths) => paths,
        }
    }
}

#[derive(Clone, Debug)]
enum GateTask {
    Check(Gate, ResultSource),
    Update(Gate, ResultSource),
    Against { policy: Policy, base: ResultSource, head: ResultSource },
    AgainstRevision { policy: Policy, revision: String, suite: Suite },
}

/// All that `hwid gate` does: it gets the results, and judges or records them.
#[derive(Clone, Debug)]
#[must_use]
pub struct Job {
    task: GateTask,
    stop: Option<Arc<AtomicBool>>,
}

impl Job {
    /// Checks results against the stored baseline. A suite is run until every benchmark is decided.
    /// What is still worse than its tolerance after [the most runs](Suite::with_max_runs) fails.
    pub fn check(gate: Gate, source: impl Into<ResultSource>) -> Self {
        Self { task: GateTask::Check(gate, source.into()), stop: None }
    }

    /// Records results as the baseline. A suite is run ten times, unless its most runs are fewer.
    pub fn update(gate: Gate, source: impl Into<ResultSource>) -> Self {
        Self { task: GateTask::Update(gate, source.into()), stop: None }
    }

    /// Checks `head` against `base`, with no stored baseline.
    pub fn against(
        policy: Policy,
        base: impl Into<ResultSource>,
        head: impl Into<ResultSource>,
    ) -> Self {
        Self {
            task: GateTask::Against { policy, base: base.into(), head: head.into() },
            stop: None,
        }
    }

    /// Checks the current folder, with its uncommitted changes, against a revision of its git
    /// repository. The suite is run in turns there and in a temporary worktree, as for a check.
    pub fn against_revision(policy: Policy, revision: impl Into<String>, suite: Suite) -> Self {
        Self {
            task: GateTask::AgainstRevision { policy, revision: revision.into(), suite },
            stop: None,
        }
    }

    /// Once `flag` is set, the job ends its command, removes its worktree, and fails with
    /// [`GateError::Interrupted`]. Set it on Ctrl-C, which then no longer reaches the command.
    pub fn stop_on(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: Some(flag), ..self }
    }

    /// Does the job. An error is part of the outcome, so that it too has its exit status.
    pub fn run(&self) -> GateOutcome {
        self.run_with(|_| {})
    }

    /// Like [`Self::run`], and calls `on_progress` before each run of a suite.
    pub fn run_with(&self, mut on_progress: impl FnMut(&NextRun)) -> GateOutcome {
        GateOutcome { result: self.try_run(&mut on_progress) }
    }

    fn try_run(&self, on_progress: &mut dyn FnMut(&NextRun)) -> Result<Report, GateError> {
        let stop = self.stop.as_deref();
        let mut runner = SuiteRunner { stop, on_progress };
        match &self.task {
            GateTask::Check(gate, source) => {
                gate.check_is_usable()?;
                runner.check(source, |results, sampling| gate.judge(results, sampling))
            }
            GateTask::Update(gate, source) => {
                gate.check_is_usable()?;
                gate.update(&runner.collect(source, Some(gate))?)
            }
            GateTask::Against { policy, base, head } => {
                check_are_apart(base, head)?;
                let base = runner.collect(base, None)?;
                runner.check(head, |head, sampling| policy.judge_against(&base, head, sampling))
            }
            GateTask::AgainstRevision { policy, revision, suite } => {
                let worktree = Worktree::new(revision, stop)?;
                let base_suite = suite.of_revision(&worktree, revision)?;
                let mut base = Vec::new();
                runner.check(&suite.clone().into(), |head, sampling| {
                    let run = if base.is_empty() {
                        base_suite.first_run_in(&worktree, stop)
                    } else {
                        base_suite.run_in(&worktree, stop)
                    };
                    base.push(run.map_err(|error| in_revision(error, revision))?);
                    policy.judge_against(&Results::of_numbered(&base)?, head, sampling)
                })
            }
        }
    }
}

struct SuiteRunner<'a> {
    stop: Option<&'a AtomicBool>,
    on_progress: &'a mut dyn FnMut(&NextRun),
}

impl SuiteRunner<'_> {
    fn check(
        &mut self,
        source: &ResultSource,
        mut judge: impl FnMut(&Results, Sampling) -> Result<InterimReport, GateError>,
    ) -> Result<Report, GateError> {
        let ResultSource::Suite(suite) = source else {
            return Ok(judge(&self.collect(source, None)?, Sampling::Fixed)?.report);
        };
        sequence::until_decided(suite.max_runs, |progress| self.run(suite, progress), judge)
    }

    /// All the results of `source`. If `gate` will refuse them, one run is enough to find that out.
    fn collect(
        &mut self,
        source: &ResultSource,
        gate: Option<&Gate>,
    ) -> Result<Results, GateError> {
        match source {
            ResultSource::Parts(paths) => Results::load(paths),
            ResultSource::Runs(paths) => Results::load_runs(paths),
            ResultSource::Suite(suite) => sequence::record(suite.max_runs, |progress| {
                let results = self.run(suite, progress)?;
                if let Some(gate) = gate.filter(|_| progress.run == 1) {
                    let _ = gate.check(&results)?;
                }
                Ok(results)
            }),
        }
    }

    fn run(&mut self, suite: &Suite, progress: &NextRun) -> Result<Results, GateError> {
        (self.on_progress)(progress);
        suite.run(self.stop)
    }
}

fn check_are_apart(base: &ResultSource, head: &ResultSource) -> Result<(), GateError> {
    let real_path = |path: &PathBuf| path.canonicalize().ok();
    let base: Vec<_> = base.paths().iter().filter_map(real_path).collect();
    match head.paths().iter().find(|path| real_path(path).is_some_and(|real| base.contains(&real)))
    {
        Some(path) => {
            let cause = "it is given as both base and head, so it could never regress";
            Err(GateError::Results(about(path, cause)))
        }
        None => Ok(()),
    }
}

/// The same command runs on both sides, so its error must say on which.
fn in_revision(error: GateError, revision: &str) -> GateError {
    match error {
        GateError::Command { command, cause, output } => {
            GateError::Command { command, cause: format!("at `{revision}` {cause}"), output }
        }
        GateError::Results(cause) => GateError::Results(format!("at `{revision}`: {cause}")),
        other => other,
    }
}
