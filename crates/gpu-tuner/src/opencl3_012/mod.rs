//! Tunes on OpenCL, through opencl3 0.12. A later version gets a module beside this one.
//!
//! [`KernelRunner`] tunes your own kernel on your own queue, and [`job`] files it under a device.
//! The runner is `unsafe` to create: OpenCL checks no bounds, and on a CPU device a kernel runs in
//! your process.
#![allow(unsafe_code)]

mod commands;
mod kernel_runner;
mod owned;
#[cfg(feature = "plans")]
#[doc(hidden)]
pub mod plans;

pub use kernel_runner::KernelRunner;
use opencl_info::opencl3_012::driver_build_options;
pub use opencl_info::opencl3_012::enumerate;
use opencl3::device::Device;
use owned::Owned;
use tuner_cache::Program;
use tuner_space::Space;

use crate::{Error, ErrorKind, Executor, Job};

/// A job that is filed under `device`, and keeps to its limits. Its key covers the
/// [driver's own build options](opencl_info::opencl3_012::driver_build_options).
///
/// On AMD's driver, sizes above 256 are tried too. They launch only if the kernel is built with
/// `reqd_work_group_size`.
///
/// # Errors
///
/// [`ErrorKind::Device`] if the device does not answer.
pub fn job<R: Executor>(
    device: &Device,
    program: Program,
    space: Space,
    runner: R,
) -> Result<Job<R>, Error> {
    let info = opencl_info::opencl3_012::describe(device, 0).map_err(|error| {
        Error::new(ErrorKind::Device, "the OpenCL device does not answer", error)
    })?;
    let program = program.with_build_options(&driver_build_options(device));
    Ok(Job::new(&info.target(), info.limits_with_required_size(), program, space, runner))
}
