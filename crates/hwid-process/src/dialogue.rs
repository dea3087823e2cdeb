//! A process that stays alive, and is talked to in lines.

use std::collections::VecDeque;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TrySendError};
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use crate::process::{Handle, in_background, piped};

/// So many pieces of input, and so many messages, may wait in memory.
const QUEUE_LENGTH: usize = 4;
const KEPT_STDERR_LINES: usize = 64;
const MAX_STDERR_LINE_BYTES: u64 = 8 << 10;

/// A process whose lines of output are read as `Message`s. No call blocks beyond its timeout,
/// whatever the process does. Dropping this kills the process.
#[derive(Debug)]
pub struct Dialogue<Message> {
    process: Handle,
    /// `None` once it is closed.
    input: Option<SyncSender<Vec<u8>>>,
    messages: Receiver<Message>,
    /// The last lines, each with the time at which it came.
    stderr: Arc<Mutex<VecDeque<(Instant, String)>>>,
    /// Nothing is ever sent. It is closed when stderr is.
    stderr_is_open: Receiver<()>,
}

impl<Message: Send + 'static> Dialogue<Message> {
    /// A longer line of output is passed on in pieces of this size.
    pub const MAX_LINE_BYTES: u64 = 64 << 20;

    /// Starts `command`. As soon as it prints a line, `on_stdout` or `on_stderr` gets that, on
    /// another thread. A line that is whole ends in its line break.
    ///
    /// # Errors
    ///
    /// If it cannot be started.
    pub fn start(
        command: &mut Command,
        mut on_stdout: impl FnMut(&str) -> Option<Message> + Send + 'static,
        on_stderr: fn(&str),
    ) -> io::Result<Self> {
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        let (input, pieces) = mpsc::sync_channel::<Vec<u8>>(QUEUE_LENGTH);
        let (sender, messages) = mpsc::sync_channel(QUEUE_LENGTH);
        let (while_open, stderr_is_open) = mpsc::channel();
        let process = Handle::spawn(command, drop)?;
        let dialogue =
            Self { process, input: Some(input), messages, stderr: Arc::default(), stderr_is_open };
        let child = &dialogue.process.0;

        let mut stdin = piped(child.take_stdin())?;
        in_background(move || drop(pieces.iter().try_for_each(|piece| stdin.write_all(&piece))))?;

        let stdout = lines(piped(child.take_stdout())?, Self::MAX_LINE_BYTES);
        in_background(move || {
            let mut messages = stdout.filter_map(|line| on_stdout(&line));
            let _ = messages.try_for_each(|message| sender.send(message));
        })?;

        let stderr = lines(piped(child.take_stderr())?, MAX_STDERR_LINE_BYTES);
        let kept = dialogue.stderr.clone();
        in_background(move || {
            for line in stderr.filter(|line| !line.trim().is_empty()) {
                on_stderr(&line);
                let mut kept = kept.lock().unwrap_or_else(PoisonError::into_inner);
                if kept.len() == KEPT_STDERR_LINES {
                    kept.pop_front();
                }
                kept.push_back((Instant::now(), line.trim_end().into()));
            }
            drop(while_open);
        })?;
        Ok(dialogue)
    }

    /// Queues `bytes` for the process's input.
    ///
    /// # Errors
    ///
    /// If the process has yet to read what was sent before, or its input is closed.
    pub fn send(&self, bytes: Vec<u8>) -> Result<(), TrySendError<Vec<u8>>> {
        match &self.input {
            Some(input) => input.try_send(bytes),
            None => Err(TrySendError::Disconnected(bytes)),
        }
    }

    /// Closes the process's input, after what has been sent.
    pub fn close_input(&mut self) {
        self.input = None;
    }

    /// The next message.
    ///
    /// # Errors
    ///
    /// If none comes within `timeout`, or the process has closed its output.
    pub fn receive(&self, timeout: Duration) -> Result<Message, RecvTimeoutError> {
        self.messages.recv_timeout(timeout)
    }

    /// The last lines of its standard error that came after `since`, less any blank ones. It gets
    /// `patience` to finish saying them.
    pub fn last_words(&self, since: Instant, patience: Duration) -> Vec<String> {
        let _ = self.stderr_is_open.recv_timeout(patience);
        let kept = self.stderr.lock().unwrap_or_else(PoisonError::into_inner);
        kept.iter().filter(|(came, _)| *came >= since).map(|(_, line)| line.clone()).collect()
    }

    /// The process itself.
    pub fn handle(&self) -> &Handle {
        &self.process
    }
}

impl<Message> Drop for Dialogue<Message> {
    fn drop(&mut self) {
        self.process.kill();
    }
}

fn lines(pipe: impl Read, max_bytes: u64) -> impl Iterator<Item = String> {
    let mut reader = BufReader::new(pipe);
    std::iter::from_fn(move || {
        let mut line = Vec::new();
        let length = reader.by_ref().take(max_bytes).read_until(b'\n', &mut line).ok()?;
        (length > 0).then(|| String::from_utf8_lossy(&line).into_owned())
    })
}
