//! Runs specs in worker processes, while the search itself stays in this one.

#[cfg(feature = "cuda")]
mod compiling;
mod precompilers;
mod protocol;
mod remote;
mod serve;

use std::collections::HashMap;
use std::fmt;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gpu_tuner::{Environment, Error, ErrorKind, Failure, Job};
use hwid_core::{Params, Target, TargetList};
use protocol::{Answer, Opened, ROLE, Reply, Request};
pub(crate) use remote::Remote;
pub use serve::serve_if_worker;

use crate::{Language, Limits, Spec, SpecRunner, Sweep};
use hwid_process::worker::{AwakeClock, Child, ChildError, Launcher};

/// Makes jobs whose kernels run in child processes, so that a crash or a hang costs one trial.
///
/// The children are copies of this program, whose `main` must begin with [`serve_if_worker`]. No
/// driver is loaded into this process, and no child loads more than one API, because two drivers
/// that bring different versions of LLVM can crash each other.
#[derive(Clone, Debug)]
#[must_use]
pub struct Workers {
    launcher: Launcher,
    device: Option<String>,
    chooser: Option<Chooser>,
    limits: Limits,
    timeout: Duration,
    clock: Arc<AwakeClock>,
    /// Children that have loaded their drivers and run no kernel, which makes the next answer from
    /// the cache quick.
    idle: Arc<Mutex<HashMap<Language, Child>>>,
}

type Choose = dyn Fn(&[Target], Option<&str>) -> Result<Option<usize>, String> + Send + Sync;

#[derive(Clone)]
struct Chooser(Arc<Choose>);

impl fmt::Debug for Chooser {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Chooser").finish_non_exhaustive()
    }
}

#[derive(Debug)]
struct WhileAwake(Arc<AwakeClock>);

impl Environment for WhileAwake {
    fn elapsed(&self) -> Duration {
        self.0.elapsed()
    }
}

impl Default for Workers {
    fn default() -> Self {
        Self::new()
    }
}

impl Workers {
    /// The timeout that new workers have.
    pub const DEFAULT_TIMEOUT: Duration = Duration::from_secs(60);

    /// Workers on the best device of each API. None is started until a job needs it.
    pub fn new() -> Self {
        Self {
            launcher: Launcher::default(),
            device: None,
            chooser: None,
            limits: Limits::default(),
            timeout: Self::DEFAULT_TIMEOUT,
            clock: Arc::default(),
            idle: Arc::default(),
        }
    }

    /// Chooses the device by an index, a PCI address or part of its name.
    pub fn device(self, selector: impl Into<String>) -> Self {
        Self { device: Some(selector.into()), ..self }
    }

    /// Lets `choose` pick the device. It gets the API's targets and the selector of
    /// [`Self::device`], and returns a position, `None` to leave the choice as it was, or why no
    /// device will do.
    ///
    /// This crate does not know which GPUs a job may use. `gpu_probe::Inventory::select_target`
    /// does, and is what `hwid tune` calls here.
    pub fn chooser(
        self,
        choose: impl Fn(&[Target], Option<&str>) -> Result<Option<usize>, String>
        + Send
        + Sync
        + 'static,
    ) -> Self {
        Self { chooser: Some(Chooser(Arc::new(choose))), ..self }
    }

