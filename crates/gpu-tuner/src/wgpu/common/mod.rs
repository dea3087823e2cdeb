//! The body of the `wgpu30` and `wgpu31` modules, each of which gives it its own `wgpu`.

mod gpu;
mod own_device;
mod pass_runner;
mod passes;
mod resource;

pub use gpu::Gpu;
#[allow(unused_imports, reason = "only plans need it")]
pub(super) use gpu::describe_error;
pub use own_device::on_own_device;
pub use pass_runner::PassRunner;
pub use resource::Resource;
pub(super) use resource::Saved;
use tuner_cache::Program;
use tuner_space::Space;

use super::{profile, wgpu};
use crate::{Executor, Job};

/// A job that is filed under `adapter` but keeps to the limits of `device`, which may be lower.
pub fn job<R: Executor>(
    adapter: &wgpu::Adapter,
    device: &wgpu::Device,
    program: Program,
    space: Space,
    runner: R,
) -> Job<R> {
    let limits = profile::workgroup_limits(&device.limits());
    Job::new(&profile::target(adapter), limits, program, space, runner)
}
