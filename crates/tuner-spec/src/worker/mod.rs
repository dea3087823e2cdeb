//! Runs specs in worker processes, while the search itself stays in this one.

mod precompilers;
mod protocol;
mod remote;
mod serve;

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use gpu_tuner::{Environment, Error, ErrorKind, Job};
use protocol::{Answer, Opened, ROLE, Reply, Request};
use remote::Remote;
pub use serve::serve_if_worker;

use crate::process::{AwakeClock, Child, ChildError, Launcher};
use crate::{Language, Spec, SpecRunner};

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
    timeout: Duration,
    clock: Arc<AwakeClock>,
    /// Children that have loaded their drivers and run no kernel, which makes the next answer from
    /// the cache quick.
    idle: Arc<Mutex<HashMap<Language, Child>>>,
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
            timeout: Self::DEFAULT_TIMEOUT,
            clock: Arc::default(),
            idle: Arc::default(),
        }
    }

    /// Chooses the device by an index, a PCI address or part of its name.
    pub fn device(self, selector: impl Into<String>) -> Self {
        Self { device: Some(selector.into()), ..self }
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
        self.clock.clone()
    }

    /// A job that tunes `spec`. A worker chooses the device and reads the kernel now, but builds
    /// nothing unless the cache misses.
    ///
    /// # Errors
    ///
    /// If there is no such device, the driver crashes or hangs, the source is invalid WGSL, or the
    /// spec asks for more than the device has.
    pub fn job(&self, spec: &Spec) -> Result<Job<SpecRunner>, Error> {
        let idle =
            self.idle.lock().unwrap_or_else(PoisonError::into_inner).remove(&spec.language());
        let mut child = match idle {
            Some(child) => child,
            None => Child::start(&self.launcher, ROLE).map_err(|error| lost(spec, error))?,
        };
        let opened = self.open(&mut child, spec)?;
        if let Some(warning) = &opened.warning {
            log::warn!("{warning}");
        }
        let runner = Remote::new(self.clone(), spec.clone(), opened.facts.clone(), child);
        Ok(spec.job(&opened.facts, runner)?.with_ordinal(opened.ordinal))
    }

    fn call(&self, child: &mut Child, request: &Request) -> Result<Reply, ChildError> {
        child.call(request, self.timeout, &self.clock)
    }

    fn open(&self, child: &mut Child, spec: &Spec) -> Result<Opened, Error> {
        let request = Request::Open { spec: (*spec.snapshot).clone(), device: self.device.clone() };
        match self.call(child, &request).map_err(|error| lost(spec, error))? {
            Ok(Answer::Opened(opened)) => Ok(opened),
            Ok(Answer::NoDevice(cause)) => {
                Err(Error::new(ErrorKind::Device, spec.outline().name(), cause))
            }
            Ok(_) => Err(spec.error("the worker did not open it")),
            Err(failure) => Err(spec.error(failure)),
        }
    }

    fn keep_idle(&self, language: Language, child: Child) {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner).insert(language, child);
    }
}

fn lost(spec: &Spec, error: ChildError) -> Error {
    Error::caused_by(ErrorKind::Device, format!("{}: the worker", spec.outline().name()), error)
}
