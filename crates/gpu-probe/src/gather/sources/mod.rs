//! The places where a probe looks. Each turns a host's text into a [`SourceReport`].

pub(crate) mod amd;
mod amd_smi;
mod cuda;
pub(crate) mod kfd;
mod linux_access;
mod linux_driver;
mod linux_nvidia;
mod linux_soc;
pub(crate) mod nvidia_listing;
pub(super) mod nvidia_smi;
pub(crate) mod nvml;
#[cfg(feature = "nvml")]
pub(crate) mod nvml_bridge;
mod report;
mod rocm_smi;
mod sysfs;
mod system_profiler;
mod targets;
pub(crate) mod text;
use crate::gather::host::{Host, HostFault};
use hwid_core::Vendor;
pub(crate) use report::{GpuAccess, Sighting, SourceReport};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum SourceKind {
    Sysfs,
    Nvml,
    NvidiaSmi,
    RocmSmi,
    AmdSmi,
    SystemProfiler,
    Cuda,
    Targets(String),
}

impl SourceKind {
    /// The source of targets that has this name.
    pub(crate) fn of_targets(name: String) -> Self {
        if name == Self::Cuda.name() { Self::Cuda } else { Self::Targets(name) }
    }

    pub(crate) fn is_tool(&self) -> bool {
        matches!(self, Self::NvidiaSmi | Self::RocmSmi | Self::AmdSmi | Self::SystemProfiler)
    }

    pub(crate) fn name(&self) -> &str {
        match self {
            Self::Sysfs => "sysfs",
            Self::Nvml => "nvml",
            Self::NvidiaSmi => "nvidia-smi",
            Self::RocmSmi => "rocm-smi",
            Self::AmdSmi => "amd-smi",
            Self::SystemProfiler => "system_profiler",
            Self::Cuda => "cuda",
            Self::Targets(name) => name,
        }
    }

    /// The one vendor whose GPUs it lists, hidden ones too, if there is only one.
    pub(crate) fn vendor(&self) -> Option<Vendor> {
        match self {
            Self::Nvml | Self::NvidiaSmi => Some(Vendor::Nvidia),
            Self::RocmSmi | Self::AmdSmi => Some(Vendor::Amd),
            _ => None,
        }
    }

    pub(crate) fn read(&self, host: &dyn Host) -> SourceReport {
        let result = match self {
            Self::Sysfs => sysfs::read(host),
            Self::Nvml => nvml::read(host),
            Self::NvidiaSmi => nvidia_smi::read(host),
            Self::RocmSmi => rocm_smi::read(host),
            Self::AmdSmi => amd_smi::read(host),
            Self::SystemProfiler => system_profiler::read(host),
            Self::Cuda => cuda::read(host),
            Self::Targets(name) => Ok(targets::read(host, name)),
        };
        match result {
            Ok(report) => report,
            Err(fault @ HostFault::Skipped(_)) => {
                SourceReport { is_forbidden: true, ..fault.into() }
            }
            Err(fault) => fault.into(),
        }
    }
}
