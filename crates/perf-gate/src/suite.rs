use std::env;
use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::atomic::AtomicBool;

use crate::error::GateError;
use crate::process;
use crate::read::{self, Watch};
use crate::results::Results;
use crate::worktree::Worktree;

const DEFAULT_MAX_RUNS: u32 = 20;

/// A command that runs a suite of benchmarks once.
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Suite {
    program: OsString,
    arguments: Vec<OsString>,
    results: Option<PathBuf>,
    pub(crate) max_runs: u32,
}

impl Suite {
    /// Such as `Suite::new("cargo", ["bench"])`. No shell reads it. Its results are what it prints
    /// on stdout, in any format that [`Results::load`] knows.
    pub fn new(
        program: impl Into<OsString>,
        arguments: impl IntoIterator<Item = impl Into<OsString>>,
    ) -> Self {
        Self {
            program: program.into(),
            arguments: arguments.into_iter().map(Into::into).collect(),
            results: None,
            max_runs: DEFAULT_MAX_RUNS,
        }
    }

    /// Takes the results from this file, or from criterion's folder. Only what a run itself has
    /// written there counts.
    pub fn with_results(self, path: impl Into<PathBuf>) -> Self {
        Self { results: Some(path.into()), ..self }
    }

    /// Sets the most times that it is run, which is 20 by default. It always runs once.
    pub fn with_max_runs(self, max_runs: u32) -> Self {
        Self { max_runs: max_runs.max(1), ..self }
    }

    pub(crate) fn run(&self, stop: Option<&AtomicBool>) -> Result<Results, GateError> {
        let mut command = Command::new(&self.program);
        command.args(&self.arguments);
        results_of(command, self.results.as_slice(), stop)
    }

    /// The suite to run in the worktree of `revision`.
    pub(crate) fn of_revision(
        &self,
        worktree: &Worktree,
        revision: &str,
    ) -> Result<Self, GateError> {
        let search_path = env::var_os("PATH").unwrap_or_default();
        match worktree.mirror.program(&self.program, &search_path) {
            Ok(program) => Ok(Self { program, ..self.clone() }),
            Err(own) => Err(GateError::Revision(format!(
                "`{revision}` has no {}, and yours could time your code on both sides; give a command that builds what it runs, or a tool from outside your checkout",
                own.display()
            ))),
        }
    }

    /// Like [`Self::run_in`], and makes sure that Python takes the repository's modules from `worktree`.
    pub(crate) fn first_run_in(
        &self,
        worktree: &Worktree,
        stop: Option<&AtomicBool>,
    ) -> Result<Results, GateError> {
        let mut command = worktree.command(&self.program, &self.arguments);
        let imports = worktree.record_imports(&mut command);
        let results = results_of(command, &self.places_in(worktree), stop)?;
        let imported = imports.sources();
        if imported.is_empty() {
            return Ok(results);
        }
        if let Some(module) = worktree.stray_among(&imported, stop)? {
            return Err(GateError::Results(format!(
                "Python imported {}, which is not its worktree's, so both sides would time the same code; name your package's folder in `PYTHONPATH`, or use a command such as `uv run pytest`",
                module.display()
            )));
        }
        // Python compiled every module anew for the record, which the other side does not.
        self.run_in(worktree, stop)
    }

    pub(crate) fn run_in(
        &self,
        worktree: &Worktree,
        stop: Option<&AtomicBool>,
    ) -> Result<Results, GateError> {
        let command = worktree.command(&self.program, &self.arguments);
        results_of(command, &self.places_in(worktree), stop)
    }

    fn places_in(&self, worktree: &Worktree) -> Vec<PathBuf> {
        // A command that has an absolute path built in writes there from either tree.
        let mut places =
            Vec::from_iter(self.results.iter().map(|path| worktree.mirror.counterpart(path)));
        places.extend(self.results.clone().filter(|path| path.is_absolute()));
        places
    }
}

/// The results are in the first of `places` that the command writes, or on stdout if there are none.
fn results_of(
    command: Command,
    places: &[PathBuf],
    stop: Option<&AtomicBool>,
) -> Result<Results, GateError> {
    let watches: Vec<_> = places.iter().map(|place| Watch::new(place)).collect();
    let printed = process::run(command, stop)?;
    let reading = match places.last() {
        None => read::stdout(printed.stdout()?)
            .map_err(|cause| printed.error(format!("gave no usable results on stdout: {cause}")))?,
        Some(place) => watches
            .iter()
            .find_map(|watch| watch.read_new().transpose())
            .ok_or_else(|| printed.error(format!("wrote no results to {}", place.display())))??,
    };
    Results::of_reading(reading)
}
