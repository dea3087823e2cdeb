//! What OpenCL and CUDA have in common: a queue of commands, with kernels and buffers.
//!
//! The `opencl3_012` and `cuda` modules each implement one trait for it, and their runners are the
//! [`KernelRunner`] here.
#![allow(unsafe_code)]

mod kernel_runner;
mod launcher;
mod range;

use std::ops::Range;
use std::time::Instant;

pub use kernel_runner::KernelRunner;
pub(crate) use launcher::{QueueTimer, Reset};
pub(crate) use range::NdRange;

use crate::Setup;

/// An OpenCL command queue, or a CUDA stream. The error of each method is the driver's message.
#[allow(clippy::missing_errors_doc)]
#[doc(hidden)]
pub trait Queue {
    /// Memory on the device.
    type Buffer: Send;
    /// What is kept of queued launches, to wait for them and to time them.
    type Timeline: Default;

    /// Whether each launch is timed for free. Otherwise a mark takes time of its own, so launches
    /// with nothing between them share one interval.
    const TIMES_EACH_LAUNCH: bool;
    /// Whether every queue of this kind runs its commands in order.
    const IS_ALWAYS_IN_ORDER: bool;

    /// What is known of its device's clock.
    fn setup(&self) -> Result<Setup, String>;

    /// Waits for all that is queued.
    fn finish(&self) -> Result<(), String>;

    /// Queues an empty command, and waits for it. This fails if the context is dead.
    fn round_trip(&self) -> Result<(), String>;

    /// A buffer of so many bytes, which holds anything at first.
    fn allocate(&self, len: usize) -> Result<Self::Buffer, String>;

    /// The bytes of `buffer`.
    fn len_of(&self, buffer: &Self::Buffer) -> Result<usize, String>;

    /// Puts `bytes` at `offset`, and waits for that.
    fn write(&self, buffer: &mut Self::Buffer, offset: usize, bytes: &[u8]) -> Result<(), String>;

    /// Waits for the `len` bytes at `offset`.
    fn read(&self, buffer: &Self::Buffer, offset: usize, len: usize) -> Result<Vec<u8>, String>;

    /// Queues a copy of the first `len` bytes.
    fn copy(&self, from: &Self::Buffer, to: &mut Self::Buffer, len: usize) -> Result<(), String>;

    /// Queues the zeroing of the first `len` bytes.
    fn clear(&self, buffer: &mut Self::Buffer, len: usize) -> Result<(), String>;

    /// Makes `timeline` empty, with room for so many marks. This is not timed.
    fn prepare(&self, timeline: &mut Self::Timeline, marks: usize) -> Result<(), String>;

    /// Keeps what is queued from now on from starting, for a few milliseconds at most. It is needed
    /// where an interval would otherwise include the host's time to queue the next launch.
    fn hold(&self, _timeline: &mut Self::Timeline) {}

    /// Ends that, and returns since when the queue has been running. `None` if it was not held.
    fn let_go(&self, _timeline: &mut Self::Timeline) -> Option<Instant> {
        None
    }

    /// Begins an interval before the next launch, or ends it after the last, in turn.
    fn mark(&self, timeline: &mut Self::Timeline) -> Result<(), String>;

    /// Waits for the launches of `timeline`, of which there is at least one.
    fn wait(&self, timeline: &Self::Timeline) -> Result<(), String>;

    /// The device's nanoseconds at both ends of each interval. `None` if its clock gives none.
    fn intervals(&self, timeline: &Self::Timeline) -> Option<Vec<Range<u64>>>;
}

/// A kernel that has its arguments, and can be put on a queue of the kind `Q`.
pub(crate) trait Enqueue<Q: Queue> {
    /// Queues one launch.
    ///
    /// # Errors
    ///
    /// Why the driver refuses it.
    ///
    /// # Safety
    ///
    /// Its arguments must be alive, and it must stay within them over `range`.
    unsafe fn enqueue(
        &self,
        queue: &Q,
        range: NdRange,
        timeline: &mut Q::Timeline,
    ) -> Result<(), String>;
}

impl<Q: Queue, Kernel: Enqueue<Q>> Enqueue<Q> for &Kernel {
    unsafe fn enqueue(
        &self,
        queue: &Q,
        range: NdRange,
        timeline: &mut Q::Timeline,
    ) -> Result<(), String> {
        // SAFETY: the caller vouches for the kernel.
        unsafe { Kernel::enqueue(self, queue, range, timeline) }
    }
}
