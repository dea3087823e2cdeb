//! Tunes on wgpu 30.
//!
//! [`PassRunner`] tunes your own pipeline on your own device, and [`job`] files it under that
//! device. To tune in the background, wrap it in [`on_own_device`]. Tuning blocks on the device, so
//! it does not work in a browser; ship a bundle there.
//!
//! ```no_run
//! # use gpu_tuner::{*, wgpu30};
//! # use ::wgpu30 as wgpu;
//! # fn pipeline_for(_: &Configuration) -> wgpu::ComputePipeline { unimplemented!() }
//! # fn tune(adapter: &wgpu::Adapter, device: &wgpu::Device, queue: &wgpu::Queue,
//! #     bindings: &wgpu::BindGroup, output: &wgpu::Buffer, program: Program,
//! #     space: Space) -> Result<(), Error> {
//! let runner = wgpu30::PassRunner::new(
//!     device,
//!     queue,
//!     |configuration| (pipeline_for(configuration), space.dispatch(configuration).unwrap().groups),
//!     |pass, (pipeline, [x, y, z])| {
//!         pass.set_pipeline(pipeline);
//!         pass.set_bind_group(0, bindings, &[]);
//!         pass.dispatch_workgroups(*x, *y, *z);
//!     },
//! )
//! .compare_with_default(output, compare::Element::F32);
//! let job = wgpu30::job(adapter, device, program, space.clone(), runner);
//! let best = Tuner::new(TunerCache::for_user()).tune(job)?.configuration;
//! # Ok(()) }
//! ```

#[path = "common/mod.rs"]
#[allow(clippy::duplicate_mod, reason = "each version of wgpu gets its own copy")]
mod common;

use ::wgpu30 as wgpu;
pub use common::{Gpu, PassRunner, Resource, job, on_own_device};
use forge_profile::wgpu30 as profile;
pub use profile::{adapters, target, workgroup_limits};
