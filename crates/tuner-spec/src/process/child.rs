//! The parent's side.

use std::ffi::OsString;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::path::PathBuf;
use std::process::{self, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, Sender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};
use std::{env, thread};

use gpu_tuner::Environment;
use hwid_core::text::excerpt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::clock::POLL;
use super::{AwakeClock, MARKER, Message, ROLE_VARIABLE};

const MAX_LINE_BYTES: u64 = 16 << 20;
/// How long a child that has closed its output is given to end, and to finish what it was saying.
const LAST_WORDS: Duration = Duration::from_millis(500);

/// Which program a [`Child`] runs. The default is this one.
#[derive(Clone, Debug, Default)]
pub struct Launcher {
    program: Option<PathBuf>,
    arguments: Vec<OsString>,
}

impl Launcher {
    /// Runs another program, which must be built with the same version of this crate.
    pub fn program(path: impl Into<PathBuf>) -> Self {
        Self { program: Some(path.into()), arguments: Vec::new() }
    }

    /// Adds an argument, for a program that needs one before it reaches [`serve`](super::serve).
    #[must_use]
    pub fn argument(mut self, argument: impl Into<OsString>) -> Self {
        self.arguments.push(argument.into());
        self
    }
}

/// Why a [`Child`] gave no reply. It is of no further use after any of these.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum ChildError {
    /// It could not be started.
    #[error("cannot start a worker process: {0}")]
    Start(#[source] io::Error),
    /// It ended, or sent what is no reply.
    #[error("crashed while {stage} ({how})")]
    Crashed {
        /// The stage that it had [announced](super::announce) last.
        stage: String,
        /// Its exit status, and the last line that it printed as an error.
        how: String,
    },
    /// One stage outlasted the timeout.
    #[error(
        "timed out after {after:?} while {stage}, so it hangs; if it is only slow, raise the timeout"
    )]
    TimedOut {
        /// The stage that it had [announced](super::announce) last.
        stage: String,
        /// The timeout.
        after: Duration,
    },
}

/// A process that answers requests. Dropping this kills it.
#[derive(Debug)]
pub struct Child {
    handle: Handle,
    requests: Sender<String>,
    messages: Receiver<String>,
    /// Gives the last line of the child's stderr and when it came, once that is closed.
    last_words: Receiver<(String, Instant)>,
    stage: String,
}

/// Lets another thread stop a child.
#[derive(Clone, Debug)]
pub(crate) struct Handle(Arc<Mutex<process::Child>>);

impl Child {
    /// Starts a child that [serves](super::serve) `role`.
    ///
    /// # Errors
    ///
    /// If the program cannot be run, or if this process is itself a child that should be serving.
    pub fn start(launcher: &Launcher, role: &str) -> Result<Self, ChildError> {
        Self::spawn(launcher, role, |_| {}).map_err(ChildError::Start)
    }

    /// Like [`Self::start`], for a child that may be [paused](Handle::set_paused).
    pub(crate) fn start_pausable(launcher: &Launcher, role: &str) -> Result<Self, ChildError> {
        // A paused child cannot notice that its parent has died. In a process group of its own,
        // the system wakes it and hangs it up.
        let configure = |_command: &mut Command| {
            #[cfg(unix)]
            std::os::unix::process::CommandExt::process_group(_command, 0);
        };
        Self::spawn(launcher, role, configure).map_err(ChildError::Start)
    }

    fn spawn(
        launcher: &Launcher,
        role: &str,
        configure: impl Fn(&mut Command),
    ) -> io::Result<Self> {
        // Without this, a program that never serves would start copies of itself without end.
        if super::is_child() {
            return Err(io::Error::other(
                "this process is a worker itself; call `tuner_spec::serve_if_worker()` first in `main`",
            ));
        }
        let program = launcher.program.clone().map_or_else(env::current_exe, Ok)?;
        let mut command = Command::new(program);
        command.args(&launcher.arguments).env(ROLE_VARIABLE, role);
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        configure(&mut command);
        let mut process = command.spawn()?;

        let pipes = (process.stdin.take(), process.stdout.take(), process.stderr.take());
        let (Some(stdin), Some(stdout), Some(stderr)) = pipes else {
            return Err(io::Error::other("it has no pipes"));
        };
        Ok(Self {
            handle: Handle(Arc::new(Mutex::new(process))),
            requests: write_requests(stdin),
            messages: read_messages(stdout),
            last_words: read_errors(stderr),
            stage: "starting".into(),
        })
    }

