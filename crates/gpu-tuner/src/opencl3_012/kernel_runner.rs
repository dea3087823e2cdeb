use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use opencl3::memory::Buffer;
use tuner_cache::{Configuration, Timer};
use tuner_space::Space;

use super::launch::queue_setup;
use super::outputs::Output;
use super::{Launcher, NdRange, Owned, Reset};
use crate::compare::{Comparison, DefaultResult};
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
    /// What is compared with the default's result.
    outputs: Vec<Output>,
    right: DefaultResult,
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
            outputs: Vec::new(),
            right: DefaultResult::default(),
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

    /// Lets a configuration win only if it leaves the same in `output` as the default does. Call it
    /// once for each buffer that the kernel writes.
    ///
    /// What `output` holds when the tuning starts is saved, and restored before every launch, so it
    /// needs no reset of yours. The inputs must hold varied data.
    ///
    /// `comparison` is usually just the [`Element`](crate::compare::Element) that it holds.
    pub fn compare_with_default<T>(
        mut self,
        output: &Buffer<T>,
        comparison: impl Into<Comparison>,
    ) -> Self {
        self.outputs.push(Output::new(output, comparison.into()));
        self
    }

    fn restore(
        queue: &CommandQueue,
        outputs: &mut [Output],
        reset: &mut Option<Step>,
    ) -> Result<(), String> {
        for output in outputs {
            output.restore(queue)?;
        }
        reset.as_mut().map_or(Ok(()), |reset| reset(queue))
    }

    fn read_outputs(&mut self) -> Result<Vec<Vec<u8>>, Failure> {
        let queue = self.queue.borrow();
        let read: Result<_, _> = self.outputs.iter().map(|output| output.read(queue)).collect();
        read.map_err(|error| self.launcher.blame(queue, Failure::Failed(error.to_string())))
    }

    /// Saves the outputs, unless an earlier call has, and returns their initial contents.
    fn save_outputs(&mut self) -> Result<Vec<(Comparison, Vec<u8>)>, String> {
        let queue = self.queue.borrow();
        queue.finish()?;
        for output in &mut self.outputs {
            output.save(queue)?;
        }
        Self::restore(queue, &mut self.outputs, &mut self.reset)?;
        queue.finish()?;
        self.outputs.iter().map(|output| Ok((output.comparison, output.read(queue)?))).collect()
    }
}

impl<Q: Borrow<CommandQueue>> Runner for KernelRunner<'_, Q> {
    fn set_up(&mut self, default: Option<&Configuration>) -> Result<Setup, Failure> {
        let mut setup =
            queue_setup(self.queue.borrow()).map_err(|error| Failure::Fatal(error.to_string()))?;
        if !self.outputs.is_empty() {
            let initial = self.save_outputs().map_err(|cause| {
                Failure::Fatal(format!("an output cannot be saved and restored: {cause}"))
            })?;
            self.right = DefaultResult::learn(&initial, default, &mut setup, |default| {
                self.time(default, 1, Timer::Wall)?;
                self.read_outputs()
            })?;
            // The caller's own check has not seen the default yet.
            setup.is_default_verified = self.verify.is_none();
        }
        Ok(setup)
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
        let has_reset = self.reset.is_some() || !self.outputs.is_empty();
        let mut restore = || Self::restore(queue, &mut self.outputs, &mut self.reset);
        let reset = if has_reset { Reset::Blocking(&mut restore) } else { Reset::None };
        // SAFETY: the caller of `new` vouched for the kernel.
        unsafe { self.launcher.time(queue, &[(kernel, range)], repeats, timer, reset) }
    }

    fn verifies(&self) -> bool {
        self.verify.is_some() || !self.outputs.is_empty()
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.time(configuration, 1, Timer::Wall)?;
        let outputs = self.read_outputs()?;
        self.right.check(&outputs)?;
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
