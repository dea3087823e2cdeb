//! One buffer on an OpenCL device: how it is restored, and the guard zones that show a write
//! outside it.

use std::ptr;

use gpu_tuner::opencl3_012::Owned;
use opencl3::command_queue::CommandQueue;
use opencl3::context::Context;
use opencl3::error_codes::ClError;
use opencl3::memory::{Buffer, CL_MEM_READ_WRITE, ClMem};
use opencl3::types::{CL_BLOCKING, cl_mem};

use crate::spec::{Element, Number, randomize};

/// The guard zone behind a buffer is as long as the buffer, within these bounds.
const SHORTEST_GUARD: usize = 64 << 10;
const LONGEST_GUARD: usize = 1 << 20;
/// The zone before a buffer is at least a page, so that the buffer stays aligned as it would be.
const FRONT_GUARD: usize = 4096;

/// A device's context and queue, and what is left of its memory.
pub(super) struct Allocator<'a> {
    pub context: &'a Context,
    pub queue: &'a CommandQueue,
    /// The bytes beyond what the arguments themselves need.
    pub spare_bytes: u64,
    pub largest_buffer: u64,
    /// What the offset of a sub-buffer must be a multiple of.
    pub alignment: usize,
}

impl Allocator<'_> {
    pub(super) fn allocate(&self, bytes: usize) -> Result<Owned<Buffer<u8>>, ClError> {
        // SAFETY: no host pointer is given.
        unsafe { Buffer::create(self.context, CL_MEM_READ_WRITE, bytes, ptr::null_mut()) }
            .map(Owned::new)
    }

    /// Takes `bytes` from the spare memory, if there are so many.
    pub(super) fn reserve(&mut self, bytes: usize) -> bool {
        let left = self.spare_bytes.checked_sub(bytes as u64);
        self.spare_bytes = left.unwrap_or(self.spare_bytes);
        left.is_some()
    }
}

/// What a kernel's declaration lets it do with a buffer.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Access {
    /// Such a buffer has a low limit on its size, so it gets no guard zone.
    Constant,
    Read,
    Write,
}

pub(super) struct DeviceBuffer {
    /// What the kernel gets: the contents, and the guard zone behind them.
    buffer: Owned<Buffer<u8>>,
    /// If there is a zone in front too, the allocation that `buffer` is the rest of.
    whole: Option<Owned<Buffer<u8>>>,
    front_guard: Vec<u8>,
    back_guard: Vec<u8>,
    initial: Vec<u8>,
    origin: Origin,
    width: usize,
}

/// Where the initial contents come back from.
enum Origin {
    Zeros,
    Copy(Owned<Buffer<u8>>),
    /// The kernel should not change them, or the device has no room for a copy.
    Host,
}

impl DeviceBuffer {
    pub(super) fn new(
        allocator: &mut Allocator,
        initial: Vec<u8>,
        element: Element,
        access: Access,
        seed: u64,
    ) -> Result<Self, ClError> {
        let len = initial.len();
        let back = len.clamp(SHORTEST_GUARD, LONGEST_GUARD);
        let front = if access == Access::Write { FRONT_GUARD.max(allocator.alignment) } else { 0 };
        let has_guards = access != Access::Constant
            && (front + len + back) as u64 <= allocator.largest_buffer
            && allocator.reserve(front + back);
        let (front, back) = if has_guards { (front, back) } else { (0, 0) };

        let (mut buffer, mut whole) = (allocator.allocate(front + len + back)?, None);
        if front > 0 {
            // SAFETY: the region lies within the buffer, which is kept for as long as it is.
            let part = unsafe { buffer.create_sub_buffer(CL_MEM_READ_WRITE, front, len + back) }?;
            whole = Some(std::mem::replace(&mut buffer, Owned::new(part)));
        }
        write(allocator.queue, &mut buffer, 0, &initial)?;
        let origin = if access != Access::Write {
            Origin::Host
        } else if initial.iter().all(|&byte| byte == 0) {
            Origin::Zeros
        } else if allocator.reserve(len) {
            let mut copy = allocator.allocate(len)?;
            write(allocator.queue, &mut copy, 0, &initial)?;
            Origin::Copy(copy)
        } else {
            Origin::Host
        };

        let mut random = fastrand::Rng::with_seed(!seed);
        let [front_guard, back_guard] =
            [front, back].map(|bytes| guard_contents(element, access, bytes, &mut random));
        let width = element.width();
        let mut made = Self { buffer, whole, front_guard, back_guard, initial, origin, width };
        made.restore_guards(allocator.queue)?;
        Ok(made)
    }

    pub(super) fn handle(&self) -> cl_mem {
        self.buffer.get()
    }

    pub(super) fn initial(&self) -> &[u8] {
        &self.initial
    }

    pub(super) fn lacks_guards(&self) -> bool {
        self.back_guard.is_empty()
    }

