//! Reads how busy a GPU is, and whether it is throttled.

use hwid_core::{PciAddress, Vendor};

use super::host::Host;
use super::sources::nvml;
use crate::{Disturbance, Gpu, Throttle};

/// A desktop that only draws its windows stays below this, and has no compute process.
const BUSY_PERCENT: u32 = 10;

/// One reading of a GPU. What its driver does not tell is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Activity {
    pub busy_percent: Option<u32>,
    pub compute_processes: Option<u32>,
    pub throttle: Option<Throttle>,
}

impl Activity {
    pub(crate) fn read(host: &dyn Host, gpu: &Gpu) -> Self {
        let mut activity = match (gpu.vendor, gpu.pci_address) {
            (Some(Vendor::Nvidia), _) => nvml::activity(host, gpu).unwrap_or_default(),
            (_, Some(address)) => read_sysfs(host, address),
            _ => Self::default(),
        };
        // The figures are those of the whole card, and work in other partitions does not disturb.
        if !gpu.partitions.is_empty() {
            activity.busy_percent = None;
            activity.compute_processes = None;
        }
        activity
    }

    /// The sign of another process, if there is one. Processes are counted and not named, because
    /// the driver's ids for them are not those of a container.
    pub(crate) fn other_work(self, own_contexts: u32) -> Option<Disturbance> {
        let others = self.compute_processes.unwrap_or(0).saturating_sub(own_contexts);
        match self.busy_percent {
            Some(percent) if percent >= BUSY_PERCENT => Some(Disturbance::Busy(percent)),
            Some(0) => None,
            _ if others > 0 => Some(Disturbance::OtherProcesses(others)),
            _ => None,
        }
    }
}

fn read_sysfs(host: &dyn Host, address: PciAddress) -> Activity {
    let card = format!("/sys/bus/pci/devices/{address}");
    Activity {
        busy_percent: host.parse(&format!("{card}/gpu_busy_percent")),
        compute_processes: None,
        throttle: amd_throttle(host, &card).or_else(|| intel_throttle(host, &card)),
    }
}

fn amd_throttle(host: &dyn Host, card: &str) -> Option<Throttle> {
    let level = host.read(&format!("{card}/power_dpm_force_performance_level"))?;
    if level == "low" || level.starts_with("profile_min") {
        return Some(Throttle::Setting);
    }
    for monitor in host.list(&format!("{card}/hwmon")).ok()? {
        // The three sensors are at the edge, at the hottest spot, and on the memory.
        for sensor in 1..=3 {
            let read =
                |what| host.parse::<i64>(&format!("{card}/hwmon/{monitor}/temp{sensor}_{what}"));
            if let (Some(now), Some(limit @ 1..)) = (read("input"), read("crit"))
                && now >= limit
            {
                return Some(Throttle::Heat);
            }
        }
    }
    None
}

fn intel_throttle(host: &dyn Host, card: &str) -> Option<Throttle> {
    // The xe driver has its files under the device, and i915 under the DRM card.
    let mut prefixes = vec![format!("{card}/tile0/gt0/freq0/throttle/reason_")];
    for node in host.list(&format!("{card}/drm")).unwrap_or_default() {
        prefixes.push(format!("{card}/drm/{node}/gt/gt0/throttle_reason_"));
    }
    let is_set = |reason: &str| {
        prefixes.iter().any(|prefix| host.parse::<u32>(&format!("{prefix}{reason}")) == Some(1))
    };
    if is_set("thermal") {
        Some(Throttle::Heat)
    } else if is_set("prochot") {
        Some(Throttle::Hardware)
    } else {
        None
    }
}
