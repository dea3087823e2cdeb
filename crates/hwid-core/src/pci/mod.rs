//! PCI ids, and the tables that turn them into products.

mod amd;
mod intel;
mod nvidia;

use std::{fmt, ops::RangeInclusive, str::FromStr};

use crate::{Arch, DeviceKind, Identity, MemoryClass, ParseError, Vendor, naming};

/// Makers of management chips and virtual displays, none of which makes a GPU.
const DISPLAY_VENDORS: &[u16] = &[
    0x1013, // Cirrus Logic, as QEMU and Xen emulate it
    0x102b, // Matrox
    0x1234, // QEMU
    0x126f, // Silicon Motion
    0x1414, // Microsoft: Hyper-V's display and WSL's transport
    0x15ad, // VMware
    0x18ca, // XGI
    0x19e5, // Huawei
    0x1a03, // ASPEED
    0x1ab8, // Parallels
    0x1ae0, // Google
    0x1af4, // virtio
    0x1b36, // QXL
    0x1d0f, // Amazon
    0x80ee, // VirtualBox
];

/// A product's numbers on the PCI bus. Displays as `pci:0x10de:0x2330`.
///
/// Parses that, with or without `pci:` and `0x`, and with an optional third number: the revision.
/// It also parses Windows' form, `PCI\VEN_10DE&DEV_2684&SUBSYS_889D1043&REV_A1`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct PciId {
    /// Such as `0x1002`.
    pub vendor: u16,
    /// Such as `0x744c`.
    pub device: u16,
    /// Such as `0xc8`. AMD tells the products of one chip apart by it. `None` if unread.
    pub revision: Option<u8>,
}

impl PciId {
    /// An id with no revision.
    pub const fn new(vendor: u16, device: u16) -> Self {
        Self { vendor, device, revision: None }
    }

    /// Sets the revision.
    #[must_use]
    pub const fn with_revision(self, revision: Option<u8>) -> Self {
        Self { revision, ..self }
    }

    /// What the tables say. An id past them has a vendor, but is of [`DeviceKind::Unknown`].
    pub(crate) fn identity(self) -> Identity {
        // ATI's Rage XL and ES1000 only ever served as server consoles.
        let is_console = self.vendor == 0x1002 && matches!(self.device, 0x4752 | 0x515e);
        if DISPLAY_VENDORS.contains(&self.vendor) || is_console {
            return Identity::of_kind(DeviceKind::Display);
        }
        let vendor = Vendor::from_id(self.vendor.into());
        let mut identity = match vendor {
            Some(Vendor::Nvidia) => self.nvidia_identity(),
            Some(Vendor::Amd) => self.amd_identity(),
            Some(Vendor::Intel) => self.intel_identity(),
            _ => Identity::default(),
        };
        identity.vendor = vendor;
        // The tables give the memory class of every GPU that they know.
        if identity.memory_class.is_some() {
            identity.kind = DeviceKind::Gpu;
        }
        if let Some(model) = &identity.model {
            identity.is_slice = model.ends_with("-vf") || model.ends_with("-mxgpu");
        }
        identity
    }

    fn nvidia_identity(self) -> Identity {
        let arch = in_range(nvidia::CHIPS, self.device).map(Arch::Sm);
        Identity {
            model: nvidia::model(self.device).map(Into::into),
            arch,
            memory_class: arch.and_then(Arch::memory_class),
            ..Identity::default()
        }
    }

    fn amd_identity(self) -> Identity {
        let arch = in_range(amd::CHIPS, self.device).map(Arch::Gfx);
        let memory_class = if amd::APUS.contains(&self.device) || arch.is_some_and(naming::is_apu) {
            Some(MemoryClass::Unified)
        } else if arch.is_some() {
            Some(MemoryClass::Discrete)
        } else {
            None
        };
        let model = amd::model(self.device, self.revision).map(Into::into);
        Identity { model, arch, memory_class, ..Identity::default() }
    }

    fn intel_identity(self) -> Identity {
        let chip = in_range(intel::CHIPS, self.device);
        Identity {
            model: intel::model(self.device).map(Into::into),
            arch: chip.map(|(generation, _)| Arch::Intel(generation)),
            memory_class: chip.map(|(_, memory_class)| memory_class),
            ..Identity::default()
        }
    }
}

/// Every model that some PCI id stands for.
pub(crate) fn models() -> impl Iterator<Item = &'static str> {
    let by_device = [nvidia::MODELS, amd::MODELS, intel::MODELS].into_iter().flatten();
    let by_revision = amd::MODELS_BY_REVISION.iter().map(|row| row.0);
    by_device.map(|row| row.0).chain(by_revision)
}

