//! Runs a spec's OpenCL C in this process, through opencl3 0.12.
//!
//! OpenCL checks no bounds, and on a CPU device a kernel runs in your process. Prefer
//! [`Workers`](crate::Workers), which is safe and survives a crash.
#![allow(unsafe_code)]

mod arguments;
mod backend;
mod buffer;
mod build;
mod declarations;
mod parameters;

use backend::OpenClBackend;
use build::Recipe;
pub use gpu_tuner::opencl3_012::enumerate;
use gpu_tuner::{Error, Job};
use hwid_core::WorkgroupLimits;
use hwid_core::text::memory;
use opencl_info::OpenCLDevice;
use opencl3::device::Device;
use tuner_cache::Program;

use crate::run::{Axis, Facts, Verifier};
use crate::spec::{Contents, check_reads_no_file};
use crate::{Language, Limits, Spec, SpecRunner};

/// A job that tunes an OpenCL spec on `device`. It builds nothing unless the cache misses.
///
/// # Errors
///
/// If the device does not answer, or the arguments or the default size are past its limits.
///
/// # Safety
///
/// The kernel must stay within the arguments that the spec gives it, in every configuration that
/// the spec allows.
pub unsafe fn job(spec: &Spec, device: &Device) -> Result<Job<SpecRunner>, Error> {
    // SAFETY: the caller vouches for the kernel.
    let (facts, runner) =
        unsafe { prepare(spec, device, Limits::Adapter) }.map_err(|causes| spec.errors(&causes))?;
    spec.job(&facts, runner)
}

/// # Safety
///
/// As for [`job`].
pub(crate) unsafe fn prepare(
    spec: &Spec,
    device: &Device,
    wanted: Limits,
) -> Result<(Facts, Verifier), Vec<String>> {
    spec.check_language(Language::OpenCL).map_err(|cause| vec![cause])?;
    let silent = |error| vec![format!("the OpenCL device does not answer: {error}")];
    let info = opencl_info::opencl3_012::describe(device, 0).map_err(silent)?;
    let driver_options = opencl_info::opencl3_012::driver_build_options(device);

    let mut faults = Vec::new();
    let entries = spec.steps.iter().map(|step| spec.entries_of(step)).collect::<Result<_, _>>();
    let recipe = entries.and_then(|entries| Recipe::new(spec, &spec.source, entries));
    let reference = spec.reference.as_ref().map(|reference| {
        let entry = reference.entry().map_err(|cause| format!("[reference]: {cause}"))?;
        Recipe::new(spec, &reference.source, vec![vec![entry]])
    });
    let recipe = recipe.map_err(|cause| faults.push(cause)).ok();
    let reference = reference.and_then(|made| made.map_err(|cause| faults.push(cause)).ok());
    if let Err(cause) = check_reads_no_file(&driver_options) {
        faults.push(format!("{driver_options}: {cause}"));
    }
    faults.extend(
        check_memory(spec, &info.device, device.max_mem_alloc_size().map_err(silent)?).err(),
    );
    let Some(recipe) = recipe.filter(|_| faults.is_empty()) else { return Err(faults) };

    // A winner has to launch in the user's own program, so the attribute is not added for them.
    let (mut limits, mut notes) = (info.limits_with_required_size(), Vec::new());
    let declares_size = || {
        Program::opencl_tokens(&spec.source.text)
            .iter()
            .any(|token| token == "reqd_work_group_size")
    };
    if limits != info.workgroup_limits() && !declares_size() {
        notes.push(format!(
            "this driver runs workgroups of up to {}, and not just {}, if the kernel declares its \
             size with `reqd_work_group_size`; give that attribute the macros of `size_defines` or \
             of `workgroup` to try those too",
            limits.max_invocations, info.device.max_work_group_size
        ));
        limits = info.workgroup_limits();
    }

    if wanted == Limits::WebGpu {
        let most = WorkgroupLimits::WEBGPU;
        let max_size = std::array::from_fn(|axis| limits.max_size[axis].min(most.max_size[axis]));
        limits = WorkgroupLimits::new(max_size, limits.max_invocations.min(most.max_invocations));
    }

    // One macro on two axes ties them.
    let defines = &spec.size_defines;
    let first_with_its_macro =
        |axis| defines.iter().position(|name| Some(name) == defines.get(axis));
    let facts = Facts {
        target: info.target(),
        limits,
        wanted_limits: wanted,
        driver_options,
        axes: std::array::from_fn(|axis| Axis::Tuned(first_with_its_macro(axis).unwrap_or(axis))),
        declared_size: None,
    };
    let backend = OpenClBackend::new(spec, *device, &facts, recipe, reference, notes);
    Ok((facts, Verifier::new(spec, backend)))
}

fn check_memory(spec: &Spec, device: &OpenCLDevice, largest_buffer: u64) -> Result<(), String> {
    let (mut global, mut largest, mut local) = (0u64, 0, 0u64);
    for argument in &spec.arguments {
        if matches!(argument.contents, Contents::Local) {
            local = local.saturating_add(argument.bytes());
        } else {
            global = global.saturating_add(argument.bytes());
            largest = largest.max(argument.bytes());
        }
    }
    let needs = [
        ("its arguments need", global, device.global_memory_size),
        ("its largest argument needs", largest, largest_buffer),
        ("its `local_bytes` need", local, device.local_memory_size),
    ];
    for (what, need, limit) in needs {
        if need > limit {
            let (need, limit) = (memory(need), memory(limit));
            return Err(format!("{what} {need} of memory, past the device's limit of {limit}"));
        }
    }
    Ok(())
}
