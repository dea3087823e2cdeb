//! One condition of a requirement, and whether one device meets it.

use hwid_core::text::{memory, printable};
use hwid_core::{Api, Arch, MemoryClass, Vendor};

use crate::inventory::device::UsableMemory;
use crate::judge::judgement::Judgement;
use crate::{
    BuildTargets, ComputeCapability, Condition, DriverVersion, Finding, Gpu, Inventory,
    ModelPattern, UsableDevice,
};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Need {
    Visible,
    Vendor(Vendor),
    Model(Vec<ModelPattern>),
    Arch(Vec<Arch>),
    Api(Api),
    Dedicated,
    Capability(ComputeCapability),
    Runs(BuildTargets),
    Memory(u64),
    Driver(DriverVersion),
}

impl Need {
    /// Whether a GPU of this vendor could meet it.
    pub(super) fn allows(&self, vendor: Option<Vendor>) -> bool {
        match self {
            Self::Vendor(wanted) => vendor == Some(*wanted),
            Self::Capability(_) | Self::Api(Api::Cuda) => vendor == Some(Vendor::Nvidia),
            Self::Runs(build) => vendor.is_some_and(|vendor| build.has_code_for(vendor)),
            Self::Arch(archs) => archs.iter().any(|&arch| vendor_of(arch) == vendor),
            _ => true,
        }
    }

    pub(super) fn condition(&self, inventory: &Inventory) -> Condition {
        let (name, wanted) = match self {
            Self::Visible => ("visible", "visible to this process".into()),
            Self::Vendor(vendor) => ("vendor", format!("made by {vendor}")),
            Self::Model(models) => ("model", format!("of the model {}", any_of(models))),
            Self::Arch(archs) => ("arch", format!("of the architecture {}", any_of(archs))),
            Self::Api(api) => ("api", format!("reachable through {api}")),
            Self::Dedicated => ("dedicated", "with memory of its own".into()),
            Self::Capability(least) => ("min-cc", format!("compute capability {least} or higher")),
            Self::Runs(build) => ("runs", format!("runs a build for {build}")),
            Self::Memory(bytes) => ("min-memory", format!("at least {} of memory", memory(*bytes))),
            Self::Driver(least) => ("min-driver", format!("driver {least} or newer")),
        };
        let mut found = Vec::new();
        for device in inventory.devices() {
            let Judgement { value, verdict } =
                self.judge(device, inventory).unwrap_or_else(Judgement::unknown);
            found.push(Finding { gpu: device.name(), value: printable(&value), verdict });
        }
        Condition { name, wanted, found }
    }

    /// `None` if nothing is known.
    fn judge(&self, device: UsableDevice, inventory: &Inventory) -> Option<Judgement> {
        let gpu = device.gpu;
        if !self.allows(gpu.vendor) {
            let maker = gpu.vendor.map(|vendor| format!("made by {vendor}"));
            return Some(Judgement::new(maker.as_deref().unwrap_or("another vendor"), false));
        }
        if matches!(
            self,
            Self::Capability(_) | Self::Runs(_) | Self::Arch(_) | Self::Api(Api::Cuda)
        ) && let Some(obstacle) = obstacle_to_compute(gpu)
        {
            return Some(obstacle);
        }
        Some(match self {
            Self::Visible => visibility(device),
            Self::Vendor(vendor) => Judgement::new(format!("made by {vendor}"), true),
            Self::Model(models) => right_model(device.model()?, models),
            Self::Arch(archs) => Judgement::new(gpu.arch?, archs.contains(&gpu.arch?)),
            Self::Api(api) => super::api::judge(*api, device, inventory),
            Self::Dedicated => match gpu.memory_class? {
                MemoryClass::Discrete => Judgement::new("dedicated memory", true),
                _ => Judgement::new("it shares the host's memory", false),
            },
            Self::Capability(least) => {
                let found = gpu.compute_capability()?;
                Judgement::new(found, found >= *least)
            }
            Self::Runs(build) => build.judge(gpu)?,
            Self::Memory(bytes) => enough_memory(device.usable_memory()?, *bytes),
            Self::Driver(least) => {
                let found = gpu.driver.as_ref()?;
                Judgement::new(found, least.is_met_by(found))
            }
        })
    }
}

fn any_of(items: &[impl ToString]) -> String {
    items.iter().map(ToString::to_string).collect::<Vec<_>>().join(" or ")
}

fn vendor_of(arch: Arch) -> Option<Vendor> {
    match arch {
        Arch::Sm(_) => Some(Vendor::Nvidia),
        Arch::Gfx(_) => Some(Vendor::Amd),
        Arch::Intel(_) => Some(Vendor::Intel),
        Arch::AppleM(_) => Some(Vendor::Apple),
        _ => None,
    }
}

/// What keeps CUDA or ROCm from a GPU. `None` if nothing is known to.
fn obstacle_to_compute(gpu: &Gpu) -> Option<Judgement> {
    if gpu.vendor == Some(Vendor::Nvidia) && !gpu.could_have_cuda() {
        let driver = gpu.kernel_driver.as_ref()?;
        return Some(Judgement::new(format!("the {driver} driver, which has no CUDA"), false));
    }
    // As with any broken driver, the GPU itself may well be good enough.
    Some(Judgement::new(gpu.compute_fault.as_ref()?, None))
}

fn visibility(device: UsableDevice) -> Judgement {
    let gpu = device.gpu;
    match device.visible() {
        Some(true) => Judgement::new("visible", true),
        Some(false) if gpu.visible == Some(true) => Judgement::new("hidden", false),
        _ if gpu.broken => Judgement::new(gpu.notes.join("; "), None),
        visible => Judgement::new(gpu.notes.join("; "), visible),
    }
}

fn right_model(found: &str, wanted: &[ModelPattern]) -> Judgement {
    if wanted.iter().any(|model| model.matches(found)) {
        return Judgement::new(found, true);
    }
    match wanted.iter().map(ModelPattern::as_family).find(|family| family.matches(found)) {
        Some(family) => Judgement::new(format!("{found}, which '{family}' would take"), false),
        None => Judgement::new(found, false),
    }
}

fn enough_memory(found: UsableMemory, wanted: u64) -> Judgement {
    match found {
        // Rounding must not make a card that falls short look sufficient.
        UsableMemory::Exactly(bytes) if bytes < wanted && memory(bytes) == memory(wanted) => {
            Judgement::new(format!("{} MiB", bytes >> 20), false)
        }
        UsableMemory::Exactly(bytes) => Judgement::new(memory(bytes), bytes >= wanted),
        UsableMemory::AtLeast(bytes) => {
            let value = format!("{}, and an unknown share of the host's", memory(bytes));
            Judgement::new(value, (bytes >= wanted).then_some(true))
        }
        UsableMemory::ByProfile { least, most } => {
            let value = format!("between {} and {}, by its profile", memory(least), memory(most));
            let is_settled = least >= wanted || most < wanted;
            Judgement::new(value, is_settled.then_some(least >= wanted))
        }
    }
}
