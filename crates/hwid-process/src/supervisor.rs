//! Runs a command to its end, or ends it.

use std::fmt;
use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::process::{Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::process::{Handle, Signal, in_background, piped};

/// How often the limits are looked at, which is seldom enough not to disturb a benchmark. An exit
/// is seen at once.
const POLL: Duration = Duration::from_millis(20);
/// How long pipes may stay open after the command has exited, before they are given up on.
const LINGER: Duration = Duration::from_millis(200);

/// How a command came to its end. In all cases but the first, it was ended by its [`Supervisor`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum End {
    /// It exited or crashed.
    Exited(ExitStatus),
    /// It had printed [all that was wanted](Supervisor::done_when).
    Answered,
    /// It passed the [timeout](Supervisor::timeout).
    TimedOut,
    /// The caller [stopped](Supervisor::stop_when) it.
    Stopped,
    /// It printed [too much](Supervisor::max_output).
    Flooded,
}

/// What a command printed, with any bytes that are no UTF-8 replaced.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Transcript {
    /// How it ended.
    pub end: End,
    /// Its standard output.
    pub stdout: String,
    /// Its standard error.
    pub stderr: String,
}

/// The limits within which a command runs. It starts with none.
#[must_use]
pub struct Supervisor<'a> {
    timeout: Duration,
    grace: Duration,
    max_output: u64,
    input: Option<&'a File>,
    is_stopped: &'a dyn Fn() -> bool,
    is_done: fn(&[u8]) -> bool,
}

type Ends = Receiver<io::Result<End>>;

impl<'a> Supervisor<'a> {
    /// No limits, and no input.
    pub fn new() -> Self {
        Self {
            timeout: Duration::MAX,
            grace: Duration::ZERO,
            max_output: u64::MAX,
            input: None,
            is_stopped: &|| false,
            is_done: |_| false,
        }
    }

    /// Ends the command after this long.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Asks an [isolated](crate::isolate) command to end before it is killed, and gives it this long
    /// to do so. A command that is killed is then also waited for, as long again.
    pub fn grace(self, grace: Duration) -> Self {
        Self { grace, ..self }
    }

    /// Ends the command once either stream has more than so many bytes.
    pub fn max_output(self, max_output: u64) -> Self {
        Self { max_output, ..self }
    }

    /// Gives the command this file as its standard input.
    pub fn input(self, file: &'a File) -> Self {
        Self { input: Some(file), ..self }
    }

    /// Ends the command once `is_stopped` says so.
    pub fn stop_when(self, is_stopped: &'a dyn Fn() -> bool) -> Self {
        Self { is_stopped, ..self }
    }

    /// Ends a [captured](Self::capture) command once `is_done` accepts its standard output.
    pub fn done_when(self, is_done: fn(&[u8]) -> bool) -> Self {
        Self { is_done, ..self }
    }

    /// Runs `command`, and reads what it prints through pipes. A process that it leaves behind with
    /// those pipes is ended too, if the command is [isolated](crate::isolate).
    ///
    /// # Errors
    ///
    /// If it cannot be started or waited for.
    pub fn capture(&self, command: &mut Command) -> io::Result<Transcript> {
        let start = Instant::now();
        let (sender, ends) = mpsc::channel();
        let process = self.spawn(command.stdout(Stdio::piped()).stderr(Stdio::piped()), &sender)?;
        let stdout = self.collect(process.0.take_stdout(), self.is_done, sender.clone());
        let stderr = self.collect(process.0.take_stderr(), |_| false, sender);

        let mut end = self.watch(&process, &ends, &[]);
        if let Ok(End::Exited(_)) = end {
            // The channel is closed when both pipes are.
            match ends.recv_timeout(LINGER.min(self.timeout.saturating_sub(start.elapsed()))) {
                Err(RecvTimeoutError::Disconnected) => {}
                Err(RecvTimeoutError::Timeout) => self.end(&process),
                Ok(found_in_output) => {
                    self.end(&process);
                    end = found_in_output;
                }
            }
        }
        let text = |bytes: Arc<Mutex<Vec<u8>>>| {
            String::from_utf8_lossy(&bytes.lock().unwrap_or_else(PoisonError::into_inner)).into()
        };
        Ok(Transcript { end: end?, stdout: text(stdout?), stderr: text(stderr?) })
    }

