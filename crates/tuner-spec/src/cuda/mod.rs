//! Runs a spec's CUDA C++ in this process, compiled by NVRTC.
//!
//! After a kernel has faulted, CUDA fails every call of its process. Prefer
//! [`Workers`](crate::Workers), which is safe and goes on in a fresh one.
//! [`Workers::compile_for`](crate::Workers::compile_for) needs no GPU.
#![allow(unsafe_code)]

mod compiler;
mod device;
mod fit;
mod headers;
mod offline;
mod signature;
mod sizes;

use compiler::CudaCompiler;
use device::CudaDevice;
use gpu_tuner::{Error, ErrorKind, Job};
pub use hwid_cuda::{Architecture, DeviceHandle, Resources, devices};
use hwid_cuda::{DeviceInfo, Nvrtc};
pub use offline::{CompileReport, CompiledTrial, Needs};
pub(crate) use offline::{OfflineCompiler, configurations_to_compile};

use crate::c::{self, CBackend, Capacity, Recipes};
use crate::run::{Facts, Verifier};
use crate::{Language, Limits, Spec, SpecRunner};

/// A job that tunes a CUDA spec in the primary context of `device`. It builds nothing unless the
/// cache misses.
///
/// # Errors
///
/// [`ErrorKind::Compiler`] if there is no NVRTC for the device and its driver. Others if the device
/// does not answer, or the arguments or the default size are past its limits.
///
/// # Safety
///
/// The kernel must stay within the arguments that the spec gives it, in every configuration that
/// the spec allows. Random arguments with no `range` are also given negative and larger numbers, and
/// only the spec's buffers have guard zones for that. So one that holds indices into any other memory
/// must have a `range`.
pub unsafe fn job(spec: &Spec, device: &DeviceHandle) -> Result<Job<SpecRunner>, Error> {
    let toolchain = Toolchain::find(device)
        .map_err(|error| Error::caused_by(kind_of(&error), spec.outline().name(), error))?;
    // SAFETY: the caller vouches for the kernel.
    let (facts, runner) = unsafe { prepare(spec, &toolchain, Limits::Adapter) }
        .map_err(|causes| spec.errors(&causes))?;
    spec.job(&facts, runner)
}

pub(crate) fn kind_of(error: &hwid_cuda::Error) -> ErrorKind {
    match error.kind() {
        hwid_cuda::ErrorKind::Driver | hwid_cuda::ErrorKind::DoesNotStart => ErrorKind::Device,
        _ => ErrorKind::Compiler,
    }
}

/// A device, and a compiler that suits it and its driver.
pub(crate) struct Toolchain {
    device: DeviceHandle,
    info: DeviceInfo,
    nvrtc: Nvrtc,
}

impl Toolchain {
    pub(crate) fn find(device: &DeviceHandle) -> Result<Self, hwid_cuda::Error> {
        let info = device.info()?;
        let nvrtc = Nvrtc::find(info.architecture, Some(info.driver_version))?;
        Ok(Self { device: *device, info, nvrtc })
    }
}

/// # Safety
///
/// As for [`job`].
pub(crate) unsafe fn prepare(
    spec: &Spec,
    Toolchain { device, info, nvrtc }: &Toolchain,
    wanted: Limits,
) -> Result<(Facts, Verifier), Vec<String>> {
    spec.check_language(Language::Cuda).map_err(|cause| vec![cause])?;
    let mut faults = Vec::new();
    let recipes = Recipes::new(spec).map_err(|causes| faults.extend(causes)).ok();
    let compiler = CudaCompiler::new(spec, nvrtc.clone(), info.architecture);
    let compiler = compiler.map_err(|cause| faults.push(cause)).ok();
    let (global, local) = (info.memory_bytes, info.limits.max_memory.into());
    faults.extend(c::check_memory(spec, Capacity { global, largest_buffer: global, local }).err());
    let (Some(recipes), Some(compiler), true) = (recipes, compiler, faults.is_empty()) else {
        return Err(faults);
    };

    let limits = c::limits_within(info.limits, wanted);
    let facts = Facts {
        target: info.target(),
        limits,
        wanted_limits: wanted,
        driver_options: String::new(),
        compiler: Some(compiler.name()),
        axes: c::axes(spec),
        declared_size: None,
        usual_size: Some(limits.clamp(sizes::usual(spec))),
    };
    let (device, most_shared) = (*device, info.limits.max_memory);
    let open = move || CudaDevice::open(&device, compiler.clone(), most_shared);
    let backend = CBackend::new(spec, &facts, recipes, Vec::new(), open);
    Ok((facts, Verifier::new(spec, backend)))
}
