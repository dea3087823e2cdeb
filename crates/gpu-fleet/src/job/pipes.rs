//! The pipes to a job, and what its lines mean.

use std::io;
use std::process::Command;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use hwid_process::Dialogue;

use super::script::{EXITED, STARTED};
use crate::names::last_words;
use crate::protocol::{AgentReply, MARKER, MAX_LINE_BYTES};

/// How long the command is given to finish what it was saying, and to die.
const MOMENT: Duration = Duration::from_secs(2);

/// A line of a job's output that means something.
pub(super) enum JobEvent {
    Started { node: String },
    Reply(AgentReply),
    Exited { status: Option<u8> },
    Unreadable(String),
}

pub(super) struct Pipes {
    pub dialogue: Dialogue<JobEvent>,
    opened_at: Instant,
    last_sign_of_life: Arc<Mutex<Instant>>,
}

impl Pipes {
    pub(super) fn spawn(command: &mut Command) -> io::Result<Self> {
        let opened_at = Instant::now();
        let last_sign_of_life = Arc::new(Mutex::new(opened_at));
        let heard_at = last_sign_of_life.clone();
        let on_line = move |line: &str| {
            let event = event_of(line)?;
            *lock(&heard_at) = Instant::now();
            (!matches!(event, JobEvent::Reply(AgentReply::Alive))).then_some(event)
        };
        Ok(Self {
            dialogue: Dialogue::start(command, on_line, |_| {})?,
            opened_at,
            last_sign_of_life,
        })
    }

    pub(super) fn note_sign_of_life(&self) {
        *lock(&self.last_sign_of_life) = Instant::now();
    }

    pub(super) fn silence(&self) -> Duration {
        lock(&self.last_sign_of_life).elapsed()
    }

    /// What the command has last said on stderr.
    pub(super) fn last_words(&self) -> Option<String> {
        last_words(&self.dialogue.last_words(self.opened_at, MOMENT).join("\n"))
    }

    /// Closes the job's stdin, which tells the agent to end. Returns whether the command then did.
    pub(super) fn close(&mut self, patience: Duration) -> bool {
        self.dialogue.close_input();
        self.dialogue.handle().wait(patience).is_some()
    }
}

impl Drop for Pipes {
    fn drop(&mut self) {
        self.dialogue.handle().kill();
        self.dialogue.handle().wait(MOMENT);
    }
}

fn lock(time: &Mutex<Instant>) -> MutexGuard<'_, Instant> {
    time.lock().unwrap_or_else(PoisonError::into_inner)
}

/// `None` for what a prolog or a login script prints, which may also stand before a marker.
fn event_of(line: &str) -> Option<JobEvent> {
    // A last line that was cut short means nothing, but one that is too long is a fault.
    if !line.ends_with('\n') {
        let fault = format!("a line is past {} MiB", MAX_LINE_BYTES >> 20);
        return (line.len() as u64 >= MAX_LINE_BYTES).then_some(JobEvent::Unreadable(fault));
    }
    let line = line.trim_end();
    if let Some((_, json)) = line.split_once(MARKER) {
        if let Err(error) = hwid_core::text::check_few_values(json) {
            return Some(JobEvent::Unreadable(error.to_string()));
        }
        return Some(match serde_json::from_str(json) {
            Ok(reply) => JobEvent::Reply(reply),
            Err(error) => JobEvent::Unreadable(error.to_string()),
        });
    }
    if let Some((_, node)) = line.split_once(STARTED) {
        return Some(JobEvent::Started { node: node.into() });
    }
    line.split_once(EXITED).map(|(_, status)| JobEvent::Exited { status: status.parse().ok() })
}
