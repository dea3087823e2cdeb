//! The folder of one kind's results. Whatever else a user puts in it is never moved.

use std::fs::{self, File, OpenOptions};
use std::io::{self, Write};
use std::path::{Path, PathBuf};

use gpu_probe::{Capture, Probe};
use hwid_core::{Digest, text};
use serde::{Deserialize, Serialize};
use tempfile::TempDir;

use super::RunRow;
use crate::job::Setback;
use crate::kind::FoundGpu;
use crate::protocol::{
    Chunk, FILES_FOLDER, MAX_RETURNED_BYTES, MAX_RETURNED_FILES, STDERR_FILE, STDOUT_FILE,
};
use crate::{Ending, Fleet, FleetError, GpuKind, RowStatus, files};

const JOB_FILE: &str = "job.json";
const MACHINE_FILE: &str = "machine.json";
/// In the order in which they are put in place. A gate goes by the last, so it never sees half of a result.
const OWN_NAMES: [&str; 5] = [JOB_FILE, FILES_FOLDER, STDOUT_FILE, STDERR_FILE, MACHINE_FILE];
const STAGING_PREFIX: &str = ".hwid-arriving-";
const MAX_JOB_FILE_BYTES: u64 = 64 << 20;

pub(super) struct KindFolder {
    path: PathBuf,
}

/// What a result was made from.
#[derive(Clone, Copy, Serialize, Deserialize)]
pub(super) struct Input {
    /// Stands for the command and its files.
    pub work: Digest,
    /// Stands for those, and for what the job ran with.
    pub whole: Digest,
}

/// What `job.json` holds.
#[derive(Serialize, Deserialize)]
struct JobRecord {
    input: Input,
    #[serde(flatten)]
    ending: Ending,
    exit: Option<i32>,
    /// Their paths within the kind's folder, which may be moved.
    files: Vec<String>,
}

/// The files of one job as they arrive, in a hidden folder that is removed unless they are kept.
pub(super) struct Arrivals {
    /// It holds the folder `new`, which unlike itself can be read by others.
    staging: TempDir,
    names: Vec<String>,
    open_file: Option<File>,
    bytes: u64,
}

impl KindFolder {
    /// Refuses a folder that something else has filled, since it would be replaced.
    pub(super) fn open(output: &Path, kind: &GpuKind) -> Result<Self, FleetError> {
        let folder = Self { path: output.join(&kind.model) };
        let path = &folder.path;
        let is_empty = || fs::read_dir(path).is_ok_and(|mut entries| entries.next().is_none());
        if path.exists() && !folder.is_from_a_run() && !is_empty() {
            return Err(FleetError::file(path, "that exists, and is not from an earlier run"));
        }
        Ok(folder)
    }

    /// A damaged `job.json` may be a run's, but one that is whole and has no `input` is not.
    fn is_from_a_run(&self) -> bool {
        #[derive(Deserialize)]
        struct JobFileHeader {
            input: Option<Input>,
        }
        let is_foreign = |json: String| match serde_json::from_str::<JobFileHeader>(&json) {
            Ok(header) => header.input.is_none(),
            Err(error) => error.is_data(),
        };
        self.path.join(JOB_FILE).is_file() && !self.job_file().is_some_and(is_foreign)
    }

    pub(super) fn would_replace(&self, file: &Path) -> bool {
        let (Ok(folder), Ok(file)) = (self.path.canonicalize(), file.canonicalize()) else {
            return false;
        };
        OWN_NAMES.iter().any(|name| file.starts_with(folder.join(name)))
    }

    /// Every folder that a run has made in `output`, with its name.
    pub(super) fn all_in(output: &Path) -> Vec<(String, Self)> {
        let entries = fs::read_dir(output).into_iter().flatten().flatten();
        let named = entries.map(|entry| {
            (entry.file_name().to_string_lossy().into_owned(), Self { path: entry.path() })
        });
        named.filter(|(_, folder)| folder.is_from_a_run()).collect()
    }

    fn job_file(&self) -> Option<String> {
        text::read(File::open(self.path.join(JOB_FILE)).ok()?, MAX_JOB_FILE_BYTES).ok()
    }

    fn record(&self) -> Option<JobRecord> {
        let json = self.job_file()?;
        text::check_few_values(&json).ok()?;
        serde_json::from_str(&json).ok()
    }

    pub(super) fn is_of_work(&self, digest: Digest) -> bool {
        self.record().is_some_and(|record| record.input.work == digest)
    }

    /// The row of an earlier success with the same input, if all of its files are still there.
    pub(super) fn finished(&self, input: Digest) -> Option<RunRow> {
        let record = self.record()?;
        if record.input.whole != input || record.ending.status != RowStatus::Done {
            return None;
        }
        let mut row = RunRow::of(Ending { status: RowStatus::Kept, attempts: 0, ..record.ending });
        row.exit = record.exit;
        self.fill_in(&mut row, &record.files);
        row.files.iter().chain(&row.machine).all(|file| file.is_file()).then_some(row)
    }