/// Whether some PCI id stands for `model`.
pub fn lists_model(model: &str) -> bool {
    models().any(|listed| listed == model)
}

/// The table's own copy of `name`, if that is one of Intel's generations.
pub(crate) fn intel_generation(name: &str) -> Option<&'static str> {
    intel::CHIPS.iter().map(|(_, (generation, _))| *generation).find(|&known| known == name)
}

fn in_range<T: Copy>(table: &[(RangeInclusive<u16>, T)], device: u16) -> Option<T> {
    table.iter().find(|(range, _)| range.contains(&device)).map(|row| row.1)
}

fn listed(table: &[(&'static str, &[u16])], device: u16) -> Option<&'static str> {
    table.iter().find(|(_, devices)| devices.contains(&device)).map(|row| row.0)
}

impl fmt::Display for PciId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "pci:{:#06x}:{:#06x}", self.vendor, self.device)
    }
}

impl FromStr for PciId {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lower = text.trim().to_ascii_lowercase();
        if let Some(id) = from_windows(&lower) {
            return Ok(id);
        }
        let parts = lower.strip_prefix("pci:").unwrap_or(&lower).split(':').take(4);
        let numbers: Result<Vec<_>, _> =
            parts.map(|part| u16::from_str_radix(part.trim_start_matches("0x"), 16)).collect();
        match numbers.as_deref() {
            Ok(&[vendor, device]) => Ok(Self::new(vendor, device)),
            Ok(&[vendor, device, revision @ 0..=255]) => {
                Ok(Self::new(vendor, device).with_revision(Some(revision as u8)))
            }
            _ => Err(ParseError::new(text, "a PCI id such as pci:0x10de:0x2330")),
        }
    }
}

/// Reads a hardware id, an instance id or a device's path, in lower case.
fn from_windows(text: &str) -> Option<PciId> {
    let mut fields =
        text.split(['\\', '#', '&']).skip_while(|field| matches!(*field, "" | "?" | "pci"));
    let mut number = |key: &str| {
        let digits = fields.next()?.strip_prefix(key).filter(|digits: &&str| digits.len() == 4)?;
        u16::from_str_radix(digits, 16).ok()
    };
    let id = PciId::new(number("ven_")?, number("dev_")?);
    let revision =
        fields.find_map(|field| u8::from_str_radix(field.strip_prefix("rev_")?, 16).ok());
    Some(id.with_revision(revision))
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::identify;

    fn rows() -> Vec<(&'static str, PciId)> {
        let plain = [(0x10de, nvidia::MODELS), (0x1002, amd::MODELS), (0x8086, intel::MODELS)];
        let mut rows = Vec::new();
        for (vendor, table) in plain {
            for (model, devices) in table {
                rows.extend(devices.iter().map(|&device| (*model, PciId::new(vendor, device))));
            }
        }
        for (model, device, revisions) in amd::MODELS_BY_REVISION {
            let id = PciId::new(0x1002, *device);
            rows.extend(
                revisions.iter().map(|&revision| (*model, id.with_revision(Some(revision)))),
            );
        }
        rows
    }

    #[test]
    fn every_row_agrees_with_the_naming_rules() {
        let mut wrong = Vec::new();
        for (model, id) in rows() {
            let listed = id.identity();
            let brand = if model.starts_with("max-") || model.starts_with("flex-") {
                "data center gpu"
            } else {
                ""
            };
            let named = identify(&format!("{} {brand} {model}", listed.vendor.unwrap()));
            let agrees = listed.kind == DeviceKind::Gpu
                && listed.model.as_deref() == Some(model)
                && named.model == listed.model
                && named.is_slice == listed.is_slice
                && named.arch.is_none_or(|arch| Some(arch) == listed.arch)
                && named.memory_class.is_none_or(|class| Some(class) == listed.memory_class);
            if !agrees {
                wrong.push(format!("{id} {model}: {listed:?} against {named:?}"));
            }
        }
        assert!(wrong.is_empty(), "{}", wrong.join("\n"));
    }

    #[test]
    fn ranges_ascend_without_overlap() {
        fn check<T>(table: &[(RangeInclusive<u16>, T)]) {
            for pair in table.windows(2) {
                let (first, next) = (&pair[0].0, &pair[1].0);
                assert!(
                    !first.is_empty() && first.end() < next.start(),
                    "{first:x?} and {next:x?}"
                );
            }
        }
        check(nvidia::CHIPS);
        check(amd::CHIPS);
        check(intel::CHIPS);
    }
}
