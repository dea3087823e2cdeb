use std::fmt;
use std::time::Duration;

use gpu_tuner::opencl3_012::{Launcher, NdRange, Reset, kernel_setup};
use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use tuner_cache::{Timer, WorkgroupSize};

use crate::{Failure, Runner, Setup};

type Step<'a> = Box<dyn FnMut() -> Result<(), String> + 'a>;

/// Times a kernel of your own, on your own queue, at each local size.
///
/// Times come from profiling events if the queue has `CL_QUEUE_PROFILING_ENABLE`, and else from the
/// wall clock.
#[must_use]
pub struct KernelRunner<'a> {
    queue: &'a CommandQueue,
    kernel: &'a Kernel,
    items: [u32; 3],
    reset: Option<Step<'a>>,
    verify: Option<Step<'a>>,
    launcher: Launcher,
}

impl<'a> KernelRunner<'a> {
    /// Launches `kernel` over `items`, rounded up to whole work-groups. Trailing axes of 1 are left
    /// out.
    ///
    /// # Safety
    ///
    /// The kernel's arguments must be set and stay alive, and it must stay within them at every
    /// size that the job allows, and on what an earlier launch left unless you reset that. If it
    /// does not check its bounds, make the query [`unguarded`](tuner_cache::Query::unguarded).
    pub unsafe fn new(queue: &'a CommandQueue, kernel: &'a Kernel, items: [u32; 3]) -> Self {
        Self { queue, kernel, items, reset: None, verify: None, launcher: Launcher::default() }
    }

    /// Restores the kernel's data, untimed, before every launch.
    ///
    /// A kernel that works in place needs this. So does verifying, or a size that writes only part
    /// of its output passes on what an earlier one left.
    pub fn with_reset(self, reset: impl FnMut() -> Result<(), String> + 'a) -> Self {
        Self { reset: Some(Box::new(reset)), ..self }
    }

    /// Called after a launch from reset data has completed, to say what is wrong with its output.
    pub fn with_verify(self, verify: impl FnMut() -> Result<(), String> + 'a) -> Self {
        Self { verify: Some(Box::new(verify)), ..self }
    }
}

impl Runner for KernelRunner<'_> {
    fn set_up(&mut self) -> Result<Setup, String> {
        let setup = kernel_setup(self.queue, self.kernel).map_err(|error| error.to_string())?;
        Ok(Setup::of_engine(&setup))
    }

    fn time(
        &mut self,
        size: WorkgroupSize,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        let range = NdRange::of_groups(size.groups(self.items), size, 1);
        let reset = self.reset.as_mut().map_or(Reset::None, |reset| Reset::Blocking(reset));
        // SAFETY: the caller of `new` vouched for the kernel.
        let time = unsafe {
            self.launcher.time(self.queue, &[(self.kernel, range)], repeats, timer, reset)
        };
        time.map_err(Failure::of_engine)
    }

    fn check(&mut self, size: WorkgroupSize) -> Result<(), Failure> {
        self.time(size, 1, Timer::Wall)?;
        let Some(verify) = &mut self.verify else { return Ok(()) };
        verify().map_err(|cause| {
            Failure::of_engine(
                self.launcher.blame(self.queue, gpu_tuner::Failure::WrongResult(cause)),
            )
        })
    }

    fn verifies(&self) -> bool {
        self.verify.is_some()
    }
}

impl fmt::Debug for KernelRunner<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("KernelRunner")
            .field("kernel", self.kernel)
            .field("items", &self.items)
            .finish_non_exhaustive()
    }
}
