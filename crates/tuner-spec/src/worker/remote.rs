//! A lab that passes each errand to a worker, and replaces the worker when it dies.

use std::collections::HashSet;
use std::fmt::Display;
use std::time::Duration;

use gpu_tuner::Failure;
use gpu_tuner::engine::{Reply, Task};
use gpu_tuner::run::{Errand, Facts, Findings, Lab, RUNNING_THE_REFERENCE};
use hwid_core::Configuration;
use hwid_process::worker::{Child, ChildError};

use super::precompilers::Precompilers;
use super::protocol::{Request, Response};
use super::{Seat, Workers};
use crate::Language;

/// Other data may keep a kernel looping for hours, so a trial of it is given up on early: after so
/// many times a usual launch, but no sooner than this.
const LAUNCHES_OF_PATIENCE: u32 = 100;
const LEAST_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Remote {
    seat: Seat,
    pub facts: Facts,
    /// `None` after it has died, until the next errand needs one.
    child: Option<Child>,
    /// The latest errand of setting up, which a fresh worker has to do first. While there is none, no
    /// kernel has run, and the worker can be handed on.
    set_up: Option<Errand>,
    /// What a launch took while setting up.
    usual_launch: Duration,
    precompilers: Option<Precompilers>,
    /// These travel with the next build, which saves two round trips for each trial.
    chores: Vec<Errand>,
    is_building_ahead: bool,
    /// The configurations that have had a launch, and are not released.
    launched: HashSet<Configuration>,
}

fn could_not_go_on(cause: impl Display) -> Failure {
    Failure::Fatal(format!("a fresh worker could not go on: {cause}"))
}

impl Lab for Remote {
    fn carry_out(&mut self, errand: &Errand) -> Result<Findings, Failure> {
        match errand {
            Errand::SetUp { .. } => self.set_up(errand),
            Errand::Task(Task::Build(configuration)) => {
                if let Some(precompilers) = &self.precompilers {
                    precompilers.wait_for(configuration);
                }
                let chores = std::mem::take(&mut self.chores);
                self.call_and_retry(chores, errand)
            }
            Errand::Task(Task::BuildAhead(upcoming)) => {
                self.build_ahead(upcoming);
                self.chores.retain(|chore| !matches!(chore, Errand::Task(Task::BuildAhead(_))));
                self.chores.push(errand.clone());
                Ok(Findings::NOTHING)
            }
            Errand::Task(Task::Release(configuration)) => {
                self.launched.remove(configuration);
                self.chores.push(errand.clone());
                Ok(Findings::NOTHING)
            }
            Errand::Task(Task::Sample { configuration, .. }) => {
                let is_first = self.launched.insert(configuration.clone());
                self.sample(errand, is_first)
            }
            Errand::Task(Task::SampleAutomatic { .. }) => self.sample(errand, false),
            Errand::TryData(_) => self.try_data(errand),
            _ => self.call_and_retry(Vec::new(), errand),
        }
    }
}

impl Remote {
    pub(super) fn new(seat: Seat, facts: Facts, child: Child) -> Self {
        Self {
            seat,
            facts,
            child: Some(child),
            set_up: None,
            usual_launch: Duration::ZERO,
            precompilers: None,
            chores: Vec::new(),
            is_building_ahead: false,
            launched: HashSet::new(),
        }
    }

    fn workers(&self) -> &Workers {
        &self.seat.workers
    }

    fn set_up(&mut self, errand: &Errand) -> Result<Findings, Failure> {
        self.set_up = Some(errand.clone());
        // Setting up keeps one core busy, so the others start on whatever is known to be needed.
        self.start_precompilers();
        let space = self.seat.spec.space();
        if let (Some(precompilers), Some(sizes)) = (&self.precompilers, space.listed_sizes())
            && !space.has_params()
        {
            let listed = sizes.iter().map(|&size| Configuration::from(size));
            precompilers.offer(listed.filter(|each| space.contains(each)).collect());
        }

        if self.child.is_none() {
            self.restart()?;
        }
        let findings = self.call(vec![errand.clone()])?;
        if let Findings::Reply(Reply::SetUp(setup)) = &findings {
            self.usual_launch = setup.verification.time / setup.verification.launches.max(1);
        }
        Ok(findings)
    }

    fn build_ahead(&mut self, upcoming: &[Configuration]) {
        self.is_building_ahead = !upcoming.is_empty();
        if self.is_building_ahead {
            self.start_precompilers();
        }
        if let Some(precompilers) = &self.precompilers {
            precompilers.offer(upcoming.to_vec());
        }
    }

