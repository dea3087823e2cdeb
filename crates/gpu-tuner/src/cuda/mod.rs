//! Tunes CUDA launches in your own context and stream, whichever binding made them.
//!
//! [`KernelRunner`] takes a closure that builds one configuration, and returns another that launches
//! it. [`job`] files the result under the stream's device. With cudarc 0.19:
//!
//! ```ignore
//! // SAFETY: cudarc's context, stream and output outlive the tuning.
//! let context = unsafe { Context::from_raw(their_context.cu_ctx().cast()) }?;
//! let stream = unsafe { Stream::from_raw(&context, their_stream.cu_stream().cast()) };
//! let output = unsafe { Memory::from_raw(y.device_ptr(&their_stream).0, y.num_bytes()) };
//!
//! let runner = KernelRunner::on_stream(&stream, &space, |configuration| {
//!     let (function, their_stream, y) = (compile(configuration)?, &their_stream, &y);
//!     Ok(move |grid: Grid| {
//!         let (grid_dim, block_dim) = (grid.blocks.into(), grid.threads.into());
//!         let shape = LaunchConfig { grid_dim, block_dim, shared_mem_bytes: 0 };
//!         let launched = unsafe { their_stream.launch_builder(&function).arg(y).launch(shape) };
//!         launched.map(drop).map_err(|error| error.to_string())
//!     })
//! })
//! .compare_with_default(&output, Element::F32);
//! let outcome = tuner.tune(cuda::job(&context, Program::cuda(SOURCE, "scale"), space, runner)?)?;
//! ```
//!
//! The crate's example `own_stream` is a whole program, which needs no other binding.
//!
//! A kernel that faults ends the tuning, because CUDA then fails every call of the process. With a
//! cache on disk, the next run goes on without that configuration.
#![allow(unsafe_code)]

mod commands;
#[cfg(feature = "plans")]
#[doc(hidden)]
pub mod plans;

use std::borrow::Borrow;

use commands::{Marks, grid_of};
pub use hwid_cuda::{self as driver, Context, Grid, Memory, Stream};
use tuner_cache::{Configuration, Program};
use tuner_space::Space;

use crate::compare::Comparison;
use crate::queue::{self, Enqueue, NdRange};
use crate::{Error, ErrorKind, Executor, Job};

/// Times launches of your own by events on your own stream, which it holds by value, reference or
/// `Arc`.
pub type KernelRunner<'a, H> = queue::KernelRunner<'a, Stream, H>;

impl<'a, H: Borrow<Stream>> KernelRunner<'a, H> {
    /// `build` compiles a configuration, and returns what queues one launch of it on `stream`. That
    /// gets the grid which the launch of `space` gives, and must not wait for the device. It may queue
    /// several kernels, or call a library.
    ///
    /// If the kernel does not check its bounds, make the job [`unguarded`](crate::Job::unguarded).
    pub fn on_stream<Launch>(
        stream: H,
        space: &Space,
        mut build: impl FnMut(&Configuration) -> Result<Launch, String> + Send + 'a,
    ) -> Self
    where
        Launch: Fn(Grid) -> Result<(), String> + Send + 'a,
    {
        let context = stream.borrow().context().clone();
        let build = move |configuration: &Configuration| {
            let launch = context.while_current(|| build(configuration))??;
            Ok(Box::new(OwnLaunch(launch)) as Box<dyn Enqueue<Stream> + Send + 'a>)
        };
        // SAFETY: a launch is the caller's own safe closure.
        unsafe { Self::with_build(stream, space, Box::new(build)) }
    }

    /// Lets a configuration win only if it leaves the same in `output` as the default does. Call it
    /// once for each buffer that the kernel writes.
    ///
    /// What `output` holds when the tuning starts is saved, and restored before every launch, so it
    /// needs no reset of yours. The inputs must hold varied data.
    ///
    /// `comparison` is usually just the [`Element`](crate::compare::Element) that it holds.
    pub fn compare_with_default(self, output: &Memory, comparison: impl Into<Comparison>) -> Self {
        self.with_output(output.clone(), comparison.into())
    }
}

struct OwnLaunch<Launch>(Launch);

impl<Launch: Fn(Grid) -> Result<(), String>> Enqueue<Stream> for OwnLaunch<Launch> {
    unsafe fn enqueue(&self, stream: &Stream, range: NdRange, _: &mut Marks) -> Result<(), String> {
        let grid = grid_of(range)?;
        stream.context().while_current(|| self.0(grid))?
    }
}

/// A job that is filed under the device of `context`, and keeps to its limits.
///
/// # Errors
///
/// [`ErrorKind::Device`] if the device does not answer.
pub fn job<R: Executor>(
    context: &Context,
    program: Program,
    space: Space,
    runner: R,
) -> Result<Job<R>, Error> {
    let info = context.device().and_then(|device| device.info());
    let info = info.map_err(|error| {
        Error::caused_by(ErrorKind::Device, "the CUDA device does not answer", error)
    })?;
    Ok(Job::new(&info.target(), info.limits, program, space, runner))
}