    /// Sends `request` and waits for the reply, for up to `timeout` in each stage.
    ///
    /// # Errors
    ///
    /// If the child crashes or hangs.
    pub fn call<Reply: DeserializeOwned>(
        &mut self,
        request: &impl Serialize,
        timeout: Duration,
        clock: &AwakeClock,
    ) -> Result<Reply, ChildError> {
        let line =
            serde_json::to_string(request).map_err(|error| ChildError::Start(error.into()))?;
        // If the child is gone, its closed output says so below.
        let _ = self.requests.send(line + "\n");
        let asked = Instant::now();
        let mut stage_began = clock.elapsed();
        loop {
            let line = match self.messages.recv_timeout(POLL) {
                Ok(line) => line,
                Err(RecvTimeoutError::Disconnected) => return Err(self.crashed(asked)),
                Err(RecvTimeoutError::Timeout) if clock.elapsed() - stage_began < timeout => {
                    continue;
                }
                Err(RecvTimeoutError::Timeout) => {
                    self.handle.kill();
                    return Err(ChildError::TimedOut { stage: self.stage.clone(), after: timeout });
                }
            };
            stage_began = clock.elapsed();
            match serde_json::from_str(&line) {
                Ok(Message::Stage(stage)) => self.stage = excerpt(&stage, 200),
                Ok(Message::Reply(reply)) => return Ok(reply),
                Err(error) => {
                    self.handle.kill();
                    let how = format!("its reply was garbled: {error}");
                    return Err(ChildError::Crashed { stage: self.stage.clone(), how });
                }
            }
        }
    }

    pub(crate) fn handle(&self) -> Handle {
        self.handle.clone()
    }

    /// `asked` is when the request was sent. What was printed before has nothing to do with it.
    fn crashed(&mut self, asked: Instant) -> ChildError {
        let last_words = match self.last_words.recv_timeout(LAST_WORDS) {
            Ok((line, when)) if when >= asked => line,
            _ => String::new(),
        };
        let mut status = None;
        for _ in 0..LAST_WORDS.as_millis() {
            status = self.handle.process().try_wait().unwrap_or_default();
            if status.is_some() {
                break;
            }
            thread::sleep(Duration::from_millis(1));
        }
        self.handle.kill();
        let mut how = status.map_or("it closed its output".into(), |status| status.to_string());
        if !last_words.is_empty() {
            how = format!("{how}; it last said: {}", excerpt(&last_words, 300));
        }
        ChildError::Crashed { stage: self.stage.clone(), how }
    }
}

impl Drop for Child {
    fn drop(&mut self) {
        self.handle.kill();
        // A process that is stuck in a driver may never die, so it is reaped in the background.
        let handle = self.handle.clone();
        thread::spawn(move || {
            while let Ok(None) = { handle.process().try_wait() } {
                thread::sleep(POLL);
            }
        });
    }
}

impl Handle {
    pub(crate) fn kill(&self) {
        let _ = self.process().kill();
    }

    /// Stops or continues a [pausable](Child::start_pausable) child, with the compilers and linkers
    /// that it has started.
    #[cfg(unix)]
    pub(crate) fn set_paused(&self, is_paused: bool) {
        use rustix::process::{Pid, Signal, kill_process_group};
        let mut process = self.process();
        // Once a process is reaped, its number may be another's.
        if let Ok(None) = process.try_wait() {
            let signal = if is_paused { Signal::STOP } else { Signal::CONT };
            let _ = kill_process_group(Pid::from_child(&process), signal);
        }
    }

    /// Only Unix can pause a process. Elsewhere it keeps running.
    #[cfg(not(unix))]
    pub(crate) fn set_paused(&self, _: bool) {}

    fn process(&self) -> MutexGuard<'_, process::Child> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// A thread does the writing, because a child that reads nothing would block it.
fn write_requests(mut stdin: impl Write + Send + 'static) -> Sender<String> {
    let (sender, requests) = mpsc::channel::<String>();
    thread::spawn(move || {
        for line in requests {
            if stdin.write_all(line.as_bytes()).is_err() {
                break;
            }
        }
    });
    sender
}

fn read_messages(stdout: impl Read + Send + 'static) -> Receiver<String> {
    let (sender, messages) = mpsc::sync_channel(64);
    thread::spawn(move || {
        for_each_line(stdout, |line| match line.strip_prefix(MARKER) {
            Some(message) => drop(sender.send(message.into())),
            None => log::debug!("driver: {line}"),
        });
    });
    messages
}

fn read_errors(stderr: impl Read + Send + 'static) -> Receiver<(String, Instant)> {
    let (sender, last_words) = mpsc::channel();
    thread::spawn(move || {
        let mut last = None;
        for_each_line(stderr, |line| {
            log::debug!("driver: {line}");
            // This is how Rust ends the report of a panic, whose cause is on the line before.
            if !line.starts_with("note: ") {
                last = Some((line.to_owned(), Instant::now()));
            }
        });
        // What a driver printed long before the end has nothing to do with it.
        if let Some(last) = last.filter(|(_, when)| when.elapsed() < LAST_WORDS) {
            let _ = sender.send(last);
        }
    });
    last_words
}

/// Passes on each line that is not blank, until the pipe is closed.
fn for_each_line(pipe: impl Read, mut visit: impl FnMut(&str)) {
    let (mut reader, mut bytes) = (BufReader::new(pipe), Vec::new());
    while let Ok(1..) = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes) {
        let line = String::from_utf8_lossy(&bytes);
        if !line.trim().is_empty() {
            visit(line.trim_end());
        }
        bytes.clear();
    }
}
