//! One command, as a worker is asked to run it and as it does.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, ExitStatus};
use std::time::{Duration, Instant};
use std::{fs, io};

use gpu_tuner::Failure;
use hwid_process::{End, Supervisor, isolate, worker};
use serde::{Deserialize, Serialize};

use super::printed::Printed;
use crate::spec::MAX_SOURCE_BYTES;

pub(super) const ROLE: &str = "commands";
/// A command that prints more on either stream is ended.
pub(super) const MOST_PRINTED: u64 = 256 << 20;

/// Paths are `OsString`s, since only those cross a pipe whatever their bytes.
#[derive(Serialize, Deserialize)]
pub(crate) struct Errand {
    /// There is at least one.
    pub words: Vec<OsString>,
    pub env: Vec<(String, OsString)>,
    /// Where it starts.
    pub folder: OsString,
    /// The tuner's own folder, which the worker removes if the tuner is killed.
    pub scratch: OsString,
    pub timeout: Duration,
    /// The file that it is to write, which is then moved to [`collected`].
    pub output: Option<OsString>,
    /// The file for its standard output, if that is a kernel's source and no message.
    pub prints_into: Option<OsString>,
    /// That of its metric. The worker searches for it, as all that is printed may not fit in an answer.
    pub pattern: Option<String>,
}

#[derive(Serialize, Deserialize)]
pub(crate) struct Outcome {
    pub ending: Ending,
    pub time: Duration,
    pub printed: Printed,
    pub has_output: bool,
}

#[derive(Serialize, Deserialize)]
pub(crate) enum Ending {
    Succeeded,
    /// It exited with this status.
    Refused(String),
    /// It was ended by this signal or fault.
    Crashed(String),
    TimedOut,
    /// It printed more than so many bytes.
    Flooded(u64),
    /// For this reason.
    NotStarted(String),
}

/// Where the last run's output is.
pub(super) fn collected(scratch: &Path) -> PathBuf {
    scratch.join("output")
}

/// Where commands keep their temporary files, which a killed one cannot remove.
pub(crate) fn temporary(scratch: &Path) -> PathBuf {
    scratch.join("tmp")
}

pub(in crate::worker) fn serve_if_asked() {
    let mut scratch = Scratch(None);
    worker::serve_to_the_end(ROLE, move |errand: Errand| {
        scratch.keep(&errand);
        errand.carry_out().map_err(|error| error.to_string())
    });
}

/// A tuner kills the workers that it is done with, so this is dropped only if the tuner has died.
struct Scratch(Option<OsString>);

impl Scratch {
    fn keep(&mut self, errand: &Errand) {
        self.0 = Some(errand.scratch.clone());
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        if let Some(folder) = &self.0 {
            let _ = fs::remove_dir_all(folder);
        }
    }
}

impl Errand {
    /// An error is no fault of the command.
    pub(crate) fn carry_out(&self) -> io::Result<Outcome> {
        let (folder, scratch) = (Path::new(&self.folder), Path::new(&self.scratch));
        let (stdout, stderr) = (tempfile::tempfile_in(scratch)?, tempfile::tempfile_in(scratch)?);
        let place = self.output.as_ref().map(|file| OutputPlace::clear(folder.join(file)));
        let place = place.transpose()?;

        let source = self.prints_into.as_ref().map(fs::File::create).transpose()?;
        let most = if source.is_some() { MAX_SOURCE_BYTES } else { MOST_PRINTED };
        let (ending, time) = match self.run(source.as_ref().unwrap_or(&stdout), &stderr, most) {
            Ok((End::Exited(status), time)) => (Ending::of(status), time),
            Ok((End::Flooded, time)) => (Ending::Flooded(most), time),
            Ok((End::TimedOut | End::Stopped | End::Answered, time)) => (Ending::TimedOut, time),
            Err(error) => (Ending::NotStarted(self.why_not_started(&error)), Duration::ZERO),
        };
        let has_output = match (&place, &ending) {
            (Some(place), Ending::Succeeded) => place.move_to(&collected(scratch))?,
            _ => false,
        };
        let pattern = self.pattern.as_deref().filter(|_| matches!(ending, Ending::Succeeded));
        Ok(Outcome { ending, time, printed: Printed::read(&stdout, &stderr, pattern)?, has_output })
    }

