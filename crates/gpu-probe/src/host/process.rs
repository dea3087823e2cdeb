//! Runs a program that may hang, crash, flood its output, or leave a child holding its pipes.

use std::ffi::OsStr;
use std::io::Read;
use std::path::Path;
use std::process::{Child, Command, ExitStatus, Stdio};
use std::sync::mpsc::{self, Receiver, RecvTimeoutError, SyncSender};
use std::thread;
use std::time::{Duration, Instant};

use super::{Answer, Fault, Reply};

const MAX_OUTPUT_BYTES: usize = 4 << 20;
const POLL: Duration = Duration::from_millis(5);
/// How long pipes may stay silent after the program has ended, before they are given up on.
const LINGER: Duration = Duration::from_millis(200);

/// Which stream, and some of its bytes.
type Chunk = (usize, Vec<u8>);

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
    forward(0, child.stdout.take(), sender.clone());
    forward(1, child.stderr.take(), sender);
    let mut streams = [Vec::new(), Vec::new()];
    let ended = collect(&mut child, &chunks, &mut streams, deadline, is_done);
    if !matches!(child.try_wait(), Ok(Some(_)))
        || chunks.try_recv() != Err(mpsc::TryRecvError::Disconnected)
    {
        abandon(child);
    }
    let [text, stderr] = streams.map(|bytes| String::from_utf8_lossy(&bytes).into_owned());
    let status = ended?;
    let exit = status.code().ok_or_else(|| Fault::Failed(format!("crashed ({status})")))?;
    Ok(Reply { text, stderr, exit, found_at: None })
}

fn forward(stream: usize, pipe: Option<impl Read + Send + 'static>, sender: SyncSender<Chunk>) {
    let Some(mut pipe) = pipe else { return };
    // With no thread the pipe closes, and the program's output is seen to be missing.
    let _ = thread::Builder::new().spawn(move || {
        let mut buffer = vec![0; 64 << 10];
        while let Ok(length @ 1..) = pipe.read(&mut buffer) {
            if sender.send((stream, buffer[..length].to_vec())).is_err() {
                break;
            }
        }
    });
}

fn collect(
    child: &mut Child,
    chunks: &Receiver<Chunk>,
    streams: &mut [Vec<u8>; 2],
    deadline: Instant,
    is_done: IsDone,
) -> Result<ExitStatus, Fault> {
    let mut ended = None;
    loop {
        let received = chunks.recv_timeout(POLL);
        let is_closed = received == Err(RecvTimeoutError::Disconnected);
        if let Ok((stream, bytes)) = received {
            streams[stream].extend(bytes);
            if streams[stream].len() > MAX_OUTPUT_BYTES {
                return Err(Fault::Failed(format!(
                    "printed more than {} MiB",
                    MAX_OUTPUT_BYTES >> 20
                )));
            }
            if stream == 0 && is_done(&streams[0]) {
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
