//! Launches and times a kernel whose arguments are set.

use std::ptr;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::device::Device;
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use tuner_cache::{Timer, WorkgroupLimits, WorkgroupSize};

use super::Owned;
use crate::{Batch, Failure, Setup, Stopwatch, Stream, WarmUp};

/// The global and local sizes of one launch.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct NdRange {
    global: [usize; 3],
    local: Option<[usize; 3]>,
    dimensions: usize,
}

impl NdRange {
    /// So many work-groups of `size`. The kernel sees at least `dimensions` axes, and any further
    /// one that has more than one work item.
    pub fn of_groups(groups: [u32; 3], size: WorkgroupSize, dimensions: usize) -> Self {
        let local = size.get().map(|length| length as usize);
        let global =
            std::array::from_fn(|axis| (groups[axis] as usize).saturating_mul(local[axis]));
        Self::new(global, Some(local), dimensions)
    }

    /// So many work items, in work-groups of the driver's choice.
    pub fn automatic(items: [u32; 3], dimensions: usize) -> Self {
        Self::new(items.map(|count| count as usize), None, dimensions)
    }

    fn new(global: [usize; 3], local: Option<[usize; 3]>, dimensions: usize) -> Self {
        let used = global.iter().rposition(|&length| length > 1).map_or(1, |axis| axis + 1);
        Self { global, local, dimensions: dimensions.clamp(used, 3) }
    }
}

/// What a built kernel allows on the queue's device, for a runner that has just that one build.
///
/// # Errors
///
/// If the driver does not answer.
pub fn kernel_setup(queue: &CommandQueue, kernel: &Kernel) -> Result<Setup, ClError> {
    let device = queue.device()?;
    let narrow = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
    let required: Vec<_> =
        kernel.get_compile_work_group_size(device)?.into_iter().map(narrow).collect();
    let most_invocations = narrow(kernel.get_work_group_size(device)?);
    Ok(Setup {
        limits: Some(WorkgroupLimits::new([u32::MAX; 3], most_invocations)),
        required_size: required.try_into().ok().and_then(WorkgroupSize::new),
        subgroup_size: kernel.get_work_group_size_multiple(device).ok().map(narrow),
        ..queue_setup(queue)?
    })
}

pub(super) fn queue_setup(queue: &CommandQueue) -> Result<Setup, ClError> {
    let has_device_clock = queue.properties()? & CL_QUEUE_PROFILING_ENABLE != 0;
    // A profiling event leaves out whatever the driver compiles at a kernel's first launch.
    let warm_up = if has_device_clock { WarmUp::None } else { WarmUp::Launch };
    let tick = Device::new(queue.device()?).profiling_timer_resolution();
    let clock_tick = tick.ok().map(|nanoseconds| Duration::from_nanos(nanoseconds as u64));
    Ok(Setup { has_device_clock, clock_tick, warm_up, ..Setup::default() })
}

/// What is done before each launch, outside its time.
#[non_exhaustive]
pub enum Reset<'a> {
    /// Nothing.
    None,
    /// A call that only adds commands to the queue, which runs them in order. Nothing waits between
    /// the launches of a sample.
    Queued(&'a mut dyn FnMut() -> Result<(), String>),
    /// A call that may do anything. The queue is drained before and after it.
    Blocking(&'a mut dyn FnMut() -> Result<(), String>),
}

impl std::fmt::Debug for Reset<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str(match self {
            Self::None => "None",
            Self::Queued(_) => "Queued",
            Self::Blocking(_) => "Blocking",
        })
    }
}

/// Times kernels on one queue, and notices when its context dies.
///
/// After a kernel has faulted, some drivers fail every later call. That must count against the one
/// configuration, and not against all that follow it.
#[derive(Debug, Default)]
pub struct Launcher {
    stopwatch: Stopwatch,
    is_dead: bool,
}

impl Launcher {
    /// The time of `repeats` launches. One launch runs each of `steps` in order, and is timed from the
    /// start of the first to the end of the last.
    ///
    /// # Errors
    ///
    /// [`Failure::Failed`] if the driver refuses the launch, and [`Failure::Crashed`] if it accepts
    /// the launch and then reports an error. Either has passed through [`Self::blame`].
    ///
    /// # Safety
    ///
    /// Each kernel's arguments must be set and alive, and it must stay within them over its range.
    pub unsafe fn time(
        &mut self,
        queue: &CommandQueue,
        steps: &[(&Kernel, NdRange)],
        repeats: u32,
        timer: Timer,
        reset: Reset,
    ) -> Result<Duration, Failure> {
        let mut launches = Launches { queue, steps, reset };
        let time = self.stopwatch.time(&mut launches, repeats, timer);
        time.map_err(|failure| self.blame(queue, failure))
    }