    /// A kernel that is tuned in the caller's own process has no worker for its `preprocess`.
    fn run(&self, stdout: &fs::File, stderr: &fs::File, most: u64) -> io::Result<(End, Duration)> {
        let supervisor = Supervisor::new().timeout(self.timeout).max_output(most);
        if worker::is_child() {
            return worker::run_contained(supervisor, &mut self.command(), stdout, stderr);
        }
        let start = Instant::now();
        let end = supervisor.run_into(isolate(&mut self.command()), stdout, stderr)?;
        Ok((end, start.elapsed()))
    }

    fn command(&self) -> Command {
        // Systems differ on which folder a program's relative path starts from.
        let program = Path::new(&self.words[0]);
        let mut command = match program.components().count() {
            1 => Command::new(program),
            _ => Command::new(Path::new(&self.folder).join(program)),
        };
        command.args(&self.words[1..]).current_dir(&self.folder).env("PWD", &self.folder);
        command.env("TMPDIR", temporary(Path::new(&self.scratch)));
        // Python would write beside each module that a script imports.
        command.env("PYTHONDONTWRITEBYTECODE", "1").envs(self.env.iter().cloned());
        command
    }

    fn why_not_started(&self, error: &io::Error) -> String {
        let program = Path::new(&self.words[0]);
        let is_beside = Path::new(&self.folder).join(program).is_file();
        let shown = program.display();
        if program.components().count() == 1 && is_beside {
            return format!("{shown}: {error}; the file beside the spec is `./{shown}`");
        }
        format!("{shown}: {error}")
    }
}

impl Outcome {
    /// What it means that the spec's `key`, which was given `timeout`, has not succeeded.
    pub(crate) fn failure(&self, key: &str, timeout: Duration) -> Failure {
        let told = |what: String| self.printed.after(&format!("`{key}` {what}"));
        match &self.ending {
            Ending::Refused(status) => Failure::Failed(told(format!("failed ({status})"))),
            Ending::Crashed(status) => Failure::Crashed(told(format!("crashed ({status})"))),
            Ending::Flooded(most) => {
                Failure::Failed(told(format!("printed over {} MiB", most >> 20)))
            }
            Ending::NotStarted(cause) => Failure::Failed(format!("`{key}` cannot start {cause}")),
            Ending::TimedOut | Ending::Succeeded => Failure::Hung {
                after: timeout,
                detail: told(format!(
                    "timed out after {timeout:?}; if it is only slow, raise the timeout"
                )),
            },
        }
    }
}

impl Ending {
    fn of(status: ExitStatus) -> Self {
        match status.code() {
            Some(0) => Self::Succeeded,
            // Windows gives a fault such a code.
            None | Some(..0) => Self::Crashed(status.to_string()),
            Some(_) => Self::Refused(status.to_string()),
        }
    }
}

/// The path of an output, which is empty when a run begins, so that no earlier file can pass for the
/// run's own. Dropping this leaves the path as it was found.
struct OutputPlace {
    path: PathBuf,
    /// Where the file that was there is meanwhile.
    set_aside: Option<PathBuf>,
}

impl OutputPlace {
    fn clear(path: PathBuf) -> io::Result<Self> {
        let refuse = |cause: String| io::Error::other(format!("{}: {cause}", path.display()));
        let Ok(found) = path.symlink_metadata() else { return Ok(Self { path, set_aside: None }) };
        if !found.is_file() {
            return Err(refuse("`output` must be a plain file".into()));
        }
        let mut aside = path.clone().into_os_string();
        aside.push(".hwid-aside");
        let aside = PathBuf::from(aside);
        if aside.symlink_metadata().is_ok() {
            return Err(refuse(format!("it cannot be set aside, as {} exists", aside.display())));
        }
        fs::rename(&path, &aside)
            .map_err(|error| refuse(format!("cannot set it aside: {error}")))?;
        Ok(Self { path, set_aside: Some(aside) })
    }

    /// Whether the run has written a file.
    fn move_to(&self, destination: &Path) -> io::Result<bool> {
        if !self.path.symlink_metadata().is_ok_and(|found| found.is_file()) {
            return Ok(false);
        }
        if fs::rename(&self.path, destination).is_err() {
            // It is on another file system.
            fs::copy(&self.path, destination)?;
        }
        Ok(true)
    }
}

impl Drop for OutputPlace {
    fn drop(&mut self) {
        let _ = fs::remove_file(&self.path);
        if let Some(aside) = &self.set_aside {
            let _ = fs::rename(aside, &self.path);
        }
    }
}
