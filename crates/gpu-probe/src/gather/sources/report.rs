//! What one source saw.

use hwid_core::{
    Arch, Identity, MemoryClass, PciAddress, PciId, RuntimeAnswer, Target, Vendor, text,
};

use crate::gather::host::{HostFault, HostReply};
use crate::inventory::gpu::has_cuda_driver;
use crate::{CudaDevice, Partition, SourceStatus};

#[derive(Clone, Debug, Default)]
pub(crate) struct SourceReport {
    pub status: SourceStatus,
    pub detail: String,
    pub sightings: Vec<Sighting>,
    pub targets: Vec<Target>,
    pub memory_by_target: Vec<(Target, u64)>,
    /// What CUDA's driver answered, and the cards that it gives to this process.
    pub runtime: Option<RuntimeAnswer>,
    pub cuda_cards: Vec<Sighting>,
    /// Whether the probe's options forbade asking it.
    pub is_forbidden: bool,
    /// Whether the machine has neither a list of its cards nor device files, as Windows has not.
    pub has_no_device_files: bool,
    /// Device files that stand for GPUs, on a machine that has no list of its cards.
    pub signs_of_gpus: Vec<(Option<Vendor>, &'static str)>,
    /// Whether it failed only for want of a driver or a device, which is normal without the
    /// hardware.
    pub lacks_driver: bool,
    /// Whether it lists the machine's cards whatever the state of their drivers.
    pub sees_all_cards: bool,
    pub gpu_count: Option<u32>,
    pub host_memory_bytes: Option<u64>,
}

impl SourceReport {
    pub(crate) fn found(sightings: Vec<Sighting>) -> Self {
        Self { detail: text::count(sightings.len(), "GPU"), sightings, ..Self::default() }
    }

    pub(crate) fn ended(status: SourceStatus, detail: impl Into<String>) -> Self {
        Self { status, detail: detail.into(), ..Self::default() }
    }

    pub(crate) fn failed(detail: impl Into<String>) -> Self {
        Self::ended(SourceStatus::Failed, detail)
    }

    /// Says which binary answered, if it was not on PATH.
    pub(crate) fn with_tool_path(mut self, reply: &HostReply) -> Self {
        if let Some(path) = &reply.found_at {
            self.detail += &format!(" (from {path})");
        }
        self
    }

    /// Fails the source if it lost a GPU, while keeping the healthy ones.
    pub(crate) fn failed_if_a_gpu_is_broken(mut self) -> Self {
        let mut reasons: Vec<_> = self.sightings.iter().filter_map(Sighting::why_broken).collect();
        reasons.dedup();
        if !reasons.is_empty() {
            self.status = SourceStatus::Failed;
            self.detail = reasons.join("; ");
        }
        self
    }
}

impl From<HostFault> for SourceReport {
    fn from(fault: HostFault) -> Self {
        match fault {
            HostFault::Absent => Self::ended(SourceStatus::Absent, "not installed, or not on PATH"),
            HostFault::Denied => Self::failed("permission denied"),
            HostFault::Failed(cause) => Self::failed(cause),
            HostFault::Skipped(reason) => Self::ended(SourceStatus::Skipped, reason),
            HostFault::TimedOut => Self::ended(
                SourceStatus::TimedOut,
                "no answer in time; raise the timeout if the machine is busy, or look in the kernel log for a hung GPU",
            ),
        }
    }
}

/// Whether this process can use a GPU, and why not.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum GpuAccess {
    Granted,
    /// It works, but not for this process.
    Denied(String),
    /// Its driver is missing or has lost it.
    Broken(String),
    /// A source that could have told did not answer.
    Doubtful(String),
    /// No file of its own shows that it can be used, but an API that reaches it would.
    Unproven(String),
}

