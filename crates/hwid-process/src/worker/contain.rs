//! Runs a command in a child, such that nothing that it starts outlives it.

use std::fs::File;
use std::io;
use std::process::Command;
use std::time::{Duration, Instant};

use super::ROLE_VARIABLE;
use super::serve::{is_abandoned, is_serving};
use crate::{End, Supervisor, isolate};

/// Like [`Supervisor::run_into`], and then ends every process that `command` has left running. It
/// gives the command's wall time too.
///
/// Call it in a child that [serves to the end](super::serve_to_the_end), and has no other children.
/// The command is then [stopped](End::Stopped) if the parent dies. On Linux, even a process that has
/// left the command's group is ended. Without Unix, only the command itself is.
///
/// # Errors
///
/// If it cannot be started or waited for, or if this process is not serving.
pub fn run_contained(
    supervisor: Supervisor,
    command: &mut Command,
    stdout: &File,
    stderr: &File,
) -> io::Result<(End, Duration)> {
    if !is_serving() {
        return Err(io::Error::other("only a worker can contain a command"));
    }
    forbid_core_dumps();
    orphans::adopt();
    // The command may be a program that has workers of its own.
    isolate(command.env_remove(ROLE_VARIABLE));

    let start = Instant::now();
    let (process, end) = supervisor.stop_when(&is_abandoned).watch_into(command, stdout, stderr)?;
    let time = start.elapsed();
    process.signal_group(crate::process::Signal::Kill);
    orphans::end();
    Ok((end?, time))
}

/// A crash is expected here, and its dump would land in the command's folder.
fn forbid_core_dumps() {
    #[cfg(unix)]
    {
        use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
        let _ = setrlimit(Resource::Core, Rlimit { current: Some(0), ..getrlimit(Resource::Core) });
    }
}

#[cfg(target_os = "linux")]
mod orphans {
    use std::time::{Duration, Instant};
    use std::{fs, thread};

    use rustix::process::{self as unix, Pid, WaitOptions};

    /// A process that is stuck in a driver never dies.
    const PATIENCE: Duration = Duration::from_secs(2);

    /// Has every descendant whose parent ends become a child of this process.
    pub(super) fn adopt() {
        let _ = unix::set_child_subreaper(Some(unix::getpid()));
    }

    /// Kills the children of this process, and then theirs as it inherits them.
    pub(super) fn end() {
        let start = Instant::now();
        // Waiting fails once there is no child left.
        while let Ok(reaped) = unix::wait(WaitOptions::NOHANG)
            && start.elapsed() < PATIENCE
        {
            if reaped.is_none() {
                for child in children() {
                    let _ = unix::kill_process(child, unix::Signal::KILL);
                }
                thread::sleep(Duration::from_millis(1));
            }
        }
    }

    fn children() -> Vec<Pid> {
        let own = std::process::id().to_string();
        let as_child = |entry: fs::DirEntry| {
            let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
            let stat = fs::read(entry.path().join("stat")).ok()?;
            // The name is in parentheses and may hold anything. The state and the parent follow it.
            let stat = String::from_utf8_lossy(&stat);
            let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?;
            (parent == own).then_some(pid)
        };
        fs::read_dir("/proc").into_iter().flatten().flatten().filter_map(as_child).collect()
    }
}

#[cfg(not(target_os = "linux"))]
mod orphans {
    pub(super) fn adopt() {}

    pub(super) fn end() {}
}
