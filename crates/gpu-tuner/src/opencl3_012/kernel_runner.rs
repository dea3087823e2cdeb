use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use tuner_cache::{Configuration, Timer};
use tuner_space::Space;

use super::launch::queue_setup;
use super::{Launcher, NdRange, Owned, Reset};
use crate::{Failure, Runner, Setup};

type Build<'a> = Box<dyn FnMut(&Configuration) -> Result<Kernel, String> + Send + 'a>;
type Step<'a> = Box<dyn FnMut(&CommandQueue) -> Result<(), String> + Send + 'a>;

/// Times kernels of your own, on your own queue, which it holds by value, reference or `Arc`.
///
/// Times come from profiling events if the queue has `CL_QUEUE_PROFILING_ENABLE`, and else from the
/// wall clock.
#[must_use]
pub struct KernelRunner<'a, Q> {
    queue: Q,
    space: Space,
    build: Build<'a>,
    reset: Option<Step<'a>>,
    verify: Option<Step<'a>>,
    built: HashMap<Configuration, Owned<Kernel>>,
    launcher: Launcher,
}

impl<'a, Q: Borrow<CommandQueue>> KernelRunner<'a, Q> {
    /// `build` compiles a configuration's kernel and sets its arguments. The launch of `space`
    /// gives its global and local sizes.
    ///
    /// # Safety
    ///
    /// The arguments must stay alive, and each kernel must stay within them, also on what an
    /// earlier launch left unless you reset that. If it does not check its bounds, make the job
    /// [`unguarded`](crate::Job::unguarded).
    pub unsafe fn new(
        queue: Q,
        space: &Space,
        build: impl FnMut(&Configuration) -> Result<Kernel, String> + Send + 'a,
    ) -> Self {
        let (space, build) = (space.clone(), Box::new(build));
        Self {
            queue,
            space,
            build,
            reset: None,
            verify: None,
            built: HashMap::new(),
            launcher: Launcher::default(),
        }
    }

    /// Restores the kernel's data, untimed, before every launch.
    ///
    /// A kernel that works in place needs this. So does verifying, or a configuration that writes
    /// only part of its output passes on what an earlier one left.
    pub fn with_reset(
        self,
        reset: impl FnMut(&CommandQueue) -> Result<(), String> + Send + 'a,
    ) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Called after a launch from reset data has completed, to say what is wrong with its output.
    pub fn with_verify(
        self,
        verify: impl FnMut(&CommandQueue) -> Result<(), String> + Send + 'a,
    ) -> Self {
        Self { verify: Some(Box::new(verify)), ..self }
    }
}

impl<Q: Borrow<CommandQueue>> Runner for KernelRunner<'_, Q> {
    fn set_up(&mut self, _: Option<&Configuration>) -> Result<Setup, Failure> {
        queue_setup(self.queue.borrow()).map_err(|error| Failure::Fatal(error.to_string()))
    }

    fn build(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        if !self.built.contains_key(configuration) {
            let kernel = (self.build)(configuration).map_err(|cause| {
                self.launcher.blame(self.queue.borrow(), Failure::Failed(cause))
            })?;
            self.built.insert(configuration.clone(), Owned::new(kernel));
        }
        Ok(())
    }

    fn release(&mut self, configuration: &Configuration) {
        self.built.remove(configuration);
    }

    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        Runner::build(self, configuration)?;
        let dispatch = self.space.dispatch(configuration);
        let groups = dispatch.map_err(|error| Failure::Failed(error.to_string()))?.groups;
        let range =
            NdRange::of_groups(groups, configuration.workgroup_size, self.space.dimensions());
        let (queue, kernel) = (self.queue.borrow(), &self.built[configuration]);
        let mut call = self.reset.as_mut().map(|reset| || reset(queue));
        let reset = call.as_mut().map_or(Reset::None, |call| Reset::Blocking(call));
        // SAFETY: the caller of `new` vouched for the kernel.
        unsafe { self.launcher.time(queue, kernel, range, repeats, timer, reset) }
    }

    fn verifies(&self) -> bool {
        self.verify.is_some()
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.time(configuration, 1, Timer::Wall)?;
        let Some(verify) = &mut self.verify else { return Ok(()) };
        let queue = self.queue.borrow();
        verify(queue).map_err(|cause| self.launcher.blame(queue, Failure::WrongResult(cause)))
    }
}

impl<Q> fmt::Debug for KernelRunner<'_, Q> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KernelRunner").field("space", &self.space).finish_non_exhaustive()
    }
}
