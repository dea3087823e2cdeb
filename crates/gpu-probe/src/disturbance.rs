//! Whether anything keeps a GPU from its usual speed right now.

use std::fmt;

use hwid_core::PciAddress;

use crate::Gpu;
use crate::host::Host;
use crate::sources::nvml;

/// A desktop that only draws its windows stays below this, and has no compute process.
const BUSY_PERCENT: u32 = 10;

/// Why times that are taken on a GPU now would not be its usual ones. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Disturbance {
    /// It is at work for this percentage of the time.
    Busy(u32),
    /// So many other processes have a compute context on it, and it is not known to be idle.
    OtherProcesses(u32),
    /// Its clocks are held down, for this reason.
    Throttled(Throttle),
}

/// What holds a GPU's clocks down. The ordinary power cap, which any heavy kernel reaches, is none.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Throttle {
    /// It is too hot.
    Heat,
    /// The board or its power supply has pulled a brake.
    Hardware,
    /// Its performance level has been forced to a low one.
    Setting,
}

impl fmt::Display for Disturbance {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Busy(percent) => write!(f, "another process keeps the GPU {percent}% busy"),
            Self::OtherProcesses(1) => f.write_str("another process is using the GPU"),
            Self::OtherProcesses(count) => write!(f, "{count} other processes are using the GPU"),
            Self::Throttled(cause) => f.write_str(match cause {
                Throttle::Heat => "the GPU is throttled because it is too hot",
                Throttle::Hardware => "the GPU is throttled by its board or its power supply",
                Throttle::Setting => "the GPU is throttled by power_dpm_force_performance_level",
            }),
        }
    }
}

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
            (Some(hwid_core::Vendor::Nvidia), _) => nvml::activity(host, gpu).unwrap_or_default(),
            (_, Some(address)) => read_sysfs(host, address),
            _ => Self::default(),
        };
        // The figures are those of the whole card, and work in other partitions does not disturb.
        if !gpu.partitions.is_empty() {
            (activity.busy_percent, activity.compute_processes) = (None, None);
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
            _ => (others > 0).then_some(Disturbance::OtherProcesses(others)),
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
    let reasons = [("thermal", Throttle::Heat), ("prochot", Throttle::Hardware)];
    let is_set = |reason: &str| {
        prefixes.iter().any(|prefix| host.parse::<u32>(&format!("{prefix}{reason}")) == Some(1))
    };
    reasons.into_iter().find(|(reason, _)| is_set(reason)).map(|(_, throttle)| throttle)
}
