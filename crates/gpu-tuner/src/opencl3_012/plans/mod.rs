//! Runs a plan's OpenCL C.

mod device;
mod images;
mod program;

use device::OwnContext;
pub use opencl3::device::Device;
use tuner_cache::internal;

use crate::c::{self, CBackend, Capacity, Recipes};
use crate::plan::{Language, Plan, check_reads_no_file};
use crate::run::{Facts, Limits, Refusal, Verifier};

/// Checks `plan` against `device`, which is opened only once a kernel is needed.
///
/// # Safety
///
/// The kernel must stay within its arguments, or else this process must exist to contain it.
pub unsafe fn prepare(
    plan: &Plan,
    device: &Device,
    wanted: Limits,
) -> Result<(Facts, Verifier), Refusal> {
    plan.check_language(Language::OpenCL).map_err(|cause| vec![cause])?;
    let silent = |error| vec![format!("the OpenCL device does not answer: {error}")];
    let info = opencl_info::opencl3_012::describe(device, 0).map_err(silent)?;
    let driver_options = opencl_info::opencl3_012::driver_build_options(device);

    let mut faults = Vec::new();
    let recipes = Recipes::new(plan).map_err(|causes| faults.extend(causes)).ok();
    if let Err(cause) = check_reads_no_file(&driver_options) {
        faults.push(format!("{driver_options}: {cause}"));
    }
    let capacity = Capacity {
        global: info.device.global_memory_size,
        largest_buffer: device.max_mem_alloc_size().map_err(silent)?,
        local: info.device.local_memory_size,
    };
    faults.extend(c::check_memory(plan, capacity).err());
    let recipes = match recipes {
        Some(recipes) if faults.is_empty() => recipes,
        _ => return Err(faults.into()),
    };

    // A winner has to launch in the user's own program, so the attribute is not added for them.
    let (mut limits, mut notes) = (info.limits_with_required_size(), Vec::new());
    let declares_size = || {
        internal::opencl_tokens(&plan.source.text)
            .iter()
            .any(|token| token == "reqd_work_group_size")
    };
    if limits != info.workgroup_limits() && !plan.source.is_unprinted() && !declares_size() {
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
        axes: c::axes(plan),
        declared_size: None,
        usual_size: None,
    };
    let device = *device;
    let backend = CBackend::new(plan, &facts, recipes, notes, move || OwnContext::open(device));
    Ok((facts, Verifier::new(plan, backend)))
}
