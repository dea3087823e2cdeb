use std::borrow::Borrow;

use opencl3::command_queue::CommandQueue;
use opencl3::kernel::Kernel;
use opencl3::memory::{self, Buffer, ClMem};
use tuner_cache::Configuration;
use tuner_space::Space;

use super::Owned;
use crate::compare::Comparison;
use crate::queue;

/// Times kernels of your own, on your own queue, which it holds by value, reference or `Arc`.
///
/// Times come from profiling events if the queue has `CL_QUEUE_PROFILING_ENABLE`, and else from the
/// wall clock.
pub type KernelRunner<'a, H> = queue::KernelRunner<'a, CommandQueue, H>;

impl<'a, H: Borrow<CommandQueue>> KernelRunner<'a, H> {
    /// `build` compiles a configuration's kernel and sets its arguments. The launch of `space`
    /// gives its global and local sizes.
    ///
    /// # Safety
    ///
    /// The arguments must stay alive, and each kernel must stay within them, also on what an
    /// earlier launch left unless you reset that. If it does not check its bounds, make the job
    /// [`unguarded`](crate::Job::unguarded).
    pub unsafe fn new(
        queue: H,
        space: &Space,
        mut build: impl FnMut(&Configuration) -> Result<Kernel, String> + Send + 'a,
    ) -> Self {
        // SAFETY: the caller vouches for the kernels.
        unsafe {
            Self::with_build(
                queue,
                space,
                Box::new(move |each| Ok(Box::new(Owned::new(build(each)?)))),
            )
        }
    }

    /// Lets a configuration win only if it leaves the same in `output` as the default does. Call it
    /// once for each buffer that the kernel writes.
    ///
    /// What `output` holds when the tuning starts is saved, and restored before every launch, so it
    /// needs no reset of yours. The inputs must hold varied data.
    ///
    /// `comparison` is usually just the [`Element`](crate::compare::Element) that it holds.
    pub fn compare_with_default<T>(
        self,
        output: &Buffer<T>,
        comparison: impl Into<Comparison>,
    ) -> Self {
        // SAFETY: the handle is that of a living buffer. If the driver refuses to retain it, the
        // context is dead, and it refuses all later calls too.
        let _ = unsafe { memory::retain_mem_object(output.get()) };
        self.with_output(Owned::new(Buffer::new(output.get())), comparison.into())
    }
}
