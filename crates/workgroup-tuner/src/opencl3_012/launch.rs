//! Launches and times a kernel whose arguments are set.

use std::ptr;
use std::time::{Duration, Instant};

use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use tuner_cache::{Timer, WorkgroupLimits, WorkgroupSize};

use crate::runner::ticks_between;
use crate::{Failure, Setup};

/// The work items of a launch, and how many of their axes the kernel sees.
#[derive(Clone, Copy, Debug)]
pub(super) struct Range {
    pub items: [u32; 3],
    pub dimensions: usize,
}

pub(super) fn failed(error: ClError) -> Failure {
    Failure::Failed(error.to_string())
}

/// What a built kernel allows on the queue's device.
pub(super) fn setup(queue: &CommandQueue, kernel: &Kernel) -> Result<Setup, ClError> {
    let device = queue.device()?;
    let narrow = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
    let required: Vec<_> =
        kernel.get_compile_work_group_size(device)?.into_iter().map(narrow).collect();
    Ok(Setup {
        limits: Some(WorkgroupLimits::new(
            [u32::MAX; 3],
            narrow(kernel.get_work_group_size(device)?),
        )),
        required_size: required.try_into().ok().and_then(WorkgroupSize::new),
        subgroup_size: kernel.get_work_group_size_multiple(device).ok().map(narrow),
        has_device_clock: queue.properties()? & CL_QUEUE_PROFILING_ENABLE != 0,
        ..Setup::default()
    })
}

/// The time of `repeats` launches, each after `reset`. A size of `None` is the driver's choice.
///
/// # Safety
///
/// The kernel must stay within its arguments over `range`, rounded up to whole work-groups of
/// `size`.
pub(super) unsafe fn time(
    queue: &CommandQueue,
    kernel: &Kernel,
    (range, size): (Range, Option<WorkgroupSize>),
    (repeats, timer): (u32, Timer),
    reset: &mut dyn FnMut() -> Result<(), String>,
) -> Result<Duration, Failure> {
    let local = size.map(|size| size.get().map(|length| length as usize));
    let global: [usize; 3] = std::array::from_fn(|axis| {
        (range.items[axis] as usize).next_multiple_of(local.map_or(1, |local| local[axis]))
    });
    let last_used = local.and_then(|local| local.iter().rposition(|&length| length > 1));
    let dimensions = range.dimensions.max(last_used.map_or(1, |axis| axis + 1)) as u32;
    let mut total = Duration::ZERO;
    for _ in 0..repeats {
        reset().map_err(Failure::Failed)?;
        queue.finish().map_err(failed)?;
        let start = Instant::now();
        let local = local.as_ref().map_or(ptr::null(), |local| local.as_ptr());
        // SAFETY: both arrays outlive the call and have three elements, and the caller vouches for
        // the kernel.
        let event = unsafe {
            queue.enqueue_nd_range_kernel(
                kernel.get(),
                dimensions,
                ptr::null(),
                global.as_ptr(),
                local,
                &[],
            )
        };
        let event = event.and_then(|event| event.wait().map(|()| event)).map_err(failed)?;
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
