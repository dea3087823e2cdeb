//! The body of the `wgpu30` and `wgpu31` modules, each of which gives it its own `wgpu`.

mod gpu;
mod pass_runner;
mod passes;
mod resource;

pub use gpu::{Gpu, describe_error};
pub use pass_runner::PassRunner;
pub use resource::{Resource, Saved};
use tuner_cache::Program;
use tuner_space::Space;

use super::{profile, wgpu};
use crate::{Job, Runner};

/// A job that is filed under `adapter` but keeps to the limits of `device`, which may be lower.
pub fn job<R: Runner>(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    program: Program,
    space: Space,
    runner: R,
) -> Job<R> {
    let limits = profile::workgroup_limits(&device.limits());
    Job::new(&profile::target(adapter), limits, program, space, runner)
}
