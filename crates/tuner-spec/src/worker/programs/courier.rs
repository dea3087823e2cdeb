//! Has a worker run one command.

use std::sync::Arc;
use std::time::Duration;

use gpu_tuner::Failure;
use hwid_process::worker::{AwakeClock, Child, ChildError, Launcher};

use super::errand::{Errand, Outcome, ROLE};
use crate::Workers;

/// How long a worker may take beyond its command, to tidy up and to move the output.
const TIME_TO_ANSWER: Duration = Duration::from_secs(60);

pub(crate) struct Courier {
    launcher: Launcher,
    clock: Arc<AwakeClock>,
    /// What one command is given.
    pub timeout: Duration,
}

impl Courier {
    pub(crate) fn of(workers: &Workers) -> Self {
        let Workers { launcher, clock, timeout, .. } = workers.clone();
        Self { launcher, clock, timeout }
    }

    /// Has `worker` carry out `errand`, or a new one if it is `None`. One that is lost is not kept.
    pub(crate) fn send(
        &self,
        worker: &mut Option<Child>,
        errand: &Errand,
    ) -> Result<Outcome, Failure> {
        let child = worker.take().map_or_else(|| Child::start_isolated(&self.launcher, ROLE), Ok);
        let mut child = child.map_err(|error| Failure::Fatal(crate::worker::describe(&error)))?;
        let patience = errand.timeout.saturating_add(TIME_TO_ANSWER);
        match child.call::<Result<Outcome, String>>(errand, patience, &self.clock) {
            Ok(answer) => {
                *worker = Some(child);
                answer.map_err(Failure::Fatal)
            }
            Err(ChildError::TimedOut { .. }) => Err(Failure::TimedOut(errand.timeout)),
            Err(error) => Err(Failure::Crashed(format!("its worker {error}"))),
        }
    }
}
