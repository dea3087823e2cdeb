//! Fills in one spec's commands, hands them to workers, and words their failures.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::Duration;

use gpu_tuner::{Error, Failure};
use hwid_core::{Configuration, Digest};
use hwid_process::worker::{AwakeClock, Child, ChildError, Launcher};

use super::errand::{Ending, Errand, MOST_PRINTED, Outcome, ROLE};
use crate::spec::commands::Commands;
use crate::spec::{Snapshot, Verify};
use crate::{Spec, Workers};

/// How long a worker may take beyond its command, to tidy up and to move the output.
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

pub(super) struct Dispatcher {
    pub commands: Arc<Commands>,
    pub snapshot: Arc<Snapshot>,
    /// The spec's, as an absolute path.
    folder: PathBuf,
    fingerprint: Digest,
    launcher: Launcher,
    timeout: Duration,
    clock: Arc<AwakeClock>,
}

/// Configurations with the same one share a build.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Recipe {
    folder: PathBuf,
    fingerprint: Digest,
    filled_in: Vec<OsString>,
}

impl Dispatcher {
    pub(super) fn new(
        workers: &Workers,
        spec: &Spec,
        commands: &Arc<Commands>,
    ) -> Result<Self, Error> {
        let folder = std::path::absolute(Path::new(&spec.snapshot.folder).join("."));
        Ok(Self {
            commands: commands.clone(),
            snapshot: spec.snapshot.clone(),
            folder: folder.map_err(|error| spec.error(error))?.components().collect(),
            fingerprint: spec.program()?.fingerprint(),
            launcher: workers.launcher.clone(),
            timeout: workers.timeout,
            clock: workers.clock.clone(),
        })
    }

    /// With no `build`, a program may well compile into `{dir}` by itself, so nothing shares that.
    pub(super) fn recipe(&self, configuration: &Configuration) -> Result<Recipe, Failure> {
        let is_build = self.commands.build.is_some();
        let errand = self.errand(is_build, configuration, Path::new("{dir}"), Path::new(""))?;
        let values = errand.env.into_iter().map(|(_, value)| value);
        let filled_in = errand.words.into_iter().chain(values).collect();
        Ok(Recipe { folder: self.folder.clone(), fingerprint: self.fingerprint, filled_in })
    }

    pub(super) fn errand(
        &self,
        is_build: bool,
        configuration: &Configuration,
        dir: &Path,
        scratch: &Path,
    ) -> Result<Errand, Failure> {
        let commands = &self.commands;
        let line = commands.build.as_ref().filter(|_| is_build).unwrap_or(&commands.run);
        let mut env = Vec::new();
        for variable in commands.env.iter().filter(|each| !is_build || each.reaches_build) {
            let value = variable.value.fill(configuration, dir).map_err(Failure::Failed)?;
            env.push((variable.name.clone(), value));
        }
        let output = commands.output.as_ref().filter(|_| !is_build);
        let output = output.map(|output| output.file.fill(configuration, dir));
        Ok(Errand {
            words: line.fill(configuration, dir).map_err(Failure::Failed)?,
            env,
            folder: self.folder.clone().into(),
            scratch: scratch.into(),
            timeout: self.timeout,
            output: output.transpose().map_err(Failure::Failed)?,
        })
    }

    /// Has `worker` carry out `errand`, or a new one if it is `None`. One that is lost is not kept.
    pub(super) fn send(
        &self,
        worker: &mut Option<Child>,
        errand: &Errand,
    ) -> Result<Outcome, Failure> {
        let child = worker.take().map_or_else(|| Child::start_isolated(&self.launcher, ROLE), Ok);
        let mut child = child.map_err(|error| Failure::Fatal(crate::worker::describe(&error)))?;
        let patience = errand.timeout.saturating_add(TIME_TO_ANSWER);
        match child.call::<Result<Outcome, String>>(errand, patience, &self.clock) {
            Ok(answer) => {
                *worker = Some(child);
                answer.map_err(Failure::Fatal)
            }
            Err(ChildError::TimedOut { .. }) => Err(Failure::TimedOut(errand.timeout)),
            Err(error) => Err(Failure::Crashed(format!("its worker {error}"))),
        }
    }

    /// The failure of the spec's `key`, which ran in `dir`, unless it has succeeded.
    pub(super) fn judge(
        &self,
        key: &str,
        mut outcome: Outcome,
        dir: &Path,
    ) -> Result<Outcome, Failure> {
        if let Ending::Succeeded = outcome.ending {
            return Ok(outcome);
        }
        let dir = dir.to_string_lossy();
        outcome.printed = outcome.printed.with_name_for(&dir);
        let told = |what: String| outcome.printed.after(&format!("`{key}` {what}"));
        Err(match &outcome.ending {
            Ending::Refused(status) if key == "command" && self.commands.verify == Verify::Exit => {
                Failure::WrongResult(told(format!("failed its own check ({status})")))
            }
            Ending::Refused(status) => Failure::Failed(told(format!("failed ({status})"))),
            Ending::Crashed(status) => Failure::Crashed(told(format!("crashed ({status})"))),
            Ending::Flooded => {
                Failure::Failed(told(format!("printed over {} MiB", MOST_PRINTED >> 20)))
            }
            Ending::NotStarted(cause) => {
                Failure::Failed(format!("`{key}` cannot start {}", cause.replace(&*dir, "{dir}")))
            }
            Ending::TimedOut | Ending::Succeeded => Failure::Hung {
                after: self.timeout,
                detail: told(format!(
                    "timed out after {:?}; if it is only slow, raise the timeout",
                    self.timeout
                )),
            },
        })
    }
}
