//! Runs a spec's WGSL in this process, through wgpu 31.
//!
//! A kernel that hangs, or a driver that crashes, takes this process with it. Use
//! [`Workers`](crate::Workers) to survive those.

mod backend;
mod bindings;
mod bounds;
mod buffers;
mod consts;
mod dependence;
mod overrides;
mod pipeline;
mod shader;

use backend::WgpuBackend;
use bindings::Slot;
pub use gpu_tuner::wgpu31::adapters;
use gpu_tuner::{Error, Job};
use hwid_core::text::memory;
use pipeline::Kernels;

use crate::run::{Facts, Verifier};
use crate::{Language, Spec, SpecRunner};

/// A job that tunes a WGSL spec on `adapter`. On a cache miss it opens a device with the adapter's
/// full limits.
///
/// # Errors
///
/// If the WGSL is invalid, an argument does not match its binding, the size cannot be set safely,
/// or a buffer or the default size is past the adapter's limits.
pub fn job(spec: &Spec, adapter: &wgpu::Adapter) -> Result<Job<SpecRunner>, Error> {
    let (facts, runner) = prepare(spec, adapter).map_err(|cause| spec.error(cause))?;
    spec.job(&facts, runner)
}

pub(crate) fn prepare(spec: &Spec, adapter: &wgpu::Adapter) -> Result<(Facts, Verifier), String> {
    spec.check_language(Language::Wgsl)?;
    let (kernels, sizing) = Kernels::new(spec)?;
    let limits = adapter.limits();
    for slot in kernels.slots() {
        check_size(slot, &limits)?;
    }
    let facts = Facts {
        target: forge_profile::wgpu31::target(adapter),
        limits: forge_profile::wgpu31::workgroup_limits(&limits),
        entry: kernels.entry().into(),
        driver_options: String::new(),
        axes: sizing.axes,
        declared_size: sizing.declared,
    };
    let backend = WgpuBackend::new(spec, adapter, kernels);
    Ok((facts, Verifier::new(spec, backend)))
}

fn check_size(slot: &Slot, limits: &wgpu::Limits) -> Result<(), String> {
    let binding_limit = if slot.is_uniform {
        limits.max_uniform_buffer_binding_size
    } else {
        limits.max_storage_buffer_binding_size
    };
    let limit = binding_limit.min(limits.max_buffer_size);
    if slot.bytes <= limit {
        return Ok(());
    }
    Err(format!(
        "argument {} needs {} of memory, past the device's limit of {} for one binding",
        slot.argument + 1,
        memory(slot.bytes),
        memory(limit)
    ))
}
