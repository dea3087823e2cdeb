//! The parent's side.

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::Command;
use std::sync::mpsc::RecvTimeoutError;
use std::time::{Duration, Instant};
use std::{env, io};

use hwid_core::text::excerpt;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{AwakeClock, MARKER, Message, ROLE_VARIABLE};
use crate::{Dialogue, Handle, isolate};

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
    /// This process is itself a child, and should be serving. If it went on, it would start copies
    /// of itself without end.
    #[error("cannot start a worker process from one; `main` must begin by serving as a worker")]
    NotServing,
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
    dialogue: Dialogue<String>,
    stage: String,
}

impl Child {
    /// Starts a child that [serves](super::serve) `role`.
    ///
    /// # Errors
    ///
    /// If the program cannot be run, or if this process is itself a child that should be serving.
    pub fn start(launcher: &Launcher, role: &str) -> Result<Self, ChildError> {
        Self::spawn(launcher, role, |command| command)
    }

    /// Like [`Self::start`], for a child that is [isolated](isolate), and so may be
    /// [paused](Handle::set_paused).
    ///
    /// # Errors
    ///
    /// As for [`Self::start`].
    pub fn start_isolated(launcher: &Launcher, role: &str) -> Result<Self, ChildError> {
        // A paused child cannot notice that its parent has died. In a process group of its own,
        // the system wakes it and hangs it up.
        Self::spawn(launcher, role, isolate)
    }

    fn spawn(
        launcher: &Launcher,
        role: &str,
        configure: fn(&mut Command) -> &mut Command,
    ) -> Result<Self, ChildError> {
        if super::is_child() {
            return Err(ChildError::NotServing);
        }
        let program = launcher.program.clone().map_or_else(env::current_exe, Ok);
        let mut command = Command::new(program.map_err(ChildError::Start)?);
        configure(command.args(&launcher.arguments).env(ROLE_VARIABLE, role));
        let dialogue = Dialogue::start(&mut command, message_in, log_chatter);
        Ok(Self { dialogue: dialogue.map_err(ChildError::Start)?, stage: "starting".into() })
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
        let asked = Instant::now();
        // If the child is gone, its closed output says so below.
        let _ = self.dialogue.send((line + "\n").into());
        let mut stage_began = clock.elapsed();
        loop {
            let line = match self.dialogue.receive(AwakeClock::POLL) {
                Ok(line) => line,
                Err(RecvTimeoutError::Disconnected) => return Err(self.crashed(asked)),
                Err(RecvTimeoutError::Timeout) if clock.elapsed() - stage_began < timeout => {
                    continue;
                }
                Err(RecvTimeoutError::Timeout) => {
                    self.handle().kill();
                    return Err(ChildError::TimedOut { stage: self.stage.clone(), after: timeout });
                }
            };
            stage_began = clock.elapsed();
            match serde_json::from_str(&line) {
                Ok(Message::Stage(stage)) => self.stage = excerpt(&stage, 200),
                Ok(Message::Reply(reply)) => return Ok(reply),
                Err(error) => {
                    self.handle().kill();
                    let how = format!("its reply was garbled: {error}");
                    return Err(ChildError::Crashed { stage: self.stage.clone(), how });
                }
            }
        }
    }

    /// The process itself.
    pub fn handle(&self) -> &Handle {
        self.dialogue.handle()
    }

    /// `asked` is when the request was sent.
    fn crashed(&self, asked: Instant) -> ChildError {
        // What a driver printed before the request, or long before the end, has nothing to do with it.
        let since = Instant::now().checked_sub(LAST_WORDS).unwrap_or(asked).max(asked);
        let said = self.dialogue.last_words(since, LAST_WORDS);
        let status = self.handle().wait(LAST_WORDS);
        self.handle().kill();

        let mut how = status.map_or("it closed its output".into(), |status| status.to_string());
        // Rust ends the report of a panic with a note, and its cause is on the line before.
        if let Some(last) = said.iter().rfind(|line| !line.starts_with("note: ")) {
            how = format!("{how}; it last said: {}", excerpt(last, 300));
        }
        ChildError::Crashed { stage: self.stage.clone(), how }
    }
}

fn message_in(line: &str) -> Option<String> {
    let message = line.strip_prefix(MARKER);
    if message.is_none() && !line.trim().is_empty() {
        log_chatter(line);
    }
    message.map(Into::into)
}

fn log_chatter(line: &str) {
    log::debug!("driver: {}", line.trim_end());
}
