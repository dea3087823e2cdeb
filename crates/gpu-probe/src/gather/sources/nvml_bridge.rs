//! Asks NVML through nvml-wrapper, and lets go of it at once, because a handle keeps a GPU awake.

use std::path::Path;

use nvml_wrapper::enum_wrappers::device::Clock;
use nvml_wrapper::error::NvmlError;
use nvml_wrapper::{Device, Nvml};

use super::nvml::{DeviceReading, NvmlFailure, NvmlReading};
use crate::ComputeCapability;

const WSL_LIBRARY: &str = "/usr/lib/wsl/lib/libnvidia-ml.so.1";
/// Bounds the loops when a broken library returns a wild count.
const MAX_DEVICES: u32 = 1024;

/// The [`NvmlReading`] as JSON.
pub(crate) fn read() -> String {
    let reading = match open_and_read() {
        Ok(reading) => reading,
        Err(error) => NvmlReading { error: Some(failure(&error)), ..NvmlReading::default() },
    };
    super::text::to_json(&reading)
}

fn open_and_read() -> Result<NvmlReading, NvmlError> {
    let nvml = open()?;
    let reading = read_all(&nvml);
    // Dropping the handle would panic on a failure.
    let _ = nvml.shutdown();
    reading
}

fn open() -> Result<Nvml, NvmlError> {
    match Nvml::init() {
        Err(NvmlError::LibloadingError(_)) if Path::new(WSL_LIBRARY).exists() => {
            Nvml::builder().lib_path(WSL_LIBRARY.as_ref()).init()
        }
        result => result,
    }
}

fn read_all(nvml: &Nvml) -> Result<NvmlReading, NvmlError> {
    let read_one = |index| match nvml.device_by_index(index) {
        Ok(device) => read_card(&device),
        Err(error) => DeviceReading { error: Some(failure(&error)), ..DeviceReading::default() },
    };
    Ok(NvmlReading {
        error: None,
        devices: (0..nvml.device_count()?.min(MAX_DEVICES)).map(read_one).collect(),
        driver: nvml.sys_driver_version().ok(),
        cuda_version: nvml.sys_cuda_driver_version().ok(),
    })
}

fn read_card(device: &Device) -> DeviceReading {
    let pci = device.pci_info().ok();
    let capability = device.cuda_compute_capability().ok();
    let mig_enabled = device.mig_mode().is_ok_and(|mode| mode.current == 1);
    // The count is of slots, some of which are empty.
    let slots =
        if mig_enabled { device.mig_device_count().unwrap_or(0).min(MAX_DEVICES) } else { 0 };
    DeviceReading {
        pci_device_id: pci.as_ref().map(|pci| pci.pci_device_id),
        bus_id: pci.map(|pci| pci.bus_id),
        compute_capability: capability.and_then(|c| {
            Some(ComputeCapability::new(c.major.try_into().ok()?, c.minor.try_into().ok()?))
        }),
        // nvml-wrapper has this call only on Linux. Elsewhere a vGPU is told by its name.
        #[cfg(target_os = "linux")]
        is_vgpu: matches!(
            device.virtualization_mode(),
            Ok(nvml_wrapper::enum_wrappers::device::GpuVirtualizationMode::Vgpu)
        ),
        mig_enabled,
        mig_devices: (0..slots)
            .filter_map(|slot| Some(read_basics(&device.mig_device_by_index(slot).ok()?)))
            .collect(),
        busy_percent: device.utilization_rates().ok().map(|rates| rates.gpu),
        sm_clock_mhz: device.clock_info(Clock::SM).ok(),
        max_sm_clock_mhz: device.max_clock_info(Clock::SM).ok(),
        compute_processes: device.running_compute_processes_count().ok(),
        throttle_reasons: device.current_throttle_reasons().ok().map(|reasons| reasons.bits()),
        ..read_basics(device)
    }
}

/// What cards and slices share. A query that fails loses its field, unless it shows the GPU is
/// gone.
fn read_basics(device: &Device) -> DeviceReading {
    let (name, uuid, memory) = (device.name(), device.uuid(), device.memory_info());
    let clock = device.clock_info(Clock::SM);
    let errors =
        [name.as_ref().err(), uuid.as_ref().err(), memory.as_ref().err(), clock.as_ref().err()];
    DeviceReading {
        error: sign_of_loss(errors.into_iter().flatten()).map(failure),
        name: name.ok(),
        uuid: uuid.ok(),
        memory_total: memory.as_ref().ok().map(|memory| memory.total),
        memory_free: memory.ok().map(|memory| memory.free),
        ..DeviceReading::default()
    }
}

/// A healthy GPU can fail one query for no known reason, whereas a lost one fails many.
fn sign_of_loss<'a>(errors: impl Iterator<Item = &'a NvmlError>) -> Option<&'a NvmlError> {
    let mut has_seen_unknown = false;
    for error in errors {
        match error {
            NvmlError::GpuLost | NvmlError::ResetRequired => return Some(error),
            NvmlError::Unknown if has_seen_unknown => return Some(error),
            NvmlError::Unknown => has_seen_unknown = true,
            _ => {}
        }
    }
    None
}

fn failure(error: &NvmlError) -> NvmlFailure {
    match error {
        NvmlError::LibloadingError(_) | NvmlError::LibraryNotFound => NvmlFailure::NoLibrary,
        NvmlError::DriverNotLoaded => NvmlFailure::NoDriver,
        NvmlError::LibRmVersionMismatch => NvmlFailure::VersionMismatch,
        NvmlError::NoPermission | NvmlError::OperatingSystem => NvmlFailure::NoPermission,
        NvmlError::GpuLost | NvmlError::ResetRequired => NvmlFailure::Lost,
        other => NvmlFailure::Other(other.to_string()),
    }
}
