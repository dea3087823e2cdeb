//! Runs specs in worker processes, while the search itself stays in this one.

mod choosing;
#[cfg(feature = "cuda")]
pub(crate) mod compiling;
mod precompilers;
pub(crate) mod programs;
mod protocol;
mod remote;
mod serve;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use choosing::Surroundings;
pub use choosing::{DeviceError, choose_device};
use gpu_probe::Probe;
use gpu_tuner::run::{Containment, Facts};
use gpu_tuner::{Environment, Error, ErrorKind, Executor, Job};
use hwid_core::{Digest, Params, Target, TargetList, WorkgroupLimits};
use hwid_process::worker::{AwakeClock, Child, ChildError, Launcher};
use precompilers::Precompilers;
use programs::Workshop;
use protocol::{ROLE, Request, Response};
pub(crate) use remote::Remote;
pub use serve::serve_if_worker;
use tuner_cache::named_target;

use crate::completion::Completion;
use crate::spec::{Kernel, Tuned};
use crate::{Language, Limits, Spec, Sweep};

/// Makes jobs whose kernels or programs run in child processes, so that a crash or a hang costs one trial.
///
/// The children are copies of this program, whose `main` must begin with [`serve_if_worker`]. No
/// driver is loaded into this process, and no child loads more than one API, because two drivers
/// that bring different versions of LLVM can crash each other.
///
/// The device is the first GPU that a job here would get, so `CUDA_VISIBLE_DEVICES` and its like hold
/// for every API. A software device is refused while such a GPU is visible, unless it is
/// [named](Self::device) or `HWID_REQUIRE_GPU` is `0`. A program's records belong to that GPU,
/// or else to the processor. Its builds are kept until the last clone and job of these workers is dropped.
#[derive(Clone, Debug)]
#[must_use]
pub struct Workers {
    launcher: Launcher,
    device: Option<String>,
    /// The one device that will do, whatever the probe says of it.
    only: Option<Target>,
    limits: Limits,
    timeout: Duration,
    clock: Arc<AwakeClock>,
    surroundings: Arc<Surroundings>,
    /// Children that have loaded their drivers and run no kernel, which makes the next answer from
    /// the cache quick.
    idle: Arc<Mutex<HashMap<Language, Child>>>,
    workshop: Arc<Mutex<Workshop>>,
}

