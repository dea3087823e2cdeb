//! Fills in one spec's commands, hands them to workers, and words their failures.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_tuner::{Error, Failure};
use hwid_core::{Configuration, Digest};

use super::courier::Courier;
use super::errand::{Ending, Errand, Outcome};
use crate::spec::commands::Commands;
use crate::spec::{Snapshot, Verify};
use crate::{Spec, Workers};

pub(super) struct Dispatcher {
    pub commands: Arc<Commands>,
    pub snapshot: Arc<Snapshot>,
    /// The spec's, as an absolute path.
    pub folder: PathBuf,
    pub fingerprint: Digest,
    pub courier: Courier,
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
            courier: Courier::of(workers),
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
        if is_build || commands.build.is_none() {
            // make goes by dates, and would take another configuration's files to be up to date. The
            // make of macOS knows only the first name, which a spec's `env` may replace.
            env.extend(["MAKEFLAGS", "GNUMAKEFLAGS"].map(|name| (name.into(), "-B".into())));
        }
        for variable in commands.env.iter().filter(|each| !is_build || each.reaches_build()) {
            let value = variable.value.fill(configuration, dir).map_err(Failure::Failed)?;
            env.push((variable.name.clone(), value));
        }
        let output = commands.output.as_ref().filter(|_| !is_build);
        let output = output.map(|output| output.file.fill(configuration, dir));
        let metric = commands.metric.as_ref().filter(|_| !is_build);
        Ok(Errand {
            words: line.fill(configuration, dir).map_err(Failure::Failed)?,
            env,
            folder: self.folder.clone().into(),
            scratch: scratch.into(),
            timeout: self.courier.timeout,
            prints_into: None,
            pattern: metric.map(|metric| metric.pattern.as_str().into()),
            output: output.transpose().map_err(Failure::Failed)?,
        })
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
        Err(match &mut outcome.ending {
            Ending::Refused(status) if key == "command" && self.commands.verify == Verify::Exit => {
                let cause = format!("`{key}` failed its own check ({status})");
                Failure::WrongResult(outcome.printed.after(&cause))
            }
            Ending::NotStarted(cause) => {
                *cause = cause.replace(&*dir, "{dir}");
                outcome.failure(key, self.courier.timeout)
            }
            _ => outcome.failure(key, self.courier.timeout),
        })
    }
}
