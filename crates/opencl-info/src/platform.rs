use hwid_core::{TargetFacts, TargetList};
use serde::{Deserialize, Serialize};

use crate::OpenCLDeviceInfo;

/// One installed OpenCL driver.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Platform {
    /// `CL_PLATFORM_NAME`, such as `Portable Computing Language`. `None` if the query failed.
    pub name: Option<String>,
    /// `CL_PLATFORM_VENDOR`, such as `The pocl project`. `None` if the query failed.
    pub vendor: Option<String>,
    /// `CL_PLATFORM_VERSION`, such as `OpenCL 3.0 CUDA 12.4.131`. `None` if the query failed.
    pub version: Option<String>,
    /// The devices that answered. A healthy platform may have none.
    pub devices: Vec<OpenCLDeviceInfo>,
    /// Why devices may be missing. Empty if the platform is healthy.
    pub problems: Vec<String>,
}

/// Every OpenCL platform of a machine.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Platforms {
    /// In the loader's order.
    pub platforms: Vec<Platform>,
    /// Why there are no devices, or what failed. `None` if there are devices and nothing failed.
    pub detail: Option<String>,
    /// Whether the loader or a platform misbehaved. Having no loader or no platform is no failure.
    pub failed: bool,
}

impl Platforms {
    /// The devices of all platforms, in the order of their `device_id`.
    pub fn devices(&self) -> impl Iterator<Item = &OpenCLDeviceInfo> {
        self.platforms.iter().flat_map(|platform| &platform.devices)
    }

    /// The devices as `gpu-probe` takes them.
    pub fn survey(&self) -> TargetList {
        let mut survey =
            TargetList::from(self.devices().map(OpenCLDeviceInfo::target).collect::<Vec<_>>());
        for info in self.devices() {
            survey.facts.push(TargetFacts::with_memory(info.device.global_memory_size));
        }
        survey.detail.clone_from(&self.detail);
        survey.failed = self.failed;
        survey
    }
}
