//! One job, from its submission to its removal.

use std::sync::mpsc::{RecvTimeoutError, TrySendError};
use std::thread;
use std::time::{Duration, Instant};

use gpu_probe::Inventory;

use super::Setback;
use super::pipes::{JobEvent, Pipes};
use crate::kind::FoundGpu;
use crate::protocol::{self, AgentReply, AgentRequest};
use crate::scheduler::{JobCommand, NoLaunch, Patience, Submission};
use crate::{Fleet, FleetProgress, GpuKind};

const POLL: Duration = Duration::from_millis(20);
/// The agent speaks every few seconds. A node that has lost power or its network never closes a pipe.
const LONGEST_SILENCE: Duration = Duration::from_secs(60);
const TIME_TO_EXIT: Duration = Duration::from_secs(10);
const BINARY_PIECE_BYTES: usize = 64 << 10;

/// What srun says where an account, a group or a QOS may not use a partition.
const SHUT_OUT: [&str; 4] =
    ["account/partition", "not permitted", "permission denied", "Invalid qos"];

/// A job that may have been submitted. It is removed from the scheduler when this is dropped.
pub(crate) struct Connection<'a> {
    fleet: &'a Fleet,
    job: &'a Submission<'a>,
    attempt: u32,
    launch: Option<JobCommand>,
    pipes: Option<Pipes>,
    started_at: Option<Instant>,
    is_agent_ready: bool,
    has_ended: bool,
    node: Option<String>,
}

impl<'a> Connection<'a> {
    pub(super) fn new(fleet: &'a Fleet, job: &'a Submission<'a>, attempt: u32) -> Self {
        Self {
            fleet,
            job,
            attempt,
            launch: None,
            pipes: None,
            started_at: None,
            is_agent_ready: false,
            has_ended: false,
            node: None,
        }
    }

    /// Where the job is or was. `None` if it never got a node.
    pub(crate) fn node(&self) -> Option<&str> {
        self.node.as_deref()
    }

    /// 1 for the first job of its order, 2 for the next, and so on.
    pub(crate) fn attempt(&self) -> u32 {
        self.attempt
    }

    /// How long a command may take, if its output is still to come back within the job's limit.
    pub(crate) fn time_for_command(&self) -> Duration {
        let used = self.started_at.map(|start| start.elapsed()).unwrap_or_default();
        let left = self.job.time_limit.saturating_sub(used);
        left - (left / 4).min(Duration::from_secs(20))
    }

    /// Submits the job, and waits for it to leave the queue.
    pub(super) fn start(&mut self) -> Result<(), Setback> {
        let deadline = Instant::now() + self.job.queue_timeout;
        let patience = Patience { deadline, is_stopped: &|| self.fleet.is_stopped() };
        let mut launch = match self.fleet.scheduler.launch(self.job, &patience) {
            Ok(launch) => launch,
            Err(NoLaunch { setback, node }) => {
                self.node = node;
                return Err(setback);
            }
        };
        let program = launch.command.get_program().to_string_lossy().into_owned();
        let pipes = Pipes::spawn(&mut launch.command)
            .map_err(|error| Setback::Unreached(format!("cannot run {program}: {error}")))?;
        self.node = launch.node.take();
        // A pod that has only just made the deadline still needs a moment for the command in it.
        let deadline =
            if self.node.is_some() { Instant::now() + LONGEST_SILENCE } else { deadline };
        (self.launch, self.pipes) = (Some(launch), Some(pipes));

        loop {
            match self.poll()? {
                Some(JobEvent::Started { node }) => {
                    self.node.get_or_insert(hwid_core::text::excerpt(&node, 253));
                    self.started_at = Some(Instant::now());
                    return Ok(());
                }
                _ if Instant::now() < deadline => {}
                _ if self.node.is_some() => return Err(Self::silent()),
                _ => {
                    let why = self.fleet.scheduler.why_waiting(&self.job.name);
                    return Err(Setback::still_queued(self.job, &why));
                }
            }
        }
    }

    /// Sends the binary, if there is one to send, and waits for it to answer as the agent.
    pub(super) fn start_agent(&mut self, binary: Option<&[u8]>) -> Result<(), Setback> {
        for piece in binary.unwrap_or_default().chunks(BINARY_PIECE_BYTES) {
            self.write(piece.to_vec())?;
        }
        match self.receive()? {
            AgentReply::Ready { version: protocol::VERSION } => {
                self.is_agent_ready = true;
                Ok(())
            }
            AgentReply::Ready { .. } => Err(Setback::NodeFault(
                "its hwid is of a release that cannot talk to this one; use the same at both ends"
                    .into(),
            )),
            _ => Err(Setback::out_of_turn()),
        }
    }

    /// Lets the job end by itself, after a whole result.
    pub(super) fn finish(&mut self) {
        self.has_ended = self.pipes.as_mut().is_some_and(|pipes| pipes.close(TIME_TO_EXIT));
    }

    /// Checks that the job has a working GPU of this kind, and returns its node's inventory.
    pub(crate) fn expect_kind(&mut self, kind: &GpuKind) -> Result<Inventory, Setback> {
        let inventory = self.probe()?;
        let found = FoundGpu::of(&inventory, self.fleet)?;
        if found.model != kind.model {
            let reason = format!("the job was given a {}, and not a {}", found.model, kind.model);
            return Err(Setback::NodeFault(reason));
        }
        Ok(inventory)
    }

