//! What NVML said. `nvml_bridge` does the asking, perhaps in another process.

use hwid_core::{PciId, Vendor};
use serde::{Deserialize, Serialize};

use super::{GpuAccess, Sighting, SourceReport, linux_driver};
use crate::gather::activity::Activity;
use crate::gather::host::{Host, HostFault, Question};
use crate::{ComputeCapability, Gpu, Partition, SourceStatus, Throttle};

/// The bits of a slowdown for heat, by software or by hardware.
const HEAT_REASONS: u64 = 0x20 | 0x40;
/// The bits of any other slowdown by hardware, and of the power brake.
const HARDWARE_REASONS: u64 = 0x8 | 0x80;

/// Captures store this, so any field added later needs a default.
#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct NvmlReading {
    pub error: Option<NvmlFailure>,
    pub driver: Option<String>,
    /// `major * 1000 + minor * 10`.
    pub cuda_version: Option<i32>,
    pub devices: Vec<DeviceReading>,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct DeviceReading {
    pub error: Option<NvmlFailure>,
    pub name: Option<String>,
    pub uuid: Option<String>,
    pub bus_id: Option<String>,
    /// The device id in the upper half, and the vendor id in the lower.
    pub pci_device_id: Option<u32>,
    pub compute_capability: Option<ComputeCapability>,
    pub memory_total: Option<u64>,
    pub memory_free: Option<u64>,
    pub is_vgpu: bool,
    pub mig_enabled: bool,
    pub mig_devices: Vec<DeviceReading>,
    pub busy_percent: Option<u32>,
    pub sm_clock_mhz: Option<u32>,
    pub max_sm_clock_mhz: Option<u32>,
    pub compute_processes: Option<u32>,
    /// NVML's bits for why the clocks are not at their highest.
    pub throttle_reasons: Option<u64>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(super) enum NvmlFailure {
    NoLibrary,
    NoDriver,
    VersionMismatch,
    NoPermission,
    Lost,
    Other(String),
}

impl NvmlFailure {
    pub(super) fn advice(&self, host: &dyn Host) -> String {
        match self {
            Self::NoLibrary => "no NVML library (libnvidia-ml.so.1, nvml.dll)".into(),
            Self::NoDriver => {
                "the NVIDIA kernel driver is not loaded; load it, or reinstall it for this kernel"
                    .into()
            }
            Self::VersionMismatch => {
                let loaded = linux_driver::nvidia_version(host)
                    .map(|version| format!(" ({version})"))
                    .unwrap_or_default();
                format!(
                    "version mismatch between the library and the loaded kernel driver{loaded}; reboot, or reload the driver"
                )
            }
            Self::NoPermission => {
                "this process may not open the GPU; check /dev/nvidia* and the container's devices"
                    .into()
            }
            Self::Lost => {
                "the GPU is lost or needs a reset; look for Xid errors in the kernel log".into()
            }
            Self::Other(error) => format!("{error}; look for NVRM errors in the kernel log"),
        }
    }
}

pub(super) fn read(host: &dyn Host) -> Result<SourceReport, HostFault> {
    let reading = match host.ask(Question::Driver("nvml")) {
        Err(HostFault::Absent) => {
            NvmlReading { error: Some(NvmlFailure::NoLibrary), ..NvmlReading::default() }
        }
        reply => serde_json::from_str(&reply?.text)
            .map_err(|error| HostFault::Failed(format!("unreadable reply: {error}")))?,
    };
    if let Some(failure) = &reading.error {
        let advice = failure.advice(host);
        return Ok(match failure {
            NvmlFailure::NoLibrary => SourceReport::ended(SourceStatus::Absent, advice),
            NvmlFailure::NoDriver => {
                SourceReport { lacks_driver: true, ..SourceReport::failed(advice) }
            }
            _ => SourceReport::failed(advice),
        });
    }

    let cuda_version = match reading.cuda_version {
        Some(number @ 1..) => Some(format!("{}.{}", number / 1000, number % 1000 / 10)),
        _ => None,
    };
    let mut sightings = Vec::new();
    for device in reading.devices {
        sightings.push(Sighting {
            driver: reading.driver.clone(),
            cuda_version: cuda_version.clone(),
            ..card(host, device)
        });
    }
    Ok(SourceReport::found(sightings).failed_if_a_gpu_is_broken())
}

fn card(host: &dyn Host, device: DeviceReading) -> Sighting {
    let access = match &device.error {
        None => GpuAccess::Granted,
        Some(failure @ NvmlFailure::NoPermission) => GpuAccess::Denied(failure.advice(host)),
        Some(failure) => GpuAccess::Broken(failure.advice(host)),
    };
    let pci_id = match device.pci_device_id {
        Some(0) | None => None,
        Some(both_ids) => Some(PciId::new(both_ids as u16, (both_ids >> 16) as u16)),
    };
    Sighting {
        access: Some(access),
        name: device.name,
        uuid: device.uuid,
        pci_address: device.bus_id.and_then(|id| id.parse().ok()),
        pci_id,
        arch: device.compute_capability.and_then(ComputeCapability::arch),
        memory_bytes: device.memory_total.filter(|&bytes| bytes != 0),
        free_memory_bytes: device.memory_free,
        is_virtual: device.is_vgpu,
        mig_enabled: device.mig_enabled,
        partitions: device.mig_devices.into_iter().map(slice).collect(),
        ..Sighting::listed_by(Vendor::Nvidia)
    }
}

/// `None` if NVML does not answer, or does not list `gpu`.
pub(crate) fn activity(host: &dyn Host, gpu: &Gpu) -> Option<Activity> {
    let reply = host.ask(Question::Driver("nvml")).ok()?;
    let reading: NvmlReading = serde_json::from_str(&reply.text).ok()?;
    let is_the_gpu = |device: &&DeviceReading| {
        let address = device.bus_id.as_ref().and_then(|id| id.parse().ok());
        (gpu.uuid.is_some() && device.uuid == gpu.uuid)
            || (address.is_some() && address == gpu.pci_address)
    };
    let device = reading.devices.iter().find(is_the_gpu)?;
    let reasons = device.throttle_reasons.unwrap_or(0);
    let throttle = if reasons & HEAT_REASONS != 0 {
        Some(Throttle::Heat)
    } else if reasons & HARDWARE_REASONS != 0 {
        Some(Throttle::Hardware)
    } else {
        None
    };
    let clock_share = match (device.sm_clock_mhz, device.max_sm_clock_mhz) {
        (Some(present), Some(highest @ 1..)) => Some(f64::from(present) / f64::from(highest)),
        _ => None,
    };
    Some(Activity {
        busy_percent: device.busy_percent,
        clock_share,
        compute_processes: device.compute_processes,
        throttle,
    })
}

fn slice(device: DeviceReading) -> Partition {
    Partition {
        profile: device.name.and_then(|name| Some(name.rsplit_once("MIG ")?.1.into())),
        uuid: device.uuid,
        memory_bytes: device.memory_total.filter(|&bytes| bytes != 0),
        ..Partition::default()
    }
}
