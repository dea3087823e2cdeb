//! Tunes on wgpu 31. A later major version gets a module beside this one.
//!
//! [`PassRunner`] tunes your own pipeline on your own device, and [`job`] files it under that
//! device. Tuning blocks on the device, so it does not work in a browser; ship a bundle there.

mod gpu;
mod pass_runner;
mod passes;

pub use forge_profile::wgpu31::adapters;
pub use gpu::{Gpu, describe_error};
pub use pass_runner::PassRunner;
use tuner_cache::Program;
use tuner_space::Space;

use crate::{Job, Runner};

/// A job that is filed under `adapter` but keeps to the limits of `device`, which may be lower.
pub fn job<R: Runner>(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    program: Program,
    space: Space,
    runner: R,
) -> Job<R> {
    let limits = forge_profile::wgpu31::workgroup_limits(&device.limits());
    Job::new(&forge_profile::wgpu31::target(adapter), limits, program, space, runner)
}
