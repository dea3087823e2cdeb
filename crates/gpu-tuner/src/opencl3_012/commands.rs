//! An OpenCL command queue as a [`Queue`].

use std::ops::Range;
use std::ptr;
use std::time::Duration;

use hwid_core::Vendor;
use opencl3::command_queue::{CL_QUEUE_PROFILING_ENABLE, CommandQueue};
use opencl3::device::Device;
use opencl3::error_codes::ClError;
use opencl3::event::Event;
use opencl3::kernel::Kernel;
use opencl3::memory::{self, Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::CL_BLOCKING;
use tuner_cache::{WorkgroupLimits, WorkgroupSize};

use super::Owned;
use crate::queue::{Enqueue, NdRange, Queue};
use crate::{Setup, WarmUp};

/// What a built kernel allows on the queue's device, for a runner that has just that one build.
pub(super) fn kernel_setup(queue: &CommandQueue, kernel: &Kernel) -> Result<Setup, ClError> {
    let device = queue.device()?;
    let narrow = |size: usize| u32::try_from(size).unwrap_or(u32::MAX);
    let required: Vec<_> =
        kernel.get_compile_work_group_size(device)?.into_iter().map(narrow).collect();
    let most_invocations = narrow(kernel.get_work_group_size(device)?);
    // NVIDIA's driver reports 256 for many kernels. A launch shows whether it takes more.
    let is_binding = Vendor::from_id(Device::new(device).vendor_id()?) != Some(Vendor::Nvidia);
    let mut setup = queue_setup(queue)?;
    setup.limits = is_binding.then(|| WorkgroupLimits::new([u32::MAX; 3], most_invocations));
    setup.required_size = required.try_into().ok().and_then(WorkgroupSize::new);
    setup.subgroup_size = kernel.get_work_group_size_multiple(device).ok().map(narrow);
    Ok(setup)
}

fn queue_setup(queue: &CommandQueue) -> Result<Setup, ClError> {
    let mut setup = Setup::default();
    setup.has_device_clock = queue.properties()? & CL_QUEUE_PROFILING_ENABLE != 0;
    // A profiling event leaves out whatever the driver compiles at a kernel's first launch.
    setup.warm_up = if setup.has_device_clock { WarmUp::None } else { WarmUp::Launch };
    let tick = Device::new(queue.device()?).profiling_timer_resolution();
    setup.clock_tick = tick.ok().map(|nanoseconds| Duration::from_nanos(nanoseconds as u64));
    Ok(setup)
}

/// The event of each launch.
#[derive(Debug, Default)]
pub struct LaunchEvents {
    events: Vec<Owned<Event>>,
    /// How many events there were at each mark.
    marks: Vec<usize>,
}

impl Queue for CommandQueue {
    type Buffer = Owned<Buffer<u8>>;
    type Timeline = LaunchEvents;

    const TIMES_EACH_LAUNCH: bool = true;
    const IS_ALWAYS_IN_ORDER: bool = false;

    fn setup(&self) -> Result<Setup, String> {
        Ok(queue_setup(self)?)
    }

    fn finish(&self) -> Result<(), String> {
        Ok(CommandQueue::finish(self)?)
    }

    fn round_trip(&self) -> Result<(), String> {
        // SAFETY: the marker waits for no event.
        Owned::new(unsafe { self.enqueue_marker_with_wait_list(&[]) }?).wait()?;
        Queue::finish(self)
    }

    fn allocate(&self, len: usize) -> Result<Self::Buffer, String> {
        let context = self.context()?;
        // SAFETY: no host pointer is given.
        let made =
            unsafe { memory::create_buffer(context, CL_MEM_READ_WRITE, len, ptr::null_mut()) };
        Ok(Owned::new(Buffer::new(made.map_err(ClError)?)))
    }

    fn len_of(&self, buffer: &Self::Buffer) -> Result<usize, String> {
        Ok(buffer.size()?)
    }

    fn write(&self, buffer: &mut Self::Buffer, offset: usize, bytes: &[u8]) -> Result<(), String> {
        // SAFETY: the write blocks, and the driver checks the region.
        Owned::new(unsafe { self.enqueue_write_buffer(buffer, CL_BLOCKING, offset, bytes, &[]) }?);
        Ok(())
    }

    fn read(&self, buffer: &Self::Buffer, offset: usize, len: usize) -> Result<Vec<u8>, String> {
        let mut bytes = vec![0; len];
        // SAFETY: the read blocks, and the driver checks the region.
        Owned::new(unsafe {
            self.enqueue_read_buffer(buffer, CL_BLOCKING, offset, &mut bytes, &[])
        }?);
        Ok(bytes)
    }

    fn copy(&self, from: &Self::Buffer, to: &mut Self::Buffer, len: usize) -> Result<(), String> {
        // SAFETY: the driver checks the region against both buffers.
        Owned::new(unsafe { self.enqueue_copy_buffer(from, to, 0, 0, len, &[]) }?);
        Ok(())
    }

    fn clear(&self, buffer: &mut Self::Buffer, len: usize) -> Result<(), String> {
        // Drivers fill much faster with a long pattern, whose length must divide that of the region.
        let zeros = [0; 16];
        let pattern = &zeros[..1 << len.trailing_zeros().min(4)];
        // SAFETY: the driver copies the pattern at once, and checks the region.
        Owned::new(unsafe { self.enqueue_fill_buffer(buffer, pattern, 0, len, &[]) }?);
        Ok(())
    }

    fn prepare(&self, timeline: &mut LaunchEvents, _marks: usize) -> Result<(), String> {
        *timeline = LaunchEvents::default();
        Ok(())
    }

    fn mark(&self, timeline: &mut LaunchEvents) -> Result<(), String> {
        timeline.marks.push(timeline.events.len());
        Ok(())
    }

    fn wait(&self, timeline: &LaunchEvents) -> Result<(), String> {
        timeline.events.last().map_or(Ok(()), |last| Ok(last.wait()?))
    }

    fn intervals(&self, timeline: &LaunchEvents) -> Option<Vec<Range<u64>>> {
        let interval = |&[begin, end]: &[usize; 2]| {
            let events = &timeline.events[begin..end];
            let start = events.first()?.profiling_command_start().ok()?;
            Some(start..events.last()?.profiling_command_end().ok()?)
        };
        timeline.marks.as_chunks().0.iter().map(interval).collect()
    }
}

impl Enqueue<CommandQueue> for Kernel {
    unsafe fn enqueue(
        &self,
        queue: &CommandQueue,
        range: NdRange,
        timeline: &mut LaunchEvents,
    ) -> Result<(), String> {
        let local = range.size.unwrap_or(WorkgroupSize::ONE).get().map(|length| length as usize);
        let global: [usize; 3] =
            std::array::from_fn(|axis| (range.groups[axis] as usize).saturating_mul(local[axis]));
        // A queue may run commands out of order, so each launch names the one before.
        let previous = timeline.events.last().map(|event| event.get());
        // SAFETY: both arrays outlive the call and have three elements, and the caller vouches for
        // the kernel.
        let event = unsafe {
            queue.enqueue_nd_range_kernel(
                self.get(),
                range.dimensions as u32,
                ptr::null(),
                global.as_ptr(),
                if range.size.is_some() { local.as_ptr() } else { ptr::null() },
                previous.as_slice(),
            )
        };
        timeline.events.push(Owned::new(event?));
        Ok(())
    }
}

impl Enqueue<CommandQueue> for Owned<Kernel> {
    unsafe fn enqueue(
        &self,
        queue: &CommandQueue,
        range: NdRange,
        timeline: &mut LaunchEvents,
    ) -> Result<(), String> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { Kernel::enqueue(self, queue, range, timeline) }
    }
}
