//! Reads how busy a GPU is, and whether it is throttled.

use hwid_core::{PciAddress, Vendor};

use super::host::Host;
use super::sources::nvml;
use crate::{Gpu, GpuDisturbance, Throttle};

/// A desktop that only draws its windows stays below this, and has no compute process.
const BUSY_PERCENT: u32 = 10;
/// A desktop stays below this, or else leaves the GPU at its idle clock.
const SHARED_PERCENT: u32 = 50;
/// An idle GPU runs at less than this share of its highest clock, and one at its power cap at more.
const WORKING_CLOCK: f64 = 1.0 / 3.0;

/// One reading of a GPU. What its driver does not tell is `None`.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Activity {
    pub busy_percent: Option<u32>,
    /// Its shader clock as a share of the highest.
    pub clock_share: Option<f64>,
    pub compute_processes: Option<u32>,
    pub throttle: Option<Throttle>,
}

impl Activity {
    pub(crate) fn read(host: &dyn Host, gpu: &Gpu) -> Self {
        let mut activity = match (gpu.vendor, gpu.pci_address) {
            (Some(Vendor::Nvidia), _) => nvml::activity(host, gpu).unwrap_or_default(),
            (_, Some(address)) => read_sysfs(host, gpu, address),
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
    pub(crate) fn other_work(self, own_contexts: u32) -> Option<GpuDisturbance> {
        let others = self.compute_processes.unwrap_or(0).saturating_sub(own_contexts);
        let is_at_speed = self.clock_share.is_none_or(|share| share >= WORKING_CLOCK);
        match self.busy_percent {
            Some(percent) if percent >= SHARED_PERCENT && is_at_speed => {
                Some(GpuDisturbance::Shared(percent))
            }
            Some(percent) if percent >= BUSY_PERCENT => Some(GpuDisturbance::Busy(percent)),
            Some(0) => None,
            _ if others > 0 => Some(GpuDisturbance::OtherProcesses(others)),
            _ => None,
        }
    }
}

fn read_sysfs(host: &dyn Host, gpu: &Gpu, address: PciAddress) -> Activity {
    let card = format!("/sys/bus/pci/devices/{address}");
    // RDNA3 and RDNA4 can read as fully busy while any process merely holds a compute queue.
    let arch = gpu.arch.map(|arch| arch.to_string()).unwrap_or_default();
    let may_be_stuck = arch.starts_with("gfx11") || arch.starts_with("gfx120");
    let is_credible = |&percent: &u32| percent < 99 || !may_be_stuck || draws_power(host, &card);
    Activity {
        busy_percent: host.parse(&format!("{card}/gpu_busy_percent")).filter(is_credible),
        clock_share: amd_clock_share(host, &card),
        compute_processes: None,
        throttle: amd_throttle(host, &card).or_else(|| intel_throttle(host, &card)),
    }
}

/// Whether an AMD card draws at least half of the power that it may.
fn draws_power(host: &dyn Host, card: &str) -> bool {
    host.list(&format!("{card}/hwmon")).unwrap_or_default().iter().any(|monitor| {
        let read = |what| host.parse::<u64>(&format!("{card}/hwmon/{monitor}/power1_{what}"));
        match (read("average").or_else(|| read("input")), read("cap")) {
            (Some(now), Some(cap @ 1..)) => now >= cap / 2,
            _ => false,
        }
    })
}

/// Each line of the file is a level such as `1: 2304Mhz`, and the present one ends in a star.
fn amd_clock_share(host: &dyn Host, card: &str) -> Option<f64> {
    let levels = host.read(&format!("{card}/pp_dpm_sclk"))?.to_lowercase();
    let megahertz = |line: &str| line.split_once(':')?.1.split_once("mhz")?.0.trim().parse().ok();
    let present: u32 = megahertz(levels.lines().find(|line| line.contains('*'))?)?;
    let highest = levels.lines().filter_map(megahertz).max().filter(|&clock| clock > 0)?;
    Some(f64::from(present) / f64::from(highest))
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