/// One GPU as one source saw it, or as several did once they are merged.
#[derive(Clone, Debug, Default)]
pub(crate) struct Sighting {
    pub vendor: Option<Vendor>,
    pub name: Option<String>,
    pub pci_id: Option<PciId>,
    pub pci_address: Option<PciAddress>,
    pub uuid: Option<String>,
    pub arch: Option<Arch>,
    pub sramecc: Option<bool>,
    pub driver: Option<String>,
    pub kernel_driver: Option<String>,
    pub cuda_version: Option<String>,
    pub cuda: Option<CudaDevice>,
    pub memory_class: Option<MemoryClass>,
    /// What the driver calls video memory, which on an APU is the carve-out.
    pub memory_bytes: Option<u64>,
    pub free_memory_bytes: Option<u64>,
    pub gtt_bytes: Option<u64>,
    pub sm_clock_mhz: Option<f64>,
    pub kfd_node: Option<u32>,
    pub access: Option<GpuAccess>,
    pub partitions: Vec<Partition>,
    pub mig_enabled: bool,
    pub is_virtual: bool,
    /// Whether the vendor's own library or tool listed it.
    pub is_listed_by_driver: bool,
    pub targets: Vec<Target>,
}

impl Sighting {
    pub(crate) fn listed_by(vendor: Vendor) -> Self {
        Self { vendor: Some(vendor), is_listed_by_driver: true, ..Self::default() }
    }

    pub(crate) fn identity(&self) -> Identity {
        let mut identity = Identity::of(self.name.as_deref(), self.pci_id);
        identity.vendor = self.vendor.or(identity.vendor);
        identity.arch = self.arch.or(identity.arch);
        identity
    }

    pub(crate) fn could_have_cuda(&self) -> bool {
        has_cuda_driver(self.vendor, self.kernel_driver.as_deref())
    }

    pub(crate) fn is_unified(&self) -> bool {
        let identity = self.identity();
        let by_arch = identity.arch.and_then(Arch::memory_class);
        self.memory_class.or(identity.memory_class).or(by_arch) == Some(MemoryClass::Unified)
    }

    pub(crate) fn why_broken(&self) -> Option<&str> {
        let Some(GpuAccess::Broken(reason)) = &self.access else { return None };
        Some(reason)
    }

    /// Adds what a later source saw of the same GPU. Later sources are closer to the driver, and
    /// win.
    pub(crate) fn merge(&mut self, later: Self) {
        overwrite(&mut self.vendor, later.vendor);
        overwrite(&mut self.name, later.name);
        overwrite(&mut self.uuid, later.uuid);
        overwrite(&mut self.driver, later.driver);
        overwrite(&mut self.kernel_driver, later.kernel_driver);
        overwrite(&mut self.cuda_version, later.cuda_version);
        overwrite(&mut self.access, later.access);
        overwrite(&mut self.memory_class, later.memory_class);
        overwrite(&mut self.memory_bytes, later.memory_bytes);
        overwrite(&mut self.free_memory_bytes, later.free_memory_bytes);
        overwrite(&mut self.gtt_bytes, later.gtt_bytes);
        overwrite(&mut self.sm_clock_mhz, later.sm_clock_mhz);

        // Only sysfs, which comes first, is sure to have the revision, the true AMD target and
        // the card's own function number.
        self.pci_id = self.pci_id.or(later.pci_id);
        self.pci_address = self.pci_address.or(later.pci_address);
        self.arch = self.arch.or(later.arch);
        self.kfd_node = self.kfd_node.or(later.kfd_node);

        if self.partitions.is_empty() {
            self.partitions = later.partitions;
        }
        self.mig_enabled |= later.mig_enabled;
        self.is_virtual |= later.is_virtual;
        self.is_listed_by_driver |= later.is_listed_by_driver;
    }

    /// Adds what CUDA saw of the same GPU. It knows best what a program gets, but its names and
    /// its list of slices are the poorer ones.
    pub(crate) fn merge_from_cuda(&mut self, mut card: Self) {
        for slice in std::mem::take(&mut card.partitions) {
            let is_same = |known: &&mut Partition| known.uuid.is_some() && known.uuid == slice.uuid;
            match self.partitions.iter_mut().find(is_same) {
                Some(known) => known.cuda = slice.cuda,
                None => self.partitions.push(slice),
            }
        }
        self.cuda = card.cuda;
        self.arch = card.arch.or(self.arch);
        card.name = self.name.take().or(card.name);
        self.merge(card);
    }
}

/// Takes the later value if there is one.
fn overwrite<T>(known: &mut Option<T>, later: Option<T>) {
    if later.is_some() {
        *known = later;
    }
}
