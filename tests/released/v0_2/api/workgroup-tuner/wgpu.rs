//! The public API of `workgroup-tuner` 0.2.0 that the feature `wgpu` adds.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// workgroup_tuner::Language
const _: workgroup_tuner::Language = workgroup_tuner::Language::Wgsl;
const _: workgroup_tuner::Language = workgroup_tuner::Language::OpenCL;
fn language_traits(
    value: workgroup_tuner::Language,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// workgroup_tuner::Spec
fn spec_load(
    path: impl AsRef<std::path::Path>,
) -> Result<workgroup_tuner::Spec, workgroup_tuner::TuneError> {
    workgroup_tuner::Spec::load(path)
}
const _: fn(&workgroup_tuner::Spec) -> workgroup_tuner::Language = workgroup_tuner::Spec::language;
fn spec_traits(
    value: workgroup_tuner::Spec,
) -> impl Clone
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// workgroup_tuner::wgpu31::PassRunner
fn wgpu31_pass_runner_new<'a, P>(
    device: &wgpu::Device,
    queue: &wgpu::Queue,
    build: impl FnMut(hwid_core::WorkgroupSize) -> P + 'a,
    encode: impl FnMut(&mut wgpu::ComputePass<'_>, &P, hwid_core::WorkgroupSize) + 'a,
) -> workgroup_tuner::wgpu31::PassRunner<'a, P> {
    workgroup_tuner::wgpu31::PassRunner::new(device, queue, build, encode)
}
fn wgpu31_pass_runner_with_reset<'a, P>(
    this: workgroup_tuner::wgpu31::PassRunner<'a, P>,
    reset: impl FnMut(&mut wgpu::CommandEncoder) + 'a,
) -> workgroup_tuner::wgpu31::PassRunner<'a, P> {
    workgroup_tuner::wgpu31::PassRunner::with_reset(this, reset)
}
fn wgpu31_pass_runner_with_verify<'a, P>(
    this: workgroup_tuner::wgpu31::PassRunner<'a, P>,
    verify: impl FnMut() -> Result<(), String> + 'a,
) -> workgroup_tuner::wgpu31::PassRunner<'a, P> {
    workgroup_tuner::wgpu31::PassRunner::with_verify(this, verify)
}
fn wgpu31_pass_runner_traits<'a>(
    value: workgroup_tuner::wgpu31::PassRunner<'a, ()>,
) -> impl Unpin + std::fmt::Debug + workgroup_tuner::Runner {
    value
}

// workgroup_tuner::wgpu31::adapters
const _: fn() -> Vec<wgpu::Adapter> = workgroup_tuner::wgpu31::adapters;

// workgroup_tuner::wgpu31::query
const _: fn(
    &wgpu::Adapter,
    &wgpu::Device,
    &tuner_cache::Program,
    tuner_cache::StaticProgramShape,
) -> tuner_cache::Query = workgroup_tuner::wgpu31::query;

// workgroup_tuner::wgpu31::read_buffer
const _: fn(&wgpu::Device, &wgpu::Queue, &wgpu::Buffer) -> Result<Vec<u8>, String> =
    workgroup_tuner::wgpu31::read_buffer;

// workgroup_tuner::wgpu31::spec_job
const _: fn(
    &workgroup_tuner::Spec,
    &wgpu::Adapter,
) -> Result<workgroup_tuner::Job<'static>, workgroup_tuner::TuneError> =
    workgroup_tuner::wgpu31::spec_job;
