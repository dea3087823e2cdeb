//! Runs a spec's OpenCL C in this process, through opencl3 0.12.
//!
//! OpenCL checks no bounds, and on a CPU device a kernel runs in your process. Prefer
//! [`Workers`](crate::Workers), which is safe and survives a crash.
#![allow(unsafe_code)]

pub use gpu_tuner::opencl3_012::enumerate;
use gpu_tuner::run::opencl::{Device, prepare};
use gpu_tuner::{Error, Job, PlanExecutor};

use crate::{Limits, Spec};

/// A job that tunes an OpenCL spec on `device`. It builds nothing unless the cache misses.
///
/// # Errors
///
/// If the device does not answer, or the arguments or the default size are past its limits.
///
/// # Safety
///
/// The kernel must stay within the arguments that the spec gives it, in every configuration that
/// the spec allows. Random arguments with no `range` are also given negative and larger numbers, and
/// only the spec's buffers have guard zones for that. So one that holds indices into any other memory
/// must have a `range`.
pub unsafe fn job(spec: &Spec, device: &Device) -> Result<Job<PlanExecutor>, Error> {
    let device = *device;
    // SAFETY: the caller vouches for the kernel.
    spec.kernel()?.job_here(move |plan| unsafe { prepare(plan, &device, Limits::Adapter) })
}
