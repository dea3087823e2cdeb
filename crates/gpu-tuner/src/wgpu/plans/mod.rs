//! Runs a plan's WGSL, through wgpu 31.

mod backend;
mod bindings;
mod bounds;
mod consts;
mod dependence;
mod directives;
mod interface;
mod kernels;
mod layout;
mod log;
mod overrides;
mod pipeline;
mod redirect;
mod resources;
mod shader;
mod textures;

use backend::WgpuBackend;
use kernels::Kernels;
pub use wgpu::Adapter;

use crate::plan::{Language, Plan};
use crate::run::{Facts, Limits, Refusal, Verifier};

/// Reads the kernels of `plan`. The device is opened only once one is needed.
pub fn prepare(
    plan: &Plan,
    adapter: &wgpu::Adapter,
    wanted: Limits,
) -> Result<(Facts, Verifier), Refusal> {
    plan.check_language(Language::Wgsl).map_err(|cause| vec![cause])?;
    let limits = match wanted {
        Limits::Adapter => adapter.limits(),
        // The default allows no immediate data, so whoever uses that has asked for it.
        Limits::WebGpu => wgpu::Limits { max_immediate_size: u32::MAX, ..Default::default() }
            .or_worse_values_from(&adapter.limits()),
    };
    let (kernels, sizing) = Kernels::new(plan, limits)?;
    let facts = Facts {
        target: forge_profile::wgpu31::target(adapter),
        limits: forge_profile::wgpu31::workgroup_limits(&kernels.limits),
        wanted_limits: wanted,
        driver_options: String::new(),
        compiler: None,
        axes: sizing.axes,
        declared_size: sizing.declared,
        usual_size: None,
    };
    let backend = WgpuBackend::new(plan, adapter, kernels);
    Ok((facts, Verifier::new(plan, backend)))
}
