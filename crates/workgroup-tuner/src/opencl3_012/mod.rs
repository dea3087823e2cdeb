//! Tunes on OpenCL, through opencl3 0.12. A later version gets a module beside this one.
//!
//! [`KernelRunner`] tunes your own kernel on your own queue. [`spec_job`] tunes a
//! [`Spec`](crate::Spec). Both are `unsafe` to create: OpenCL checks no bounds, and on a CPU device
//! a kernel runs in your process.
#![allow(unsafe_code)]

mod arguments;
mod build;
mod kernel_runner;
mod launch;
mod spec_backend;

pub use kernel_runner::KernelRunner;
pub use opencl_info::opencl3_012::enumerate;
use opencl3::device::Device;
pub use spec_backend::{precompile, spec_job};
use tuner_cache::{Program, Query, StaticProgramShape};

use crate::TuneError;

/// A query that is filed under `device`, and keeps to its limits.
///
/// # Errors
///
/// [`TuneError::Setup`] if the device does not answer.
pub fn query(
    device: &Device,
    program: &Program,
    shape: StaticProgramShape,
) -> Result<Query, TuneError> {
    let info = describe(device).map_err(TuneError::Setup)?;
    Ok(Query::new(&info.target(), program, shape, info.workgroup_limits()))
}

fn describe(device: &Device) -> Result<opencl_info::DeviceInfo, String> {
    opencl_info::opencl3_012::describe(device, 0)
        .map_err(|error| format!("the OpenCL device does not answer: {error}"))
}
