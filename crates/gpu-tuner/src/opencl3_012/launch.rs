//! Launches and times a kernel whose arguments are set.

use std::ptr;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use tuner_cache::{Timer, WorkgroupLimits, WorkgroupSize};

use crate::runner::ticks_between;
use crate::{Failure, Setup, WarmUp};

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
    Ok(Setup { has_device_clock, warm_up, ..Setup::default() })
}

/// The time of `repeats` launches of `kernel`, each after an untimed call of `reset`.
///
/// # Errors
///
/// [`Failure::Failed`] if the driver refuses the launch. [`Failure::Crashed`] if it accepts the
/// launch and then reports an error, after which its context may be of no further use.
///
/// # Safety
///
/// The kernel's arguments must be set and alive, and it must stay within them over `range`.
pub unsafe fn time_launches(
    queue: &CommandQueue,
    kernel: &Kernel,
    range: NdRange,
    repeats: u32,
    timer: Timer,
    reset: &mut dyn FnMut() -> Result<(), String>,
) -> Result<Duration, Failure> {
    let refused = |error: ClError| Failure::Failed(error.to_string());
    let lost =
        |error: ClError| Failure::Crashed(format!("the device failed while it ran: {error}"));
    let mut total = Duration::ZERO;
    for _ in 0..repeats {
        reset().map_err(Failure::Failed)?;
        queue.finish().map_err(lost)?;
        let start = Instant::now();
        // SAFETY: both arrays outlive the call and have three elements, and the caller vouches for
        // the kernel.
        let event = unsafe {
            queue.enqueue_nd_range_kernel(
                kernel.get(),
                range.dimensions as u32,
                ptr::null(),
                range.global.as_ptr(),
                range.local.as_ref().map_or(ptr::null(), |local| local.as_ptr()),
                &[],
            )
        };
        let event = event.map_err(refused)?;
        event.wait().map_err(lost)?;
        total += if timer == Timer::Device { profiled(&event)? } else { start.elapsed() };
    }
    Ok(total)
}

fn profiled(event: &Event) -> Result<Duration, Failure> {
    let (Ok(start), Ok(end)) = (event.profiling_command_start(), event.profiling_command_end())
    else {
        return Err(Failure::BadClock);
    };
    ticks_between(start, end).map(Duration::from_nanos)
}