    pub(crate) fn probe(&mut self) -> Result<Inventory, Setback> {
        match self.ask(&AgentRequest::Probe)? {
            AgentReply::Inventory(inventory) => Ok(inventory),
            _ => Err(Setback::out_of_turn()),
        }
    }

    pub(crate) fn ask(&mut self, request: &AgentRequest) -> Result<AgentReply, Setback> {
        self.send(request)?;
        self.receive()
    }

    pub(crate) fn send(&mut self, request: &AgentRequest) -> Result<(), Setback> {
        self.write(protocol::to_line(request).into_bytes())
    }

    pub(crate) fn receive(&mut self) -> Result<AgentReply, Setback> {
        loop {
            if let Some(JobEvent::Reply(reply)) = self.poll()? {
                return Ok(reply);
            }
        }
    }

    fn write(&mut self, mut bytes: Vec<u8>) -> Result<(), Setback> {
        loop {
            let pipes = self.pipes.as_ref().ok_or(Setback::Stopped)?;
            match pipes.dialogue.send(bytes) {
                Ok(()) => {
                    // While the binary is on its way, there is no agent to say that the node is alive.
                    pipes.note_sign_of_life();
                    return Ok(());
                }
                Err(TrySendError::Full(unsent)) => bytes = unsent,
                // The job has ended, and what it printed tells why.
                _ => return Err(self.receive().err().unwrap_or_else(Setback::out_of_turn)),
            }
            // The job speaks only when it is asked, unless something has gone wrong.
            if self.poll_for(Duration::ZERO)?.is_some() {
                return Err(Setback::out_of_turn());
            }
            thread::sleep(Duration::from_millis(1));
        }
    }

    fn poll(&mut self) -> Result<Option<JobEvent>, Setback> {
        self.poll_for(POLL)
    }

    /// The job's next start or reply, if one comes in time. All else that can happen is a setback.
    fn poll_for(&mut self, timeout: Duration) -> Result<Option<JobEvent>, Setback> {
        self.check_limits()?;
        let pipes = self.pipes.as_ref().ok_or(Setback::Stopped)?;
        match pipes.dialogue.receive(timeout) {
            Ok(JobEvent::Reply(AgentReply::Fault(reason))) => Err(Setback::NodeFault(reason)),
            Ok(JobEvent::Unreadable(error)) => {
                Err(Setback::NodeFault(format!("the job's answer is unreadable: {error}")))
            }
            Ok(JobEvent::Exited { status }) => Err(self.explain_end(status)),
            Ok(event) => Ok(Some(event)),
            Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(self.explain_end(None)),
        }
    }

    fn check_limits(&self) -> Result<(), Setback> {
        if self.fleet.is_stopped() {
            return Err(Setback::Stopped);
        }
        let (Some(started_at), Some(pipes)) = (self.started_at, &self.pipes) else { return Ok(()) };
        if started_at.elapsed() > self.job.time_limit {
            return Err(self.out_of_time());
        }
        if pipes.silence() > LONGEST_SILENCE {
            return Err(Self::silent());
        }
        Ok(())
    }

    fn out_of_time(&self) -> Setback {
        Setback::Failed(format!(
            "the job passed its time limit of {} s",
            self.job.time_limit.as_secs_f64()
        ))
    }

    fn silent() -> Setback {
        Setback::Interrupted(format!("the node was silent for {} s", LONGEST_SILENCE.as_secs()))
    }

    /// Why the job's output has ended before its result. The exit status of `srun` or `kubectl` is of
    /// no use here. `agent_status` is what the script on the node saw, if it lived to tell.
    fn explain_end(&mut self, agent_status: Option<u8>) -> Setback {
        let said = self.pipes.as_ref().and_then(Pipes::last_words);
        let with_words = |what: &str| match &said {
            Some(said) => format!("{what}: {said}"),
            None => what.into(),
        };
        let says = |phrases: &[&str]| {
            said.as_ref().is_some_and(|said| phrases.iter().any(|phrase| said.contains(phrase)))
        };
        // Slurm counts a node's prolog too, so its limit can come before this process's own.
        if says(&["DUE TO TIME LIMIT"]) {
            return self.out_of_time();
        }
        if self.started_at.is_none() {
            // srun names the node only if it was given one, and could not start the job there.
            let words = || said.iter().flat_map(|said| said.split([' ', ':', ',', ';']));
            let named = self.job.places.iter().find(|place| words().any(|word| word == place.node));
            self.node = self.node.take().or(named.map(|place| place.node.clone()));
            return match self.node {
                Some(_) => Setback::Interrupted(with_words("the job could not be started")),
                None if self.job.partition.is_some() && says(&SHUT_OUT) => {
                    Setback::ShutOut(with_words("the job was refused"))
                }
                None => Setback::Unreached(with_words("the job was refused")),
            };
        }
        // A shell gives 128 and more for a program that a signal ended, and 132 is for an instruction
        // that the processor lacks.
        let is_own_exit = agent_status.is_some_and(|status| status < 128 || status == 132);
        if is_own_exit && !self.is_agent_ready {
            return Setback::NodeFault(with_words("hwid does not run there"));
        }
        Setback::Interrupted(with_words("the job ended before its result"))
    }
}

impl Drop for Connection<'_> {
    fn drop(&mut self) {
        // The command is ended first, so that it cannot submit the job after that is removed.
        self.pipes = None;
        if let Err(error) = self.fleet.scheduler.remove(&self.job.name, self.has_ended) {
            let reason = error.to_string();
            self.fleet.report(FleetProgress::LeftBehind { job: self.job.name.clone(), reason });
        }
    }
}
