use hwid_core::{FieldHasher, MemoryClass, Target, TargetKind, TopologyHash, text};
use serde::{Deserialize, Serialize};

use crate::{AdapterConstraints, AdapterIdentity, DeviceType, ForgeError};

/// What a compute kernel needs to know of an adapter.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[doc(alias = "AdapterInfo", alias = "device limits")]
pub struct HardwareProfile {
    /// Its name, ids and driver.
    pub adapter: AdapterIdentity,
    /// Its workgroup limits and subgroup sizes.
    pub constraints: AdapterConstraints,
    /// `unified` (zero-copy: integrated and CPU adapters) or `discrete` (staged copies: all
    /// others).
    pub memory_class: String,
    /// Whether it has wgpu's `TIMESTAMP_QUERY` feature, and so a clock of its own.
    pub supports_timestamp_query: bool,
    /// Bytes of `var<workgroup>` memory that an entry point may use, such as `32768`.
    #[doc(alias = "shared memory", alias = "local memory")]
    pub max_compute_workgroup_storage_size: u32,
    /// Bytes in the largest storage binding, such as `134217728`.
    pub max_storage_buffer_binding_size: u64,
    /// Bytes that a storage binding's offset must be a multiple of, such as `32`.
    pub min_storage_buffer_offset_alignment: u32,
    /// Bytes that a uniform binding's offset must be a multiple of, such as `256`.
    pub min_uniform_buffer_offset_alignment: u32,
}

impl HardwareProfile {
    /// The profile as indented JSON.
    ///
    /// # Errors
    ///
    /// [`ForgeError::Json`], which no value of today's fields can cause.
    pub fn to_pretty_json(&self) -> Result<String, ForgeError> {
        serde_json::to_string_pretty(self).map_err(|error| ForgeError::Json(error.to_string()))
    }

    /// 64 hex digits that name this kind of device through this back end, in every release.
    ///
    /// It covers the vendor and device ids, device type, back end, workgroup limits, workgroup
    /// storage size and memory class. The name counts only when the device id is 0, and then
    /// without its version numbers. All else is left out, because it changes with the driver's or
    /// wgpu's version on the same hardware.
    ///
    /// # Errors
    ///
    /// [`ForgeError::MemoryClass`] if `memory_class` is neither of its two spellings.
    #[doc(alias = "fingerprint")]
    pub fn topology_hash(&self) -> Result<String, ForgeError> {
        Ok(self.target()?.topology_hash.to_string())
    }

    /// The adapter as `tuner-cache` and `gpu-probe` know it.
    ///
    /// # Errors
    ///
    /// As for [`Self::topology_hash`].
    pub fn target(&self) -> Result<Target, ForgeError> {
        match self.memory_class.as_str() {
            "unified" => Ok(self.target_with(MemoryClass::Unified)),
            "discrete" => Ok(self.target_with(MemoryClass::Discrete)),
            other => Err(ForgeError::MemoryClass(other.into())),
        }
    }

    pub(crate) fn target_with(&self, memory_class: MemoryClass) -> Target {
        let adapter = &self.adapter;
        let kind = match adapter.device_type {
            DeviceType::Cpu => TargetKind::Software,
            DeviceType::Integrated => TargetKind::Integrated,
            DeviceType::Discrete | DeviceType::Virtual | DeviceType::Other => TargetKind::Discrete,
        };
        let mut target = Target::new(adapter.backend, &adapter.name, kind, self.hash(memory_class));
        target.vendor_id = Some(adapter.vendor).filter(|&id| id != 0);
        target.device_id = Some(adapter.device).filter(|&id| id != 0);
        target.pci_address = adapter.pci_address;
        let driver = format!("{} {}", adapter.driver, adapter.driver_info);
        target.driver = Some(driver.trim().to_owned()).filter(|driver| !driver.is_empty());
        if target.is_software() {
            target.kind = TargetKind::Software;
        }
        target
    }

    fn hash(&self, memory_class: MemoryClass) -> TopologyHash {
        let (adapter, constraints) = (&self.adapter, &self.constraints);
        let [x, y, z] = constraints.max_workgroup_size;
        FieldHasher::new("hwid/topology/wgpu/v1")
            .number(adapter.vendor)
            .number(adapter.device)
            .bytes(adapter.device_type.to_string())
            .bytes(adapter.backend.to_string())
            .bytes(text::without_versions(if adapter.device == 0 { &adapter.name } else { "" }))
            .number(x)
            .number(y)
            .number(z)
            .number(constraints.max_invocations_per_workgroup)
            .number(constraints.max_workgroups_per_dimension)
            .number(self.max_compute_workgroup_storage_size)
            .bytes(memory_class.to_string())
            .finish()
            .into()
    }
}

pub(crate) fn memory_class(device_type: DeviceType) -> MemoryClass {
    match device_type {
        DeviceType::Integrated | DeviceType::Cpu => MemoryClass::Unified,
        _ => MemoryClass::Discrete,
    }
}
