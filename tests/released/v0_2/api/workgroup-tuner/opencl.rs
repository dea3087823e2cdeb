//! The public API of `workgroup-tuner` 0.2.0 that the feature `opencl` adds.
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

// workgroup_tuner::opencl3_012::KernelRunner
unsafe fn opencl3_012_kernel_runner_new<'a>(
    queue: &'a opencl3::command_queue::CommandQueue,
    kernel: &'a opencl3::kernel::Kernel,
    items: [u32; 3],
) -> workgroup_tuner::opencl3_012::KernelRunner<'a> {
    unsafe { workgroup_tuner::opencl3_012::KernelRunner::new(queue, kernel, items) }
}
fn opencl3_012_kernel_runner_with_reset<'a>(
    this: workgroup_tuner::opencl3_012::KernelRunner<'a>,
    reset: impl FnMut() -> Result<(), String> + 'a,
) -> workgroup_tuner::opencl3_012::KernelRunner<'a> {
    workgroup_tuner::opencl3_012::KernelRunner::with_reset(this, reset)
}
fn opencl3_012_kernel_runner_with_verify<'a>(
    this: workgroup_tuner::opencl3_012::KernelRunner<'a>,
    verify: impl FnMut() -> Result<(), String> + 'a,
) -> workgroup_tuner::opencl3_012::KernelRunner<'a> {
    workgroup_tuner::opencl3_012::KernelRunner::with_verify(this, verify)
}
fn opencl3_012_kernel_runner_traits<'a>(
    value: workgroup_tuner::opencl3_012::KernelRunner<'a>,
) -> impl Unpin + std::fmt::Debug + workgroup_tuner::Runner {
    value
}

// workgroup_tuner::opencl3_012::enumerate
const _: fn() -> (opencl_info::Platforms, Vec<opencl3::device::Device>) =
    workgroup_tuner::opencl3_012::enumerate;

// workgroup_tuner::opencl3_012::query
const _: fn(
    &opencl3::device::Device,
    &tuner_cache::Program,
    tuner_cache::StaticProgramShape,
) -> Result<tuner_cache::Query, workgroup_tuner::TuneError> = workgroup_tuner::opencl3_012::query;

// workgroup_tuner::opencl3_012::spec_job
const _: unsafe fn(
    &workgroup_tuner::Spec,
    &opencl3::device::Device,
) -> Result<workgroup_tuner::Job<'static>, workgroup_tuner::TuneError> =
    workgroup_tuner::opencl3_012::spec_job;
