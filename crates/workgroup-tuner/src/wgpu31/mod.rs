//! Tunes on wgpu 31. A later major version gets a module beside this one.
//!
//! [`PassRunner`] tunes your own pipeline on your own device. [`spec_job`] tunes a
//! [`Spec`]. Both block on the device, so neither works in a browser; ship a bundle
//! there.

mod pass_runner;

pub use forge_profile::wgpu31::adapters;
use gpu_tuner::wgpu31::Gpu;
pub use pass_runner::PassRunner;
use tuner_cache::{Program, Query, StaticProgramShape};

use crate::{Job, Spec, TuneError};

/// A job that tunes a WGSL spec on `adapter`. On a cache miss it opens a device with the adapter's
/// full limits.
///
/// # Errors
///
/// [`TuneError::Spec`] if the WGSL is invalid, an argument does not match its binding, the size
/// cannot be set safely, or a buffer or the default size is past the adapter's limits.
pub fn spec_job(spec: &Spec, adapter: &wgpu::Adapter) -> Result<Job<'static>, TuneError> {
    crate::spec::job(tuner_spec::wgpu31::job(&spec.0, adapter))
}

/// Copies a buffer to the host, and waits for it. The buffer needs `COPY_SRC` usage.
///
/// # Errors
///
/// wgpu's message, if the copy is invalid or the device is lost.
pub fn read_buffer(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    buffer: &wgpu::Buffer,
) -> Result<Vec<u8>, String> {
    Gpu::new(device, queue).read(buffer)
}

/// A query that is filed under `adapter` but keeps to the limits of `device`, which may be lower.
pub fn query(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    program: &Program,
    shape: StaticProgramShape,
) -> Query {
    let limits = forge_profile::wgpu31::workgroup_limits(&device.limits());
    Query::new(&forge_profile::wgpu31::target(adapter), program, shape, limits)
}