    /// Gives it other initial contents of the same length.
    pub(super) fn refill(&mut self, queue: &CommandQueue, initial: Vec<u8>) -> Result<(), ClError> {
        if initial == self.initial {
            return Ok(());
        }
        (self.initial, self.origin) = (initial, Origin::Host);
        self.restore(queue)
    }

    /// Queues the return of its initial contents.
    pub(super) fn restore(&mut self, queue: &CommandQueue) -> Result<(), ClError> {
        let len = self.initial.len();
        match &self.origin {
            Origin::Zeros => clear(queue, &mut self.buffer, len),
            Origin::Copy(copy) => {
                // SAFETY: both buffers have at least this length.
                let event =
                    unsafe { queue.enqueue_copy_buffer(copy, &mut self.buffer, 0, 0, len, &[]) };
                event.map(Owned::new).map(drop)
            }
            Origin::Host => write(queue, &mut self.buffer, 0, &self.initial),
        }
    }

    pub(super) fn restore_guards(&mut self, queue: &CommandQueue) -> Result<(), ClError> {
        if let Some(whole) = &mut self.whole {
            write(queue, whole, 0, &self.front_guard)?;
        }
        write(queue, &mut self.buffer, self.initial.len(), &self.back_guard)
    }

    pub(super) fn read(&self, queue: &CommandQueue) -> Result<Vec<u8>, ClError> {
        read(queue, &self.buffer, 0, self.initial.len())
    }

    /// The index of an element outside the buffer that has been written. It may be negative.
    pub(super) fn stray_write(&self, queue: &CommandQueue) -> Result<Option<i64>, ClError> {
        let len = self.initial.len();
        let mut zones = vec![(&self.buffer, len, &self.back_guard, len as i64)];
        if let Some(whole) = &self.whole {
            zones.push((whole, 0, &self.front_guard, -(self.front_guard.len() as i64)));
        }
        for (buffer, offset, guard, start) in zones {
            let found = read(queue, buffer, offset, guard.len())?;
            if found != *guard {
                let intact = found.iter().zip(guard).take_while(|(a, b)| a == b).count();
                return Ok(Some((start + intact as i64).div_euclid(self.width as i64)));
            }
        }
        Ok(None)
    }
}

/// A kernel that writes outside its output usually reads outside its inputs too. So their zones
/// hold numbers that change whatever they are added to, and that are safe as indices.
fn guard_contents(
    element: Element,
    access: Access,
    bytes: usize,
    random: &mut fastrand::Rng,
) -> Vec<u8> {
    let range = match element.integers() {
        Some(all) if access == Access::Write => {
            [all.end / 4, all.end / 2 - 1].map(|end| end as i64)
        }
        _ => [1, 2],
    };
    // A short pattern that repeats is as good, and much quicker to make.
    let mut pattern = vec![0; FRONT_GUARD];
    randomize(element, &mut pattern, range.map(Number::Integer), random);
    // A kernel that works in place may leave some values as they are, as `fabs` does positive ones.
    if access == Access::Write && element.integers().is_none_or(|all| all.start < 0) {
        for every_other in pattern.chunks_exact_mut(element.width()).step_by(2) {
            randomize(element, every_other, [-120, -60].map(Number::Integer), random);
        }
    }
    let mut contents = pattern.repeat(bytes.div_ceil(FRONT_GUARD));
    contents.truncate(bytes);
    contents
}

/// Queues the zeroing of the first `len` bytes.
pub(super) fn clear(
    queue: &CommandQueue,
    buffer: &mut Buffer<u8>,
    len: usize,
) -> Result<(), ClError> {
    // Drivers fill much faster with a long pattern, whose length must divide that of the region.
    let zeros = [0; 16];
    let pattern = &zeros[..1 << len.trailing_zeros().min(4)];
    // SAFETY: the driver copies the pattern at once, and checks the region.
    unsafe { queue.enqueue_fill_buffer(buffer, pattern, 0, len, &[]) }.map(Owned::new).map(drop)
}

fn write(
    queue: &CommandQueue,
    buffer: &mut Buffer<u8>,
    offset: usize,
    bytes: &[u8],
) -> Result<(), ClError> {
    if !bytes.is_empty() {
        // SAFETY: the write blocks, and the driver checks the region.
        Owned::new(unsafe { queue.enqueue_write_buffer(buffer, CL_BLOCKING, offset, bytes, &[]) }?);
    }
    Ok(())
}

fn read(
    queue: &CommandQueue,
    buffer: &Buffer<u8>,
    offset: usize,
    len: usize,
) -> Result<Vec<u8>, ClError> {
    let mut bytes = vec![0; len];
    if len > 0 {
        // SAFETY: the read blocks, and the driver checks the region.
        Owned::new(unsafe {
            queue.enqueue_read_buffer(buffer, CL_BLOCKING, offset, &mut bytes, &[])
        }?);
    }
    Ok(bytes)
}
