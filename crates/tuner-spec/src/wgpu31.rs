//! Runs a spec's WGSL in this process, through wgpu 31.
//!
//! A kernel that hangs, or a driver that crashes, takes this process with it. Use
//! [`Workers`](crate::Workers) to survive those.

use gpu_tuner::run::wgpu::{Adapter, prepare};
pub use gpu_tuner::wgpu31::adapters;
use gpu_tuner::{Error, Job, PlanExecutor};

use crate::{Limits, Spec};

/// A job that tunes a WGSL spec on `adapter`. On a cache miss it opens a device with the adapter's
/// full limits.
///
/// # Errors
///
/// If the WGSL is invalid, an argument does not match its binding, the size cannot be set safely,
/// or a buffer or the default size is past the adapter's limits.
pub fn job(spec: &Spec, adapter: &Adapter) -> Result<Job<PlanExecutor>, Error> {
    job_within(spec, adapter, Limits::Adapter)
}

/// Like [`job`], on a device with these limits.
///
/// # Errors
///
/// As for [`job`].
pub fn job_within(
    spec: &Spec,
    adapter: &Adapter,
    limits: Limits,
) -> Result<Job<PlanExecutor>, Error> {
    let adapter = adapter.clone();
    spec.kernel()?.job_here(move |plan| prepare(plan, &adapter, limits))
}