    /// Runs `command` with its output in these files, which [`tail`] can read. Unlike a pipe, a file
    /// does no harm to a daemon that a build starts, and has no reader to compete with a benchmark.
    ///
    /// # Errors
    ///
    /// If it cannot be started or waited for.
    pub fn run_into(&self, command: &mut Command, stdout: &File, stderr: &File) -> io::Result<End> {
        self.watch_into(command, stdout, stderr)?.1
    }

    /// The process too, if it has started.
    pub(crate) fn watch_into(
        &self,
        command: &mut Command,
        stdout: &File,
        stderr: &File,
    ) -> io::Result<(Handle, io::Result<End>)> {
        command.stdout(stdout.try_clone()?).stderr(stderr.try_clone()?);
        let (sender, ends) = mpsc::channel();
        let process = self.spawn(command, &sender)?;
        let end = self.watch(&process, &ends, &[stdout, stderr]);
        Ok((process, end))
    }

    fn spawn(&self, command: &mut Command, ends: &Sender<io::Result<End>>) -> io::Result<Handle> {
        match self.input {
            Some(file) => command.stdin(file.try_clone()?),
            None => command.stdin(Stdio::null()),
        };
        let ends = ends.clone();
        Handle::spawn(command, move |status| drop(ends.send(status.map(End::Exited))))
    }

    /// Reads `pipe` in the background, and tells `ends` if what it reads should end the command.
    fn collect(
        &self,
        pipe: Option<impl Read + Send + 'static>,
        is_done: fn(&[u8]) -> bool,
        ends: Sender<io::Result<End>>,
    ) -> io::Result<Arc<Mutex<Vec<u8>>>> {
        let collected = Arc::new(Mutex::new(Vec::new()));
        let (mut pipe, shared, max_output) = (piped(pipe)?, collected.clone(), self.max_output);
        in_background(move || {
            let mut buffer = vec![0; 64 << 10];
            while let Ok(length @ 1..) = pipe.read(&mut buffer) {
                let mut bytes = shared.lock().unwrap_or_else(PoisonError::into_inner);
                bytes.extend(&buffer[..length]);
                let is_flooded = bytes.len() as u64 > max_output;
                if is_flooded || is_done(&bytes) {
                    let _ = ends.send(Ok(if is_flooded { End::Flooded } else { End::Answered }));
                    return;
                }
            }
        })?;
        Ok(collected)
    }

    /// Waits for the first reason to end, and ends the process unless it has exited.
    fn watch(&self, process: &Handle, ends: &Ends, files: &[&File]) -> io::Result<End> {
        let start = Instant::now();
        let is_flooded =
            |file: &&File| file.metadata().is_ok_and(|own| own.len() > self.max_output);
        let end = loop {
            let told = ends.recv_timeout(POLL.min(self.timeout.saturating_sub(start.elapsed())));
            // A stop comes first, because the same Ctrl-C may have ended the command.
            if (self.is_stopped)() {
                break Ok(End::Stopped);
            } else if files.iter().any(is_flooded) {
                break Ok(End::Flooded);
            } else if let Ok(end) = told {
                break end;
            } else if start.elapsed() >= self.timeout {
                break Ok(End::TimedOut);
            }
        };
        if !matches!(end, Ok(End::Exited(_))) {
            self.end(process);
        }
        end
    }

    fn end(&self, process: &Handle) {
        if !self.grace.is_zero() && process.signal_group(Signal::Terminate) {
            process.wait(self.grace);
        }
        process.signal_group(Signal::Kill);
        process.kill();
        process.wait(self.grace);
    }
}

impl Default for Supervisor<'_> {
    fn default() -> Self {
        Self::new()
    }
}

impl fmt::Debug for Supervisor<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Supervisor").field("timeout", &self.timeout).finish_non_exhaustive()
    }
}

/// The last `max_bytes` of a file that a command printed to, with any that are no UTF-8 replaced.
///
/// # Errors
///
/// If the file is not open for reading.
pub fn tail(mut file: &File, max_bytes: u64) -> io::Result<String> {
    file.seek(SeekFrom::Start(file.metadata()?.len().saturating_sub(max_bytes)))?;
    let mut bytes = Vec::new();
    file.take(max_bytes).read_to_end(&mut bytes)?;
    Ok(String::from_utf8_lossy(&bytes).into_owned())
}