/// One spec on one device, for which any number of workers can be opened.
#[derive(Clone)]
struct Seat {
    workers: Workers,
    spec: Kernel,
    /// The device's position in its API's survey.
    device: usize,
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
        let clock = Arc::<AwakeClock>::default();
        Self {
            launcher: Launcher::default(),
            device: None,
            only: None,
            limits: Limits::default(),
            timeout: Self::DEFAULT_TIMEOUT,
            surroundings: Surroundings::new(Probe::new().load_drivers(false), clock.clone()).into(),
            clock,
            idle: Arc::default(),
            workshop: Arc::default(),
        }
    }

    /// Chooses the device by an index, a PCI address or part of its name.
    pub fn device(self, selector: impl Into<String>) -> Self {
        Self { device: Some(selector.into()), ..self }
    }

    /// Asks this probe which GPU a job here would get, and what disturbs it. The usual one loads no
    /// driver.
    pub fn probe(self, probe: Probe) -> Self {
        Self { surroundings: Surroundings::new(probe, self.clock.clone()).into(), ..self }
    }

    /// Keeps to these limits, which are otherwise the adapter's.
    pub fn limits(self, limits: Limits) -> Self {
        Self { limits, ..self }
    }

    /// Takes one build or launch that lasts this long for a hang. Time spent suspended does not
    /// count.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout, workshop: Arc::default(), ..self }
    }

    /// Runs another program as the worker, such as `hwid` of the same version. A test needs this,
    /// as its `main` is not its own.
    pub fn launcher(self, launcher: Launcher) -> Self {
        Self { launcher, idle: Arc::default(), workshop: Arc::default(), ..self }
    }

    /// What to give to [`Tuner::environment`](gpu_tuner::Tuner::environment) for jobs of these workers.
    /// Time spent suspended then does not count against the budget, and a result is provisional if the
    /// probe sees another program keep the GPU at work.
    pub fn clock(&self) -> Arc<dyn Environment> {
        self.surroundings.clone()
    }

    /// A job that tunes `spec`. A worker reads the kernel now, and `preprocess` prints one source.
    /// Nothing is built, and no other command is run, unless the cache misses.
    ///
    /// # Errors
    ///
    /// If there is [no such device](DeviceError), the driver crashes or hangs, the source is invalid
    /// WGSL, or the spec asks for more than the device has.
    pub fn job(&self, spec: &Spec) -> Result<Job<Box<dyn Executor + Send>>, Error> {
        let kernel = match &spec.tuned {
            Tuned::Kernel(kernel) => kernel,
            Tuned::Program(commands) => return self.program_job(spec, commands),
        };
        let mut completion = Completion::new(kernel, Some(self));
        let first = completion.open_first(|kernel| self.connect(kernel))?;
        let printed = completion.digest_of_printed();
        self.job_from(kernel, first, completion, printed)
    }

    /// Like [`Self::job`], for asking what the cache has for it. It runs no command of the spec's.
    #[doc(hidden)]
    pub fn job_to_explain(&self, spec: &Spec) -> Result<Job<Box<dyn Executor + Send>>, Error> {
        let Ok(kernel) = spec.kernel() else { return self.job(spec) };
        self.job_from(kernel, self.connect(kernel)?, Completion::new(kernel, Some(self)), None)
    }

    fn job_from(
        &self,
        kernel: &Kernel,
        (remote, ordinal): (Remote, usize),
        completion: Completion,
        printed: Option<Digest>,
    ) -> Result<Job<Box<dyn Executor + Send>>, Error> {
        let facts = remote.facts.clone();
        let builders = Precompilers::count_for(kernel, &facts.target);
        let containment = Containment { timeout: self.timeout, builders };
        let workers = self.clone();
        let lab = completion.into_lab(remote, move |kernel| Ok(workers.connect(kernel)?.0));
        Ok(kernel.job(&facts, lab, Some(containment), printed)?.with_ordinal(ordinal).boxed())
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
            self.connect(spec.kernel()?).err().filter(|error| error.kind() == ErrorKind::Input)
        {
            problems.add_deeper(error);
        }
        Err(problems.into_error(sweep.name()))
    }

    /// The device that `sweep` would be tuned on, and its limits, for [`Sweep::choose`]. It launches
    /// nothing. A spec with no source has no API, so its device is [known by name](named_target).
    ///
    /// # Errors
    ///
    /// As for [`Self::job`], at the first problem of `sweep`.
    pub fn target(&self, sweep: &Sweep) -> Result<(Target, WorkgroupLimits), Error> {
        if let Some(spec) = sweep.posed(&sweep.problems()[0])?.spec() {
            let Tuned::Kernel(kernel) = &spec.tuned else {
                return Ok((self.job(spec)?.query().target().clone(), WorkgroupLimits::NONE));
            };
            let (remote, _) = self.connect(kernel)?;
            return Ok((remote.facts.target.clone(), remote.facts.limits));
        }
        for language in [Language::Cuda, Language::Wgsl, Language::OpenCL] {
            if let Ok(survey) = self.survey(language)
                && let Ok(index) = self.choose(&survey, language)
            {
                return Ok((
                    named_target(&survey.targets[index].name),
                    self.limits.without_device(),
                ));
            }
        }
        Err(Error::new(ErrorKind::Device, sweep.name(), "no API has such a device"))
    }

    pub(crate) fn only_on(self, target: Target) -> Self {
        Self { only: Some(target), ..self }
    }

    pub(crate) fn has_selector(&self) -> bool {
        self.device.is_some()
    }

    /// The devices of the API that runs `language`.
    pub(crate) fn survey(&self, language: Language) -> Result<TargetList, ChildError> {
        let mut child = self.take_child(language)?;
        let response = self.call(&mut child, &Request::Survey(language))?;
        self.keep_idle(language, child);
        Ok(match response {
            Response::Survey(survey) => survey,
            _ => TargetList::default(),
        })
    }

    /// The position in `survey` of the device to tune on.
    pub(crate) fn choose(
        &self,
        survey: &TargetList,
        language: Language,
    ) -> Result<usize, DeviceError> {
        let Some(only) = &self.only else {
            return self.surroundings.choose(survey, language.api(), self.device.as_deref());
        };
        survey.targets.iter().position(|target| target == only).ok_or_else(|| {
            let reason = format!("it no longer lists {}", only.name);
            DeviceError::NoDevice { api: language.api().into(), reason }
        })
    }

    /// A worker that has opened `spec`, and how many identical cards the API lists before its own.
    pub(crate) fn connect(&self, spec: &Kernel) -> Result<(Remote, usize), Error> {
        let survey = self.survey(spec.language()).map_err(|error| lost(spec, error))?;
        let device = self
            .choose(&survey, spec.language())
            .map_err(|cause| Error::caused_by(ErrorKind::Device, &spec.plan.name, cause))?;
        let seat = Seat { workers: self.clone(), spec: spec.clone(), device };
        let mut child = self.take_child(spec.language()).map_err(|error| lost(spec, error))?;
        let facts = seat.open(&mut child)?;
        if let Some(trouble_of_others) = survey.detail.as_ref().filter(|_| survey.failed) {
            log::warn!("{trouble_of_others}");
        }
        let kind = survey.targets[device].topology_hash;
        let earlier = survey.targets[..device].iter().filter(|each| each.topology_hash == kind);
        Ok((Remote::new(seat, facts, child), earlier.count()))
    }

    fn start_child(&self) -> Result<Child, ChildError> {
        Child::start(&self.launcher, ROLE)
    }

    fn take_child(&self, language: Language) -> Result<Child, ChildError> {
        let idle = self.idle.lock().unwrap_or_else(PoisonError::into_inner).remove(&language);
        idle.map_or_else(|| self.start_child(), Ok)
    }

    fn keep_idle(&self, language: Language, child: Child) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).insert(language, child);
    }

    fn call(&self, child: &mut Child, request: &Request) -> Result<Response, ChildError> {
        child.call(request, self.timeout, &self.clock)
    }
}

impl Seat {
    fn open(&self, child: &mut Child) -> Result<Facts, Error> {
        let Self { workers, spec, device } = self;
        let snapshot = Box::new((*spec.snapshot).clone());
        let request = Request::Open { spec: snapshot, device: *device, limits: workers.limits };
        match workers.call(child, &request).map_err(|error| lost(spec, error))? {
            Response::Opened(facts) => Ok(facts),
            other => Err(why_not_opened(spec, other)),
        }
    }
}

/// `response` is what a worker said in place of opening a device or a compiler for `spec`.
fn why_not_opened(spec: &Kernel, response: Response) -> Error {
    match response {
        Response::Refused(refusal) => refusal.about(&spec.plan),
        _ => spec.error("the worker did not open it"),
    }
}

fn describe(error: &ChildError) -> String {
    match error {
        ChildError::NotServing => format!("{error}, with `tuner_spec::serve_if_worker()`"),
        _ => error.to_string(),
    }
}

fn lost(spec: &Kernel, error: ChildError) -> Error {
    if let ChildError::NotServing = error {
        return Error::new(ErrorKind::Device, &spec.plan.name, describe(&error));
    }
    Error::caused_by(ErrorKind::Device, format!("{}: the worker", spec.plan.name), error)
}
