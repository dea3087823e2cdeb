//! Runs a scheduler's own commands. kubectl would wait for ever for a server that has stalled.
//!
//! Most are isolated from the terminal's Ctrl-C. One could otherwise die between making a job and
//! telling of it, or while it removes one.

use std::io::{self, ErrorKind, Seek, Write};
use std::process::{Command, ExitStatus};
use std::time::Duration;

use hwid_process::{End, Supervisor, tail};

use crate::FleetError;
use crate::names::last_words;

/// For a request about one job.
pub(super) const SHORT_WAIT: Duration = Duration::from_secs(30);
/// For a list of all nodes, which may also have the user log in.
pub(super) const LONG_WAIT: Duration = Duration::from_secs(300);

/// One run of a command.
pub(super) struct Call<'a> {
    pub input: &'a str,
    pub timeout: Duration,
    pub is_stopped: &'a dyn Fn() -> bool,
}

impl Call<'_> {
    /// With no input. It is not cut short when the work is stopped.
    pub(super) const BRIEF: Call<'static> =
        Call { input: "", timeout: SHORT_WAIT, is_stopped: &|| false };

    /// What `command` prints, if it succeeds.
    pub(super) fn output(&self, command: &mut Command) -> Result<String, FleetError> {
        let program = command.get_program().to_string_lossy().into_owned();
        let cause = match self.run(command) {
            Ok((status, stdout, _)) if status.success() => return Ok(stdout),
            Ok((status, _, stderr)) => {
                format!("{program} failed: {}", last_words(&stderr).unwrap_or(status.to_string()))
            }
            Err(error) if error.kind() == ErrorKind::NotFound => {
                format!("{program} is not installed, or not on PATH")
            }
            Err(error) => format!("{program}: {error}"),
        };
        Err(FleetError::scheduler(cause))
    }

    /// Its streams are files, which unlike pipes can neither fill up nor be held open by its children.
    fn run(&self, command: &mut Command) -> io::Result<(ExitStatus, String, String)> {
        let temporary = || tempfile::tempfile().map_err(io::Error::other);
        let (mut stdin, stdout, stderr) = (temporary()?, temporary()?, temporary()?);
        stdin.write_all(self.input.as_bytes())?;
        stdin.rewind()?;
        let supervisor =
            Supervisor::new().input(&stdin).timeout(self.timeout).stop_when(self.is_stopped);
        let End::Exited(status) = supervisor.run_into(command, &stdout, &stderr)? else {
            return Err(io::Error::other(format!("no answer within {} s", self.timeout.as_secs())));
        };
        Ok((status, tail(&stdout, u64::MAX)?, tail(&stderr, u64::MAX)?))
    }
}

/// `command` as it would be typed into a shell.
pub(super) fn spell(command: &Command) -> String {
    let words = std::iter::once(command.get_program()).chain(command.get_args());
    let words: Vec<_> = words.map(|word| quote(&word.to_string_lossy())).collect();
    hwid_core::text::printable(&words.join(" "))
}

fn quote(word: &str) -> String {
    // The library would also quote every `--name=value`, which makes a plan hard to read.
    let is_bare = |c: char| c.is_ascii_alphanumeric() || "-_=:.,/+".contains(c);
    if !word.is_empty() && word.chars().all(is_bare) {
        return word.into();
    }
    shlex::try_quote(word).unwrap_or_default().into_owned()
}
