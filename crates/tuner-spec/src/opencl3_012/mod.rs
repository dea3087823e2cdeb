//! Runs a spec's OpenCL C in this process, through opencl3 0.12.
//!
//! OpenCL checks no bounds, and on a CPU device a kernel runs in your process. Prefer
//! [`Workers`](crate::Workers), which is safe and survives a crash.
#![allow(unsafe_code)]

mod device;
mod program;

use device::OpenClDevice;
pub use gpu_tuner::opencl3_012::enumerate;
use gpu_tuner::{Error, Job};
use opencl3::device::Device;
use tuner_cache::internal;

use crate::c::{self, CBackend, Capacity, Recipes};
use crate::run::{Facts, Verifier};
use crate::spec::check_reads_no_file;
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
/// the spec allows. Random arguments with no `range` are also given negative and larger numbers, and
/// only the spec's buffers have guard zones for that. So one that holds indices into any other memory
/// must have a `range`.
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
    let recipes = Recipes::new(spec).map_err(|causes| faults.extend(causes)).ok();
    if let Err(cause) = check_reads_no_file(&driver_options) {
        faults.push(format!("{driver_options}: {cause}"));
    }
    let capacity = Capacity {
        global: info.device.global_memory_size,
        largest_buffer: device.max_mem_alloc_size().map_err(silent)?,
        local: info.device.local_memory_size,
    };
    faults.extend(c::check_memory(spec, capacity).err());
    let recipes = match recipes {
        Some(recipes) if faults.is_empty() => recipes,
        _ => return Err(faults),
    };

    // A winner has to launch in the user's own program, so the attribute is not added for them.
    let (mut limits, mut notes) = (info.limits_with_required_size(), Vec::new());
    let declares_size = || {
        internal::opencl_tokens(&spec.source.text)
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

    let facts = Facts {
        target: info.target(),
        limits: c::limits_within(limits, wanted),
        wanted_limits: wanted,
        driver_options,
        compiler: None,
        axes: c::axes(spec),
        declared_size: None,
        usual_size: None,
    };
    let device = *device;
    let backend = CBackend::new(spec, &facts, recipes, notes, move || OpenClDevice::open(device));
    Ok((facts, Verifier::new(spec, backend)))
}
