//! Linux's lists of devices: PCI, DRM and the platform's. They need no vendor tool or working
//! driver.

use hwid_core::{DeviceKind, Identity, MemoryClass, PciAddress, PciId, Vendor};

use super::text::{bytes, field, hex};
use super::{
    GpuAccess, Sighting, SourceReport, kfd, linux_access, linux_driver, linux_nvidia, linux_soc,
};
use crate::SourceStatus;
use crate::gather::host::{Host, HostFault, Question};

const PCI: &str = "/sys/bus/pci/devices";
const DRM: &str = "/sys/class/drm";
const WSL_DEVICE: &str = "/dev/dxg";

/// The PCI class of a GPU that has no display.
const CLASS_3D: u32 = 0x0302;

/// Device files that stand for GPUs, each with the vendor of those GPUs if there is only one.
const SIGNS_OF_GPUS: [(Option<Vendor>, &str); 3] =
    [(Some(Vendor::Nvidia), "/dev/nvidiactl"), (Some(Vendor::Amd), "/dev/kfd"), (None, WSL_DEVICE)];

/// A device's folder, and what it says of the device.
struct PciFolder {
    folder: String,
    uevent: Option<String>,
    id: Option<PciId>,
    address: Option<PciAddress>,
    is_3d_controller: bool,
}

impl PciFolder {
    fn driver(&self) -> Option<&str> {
        field(self.uevent.as_deref()?, "DRIVER", '=')
    }
}

pub(super) fn read(host: &dyn Host) -> Result<SourceReport, HostFault> {
    let pci = host.list(PCI);
    let pci_names = pci.as_deref().unwrap_or_default();
    let entries = entries(host, pci_names);
    let cards = cards(host, &entries);

    // WSL shows a transport device in place of the cards, and a sandbox shows no bus at all.
    let is_wsl = entries.iter().any(|entry| {
        entry.id.is_some_and(|id| id.vendor == 0x1414 && matches!(id.device, 0x8a | 0x8e))
    });
    let mut signs_of_gpus = Vec::new();
    if is_wsl || pci_names.is_empty() {
        let exists = |file| host.ask(Question::Open(file)) != Err(HostFault::Absent);
        signs_of_gpus.extend(SIGNS_OF_GPUS.into_iter().filter(|(_, file)| exists(file)));
    }
    let sees_all_cards = pci.is_ok() && !is_wsl && signs_of_gpus.is_empty();
    let has_no_device_files =
        pci.is_err() && host.ask(Question::Open("/dev")) == Err(HostFault::Absent);
    // Another source may yet find a GPU that shares the host's memory.
    let may_need_memory = !cards.is_empty() || !sees_all_cards;
    let host_memory_bytes = if may_need_memory { host_memory(host) } else { None };

    let report = match pci {
        Err(HostFault::Absent) if cards.is_empty() => {
            SourceReport::ended(SourceStatus::Absent, format!("no {PCI}"))
        }
        Err(fault) if cards.is_empty() => return Err(fault),
        _ => SourceReport::found(cards),
    };
    Ok(SourceReport {
        sees_all_cards,
        has_no_device_files,
        signs_of_gpus,
        host_memory_bytes,
        ..report
    })
}

fn host_memory(host: &dyn Host) -> Option<u64> {
    let meminfo = host.read("/proc/meminfo")?;
    let (amount, unit) = field(&meminfo, "MemTotal", ':')?.split_once(' ')?;
    bytes(amount.parse().ok()?, unit)
}

fn cards(host: &dyn Host, entries: &[PciFolder]) -> Vec<Sighting> {
    let nvidia_cards = entries.iter().filter(|entry| entry.driver() == Some("nvidia")).count();
    let mut topology = kfd::read(host);
    let (mut cards, mut off_the_bus) = (Vec::new(), Vec::new());
    for entry in entries {
        match entry.id {
            Some(_) => cards.extend(card(host, entry, &mut topology, nvidia_cards)),
            None => off_the_bus.push(entry.folder.as_str()),
        }
    }
    cards.append(&mut topology.cards);
    cards.extend(linux_soc::read(host, &off_the_bus));
    cards
}

/// The display controllers on PCI, then the DRM cards that are not among them.
fn entries(host: &dyn Host, pci_names: &[String]) -> Vec<PciFolder> {
    let mut entries: Vec<_> = pci_names.iter().filter_map(|name| pci_entry(host, name)).collect();
    let has_pci = !entries.is_empty();
    for name in host.list(DRM).unwrap_or_default() {
        if name.strip_prefix("card").is_some_and(|number| number.parse::<u32>().is_ok()) {
            let card = entry(host, format!("{DRM}/{name}/device"), None);
            if card.id.is_none() || !has_pci {
                entries.push(card);
            }
        }
    }
    entries.sort_by_key(|entry| (entry.address.is_none(), entry.address));
    entries
}