    fn start_precompilers(&mut self) {
        if self.precompilers.is_none() {
            self.precompilers = Precompilers::start(&self.seat, &self.facts.target);
        }
    }

    /// A first launch is mostly the driver's compiling, so the other compilers may run beside it. A
    /// configuration that it leaves in contention gets later samples on a quiet machine.
    fn sample(&mut self, errand: &Errand, is_first: bool) -> Result<Findings, Failure> {
        if !self.is_building_ahead {
            self.precompilers = None;
        }
        let _pause =
            if is_first { None } else { self.precompilers.as_ref().map(Precompilers::pause) };
        let suspensions = self.workers().clock.suspensions();
        let findings = self.call_and_retry(Vec::new(), errand)?;
        // A launch that spanned a suspension would look clearly slow, and never be tried again.
        if self.workers().clock.suspensions() != suspensions {
            return self.call_and_retry(Vec::new(), errand);
        }
        Ok(findings)
    }

    fn try_data(&mut self, errand: &Errand) -> Result<Findings, Failure> {
        let result = self.call_when_ready(vec![errand.clone()]);
        // In C, some of those writes may have gone past the guard zones, into the worker's own memory.
        let is_c = self.seat.spec.language() != Language::Wgsl;
        if is_c && matches!(result, Err(Failure::OutOfBounds(_))) {
            self.child = None;
        }
        result
    }

    /// A crash is charged to a configuration only if it recurs in a fresh worker, with no `chores`. The
    /// first may have come from memory that an earlier kernel spoilt, or from a build that ran ahead.
    fn call_and_retry(
        &mut self,
        mut chores: Vec<Errand>,
        errand: &Errand,
    ) -> Result<Findings, Failure> {
        let is_fresh = self.child.is_none();
        chores.push(errand.clone());
        match self.call_when_ready(chores) {
            Err(Failure::Crashed(_)) if !is_fresh => self.call_when_ready(vec![errand.clone()]),
            result => result,
        }
    }

    /// Like [`Self::call`], but first replaces a worker that has died.
    fn call_when_ready(&mut self, errands: Vec<Errand>) -> Result<Findings, Failure> {
        if self.child.is_none() {
            self.restart()?;
            self.call(self.set_up.iter().cloned().collect()).map_err(could_not_go_on)?;
        }
        self.call(errands)
    }

    /// Starts a worker that has opened the spec on the same device.
    fn restart(&mut self) -> Result<(), Failure> {
        let mut child = self.workers().start_child().map_err(could_not_go_on)?;
        if self.seat.open(&mut child).map_err(could_not_go_on)? != self.facts {
            return Err(could_not_go_on(format!("it no longer finds {}", self.facts.target.name)));
        }
        self.child = Some(child);
        Ok(())
    }

    /// Makes one call of the present worker, which is given up if it crashes, hangs or loses the
    /// device.
    fn call(&mut self, errands: Vec<Errand>) -> Result<Findings, Failure> {
        let Some(mut child) = self.child.take() else {
            return Err(Failure::Fatal("there is no worker".into()));
        };
        let mut timeout = self.workers().timeout;
        if let [Errand::TryData(_)] = errands[..] {
            let patience = self.usual_launch.saturating_mul(LAUNCHES_OF_PATIENCE);
            timeout = timeout.min(patience.max(LEAST_PATIENCE));
        }
        let result = match child.call(&Request::Run(errands), timeout, &self.workers().clock) {
            Ok(Response::Findings(findings)) => Ok(findings),
            Ok(Response::Failed(lost @ Failure::Crashed(_))) => return Err(lost),
            Ok(Response::Failed(failure)) => Err(failure),
            Ok(_) => Err(Failure::Fatal("the worker answered out of turn".into())),
            Err(error) => return Err(failure_of(&error)),
        };
        self.child = Some(child);
        result
    }
}

fn failure_of(error: &ChildError) -> Failure {
    match error {
        ChildError::Crashed { stage, .. } | ChildError::TimedOut { stage, .. }
            if stage == RUNNING_THE_REFERENCE =>
        {
            Failure::Fatal(format!("the worker {error}"))
        }
        ChildError::Crashed { .. } => Failure::Crashed(format!("it {error}")),
        ChildError::TimedOut { after, .. } => Failure::TimedOut(*after),
        _ => Failure::Fatal(error.to_string()),
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if let Some(child) = self.child.take()
            && self.set_up.is_none()
        {
            self.workers().keep_idle(self.seat.spec.language(), child);
        }
    }
}
