//! Runs a plan's CUDA C++, compiled by NVRTC.

mod compiler;
mod device;
mod fit;
mod headers;
mod offline;
mod signature;
mod sizes;

use compiler::CudaCompiler;
use device::OwnStream;
use hwid_cuda::{DeviceHandle, Nvrtc};
use hwid_process::worker::announce;
pub use offline::{Needs, OfflineCompiler, configurations_to_compile};

use crate::ErrorKind;
use crate::c::{self, CBackend, Capacity, Recipes};
use crate::plan::{Language, Plan};
use crate::run::{Facts, Limits, Refusal, Verifier};

impl From<hwid_cuda::Error> for Refusal {
    fn from(error: hwid_cuda::Error) -> Self {
        let kind = match error.kind() {
            hwid_cuda::ErrorKind::Driver | hwid_cuda::ErrorKind::DoesNotStart => ErrorKind::Device,
            _ => ErrorKind::Compiler,
        };
        Self { kind, causes: vec![error.into()] }
    }
}

/// Finds a compiler that suits `device` and its driver, and checks `plan` against both.
///
/// # Safety
///
/// The kernel must stay within its arguments, or else this process must exist to contain it.
pub unsafe fn prepare(
    plan: &Plan,
    device: &DeviceHandle,
    wanted: Limits,
) -> Result<(Facts, Verifier), Refusal> {
    plan.check_language(Language::Cuda).map_err(|cause| vec![cause])?;
    announce("loading the compiler");
    let info = device.info()?;
    let nvrtc = Nvrtc::find(info.architecture, Some(info.driver_version))?;
    let mut faults = Vec::new();
    let recipes = Recipes::new(plan).map_err(|causes| faults.extend(causes)).ok();
    let compiler = CudaCompiler::new(plan, nvrtc, info.architecture);
    let compiler = compiler.map_err(|cause| faults.push(cause)).ok();
    let (global, local) = (info.memory_bytes, info.limits.max_memory.into());
    faults.extend(c::check_memory(plan, Capacity { global, largest_buffer: global, local }).err());
    let (Some(recipes), Some(compiler), true) = (recipes, compiler, faults.is_empty()) else {
        return Err(faults.into());
    };

    let limits = c::limits_within(info.limits, wanted);
    let facts = Facts {
        target: info.target(),
        limits,
        wanted_limits: wanted,
        driver_options: String::new(),
        compiler: Some(compiler.name()),
        axes: c::axes(plan),
        declared_size: None,
        usual_size: Some(limits.clamp(sizes::usual(plan))),
    };
    let (device, most_shared) = (*device, info.limits.max_memory);
    let open = move || OwnStream::open(&device, compiler.clone(), most_shared);
    let backend = CBackend::new(plan, &facts, recipes, Vec::new(), open);
    Ok((facts, Verifier::new(plan, backend)))
}
