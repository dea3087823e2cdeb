//! A runner that passes each call to a worker, and replaces the worker when it dies.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::time::Duration;

use gpu_tuner::{Failure, Runner, Setup};
use hwid_core::Configuration;
use tuner_cache::Timer;

use super::Workers;
use super::precompilers::Precompilers;
use super::protocol::{Answer, ROLE, Reply, Request};
use crate::run::{Checker, Facts, RUNNING_THE_REFERENCE};
use crate::spec::{DataSet, Integers};
use crate::{Language, Spec};
use hwid_process::worker::{Child, ChildError};

/// Other data may keep a kernel looping for hours, so a trial of it is given up on early: after so
/// many times a usual launch, but no sooner than this.
const LAUNCHES_OF_PATIENCE: u32 = 100;
const LEAST_PATIENCE: Duration = Duration::from_secs(3);

pub(crate) struct Remote {
    workers: Workers,
    spec: Spec,
    facts: Facts,
    /// `None` after it has died, until the next call needs one.
    child: Option<Child>,
    /// Whether any kernel may have run, after which a worker is not handed on.
    has_begun: bool,
    default: Option<Configuration>,
    integers: Integers,
    /// What a launch took while setting up.
    usual_launch: Duration,
    precompilers: Option<Precompilers>,
    /// These two travel with the next build, which saves two round trips for each trial.
    upcoming: Vec<Configuration>,
    released: Vec<Configuration>,
    /// The configurations that have had a launch, and are not released.
    launched: HashSet<Configuration>,
    /// The bytes that each build uses, until it is released.
    workgroup_memory: HashMap<Configuration, u32>,
}

fn could_not_go_on(cause: impl Display) -> Failure {
    Failure::Fatal(format!("a fresh worker could not go on: {cause}"))
}

impl Remote {
    pub(super) fn new(workers: Workers, spec: Spec, facts: Facts, child: Child) -> Self {
        Self {
            workers,
            spec,
            facts,
            child: Some(child),
            has_begun: false,
            default: None,
            integers: Integers::default(),
            usual_launch: Duration::ZERO,
            precompilers: None,
            upcoming: Vec::new(),
            released: Vec::new(),
            launched: HashSet::new(),
            workgroup_memory: HashMap::new(),
        }
    }

    /// Starts a worker that has opened the spec on the same device.
    fn restart(&mut self) -> Result<(), Failure> {
        let started = Child::start(&self.workers.launcher, ROLE);
        let mut child = started.map_err(could_not_go_on)?;
        let opened = self.workers.open(&mut child, &self.spec);
        if opened.map_err(could_not_go_on)?.facts != self.facts {
            return Err(could_not_go_on(format!("it no longer finds {}", self.facts.target.name)));
        }
        self.child = Some(child);
        Ok(())
    }

    /// Makes one call of the present worker, which is given up if it crashes, hangs or loses the
    /// device.
    fn call(&mut self, request: &Request) -> Reply {
        let Some(mut child) = self.child.take() else {
            return Err(Failure::Fatal("there is no worker".into()));
        };
        let mut timeout = self.workers.timeout;
        if let Request::TryData { .. } = request {
            let patience = self.usual_launch.saturating_mul(LAUNCHES_OF_PATIENCE);
            timeout = timeout.min(patience.max(LEAST_PATIENCE));
        }
        match child.call(request, timeout, &self.workers.clock) {
            Ok(lost @ Err(Failure::Crashed(_))) => lost,
            Ok(reply) => {
                self.child = Some(child);
                reply
            }
            Err(error) => Err(match &error {
                ChildError::Crashed { stage, .. } | ChildError::TimedOut { stage, .. }
                    if stage == RUNNING_THE_REFERENCE =>
                {
                    Failure::Fatal(format!("the worker {error}"))
                }
                ChildError::Crashed { .. } => Failure::Crashed(format!("it {error}")),
                ChildError::TimedOut { after, .. } => Failure::TimedOut(*after),
                _ => Failure::Fatal(error.to_string()),
            }),
        }
    }

    fn request_to_set_up(&self) -> Request {
        Request::SetUp { default: self.default.clone(), integers: self.integers }
    }

    /// Like [`Self::call`], but first replaces a worker that has died.
    fn call_when_ready(&mut self, request: &Request) -> Reply {
        if self.child.is_none() {
            self.restart()?;
            self.call(&self.request_to_set_up()).map_err(could_not_go_on)?;
        }
        self.call(request)
    }

    /// A crash is charged to a configuration only if it recurs in a fresh worker. The first may
    /// have come from memory that an earlier kernel spoilt, or from a build that ran ahead.
    fn call_and_retry(&mut self, request: &Request, retry: &Request) -> Reply {
        let is_fresh = self.child.is_none();
        match self.call_when_ready(request) {
            Err(Failure::Crashed(_)) if !is_fresh => self.call_when_ready(retry),
            reply => reply,
        }
    }

