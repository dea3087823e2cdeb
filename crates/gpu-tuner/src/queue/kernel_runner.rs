use std::borrow::Borrow;
use std::collections::HashMap;
use std::fmt;
use std::time::Duration;

use tuner_cache::{Configuration, Timer};
use tuner_space::Space;

use super::{Enqueue, NdRange, Queue, QueueTimer, Reset};
use crate::compare::{Comparison, DefaultResult};
use crate::{Failure, Runner, Setup};

type Kernel<'a, Q> = Box<dyn Enqueue<Q> + Send + 'a>;
type Build<'a, Q> = Box<dyn FnMut(&Configuration) -> Result<Kernel<'a, Q>, String> + Send + 'a>;
type Step<'a, Q> = Box<dyn FnMut(&Q) -> Result<(), String> + Send + 'a>;

/// Times kernels of your own, on your own queue. It holds that as an `H`, which is the queue itself,
/// a reference or an `Arc`.
///
/// Make one through `opencl3_012::KernelRunner` or `cuda::KernelRunner`.
#[must_use]
pub struct KernelRunner<'a, Q: Queue, H> {
    queue: H,
    space: Space,
    build: Build<'a, Q>,
    reset: Option<Step<'a, Q>>,
    verify: Option<Step<'a, Q>>,
    built: HashMap<Configuration, Kernel<'a, Q>>,
    launcher: QueueTimer,
    /// What is compared with the default's result.
    outputs: Vec<Output<Q>>,
    right: DefaultResult,
}

struct Output<Q: Queue> {
    buffer: Q::Buffer,
    comparison: Comparison,
    /// A copy on the device of its initial contents, once they have been saved.
    saved: Option<Q::Buffer>,
}

impl<Q: Queue> Output<Q> {
    /// Takes what it holds now for its initial contents, unless it has those already.
    fn save(&mut self, queue: &Q) -> Result<(), String> {
        if self.saved.is_none() {
            let len = queue.len_of(&self.buffer)?;
            let mut saved = queue.allocate(len)?;
            queue.copy(&self.buffer, &mut saved, len)?;
            self.saved = Some(saved);
        }
        Ok(())
    }

    fn restore(&mut self, queue: &Q) -> Result<(), String> {
        match &self.saved {
            Some(saved) => queue.copy(saved, &mut self.buffer, queue.len_of(saved)?),
            None => Ok(()),
        }
    }

    fn read(&self, queue: &Q) -> Result<Vec<u8>, String> {
        queue.read(&self.buffer, 0, queue.len_of(&self.buffer)?)
    }
}

impl<'a, Q: Queue, H: Borrow<Q>> KernelRunner<'a, Q, H> {
    /// # Safety
    ///
    /// Each kernel that `build` gives must be safe to enqueue over its configuration's range.
    pub(crate) unsafe fn with_build(queue: H, space: &Space, build: Build<'a, Q>) -> Self {
        Self {
            queue,
            space: space.clone(),
            build,
            reset: None,
            verify: None,
            built: HashMap::new(),
            launcher: QueueTimer::default(),
            outputs: Vec::new(),
            right: DefaultResult::default(),
        }
    }

    pub(crate) fn with_output(mut self, buffer: Q::Buffer, comparison: Comparison) -> Self {
        self.outputs.push(Output { buffer, comparison, saved: None });
        self
    }

    /// Restores the kernel's data, untimed, before every launch.
    ///
    /// A kernel that works in place needs this. So does verifying, or a configuration that writes
    /// only part of its output passes on what an earlier one left.
    pub fn with_reset(self, reset: impl FnMut(&Q) -> Result<(), String> + Send + 'a) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Called after a launch from reset data has completed, to say what is wrong with its output.
    pub fn with_verify(self, verify: impl FnMut(&Q) -> Result<(), String> + Send + 'a) -> Self {
        Self { verify: Some(Box::new(verify)), ..self }
    }

    fn restore(
        queue: &Q,
        outputs: &mut [Output<Q>],
        reset: &mut Option<Step<Q>>,
    ) -> Result<(), String> {
        for output in outputs {
            output.restore(queue)?;
        }
        let Some(reset) = reset else { return Ok(()) };
        queue.finish()?;
        reset(queue)
    }

    fn read_outputs(&mut self) -> Result<Vec<Vec<u8>>, Failure> {
        let queue = self.queue.borrow();
        let read: Result<_, _> = self.outputs.iter().map(|output| output.read(queue)).collect();
        read.map_err(|cause| self.launcher.blame(queue, Failure::Failed(cause)))
    }

    /// Saves the outputs, unless an earlier call has, and returns their initial contents.
    fn save_outputs(&mut self) -> Result<Vec<(Comparison, Vec<u8>)>, String> {
        // A caller's queue may run commands out of order, so each stage is waited for.
        let queue = self.queue.borrow();
        queue.finish()?;
        for output in &mut self.outputs {
            output.save(queue)?;
        }
        queue.finish()?;
        Self::restore(queue, &mut self.outputs, &mut self.reset)?;
        queue.finish()?;
        self.outputs.iter().map(|output| Ok((output.comparison, output.read(queue)?))).collect()
    }
}

impl<Q: Queue, H: Borrow<Q>> Runner for KernelRunner<'_, Q, H> {
    fn set_up(&mut self, default: Option<&Configuration>) -> Result<Setup, Failure> {
        let mut setup = self.queue.borrow().setup().map_err(Failure::Fatal)?;
        if !self.outputs.is_empty() {
            let initial = self.save_outputs().map_err(|cause| {
                Failure::Fatal(format!("an output cannot be saved and restored: {cause}"))
            })?;
            self.right =
                DefaultResult::learn(&initial, default, &mut setup.verification, |default| {
                    self.time(default, 1, Timer::Wall)?;
                    self.read_outputs()
                })?;
            // The caller's own check has not seen the default yet.
            setup.verification.is_default_verified = self.verify.is_none();
        }
        Ok(setup)
    }

    fn build(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        if !self.built.contains_key(configuration) {
            let kernel = (self.build)(configuration).map_err(|cause| {
                self.launcher.blame(self.queue.borrow(), Failure::Failed(cause))
            })?;
            self.built.insert(configuration.clone(), kernel);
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
        let (queue, kernel) = (self.queue.borrow(), &*self.built[configuration]);
        let can_queue_reset = self.reset.is_none() && Q::IS_ALWAYS_IN_ORDER;
        let has_reset = self.reset.is_some() || !self.outputs.is_empty();
        let mut restore = || Self::restore(queue, &mut self.outputs, &mut self.reset);
        let reset = match (has_reset, can_queue_reset) {
            (false, _) => Reset::None,
            (true, true) => Reset::Queued(&mut restore),
            (true, false) => Reset::Blocking(&mut restore),
        };
        // SAFETY: whoever made this runner vouched for the kernel.
        unsafe { self.launcher.time(queue, &[(kernel, range)], repeats, timer, reset) }
    }

    fn verifies(&self) -> bool {
        self.verify.is_some() || !self.outputs.is_empty()
    }

    fn check(&mut self, configuration: &Configuration) -> Result<(), Failure> {
        self.time(configuration, 1, Timer::Wall)?;
        let outputs = self.read_outputs()?;
        self.right.check(outputs)?;
        let Some(verify) = &mut self.verify else { return Ok(()) };
        let queue = self.queue.borrow();
        verify(queue).map_err(|cause| self.launcher.blame(queue, Failure::WrongResult(cause)))
    }
}

impl<Q: Queue, H> fmt::Debug for KernelRunner<'_, Q, H> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KernelRunner").field("space", &self.space).finish_non_exhaustive()
    }
}
