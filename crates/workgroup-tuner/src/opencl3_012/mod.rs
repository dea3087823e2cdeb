//! Tunes on OpenCL, through opencl3 0.12. A later version gets a module beside this one.
//!
//! [`KernelRunner`] tunes your own kernel on your own queue. [`spec_job`] tunes a
//! [`Spec`]. Both are `unsafe` to create: OpenCL checks no bounds, and on a CPU device
//! a kernel runs in your process.
#![allow(unsafe_code)]

mod kernel_runner;

use gpu_tuner::Strategy;
pub use kernel_runner::KernelRunner;
pub use opencl_info::opencl3_012::enumerate;
use opencl3::device::Device;
use tuner_cache::{Program, Query, StaticProgramShape, TunerCache};

use crate::{Job, Spec, TuneError};

/// A job that tunes an OpenCL spec on `device`. It builds nothing unless the cache misses.
///
/// # Errors
///
/// [`TuneError::Spec`] if the arguments or the default size are past the device's limits.
///
/// # Safety
///
/// The kernel must stay within the arguments that the spec gives it, at every size that the spec
/// allows.
pub unsafe fn spec_job(spec: &Spec, device: &Device) -> Result<Job<'static>, TuneError> {
    // SAFETY: the caller vouches for the kernel.
    crate::spec::job(unsafe { tuner_spec::opencl3_012::job(&spec.0, device) })
}

/// Launches the spec's sizes in an order that depends on `share`, and keeps no result. That fills
/// PoCL's cache of compiled kernels for another process that tunes. The last argument is not used.
///
/// # Safety
///
/// As for [`spec_job`].
pub unsafe fn precompile(spec: &Spec, device: &Device, share: usize, _shares: usize) {
    // SAFETY: the caller vouches for the kernel.
    if let Ok(job) = unsafe { tuner_spec::opencl3_012::job(&spec.0, device) } {
        let tuner = gpu_tuner::Tuner::new(TunerCache::in_memory()).strategy(Strategy::Random);
        let _ = tuner.seed(share as u64).tune(job);
    }
}

/// A query that is filed under `device`, and keeps to its limits. Its key covers any options that
/// the driver's variables add to a build.
///
/// # Errors
///
/// [`TuneError::Setup`] if the device does not answer.
pub fn query(
    device: &Device,
    program: &Program,
    shape: StaticProgramShape,
) -> Result<Query, TuneError> {
    let info = opencl_info::opencl3_012::describe(device, 0)
        .map_err(|error| TuneError::Setup(format!("the OpenCL device does not answer: {error}")))?;
    let options = opencl_info::opencl3_012::driver_build_options(device);
    let program = program.clone().with_build_options(&options);
    Ok(Query::new(&info.target(), &program, shape, info.workgroup_limits()))
}
