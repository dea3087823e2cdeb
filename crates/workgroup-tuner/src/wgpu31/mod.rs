//! Tunes on wgpu 31. A later major version gets a module beside this one.
//!
//! [`PassRunner`] tunes your own pipeline on your own device. [`spec_job`] tunes a
//! [`Spec`](crate::Spec). Both block on the device, so neither works in a browser; ship a bundle
//! there.

mod bindings;
mod dependence;
mod gpu;
mod overrides;
mod pass_runner;
mod shader;
mod spec_backend;

pub use forge_profile::wgpu31::adapters;
pub use gpu::read_buffer;
pub use pass_runner::PassRunner;
pub use spec_backend::spec_job;
use tuner_cache::{Program, Query, StaticProgramShape};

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
