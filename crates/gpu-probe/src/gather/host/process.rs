//! Runs a program that may hang, crash, flood its output, or leave a child holding its pipes.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender, TryRecvError};
use std::thread;
use std::time::{Duration, Instant};

use super::{Answer, Fault, Reply};

const MAX_OUTPUT_BYTES: usize = 4 << 20;
/// How long to wait for output before looking whether the program has exited.
const EXIT_CHECK_INTERVAL: Duration = Duration::from_millis(5);
/// How long pipes may stay silent after the program has ended, before they are given up on.
const LINGER: Duration = Duration::from_millis(200);

enum Chunk {
    Stdout(Vec<u8>),
    Stderr(Vec<u8>),
}

/// What a program has printed so far.
#[derive(Default)]
struct Printed {
    stdout: Vec<u8>,
    stderr: Vec<u8>,
}

impl Printed {
    fn add(&mut self, chunk: Chunk) -> Result<(), Fault> {
        match chunk {
            Chunk::Stdout(bytes) => self.stdout.extend(bytes),
            Chunk::Stderr(bytes) => self.stderr.extend(bytes),
        }
        if self.stdout.len().max(self.stderr.len()) > MAX_OUTPUT_BYTES {
            let limit = MAX_OUTPUT_BYTES >> 20;
            return Err(Fault::Failed(format!("printed more than {limit} MiB")));
        }
        Ok(())
    }
}

/// Whether a program has printed all that is wanted of it, so that its exit need not be awaited.
type IsDone = fn(&[u8]) -> bool;

pub(super) fn run(
    program: &Path,
    args: &[impl AsRef<OsStr>],
    deadline: Instant,
    is_done: IsDone,
) -> Answer {
    let mut command = Command::new(program);
    command.args(args).stdin(Stdio::null()).stdout(Stdio::piped()).stderr(Stdio::piped());
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command
        .spawn()
        .map_err(|error| Fault::Failed(format!("cannot start {}: {error}", program.display())))?;
    let (sender, chunks) = mpsc::sync_channel(16);
    forward(child.stdout.take(), Chunk::Stdout, sender.clone());
    forward(child.stderr.take(), Chunk::Stderr, sender);

    let mut printed = Printed::default();
    let ended = collect(&mut child, &chunks, &mut printed, deadline, is_done);
    let has_exited = matches!(child.try_wait(), Ok(Some(_)));
    let are_pipes_closed = matches!(chunks.try_recv(), Err(TryRecvError::Disconnected));
    if !has_exited || !are_pipes_closed {
        abandon(child);
    }

    let status = ended?;
    let exit = status.code().ok_or_else(|| Fault::Failed(format!("crashed ({status})")))?;
    Ok(Reply {
        text: String::from_utf8_lossy(&printed.stdout).into_owned(),
        stderr: String::from_utf8_lossy(&printed.stderr).into_owned(),
        exit,
        found_at: None,
    })
}

/// Reads `pipe` on a thread of its own, because a read cannot be given a deadline.
fn forward(
    pipe: Option<impl Read + Send + 'static>,
    as_chunk: fn(Vec<u8>) -> Chunk,
    sender: SyncSender<Chunk>,
) {
    let Some(mut pipe) = pipe else { return };
    // With no thread the pipe closes, and the program's output is seen to be missing.
    let _ = thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if sender.send(as_chunk(buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    });
}

fn collect(
    child: &mut Child,
    chunks: &Receiver<Chunk>,
    printed: &mut Printed,
    deadline: Instant,
    is_done: IsDone,
) -> Result<ExitStatus, Fault> {
    let mut ended = None;
    loop {
        let received = chunks.recv_timeout(EXIT_CHECK_INTERVAL);
        let is_closed = matches!(received, Err(RecvTimeoutError::Disconnected));
        if let Ok(chunk) = received {
            printed.add(chunk)?;
            if is_done(&printed.stdout) {
                return Ok(ExitStatus::default());
            }
        }
        if ended.is_none() {
            ended = child.try_wait()?.map(|status| (status, Instant::now()));
        }
        let is_late = Instant::now() >= deadline;
        match ended {
            Some((status, at)) if is_closed || is_late || at.elapsed() > LINGER => {
                return Ok(status);
            }
            None if is_late => return Err(Fault::TimedOut),
            _ if is_closed => thread::sleep(Duration::from_micros(200)),
            _ => {}
        }
    }
}

/// Kills the program and what it started, without waiting: one stuck in a driver never dies.
fn abandon(mut child: Child) {
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(
        rustix::process::Pid::from_child(&child),
        rustix::process::Signal::KILL,
    );
    let _ = child.kill();
    let _ = thread::Builder::new().spawn(move || child.wait());
}