    /// Takes away the identity of an earlier result, so that no gate can pass on it. Returns whether it had one.
    pub(super) fn withdraw(&self) -> Result<bool, FleetError> {
        let machine = self.path.join(MACHINE_FILE);
        match fs::remove_file(&machine) {
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(FleetError::file(&machine, error))
            }
            removal => Ok(removal.is_ok()),
        }
    }

    pub(super) fn arrivals(&self) -> Result<Arrivals, Setback> {
        let output = hwid_files::folder_of(&self.path);
        let make = || {
            let staging = tempfile::Builder::new().prefix(STAGING_PREFIX).tempdir_in(output)?;
            fs::create_dir_all(staging.path().join("new").join(FILES_FOLDER))?;
            Ok(Arrivals { staging, names: Vec::new(), open_file: None, bytes: 0 })
        };
        make().map_err(|error: io::Error| Setback::Failed(format!("{}: {error}", output.display())))
    }

    /// Puts `arrivals` in place of what the folder had, and adds their paths to `row`.
    pub(super) fn keep(
        &self,
        mut arrivals: Arrivals,
        row: &mut RunRow,
        input: Input,
    ) -> Result<(), FleetError> {
        arrivals.open_file = None;
        let mut names = std::mem::take(&mut arrivals.names);
        names.retain(|name| name != STDOUT_FILE && name != STDERR_FILE);
        self.fill_in(row, &names);
        let record = JobRecord { input, ending: row.ending.clone(), exit: row.exit, files: names };
        let swap = || {
            fs::write(
                arrivals.folder().join(JOB_FILE),
                serde_json::to_string_pretty(&record)? + "\n",
            )?;
            if !self.path.exists() {
                return fs::rename(arrivals.folder(), &self.path);
            }
            let (old, new) = (arrivals.staging.path(), arrivals.folder());
            let outgoing =
                OWN_NAMES.iter().rev().map(|name| (self.path.join(name), old.join(name)));
            let incoming = OWN_NAMES.iter().map(|name| (new.join(name), self.path.join(name)));
            rename_all_or_none(outgoing.chain(incoming))
        };
        swap().map_err(|error| FleetError::file(&self.path, error))
    }

    fn fill_in(&self, row: &mut RunRow, names: &[String]) {
        row.folder = Some(self.path.clone());
        row.machine = row.ending.status.is_success().then(|| self.path.join(MACHINE_FILE));
        row.files = names.iter().filter_map(|name| files::inside(&self.path, name)).collect();
    }
}

/// Passes over what does not exist.
fn rename_all_or_none(moves: impl Iterator<Item = (PathBuf, PathBuf)>) -> io::Result<()> {
    let mut done = Vec::new();
    for (from, to) in moves.filter(|(from, _)| from.symlink_metadata().is_ok()) {
        if let Err(error) = fs::rename(&from, &to) {
            for (from, to) in done.iter().rev() {
                let _ = fs::rename(to, from);
            }
            return Err(error);
        }
        done.push((from, to));
    }
    Ok(())
}

/// Removes what a killed run was receiving. No other run may be using `output`.
pub(super) fn remove_abandoned_arrivals(output: &Path) {
    for entry in fs::read_dir(output).into_iter().flatten().flatten() {
        if entry.file_name().to_string_lossy().starts_with(STAGING_PREFIX) {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

impl Arrivals {
    fn folder(&self) -> PathBuf {
        self.staging.path().join("new")
    }

    /// Only plain files and folders are ever made here, so no link can lead a later file outside.
    pub(super) fn add(&mut self, chunk: &Chunk) -> Result<(), Setback> {
        let name = &chunk.path;
        self.bytes += chunk.bytes.len() as u64;
        if self.bytes > MAX_RETURNED_BYTES || self.names.len() > MAX_RETURNED_FILES {
            return Err(Setback::Failed("the job sent more than it may".into()));
        }
        let cannot_write = |error| Setback::Failed(format!("cannot write {name}: {error}"));
        if chunk.is_first {
            let is_expected = [STDOUT_FILE, STDERR_FILE].contains(&name.as_str())
                || name.strip_prefix(FILES_FOLDER).is_some_and(|rest| rest.starts_with('/'));
            let path = if is_expected { files::inside(&self.folder(), name) } else { None };
            let Some(path) = path else {
                return Err(Setback::Failed(format!(
                    "the job sent a file with the unsafe name `{name}`"
                )));
            };
            fs::create_dir_all(hwid_files::folder_of(&path)).map_err(cannot_write)?;
            let file = OpenOptions::new().write(true).create_new(true).open(path);
            self.open_file = Some(file.map_err(cannot_write)?);
            self.names.push(name.clone());
        }
        match &mut self.open_file {
            Some(file) if self.names.last() == Some(name) => {
                file.write_all(&chunk.bytes).map_err(cannot_write)
            }
            _ => Err(Setback::out_of_turn()),
        }
    }

    /// The gate goes by this capture, so it must replay as the expected kind.
    pub(super) fn add_machine(
        &mut self,
        text: &str,
        kind: &GpuKind,
        fleet: &Fleet,
    ) -> Result<(), Setback> {
        let capture: Capture = text.parse().map_err(|error| {
            Setback::NodeFault(format!("the job's capture is unreadable: {error}"))
        })?;
        let found = FoundGpu::of(&Probe::new().replay(capture).detect(), fleet);
        if !found.is_ok_and(|found| found.model == kind.model) {
            return Err(Setback::NodeFault(format!(
                "the job's capture shows no working {}",
                kind.model
            )));
        }
        fs::write(self.folder().join(MACHINE_FILE), format!("{text}\n"))
            .map_err(|error| Setback::Failed(format!("cannot write {MACHINE_FILE}: {error}")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rename_that_fails_takes_back_those_before_it() {
        let folder = tempfile::tempdir().unwrap();
        let at = |name| folder.path().join(name);
        fs::write(at("result"), "old").unwrap();
        fs::write(at("arrival"), "new").unwrap();
        let moves = [("result", "aside"), ("arrival", "result"), ("aside", "absent/aside")];
        rename_all_or_none(moves.into_iter().map(|(from, to)| (at(from), at(to)))).unwrap_err();
        let texts = ["result", "arrival"].map(|name| fs::read_to_string(at(name)).unwrap());
        assert_eq!(texts, ["old", "new"]);
    }
}