    /// Keeps to these limits, which are otherwise the adapter's.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Takes one build or launch that lasts this long for a hang. Time spent suspended does not
    /// count.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, ..self }
    }

    /// Runs another program as the worker, such as `hwid` of the same version. A test needs this,
    /// as its `main` is not its own.
    pub fn launcher(self, launcher: Launcher) -> Self {
        Self { launcher, idle: Arc::default(), ..self }
    }

    /// The clock of the timeouts. Give it to [`Tuner::environment`](gpu_tuner::Tuner::environment),
    /// and time spent suspended does not count against the budget either. It suits only jobs of
    /// these workers, for the reason that [`AwakeClock`] gives.
    pub fn clock(&self) -> Arc<dyn Environment> {
        Arc::new(WhileAwake(self.clock.clone()))
    }

    /// A job that tunes `spec`. A worker chooses the device and reads the kernel now, but builds
    /// nothing unless the cache misses.
    ///
    /// # Errors
    ///
    /// If there is no such device, the driver crashes or hangs, the source is invalid WGSL, or the
    /// spec asks for more than the device has.
    pub fn job(&self, spec: &Spec) -> Result<Job<SpecRunner>, Error> {
        let (opened, runner) = self.connect(spec)?;
        Ok(spec.job(&opened.facts, runner)?.with_ordinal(opened.ordinal))
    }

    /// Like [`Sweep::spec`]. If that refuses the spec, a worker reads its kernel all the same where
    /// it can, so that the error has all that stops the tuning.
    ///
    /// # Errors
    ///
    /// As for [`Sweep::spec`].
    pub fn spec(&self, sweep: &Sweep, problem: &Params) -> Result<Spec, Error> {
        let (spec, mut problems) = crate::spec::parse(sweep.snapshot_at(problem))?;
        if problems.is_empty() {
            return Ok(spec);
        }
        if let Some(error) =
            self.connect(&spec).err().filter(|error| error.kind() == ErrorKind::Input)
        {
            problems.add_deeper(error);
        }
        Err(problems.into_error(sweep.name()))
    }

    /// The devices of the API that runs `language`.
    pub(crate) fn survey(&self, language: Language) -> Result<TargetList, ChildError> {
        let mut child = self.take_child(language)?;
        let reply = self.call(&mut child, &Request::Survey { language })?;
        self.keep_idle(language, child);
        Ok(match reply {
            Ok(Answer::Survey(survey)) => survey,
            _ => TargetList::default(),
        })
    }

    /// A worker that has opened `spec`, and what it found.
    pub(crate) fn connect(&self, spec: &Spec) -> Result<(Opened, Remote), Error> {
        let mut workers = self.clone();
        if self.chooser.is_some() {
            let survey = self.survey(spec.language()).map_err(|error| lost(spec, error))?;
            let chosen = self
                .ask_chooser(&survey)
                .map_err(|cause| Error::new(ErrorKind::Device, spec.outline().name(), cause))?;
            workers.device = chosen.map(|index| index.to_string()).or(workers.device);
        }
        let mut child = self.take_child(spec.language()).map_err(|error| lost(spec, error))?;
        let opened = workers.open(&mut child, spec)?;
        if let Some(warning) = &opened.warning {
            log::warn!("{warning}");
        }
        let runner = Remote::new(workers, spec.clone(), opened.facts.clone(), child);
        Ok((opened, runner))
    }

    /// What the [chooser](Self::chooser) makes of `survey`, if there is one.
    pub(crate) fn ask_chooser(&self, survey: &TargetList) -> Result<Option<usize>, String> {
        let Some(Chooser(choose)) = &self.chooser else { return Ok(None) };
        choose(&survey.targets, self.selector())
    }

    pub(crate) fn selector(&self) -> Option<&str> {
        self.device.as_deref()
    }

    fn take_child(&self, language: Language) -> Result<Child, ChildError> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).remove(&language);
        idle.map_or_else(|| Child::start(&self.launcher, ROLE), Ok)
    }

    fn call(&self, child: &mut Child, request: &Request) -> Result<Reply, ChildError> {
        child.call(request, self.timeout, &self.clock)
    }

    fn open(&self, child: &mut Child, spec: &Spec) -> Result<Opened, Error> {
        let request = Request::Open {
            spec: (*spec.snapshot).clone(),
            device: self.device.clone(),
            limits: self.limits,
        };
        match self.call(child, &request).map_err(|error| lost(spec, error))? {
            Ok(Answer::Opened(opened)) => Ok(opened),
            other => Err(why_not_opened(spec, other)),
        }
    }

    fn keep_idle(&self, language: Language, child: Child) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).insert(language, child);
    }
}

/// `answer` is what a worker said in place of opening a device or a compiler for `spec`.
fn why_not_opened(spec: &Spec, answer: Result<Answer, Failure>) -> Error {
    let name = spec.outline().name();
    match answer {
        Ok(Answer::NoDevice(cause)) => Error::new(ErrorKind::Device, name, cause),
        Ok(Answer::NoCompiler(cause)) => Error::new(ErrorKind::Compiler, name, cause),
        Ok(Answer::Refused(causes)) => spec.errors(&causes),
        Ok(_) => spec.error("the worker did not open it"),
        Err(failure) => spec.error(failure),
    }
}

fn lost(spec: &Spec, error: ChildError) -> Error {
    if let ChildError::NotServing = error {
        let cause = format!("{error}, with `tuner_spec::serve_if_worker()`");
        return Error::new(ErrorKind::Device, spec.outline().name(), cause);
    }
    Error::caused_by(ErrorKind::Device, format!("{}: the worker", spec.outline().name()), error)
}
