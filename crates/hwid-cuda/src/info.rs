use hwid_core::{
    Api, FieldHasher, PciAddress, Target, TargetKind, TopologyHash, Uuid, WorkgroupLimits,
};

use crate::{Architecture, Version};

const NVIDIA: u32 = 0x10de;

/// What the driver says of a [`DeviceHandle`](crate::DeviceHandle).
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct DeviceInfo {
    /// Such as `NVIDIA H100 80GB HBM3`. Untrusted text.
    pub name: String,
    /// That of the card, or of the MIG slice. `None` if it is all zeros.
    pub uuid: Option<Uuid>,
    /// The card's place on the bus. `None` for an integrated GPU.
    pub pci_address: Option<PciAddress>,
    /// Its compute capability, such as `sm_90`.
    pub architecture: Architecture,
    /// Whether it is a MIG slice.
    pub is_slice: bool,
    /// Whether it shares the host's memory.
    pub is_integrated: bool,
    /// Such as `132`.
    #[doc(alias = "SM")]
    pub multiprocessors: u32,
    /// The threads that run in lockstep, which is `32`.
    pub warp_size: u32,
    /// The size of its L2 cache, such as `52428800`.
    pub l2_bytes: u32,
    /// All of its memory.
    #[doc(alias = "VRAM")]
    pub memory_bytes: u64,
    /// The limits of a block and of a grid. The shared memory is all that a kernel can ask for.
    pub limits: WorkgroupLimits,
    /// The latest CUDA that its driver runs.
    pub driver_version: Version,
}

impl DeviceInfo {
    /// The same for this kind of device on any machine, and in every release.
    ///
    /// A MIG slice differs from its card, even if it has all of the multiprocessors. The size of the
    /// L2 cache tells apart slices that differ only in their memory.
    pub fn topology_hash(&self) -> TopologyHash {
        let mut hasher = FieldHasher::new("hwid/topology/cuda/v1");
        hasher.bytes(&self.name).number(self.architecture.number()).number(self.is_slice);
        hasher.number(self.multiprocessors).number(self.l2_bytes);
        hasher.finish().into()
    }

    /// The device as `tuner-cache` and `gpu-probe` know it.
    pub fn target(&self) -> Target {
        let kind = if self.is_integrated { TargetKind::Integrated } else { TargetKind::Discrete };
        let mut target = Target::new(Api::Cuda, &self.name, kind, self.topology_hash());
        target.vendor_id = Some(NVIDIA);
        target.uuid = self.uuid;
        target.pci_address = self.pci_address;
        target.driver = Some(format!("CUDA {}", self.driver_version));
        target
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_hash_stays_put_and_tells_a_slice_from_its_card() {
        let card = DeviceInfo {
            name: "NVIDIA H100 80GB HBM3".into(),
            uuid: Uuid::from_bytes([1; 16]),
            pci_address: "18:00.0".parse().ok(),
            architecture: Architecture::new(9, 0),
            is_slice: false,
            is_integrated: false,
            multiprocessors: 132,
            warp_size: 32,
            l2_bytes: 50 << 20,
            memory_bytes: 80 << 30,
            limits: WorkgroupLimits::NONE,
            driver_version: Version { major: 12, minor: 8 },
        };
        assert_eq!(
            card.topology_hash().to_string(),
            "4453f7a7cc6e04fbeedfa239fff4e59953a70a723b3de867909c42cc7e4af0f4"
        );

        let driver_version = Version { major: 13, minor: 0 };
        let elsewhere =
            DeviceInfo { uuid: None, memory_bytes: 79 << 30, driver_version, ..card.clone() };
        assert_eq!(elsewhere.topology_hash(), card.topology_hash());

        let slice = DeviceInfo { is_slice: true, ..card.clone() };
        let smaller = DeviceInfo { l2_bytes: 25 << 20, ..slice.clone() };
        assert_ne!(slice.topology_hash(), card.topology_hash());
        assert_ne!(slice.topology_hash(), smaller.topology_hash());
    }
}
