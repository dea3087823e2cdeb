//! Runs a command that loads drivers in a child process, so that a hang or crash ends in a message.
//!
//! The child is this binary with the same arguments. It prints events on marked lines, and any
//! other line is a driver's chatter.

use std::io::{self, BufRead, BufReader, Read, Write};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError};
use std::time::{Duration, Instant};
use std::{env, thread};

use anyhow::{Context, Result, bail};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::args::Global;
use crate::output::{Exit, Output};

const MARKER: &str = "hwid-event ";
const MAX_LINE_BYTES: u64 = 16 << 20;

#[derive(Serialize, Deserialize)]
pub(crate) enum Event {
    Line(String),
    Note(String),
    /// One element of the JSON array that several workers make together.
    Item(Value),
    /// What is about to happen, and how far the work has come. It shows that the worker is alive.
    Doing {
        what: String,
        done: usize,
        of: usize,
    },
    Done(Exit),
}

pub(crate) fn send(event: &Event) {
    // One write, after a line break, so that a driver's chatter cannot get into the line.
    let line = format!("\n{MARKER}{}\n", serde_json::to_string(event).unwrap_or_default());
    let _ = io::stdout().lock().write_all(line.as_bytes());
}

/// A hung kernel must not outlive a parent that was killed.
pub(crate) fn die_with_parent() {
    thread::spawn(|| {
        let _ = io::copy(&mut io::stdin(), &mut io::sink());
        std::process::exit(Exit::Error as i32);
    });
}

/// `options` are for the subcommand. Returns how the worker ended, and its items.
pub(crate) fn supervise(
    global: &Global,
    options: &[String],
    timeout: Duration,
    output: Output,
) -> Result<(Exit, Vec<Value>)> {
    let mut arguments: Vec<_> = env::args_os().skip(1).collect();
    let end_of_options =
        arguments.iter().position(|argument| argument == "--").unwrap_or(arguments.len());
    arguments.splice(end_of_options..end_of_options, options.iter().map(Into::into));
    let mut child = Command::new(env::current_exe()?)
        .arg("--worker")
        .args(console::colors_enabled().then_some("--worker-colour"))
        .args(arguments)
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(if global.verbose { Stdio::inherit() } else { Stdio::null() })
        .spawn()
        .context("cannot start a process for the drivers")?;
    let events =
        read_events(child.stdout.take().context("the worker has no stdout")?, global.verbose);
    let bar =
        ProgressBar::hidden().with_style(ProgressStyle::with_template("{bar:20} {wide_msg}")?);
    let result = relay(&events, &mut child, timeout, &bar, output);
    bar.finish_and_clear();
    // It is not awaited: a process that is stuck in a driver may never die.
    let _ = child.kill();
    result
}

/// Each event, and whether it is the worker's own.
fn read_events(stdout: impl Read + Send + 'static, is_verbose: bool) -> Receiver<(Event, bool)> {
    let (sender, events) = mpsc::sync_channel(64);
    thread::spawn(move || {
        let (mut reader, mut bytes) = (BufReader::new(stdout), Vec::new());
        while let Ok(1..) = reader.by_ref().take(MAX_LINE_BYTES).read_until(b'\n', &mut bytes) {
            let line = String::from_utf8_lossy(&bytes);
            let event =
                match line.strip_prefix(MARKER).and_then(|json| serde_json::from_str(json).ok()) {
                    Some(event) => Some((event, true)),
                    None => (is_verbose && !line.trim().is_empty())
                        .then(|| (Event::Note(format!("driver: {}", line.trim_end())), false)),
                };
            if event.is_some_and(|event| sender.send(event).is_err()) {
                break;
            }
            bytes.clear();
        }
    });
    events
}

fn relay(
    events: &Receiver<(Event, bool)>,
    child: &mut Child,
    timeout: Duration,
    bar: &ProgressBar,
    output: Output,
) -> Result<(Exit, Vec<Value>)> {
    let mut items = Vec::new();
    let mut doing = String::from("loading the drivers");
    let mut deadline = Instant::now() + timeout;
    loop {
        let wait = deadline.checked_duration_since(Instant::now()).ok_or(RecvTimeoutError::Timeout);
        let (event, is_own) = match wait.and_then(|wait| events.recv_timeout(wait)) {
            Ok(received) => received,
            Err(RecvTimeoutError::Timeout) => {
                bail!(
                    "{doing}: timed out after {timeout:?}, so the kernel or driver hangs; if it is only slow, raise --timeout"
                )
            }
            Err(RecvTimeoutError::Disconnected) => {
                let _ = child.kill();
                bail!(
                    "{doing}: the kernel or driver crashed ({}); --verbose shows what it said",
                    child.wait()?
                )
            }
        };
        match event {
            Event::Line(text) => bar.suspend(|| output.line(&text))?,
            Event::Note(text) => bar.suspend(|| output.note(&text)),
            Event::Item(item) => items.push(item),
            Event::Done(exit) => return Ok((exit, items)),
            Event::Doing { what, done, of } => {
                doing = hwid_core::text::printable(&what);
                if bar.length().is_none() {
                    // Draws only if stderr is a terminal.
                    bar.set_draw_target(ProgressDrawTarget::stderr());
                }
                bar.set_length(of.max(1) as u64);
                bar.set_position(done as u64);
                bar.set_message(doing.clone());
            }
        }
        if is_own {
            deadline = Instant::now() + timeout;
        }
    }
}
