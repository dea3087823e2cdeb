//! Tunes on OpenCL, through opencl3 0.12. A later version gets a module beside this one.
//!
//! [`KernelRunner`] tunes your own kernel on your own queue, and [`job`] files it under a device.
//! The runner is `unsafe` to create: OpenCL checks no bounds, and on a CPU device a kernel runs in
//! your process.
#![allow(unsafe_code)]

mod kernel_runner;
mod launch;

pub use kernel_runner::KernelRunner;
pub use launch::{NdRange, kernel_setup, time_launches};
pub use opencl_info::opencl3_012::enumerate;
use opencl3::device::Device;
use tuner_cache::Program;
use tuner_space::Space;

use crate::{Error, ErrorKind, Job, Runner};

/// A job that is filed under `device`, and keeps to its limits.
///
/// # Errors
///
/// [`ErrorKind::Device`] if the device does not answer.
pub fn job<R: Runner>(
    device: &Device,
    program: Program,
    space: Space,
    runner: R,
) -> Result<Job<R>, Error> {
    let info = opencl_info::opencl3_012::describe(device, 0).map_err(|error| {
        Error::new(ErrorKind::Device, "the OpenCL device does not answer", error)
    })?;
    Ok(Job::new(&info.target(), info.workgroup_limits(), program, space, runner))
}