/// `None` for a device of a class that has no GPUs.
fn pci_entry(host: &dyn Host, name: &str) -> Option<PciFolder> {
    let folder = format!("{PCI}/{name}");
    let class = hex::<u32>(&host.read(&format!("{folder}/class"))?)? >> 8;
    let (is_display, is_accelerator) = (class >> 8 == 0x03, class >> 8 == 0x12);
    if !is_display && !is_accelerator {
        return None;
    }
    let entry = entry(host, folder, name.parse().ok());
    // Instinct cards may be processing accelerators, a class that is otherwise NPUs.
    if is_accelerator && entry.id?.vendor != 0x1002 {
        return None;
    }
    Some(PciFolder { is_3d_controller: class == CLASS_3D, ..entry })
}

fn entry(host: &dyn Host, folder: String, address: Option<PciAddress>) -> PciFolder {
    let uevent = host.read(&format!("{folder}/uevent"));
    let stated = |key| field(uevent.as_deref()?, key, '=');
    let number = |file| hex::<u16>(&host.read(&format!("{folder}/{file}"))?);
    let id = match (number("vendor"), number("device")) {
        (Some(vendor), Some(device)) => Some(PciId::new(vendor, device)),
        _ => stated("PCI_ID").and_then(|id| id.parse().ok()),
    };
    PciFolder {
        id: id.map(|id| id.with_revision(number("revision").map(|revision| revision as u8))),
        address: address.or_else(|| stated("PCI_SLOT_NAME")?.parse().ok()),
        is_3d_controller: false,
        folder,
        uevent,
    }
}

/// Takes the card's part out of `topology`. `None` if the entry is no physical GPU.
fn card(
    host: &dyn Host,
    entry: &PciFolder,
    topology: &mut kfd::Topology,
    nvidia_cards: usize,
) -> Option<Sighting> {
    let PciFolder { folder, id, address, .. } = entry;
    let identity = Identity::of(None, *id);
    let in_kfd =
        topology.cards.iter().position(|card| address.is_some() && card.pci_address == *address);
    let render_node = linux_driver::render_node(host, folder);
    // Display chips of unknown makers are told from GPUs by having nothing to render with.
    let renders = render_node.is_some() || entry.is_3d_controller || in_kfd.is_some();
    let is_gpu = identity.kind != DeviceKind::Display && (identity.vendor.is_some() || renders);
    // The host of virtual functions has the one card that they are shares of.
    if !is_gpu || (in_kfd.is_none() && host.read(&format!("{folder}/physfn/vendor")).is_some()) {
        return None;
    }
    let mut card = Sighting {
        vendor: identity.vendor,
        pci_id: *id,
        pci_address: *address,
        kernel_driver: entry.driver().map(Into::into),
        driver: entry.driver().and_then(|module| linux_driver::version(host, module)),
        ..in_kfd.map(|at| topology.cards.remove(at)).unwrap_or_default()
    };
    let by_render_node = || linux_access::of_files(host, render_node.as_slice());
    let by_files = match identity.vendor {
        Some(Vendor::Nvidia) if entry.driver() == Some("nvidia") => {
            linux_nvidia::add(host, folder, &mut card, nvidia_cards)
        }
        Some(Vendor::Amd) => {
            linux_driver::add_amdgpu(host, folder, &mut card);
            match in_kfd {
                Some(_) => card.access.take(),
                None if topology.has_denied_nodes => {
                    Some(GpuAccess::Denied("the device cgroup keeps it from this process".into()))
                }
                None => by_render_node(),
            }
        }
        Some(Vendor::Intel) => {
            // Intel's integrated GPU has always been at this address.
            if *address == "0000:00:02.0".parse().ok() && identity.memory_class.is_none() {
                card.memory_class = Some(MemoryClass::Unified);
            }
            card.memory_bytes = linux_driver::intel_memory(host, folder);
            by_render_node()
        }
        _ => by_render_node(),
    };
    // Without the uevent, it is not known whether a driver is bound.
    card.access = match entry.uevent {
        Some(_) => linux_access::of_binding(entry.driver()).or(by_files),
        None => by_files,
    };
    Some(card)
}