    /// What a failure on `queue` amounts to. It is [`Failure::Crashed`] if the context has just
    /// died, and [`Failure::Fatal`] if it was dead before. Otherwise it is `failure` itself.
    pub fn blame(&mut self, queue: &CommandQueue, failure: Failure) -> Failure {
        // This also waits for whatever was queued before the failure.
        if round_trip(queue).is_ok() {
            return failure;
        }
        if std::mem::replace(&mut self.is_dead, true) {
            let cause =
                "an earlier configuration killed the context; make a new one, and tune again";
            return Failure::Fatal(cause.into());
        }
        Failure::Crashed(format!("the context is dead: {failure}"))
    }
}

fn round_trip(queue: &CommandQueue) -> Result<(), ClError> {
    // SAFETY: the marker waits for no event.
    Owned::new(unsafe { queue.enqueue_marker_with_wait_list(&[]) }?).wait()?;
    queue.finish()
}

fn lost(error: ClError) -> Failure {
    Failure::Crashed(format!("the device failed while it ran: {error}"))
}

/// Only [`Launcher::time`] makes one, and its caller vouches for the kernel.
struct Launches<'a, 'r> {
    queue: &'a CommandQueue,
    steps: &'a [(&'a Kernel, NdRange)],
    reset: Reset<'r>,
}

impl Launches<'_, '_> {
    fn begin_reset(&mut self) -> Result<(), Failure> {
        match &mut self.reset {
            Reset::None => Ok(()),
            Reset::Queued(reset) => reset().map_err(Failure::Failed),
            Reset::Blocking(reset) => {
                self.queue.finish().map_err(lost)?;
                reset().map_err(Failure::Failed)?;
                self.queue.finish().map_err(lost)
            }
        }
    }

    /// A queue may run commands out of order, so each launch names the one before.
    fn enqueue(
        &self,
        (kernel, range): &(&Kernel, NdRange),
        previous: Option<&Owned<Event>>,
    ) -> Result<Owned<Event>, Failure> {
        // SAFETY: both arrays outlive the call and have three elements, and the kernel has been
        // vouched for.
        let event = unsafe {
            self.queue.enqueue_nd_range_kernel(
                kernel.get(),
                range.dimensions as u32,
                ptr::null(),
                range.global.as_ptr(),
                range.local.as_ref().map_or(ptr::null(), |local| local.as_ptr()),
                previous.map(|event| event.get()).as_slice(),
            )
        };
        event.map(Owned::new).map_err(|error| Failure::Failed(error.to_string()))
    }
}

impl Stream for Launches<'_, '_> {
    fn has_reset(&self) -> bool {
        !matches!(self.reset, Reset::None)
    }

    fn reset(&mut self) -> Result<(), Failure> {
        self.begin_reset()?;
        self.queue.finish().map_err(lost)
    }

    fn run(&mut self, launches: u32, timer: Timer) -> Result<Batch, Failure> {
        self.queue.finish().map_err(lost)?;
        let start = Instant::now();
        let mut events = Vec::new();
        for index in 0..launches {
            if index > 0 {
                self.begin_reset()?;
            }
            for step in self.steps {
                events.push(self.enqueue(step, events.last())?);
            }
        }
        match events.last() {
            Some(last) => last.wait().map_err(lost)?,
            None => round_trip(self.queue).map_err(lost)?,
        }
        let wall = start.elapsed();

        let mut intervals = Vec::new();
        if timer == Timer::Device {
            for launch in events.chunks(self.steps.len().max(1)) {
                let (first, last) = (&launch[0], &launch[launch.len() - 1]);
                let (Ok(start), Ok(end)) =
                    (first.profiling_command_start(), last.profiling_command_end())
                else {
                    return Err(Failure::BadClock);
                };
                intervals.push(start..end);
            }
        }
        Ok(Batch::new(wall, intervals))
    }
}
