//! Runs a child process to its end, or until it is told to stop.

use std::fs::File;
use std::io::{self, Seek};
use std::process::Command;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use hwid_core::text;
use hwid_process::{End, Supervisor};

use crate::error::GateError;
use crate::read::MAX_BYTES;
use crate::words::without_credentials;

/// How long a process that is asked to end may take over it.
const GRACE: Duration = Duration::from_secs(2);
/// So much of each stream is shown after a failure.
const TAIL_LINES: usize = 15;
const TAIL_BYTES: u64 = 16 << 10;

/// What a process printed.
pub(crate) struct CommandOutput {
    command: String,
    stdout: File,
    stderr: File,
}

/// Runs `command`, which must succeed. Once `stop` is set, it ends the process and its children.
pub(crate) fn run(
    mut command: Command,
    stop: Option<&AtomicBool>,
) -> Result<CommandOutput, GateError> {
    let words = [command.get_program()].into_iter().chain(command.get_args());
    let shown = words.map(|word| without_credentials(&word.to_string_lossy()));
    let shown = Vec::from_iter(shown).join(" ");

    // Where nobody catches Ctrl-C, the process stays in the terminal's group, and ends with ours.
    if stop.is_some() {
        hwid_process::isolate(&mut command);
    }
    let is_stopped = || stop.is_some_and(|stop| stop.load(Ordering::Relaxed));
    let supervisor = Supervisor::new().stop_when(&is_stopped).grace(GRACE).max_output(MAX_BYTES);
    let not_started = |error: io::Error| GateError::Command {
        command: shown.clone(),
        cause: format!("could not start: {error}"),
        output: Vec::new(),
    };
    let stdout = tempfile::tempfile().map_err(not_started)?;
    let stderr = tempfile::tempfile().map_err(not_started)?;
    let end = supervisor.run_into(&mut command, &stdout, &stderr).map_err(not_started)?;

    let printed = CommandOutput { command: shown, stdout, stderr };
    match end {
        End::Exited(status) if status.success() => Ok(printed),
        End::Exited(status) => Err(printed.error(format!("failed ({status})"))),
        End::Flooded => Err(printed.error(format!("printed more than {MAX_BYTES} bytes"))),
        End::Stopped | End::TimedOut | End::Answered => Err(GateError::Interrupted),
    }
}

impl CommandOutput {
    /// A benchmark may print any bytes beside its results, so those that are no UTF-8 are replaced.
    pub(crate) fn stdout(&self) -> Result<String, GateError> {
        let mut file = &self.stdout;
        file.rewind()
            .and_then(|()| text::read_source(file, MAX_BYTES))
            .map_err(|error| self.error(format!("printed what cannot be read: {error}")))
    }

    /// An error that shows the end of the output.
    pub(crate) fn error(&self, cause: String) -> GateError {
        let tails = [&self.stdout, &self.stderr].map(|file| tail(file).unwrap_or_default());
        GateError::Command { command: self.command.clone(), cause, output: tails.concat() }
    }
}

fn tail(file: &File) -> io::Result<Vec<String>> {
    let text = hwid_process::tail(file, TAIL_BYTES)?;
    let text = console::strip_ansi_codes(&text);
    let lines: Vec<_> = text.lines().filter(|line| !line.trim().is_empty()).collect();
    let last = &lines[lines.len().saturating_sub(TAIL_LINES)..];
    Ok(last.iter().map(|line| line.replace('\t', "    ")).collect())
}