    fn sample(
        &mut self,
        configuration: Option<&Configuration>,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        // A first launch is mostly the driver's compiling, so the other compilers may run beside
        // it. A configuration that it leaves in contention gets later samples on a quiet machine.
        let is_first = configuration.is_some_and(|each| self.launched.insert(each.clone()));
        if self.upcoming.is_empty() {
            self.precompilers = None;
        }
        let _pause =
            if is_first { None } else { self.precompilers.as_ref().map(Precompilers::pause) };

        let request = Request::Time { configuration: configuration.cloned(), repeats, timer };
        let suspensions = self.workers.clock.suspensions();
        let mut answer = self.call_and_retry(&request, &request)?;
        // A launch that spanned a suspension would look clearly slow, and never be tried again.
        if self.workers.clock.suspensions() != suspensions {
            answer = self.call_and_retry(&request, &request)?;
        }
        match answer {
            Answer::Time(time) => Ok(time),
            _ => Err(Failure::Fatal("the worker gave no time".into())),
        }
    }

    fn start_precompilers(&mut self) {
        if self.precompilers.is_none() {
            self.precompilers = Precompilers::start(&self.workers, &self.spec, &self.facts.target);
        }
    }
}

impl Runner for Remote {
    fn set_up(&mut self, default: Option<&Configuration>) -> Result<Setup, Failure> {
        self.has_begun = true;
        self.default = default.cloned();
        // Setting up keeps one core busy, so the others start on whatever is known to be needed.
        self.start_precompilers();
        let space = self.spec.space();
        if let (Some(precompilers), Some(sizes)) = (&self.precompilers, space.listed_sizes())
            && !space.has_params()
        {
            let listed = sizes.iter().map(|&size| Configuration::from(size));
            precompilers.offer(listed.filter(|each| space.contains(each)).collect());
        }

        if self.child.is_none() {
            self.restart()?;
        }
        let Answer::SetUp(mut setup) = self.call(&self.request_to_set_up())? else {
            return Err(Failure::Fatal("the worker did not set up".into()));
        };
        self.usual_launch = setup.launch_time / setup.launches.max(1);
        setup.survives_crashes = true;
        if let Some(precompilers) = &self.precompilers {
            setup.builders = precompilers.count();
        }
        Ok(setup)
    }

    fn build(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        if let Some(precompilers) = &self.precompilers {
            precompilers.wait_for(configuration);
        }
        let build = |upcoming, released| Request::Build {
            configuration: configuration.clone(),
            upcoming,
            released,
        };
        let request = build(self.upcoming.clone(), std::mem::take(&mut self.released));
        let answer = self.call_and_retry(&request, &build(Vec::new(), Vec::new()))?;
        if let Answer::Built { workgroup_memory: Some(bytes) } = answer {
            self.workgroup_memory.insert(configuration.clone(), bytes);
        }
        Ok(())
    }

    fn workgroup_memory(&self, configuration: &Configuration) -> Option<u32> {
        self.workgroup_memory.get(configuration).copied()
    }

    fn build_ahead(&mut self, upcoming: &[Configuration]) {
        self.upcoming = upcoming.to_vec();
        if !upcoming.is_empty() {
            self.start_precompilers();
        }
        if let Some(precompilers) = &self.precompilers {
            precompilers.offer(upcoming.to_vec());
        }
    }

    fn release(&mut self, configuration: &Configuration) {
        self.launched.remove(configuration);
        self.workgroup_memory.remove(configuration);
        self.released.push(configuration.clone());
    }

    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        self.sample(Some(configuration), repeats, timer)
    }

    fn time_automatic(&mut self, repeats: u32, timer: Timer) -> Result<Duration, Failure> {
        self.sample(None, repeats, timer)
    }

    fn timeout(&self) -> Option<Duration> {
        Some(self.workers.timeout)
    }

    fn verifies(&self) -> bool {
        self.spec.verifies
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        let request = Request::Check { configuration: configuration.clone() };
        self.call_and_retry(&request, &request).map(drop)
    }
}

impl Checker for Remote {
    fn choose_integers(&mut self, integers: Integers) {
        self.integers = integers;
    }

    fn arguments_read(&mut self) -> Result<Vec<usize>, Failure> {
        match self.call_when_ready(&Request::ArgumentsRead)? {
            Answer::Positions(positions) => Ok(positions),
            _ => Err(Failure::Fatal("the worker named no arguments".into())),
        }
    }

    fn try_data(&mut self, set: &DataSet) -> Result<(), Failure> {
        let reply = self.call_when_ready(&Request::TryData { set: set.clone() });
        // In C, some of those writes may have gone past the guard zones, into the worker's own memory.
        if matches!(reply, Err(Failure::OutOfBounds(_))) && self.spec.language() != Language::Wgsl {
            self.child = None;
        }
        reply.map(drop)
    }

    fn appraise(&mut self, sets: &[DataSet]) -> Result<Vec<String>, Failure> {
        let request = Request::Appraise { sets: sets.to_vec() };
        match self.call_and_retry(&request, &request)? {
            Answer::Notes(notes) => Ok(notes),
            _ => Err(Failure::Fatal("the worker gave no notes".into())),
        }
    }

    fn check_on(&mut self, configuration: &Configuration, sets: &[DataSet]) -> Result<(), Failure> {
        let request =
            Request::CheckOn { configuration: configuration.clone(), sets: sets.to_vec() };
        self.call_and_retry(&request, &request).map(drop)
    }
}

impl Drop for Remote {
    fn drop(&mut self) {
        if let Some(child) = self.child.take()
            && !self.has_begun
        {
            self.workers.keep_idle(self.spec.language(), child);
        }
    }
}
