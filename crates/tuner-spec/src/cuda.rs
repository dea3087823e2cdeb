//! Runs a spec's CUDA C++ in this process, compiled by NVRTC.
//!
//! After a kernel has faulted, CUDA fails every call of its process. Prefer
//! [`Workers`](crate::Workers), which is safe and goes on in a fresh one.
//! [`Workers::compile_for`](crate::Workers::compile_for) needs no GPU.
#![allow(unsafe_code)]

pub use gpu_tuner::cuda::driver::{Architecture, DeviceHandle, devices};
pub use gpu_tuner::run::cuda::Needs;
use gpu_tuner::run::cuda::prepare;
use gpu_tuner::{Error, Job, PlanExecutor};

pub use crate::worker::compiling::{CompileReport, CompiledTrial};
use crate::{Limits, Spec};

/// A job that tunes a CUDA spec in the primary context of `device`. It builds nothing unless the
/// cache misses.
///
/// # Errors
///
/// One of the kind `Compiler` if there is no NVRTC for the device and its driver. Others if the device
/// does not answer, or the arguments or the default size are past its limits.
///
/// # Safety
///
/// The kernel must stay within the arguments that the spec gives it, in every configuration that
/// the spec allows. Random arguments with no `range` are also given negative and larger numbers, and
/// only the spec's buffers have guard zones for that. So one that holds indices into any other memory
/// must have a `range`.
pub unsafe fn job(spec: &Spec, device: &DeviceHandle) -> Result<Job<PlanExecutor>, Error> {
    let device = *device;
    // SAFETY: the caller vouches for the kernel.
    spec.kernel()?.job_here(move |plan| unsafe { prepare(plan, &device, Limits::Adapter) })
}
