//! The end of a job that is on the node. It does what its client asks, and ends when the client does.

mod running;
mod tuning;
mod workplace;

use std::io::{self, BufReader, Write};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{self, SyncSender};
use std::thread;
use std::time::Duration;

use gpu_probe::Probe;
use workplace::Workplace;

use crate::protocol::{self, AgentReply, AgentRequest, MARKER};

const HEARTBEAT: Duration = Duration::from_secs(5);
/// A node that is busy with other jobs can need far longer for a probe than a desktop does.
const PROBE_TIMEOUT: Duration = Duration::from_secs(60);

/// Serves one job on stdin and stdout, until stdin ends. This is what `hwid fleet agent` does on a
/// node, and no other program needs it.
///
/// `hwid` is the running binary. The working folder must be the job's own, and is filled with files.
///
/// # Errors
///
/// If stdout cannot be written, or no thread can be started.
pub fn serve(probe: Probe, hwid: &Path) -> io::Result<()> {
    let probe = probe.timeout(PROBE_TIMEOUT);
    let has_client_gone = Arc::new(AtomicBool::new(false));
    let (sender, requests) = mpsc::sync_channel(4);
    let flag = has_client_gone.clone();
    thread::Builder::new().spawn(move || {
        read_requests(&sender);
        flag.store(true, Ordering::Relaxed);
    })?;
    say(&AgentReply::Ready { version: protocol::VERSION })?;
    thread::Builder::new().spawn(|| {
        while say(&AgentReply::Alive).is_ok() {
            thread::sleep(HEARTBEAT);
        }
    })?;

    let mut workplace = Workplace::new(std::env::current_dir()?, hwid.into(), has_client_gone);
    for request in requests {
        if let Err(error) = request.and_then(|request| answer(request, &mut workplace, &probe)) {
            return say(&AgentReply::Fault(format!("on the node: {error}")));
        }
    }
    Ok(())
}

fn read_requests(requests: &SyncSender<io::Result<AgentRequest>>) {
    let mut stdin = BufReader::new(io::stdin());
    while let Some(line) = protocol::read_line(&mut stdin) {
        let request = serde_json::from_str(line.strip_prefix(MARKER).unwrap_or(&line));
        if requests.send(request.map_err(Into::into)).is_err() {
            return;
        }
    }
}

fn answer(request: AgentRequest, workplace: &mut Workplace, probe: &Probe) -> io::Result<()> {
    match request {
        AgentRequest::Probe => say(&AgentReply::Inventory(probe.detect())),
        AgentRequest::Capture => say(&AgentReply::Capture(probe.capture().to_string())),
        AgentRequest::Enter { folder, allows_software } => {
            workplace.enter(&folder, allows_software)
        }
        AgentRequest::Put(chunk) => workplace.put(&chunk),
        AgentRequest::Check { files } => {
            say(&AgentReply::Checked { differing: workplace.first_differing(files) })
        }
        AgentRequest::Tune { spec, flags } => {
            say(&AgentReply::Tuned(tuning::tune(workplace, &spec, &flags)?))
        }
        AgentRequest::Run { command, fetch, time_limit } => {
            running::run(workplace, &command, &fetch, time_limit)
        }
    }
}

fn say(reply: &AgentReply) -> io::Result<()> {
    let mut stdout = io::stdout().lock();
    stdout.write_all(protocol::to_line(reply).as_bytes())?;
    stdout.flush()
}
