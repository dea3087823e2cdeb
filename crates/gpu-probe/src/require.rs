use hwid_core::Vendor;
use hwid_core::text::{memory, printable};

use crate::{
    Assessment, BuildTargets, ComputeCapability, Condition, Device, DriverVersion, Finding,
    Inventory, Verdict,
};

/// What a job needs of a machine: some number of visible GPUs, each of which meets every condition
/// itself. A software adapter never counts, and a MIG slice or AMD partition counts as one GPU.
///
/// ```
/// use gpu_probe::{Inventory, Requirement, Verdict};
///
/// let needs = Requirement::new().min_count(2).min_memory(40 << 30).runs("sm_90a".parse()?);
/// assert_eq!(needs.check(&Inventory::default()).verdict, Verdict::NotMet);
/// # Ok::<(), gpu_probe::ParseError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Requirement {
    count: u32,
    needs: Vec<Need>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
enum Need {
    Visible,
    Vendor(Vendor),
    Capability(ComputeCapability),
    Runs(BuildTargets),
    Memory(u64),
    Driver(DriverVersion),
}

impl Default for Requirement {
    fn default() -> Self {
        Self { count: 1, needs: vec![Need::Visible] }
    }
}

impl Requirement {
    /// One visible GPU of any kind.
    pub fn new() -> Self {
        Self::default()
    }

    /// At least `count` GPUs.
    pub fn min_count(self, count: u32) -> Self {
        Self { count, ..self }
    }

    /// GPUs of this vendor.
    pub fn vendor(self, vendor: Vendor) -> Self {
        self.and(Need::Vendor(vendor))
    }

    /// NVIDIA GPUs of at least this version. To ask whether code runs, use [`Self::runs`].
    pub fn min_compute_capability(self, capability: ComputeCapability) -> Self {
        self.and(Need::Capability(capability))
    }

    /// NVIDIA GPUs that can run this build.
    pub fn runs(self, build: BuildTargets) -> Self {
        self.and(Need::Runs(build))
    }

    /// At least `bytes` that the job can use, free or not: a slice's own memory, or the shared pool
    /// of unified memory. Cards report a little less than they are sold with.
    pub fn min_memory(self, bytes: u64) -> Self {
        self.and(Need::Memory(bytes))
    }

    /// At least this version of the driver. Vendors number theirs differently.
    pub fn min_driver(self, version: DriverVersion) -> Self {
        self.and(Need::Driver(version))
    }

    fn and(mut self, need: Need) -> Self {
        self.needs.push(need);
        self
    }

    /// Checks each GPU against each condition.
    pub fn check(&self, inventory: &Inventory) -> Assessment {
        let conditions: Vec<_> = self.needs.iter().map(|need| need.condition(inventory)).collect();
        let weakest = |device: usize| {
            conditions.iter().map(|condition| condition.found[device].verdict).min()
        };
        let count = |least| {
            (0..inventory.devices().count())
                .filter(|&device| weakest(device) >= Some(least))
                .count() as u32
        };
        let found_count = count(Verdict::Met);
        let matters = |vendor: Option<Vendor>| {
            vendor.is_none()
                || self.needs.iter().all(|need| need.vendor().is_none() || need.vendor() == vendor)
        };
        let blind_spots = inventory
            .blind_spots
            .iter()
            .filter(|(vendor, _)| found_count < self.count && matters(*vendor));
        let faults: Vec<_> = blind_spots.map(|(_, fault)| fault.clone()).collect();
        let verdict = match found_count >= self.count {
            true => Verdict::Met,
            false if count(Verdict::Unknown) >= self.count || !faults.is_empty() => {
                Verdict::Unknown
            }
            false => Verdict::NotMet,
        };
        Assessment { verdict, wanted_count: self.count, found_count, conditions, faults }
    }
}

impl Need {
    fn vendor(&self) -> Option<Vendor> {
        match self {
            Self::Vendor(vendor) => Some(*vendor),
            Self::Capability(_) | Self::Runs(_) => Some(Vendor::Nvidia),
            Self::Visible | Self::Memory(_) | Self::Driver(_) => None,
        }
    }

    fn condition(&self, inventory: &Inventory) -> Condition {
        let (name, wanted) = match self {
            Self::Visible => ("visible", "visible to this process".into()),
            Self::Vendor(vendor) => ("vendor", format!("made by {vendor}")),
            Self::Capability(least) => ("min-cc", format!("compute capability {least} or higher")),
            Self::Runs(build) => ("runs", format!("runs a build for {build}")),
            Self::Memory(bytes) => ("min-memory", format!("at least {} of memory", memory(*bytes))),
            Self::Driver(least) => ("min-driver", format!("driver {least} or newer")),
        };
        let found = inventory.devices().map(|device| {
            let (value, is_met) = self.examine(device).unwrap_or(("unknown".into(), None));
            Finding { gpu: device.name(), value: printable(&value), verdict: is_met.into() }
        });
        Condition { name, wanted, found: found.collect() }
    }

    /// What the device has, and whether that is enough. `None` if nothing is known.
    fn examine(&self, device: Device) -> Option<(String, Option<bool>)> {
        let gpu = device.gpu;
        Some(match self {
            Self::Visible if device.visible() == Some(true) => ("visible".into(), Some(true)),
            Self::Visible if gpu.visible == Some(true) => ("hidden".into(), device.visible()),
            Self::Visible => (gpu.notes.join("; "), device.visible().filter(|_| !gpu.broken)),
            _ if self.vendor().is_some() && self.vendor() != gpu.vendor => (
                gpu.vendor.map_or("another vendor".into(), |vendor| format!("made by {vendor}")),
                Some(false),
            ),
            Self::Vendor(vendor) => (format!("made by {vendor}"), Some(true)),
            Self::Capability(_) | Self::Runs(_)
                if gpu.kernel_driver.as_deref() == Some("nouveau") =>
            {
                ("the nouveau driver, which has no CUDA".into(), Some(false))
            }
            Self::Capability(least) => {
                gpu.compute_capability().map(|found| (found.to_string(), Some(found >= *least)))?
            }
            Self::Runs(build) => gpu
                .compute_capability()
                .map(|found| (found.to_string(), Some(build.runs_on(found))))?,
            Self::Memory(bytes) => {
                let (least, most) = device.usable_memory()?.into_inner();
                let is_met = (least >= *bytes || most < *bytes).then_some(least >= *bytes);
                let value = match memory(least) {
                    text if least != most => {
                        format!("between {text} and {}, by its profile", memory(most))
                    }
                    // Rounding must not make a card that falls short look sufficient.
                    text if least < *bytes && text == memory(*bytes) => {
                        format!("{} MiB", least >> 20)
                    }
                    text => text,
                };
                (value, is_met)
            }
            Self::Driver(least) => {
                gpu.driver.as_ref().map(|found| (found.clone(), least.is_met_by(found)))?
            }
        })
    }
}
