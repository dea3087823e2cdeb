//! One running process, and the signals that end or pause it.

use std::io;
use std::process::{Command, ExitStatus};
use std::sync::Arc;
use std::thread;
use std::time::{Duration, Instant};

use shared_child::SharedChild;

/// Gives `command` a process group of its own, so that what it starts is ended or paused with it.
///
/// The terminal's Ctrl-C then no longer reaches it, and it cannot ask for a password. Only Unix has
/// such groups. Elsewhere this does nothing.
pub fn isolate(command: &mut Command) -> &mut Command {
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(command, 0);
    command
}

/// Lets any thread kill, pause or wait for a process.
#[derive(Clone, Debug)]
pub struct Handle(pub(crate) Arc<SharedChild>);

pub(crate) enum Signal {
    Terminate,
    Kill,
    Stop,
    Continue,
}

impl Handle {
    /// Starts `command`, with a thread that reaps it and then calls `on_exit`.
    pub(crate) fn spawn(
        command: &mut Command,
        on_exit: impl FnOnce(io::Result<ExitStatus>) + Send + 'static,
    ) -> io::Result<Self> {
        let handle = Self(Arc::new(SharedChild::spawn(command)?));
        let child = handle.0.clone();
        in_background(move || on_exit(child.wait())).inspect_err(|_| handle.kill())?;
        Ok(handle)
    }

    /// Kills the process alone, and does not wait for it. It may have exited already.
    pub fn kill(&self) {
        let _ = self.0.kill();
    }

    /// How the process has exited, if it does so within `patience`.
    pub fn wait(&self, patience: Duration) -> Option<ExitStatus> {
        let start = Instant::now();
        loop {
            let status = self.0.try_wait().unwrap_or_default();
            if status.is_some() || start.elapsed() >= patience {
                return status;
            }
            thread::sleep(Duration::from_millis(1));
        }
    }

    /// Stops or continues an [isolated](isolate) process, with all that it has started. Any other
    /// process keeps running.
    pub fn set_paused(&self, is_paused: bool) {
        // Once a process is reaped, its number may be another's.
        if let Ok(None) = self.0.try_wait() {
            self.signal_group(if is_paused { Signal::Stop } else { Signal::Continue });
        }
    }

    /// Whether the process leads a group of its own, which then got the signal.
    #[cfg(unix)]
    pub(crate) fn signal_group(&self, signal: Signal) -> bool {
        use rustix::process as unix;

        let signal = match signal {
            Signal::Terminate => unix::Signal::TERM,
            Signal::Kill => unix::Signal::KILL,
            Signal::Stop => unix::Signal::STOP,
            Signal::Continue => unix::Signal::CONT,
        };
        let leader = i32::try_from(self.0.id()).ok().and_then(unix::Pid::from_raw);
        leader.is_some_and(|leader| unix::kill_process_group(leader, signal).is_ok())
    }

    #[cfg(not(unix))]
    pub(crate) fn signal_group(&self, _: Signal) -> bool {
        false
    }
}

/// A wait, a read or a write cannot be given a deadline, so each gets a thread.
pub(crate) fn in_background(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().spawn(work).map(drop)
}

pub(crate) fn piped<Pipe>(pipe: Option<Pipe>) -> io::Result<Pipe> {
    pipe.ok_or_else(|| io::Error::other("it has no pipes"))
}
