//! The child's side.

use std::io::{self, BufRead, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc;
use std::time::Duration;
use std::{env, process, thread};

use serde::Serialize;
use serde::de::DeserializeOwned;

use super::{MARKER, Message, ROLE_VARIABLE};

static IS_SERVING: AtomicBool = AtomicBool::new(false);
static IS_ABANDONED: AtomicBool = AtomicBool::new(false);

/// How long a child that tidies up may outlive its parent.
const TIME_TO_TIDY_UP: Duration = Duration::from_secs(30);

/// If this process is a [`Child`](super::Child) with this `role`, answers its parent's requests
/// with `handle`, and ends the process when the parent is gone. Otherwise it returns at once.
///
/// Call it at the top of `main`, before any arguments are parsed.
pub fn serve<Request: DeserializeOwned, Reply: Serialize>(
    role: &str,
    handle: impl FnMut(Request) -> Reply,
) {
    serve_with_grace(role, handle, Duration::ZERO);
}

/// Like [`serve`], for a child that must tidy up. Once the parent is gone, it finishes its request
/// and drops `handle` before it ends.
///
/// Start it as [isolated](super::Child::start_isolated), which keeps the terminal's Ctrl-C from it.
pub fn serve_to_the_end<Request: DeserializeOwned, Reply: Serialize>(
    role: &str,
    handle: impl FnMut(Request) -> Reply,
) {
    serve_with_grace(role, handle, TIME_TO_TIDY_UP);
}

fn serve_with_grace<Request: DeserializeOwned, Reply: Serialize>(
    role: &str,
    mut handle: impl FnMut(Request) -> Reply,
    grace: Duration,
) {
    if env::var_os(ROLE_VARIABLE).is_none_or(|own| own != role) {
        return;
    }
    IS_SERVING.store(true, Ordering::Relaxed);
    // Another thread reads, so that a kernel that hangs cannot outlive a parent that was killed.
    let (sender, requests) = mpsc::channel();
    thread::spawn(move || {
        for line in io::stdin().lock().lines().map_while(Result::ok) {
            let _ = sender.send(line);
        }
        if !grace.is_zero() {
            IS_ABANDONED.store(true, Ordering::Relaxed);
            drop(sender);
            thread::sleep(grace);
        }
        process::exit(0);
    });
    for line in requests {
        match serde_json::from_str(&line) {
            Ok(request) => send(&Message::Reply(handle(request))),
            Err(error) => {
                let _ = writeln!(io::stderr(), "the worker is of another version: {error}");
                break;
            }
        }
    }
    if is_abandoned() {
        drop(handle);
        process::exit(0);
    }
    process::exit(2);
}

pub(super) fn is_serving() -> bool {
    IS_SERVING.load(Ordering::Relaxed)
}

pub(super) fn is_abandoned() -> bool {
    IS_ABANDONED.load(Ordering::Relaxed)
}

/// Whether this process was started as a [`Child`](super::Child), in whichever role.
pub fn is_child() -> bool {
    env::var_os(ROLE_VARIABLE).is_some()
}

/// Tells the parent which stage of a request has begun, in words such as `loading the drivers`.
///
/// Each stage has a whole timeout to itself, and a crash or hang is reported with its name. Outside
/// a child this does nothing.
pub fn announce(stage: &str) {
    if is_serving() {
        send(&Message::<()>::Stage(stage.into()));
    }
}

fn send<Reply: Serialize>(message: &Message<Reply>) {
    // One write, after a line break, keeps a driver's chatter from getting into the line.
    let line = format!("\n{MARKER}{}\n", serde_json::to_string(message).unwrap_or_default());
    let _ = io::stdout().lock().write_all(line.as_bytes());
}
