//! Linux's lists of devices: PCI, DRM and the device tree. They need no vendor tool or working
//! driver.

use hwid_core::{DeviceKind, Identity, MemoryClass, PciAddress, PciId, Vendor};

use super::{Access, Report, Sighting, bytes, field, hex, kfd, linux_access, linux_driver};
use crate::SourceStatus;
use crate::host::{Fault, Host};

const PCI: &str = "/sys/bus/pci/devices";
const DRM: &str = "/sys/class/drm";

/// The drivers of GPUs that are not on PCI, and what to call each.
const PLATFORM_DRIVERS: &[(&str, &str)] = &[
    ("adreno", "Qualcomm Adreno"),
    ("asahi", "Apple GPU"),
    ("lima", "Arm Mali"),
    ("panfrost", "Arm Mali"),
    ("panthor", "Arm Mali"),
    ("powervr", "PowerVR"),
    ("v3d", "Broadcom V3D"),
];

/// Jetson chips whose GPU is on neither list. Thor's is on PCI.
const TEGRA: &[(&str, &str)] = &[
    ("nvidia,tegra186", "NVIDIA Tegra X2"),
    ("nvidia,tegra194", "NVIDIA Tegra Xavier"),
    ("nvidia,tegra210", "NVIDIA Tegra X1"),
    ("nvidia,tegra234", "NVIDIA Tegra Orin"),
];

/// A device's folder, and what it says of the device.
struct Entry {
    folder: String,
    uevent: Option<String>,
    id: Option<PciId>,
    address: Option<PciAddress>,
}

pub(super) fn read(host: &dyn Host) -> Result<Report, Fault> {
    let pci = host.list(PCI);
    let entries = entries(host, pci.as_deref().unwrap_or_default());
    let mut topology = kfd::read(host);
    let mut cards: Vec<_> =
        entries.iter().filter_map(|entry| card(host, entry, &mut topology)).collect();
    cards.append(&mut topology.cards);
    cards.extend(tegra(host));
    // WSL shows a transport device in place of the cards.
    let is_wsl = entries.iter().any(|entry| {
        entry.id.is_some_and(|id| id.vendor == 0x1414 && matches!(id.device, 0x8a | 0x8e))
    });
    let meminfo = cards.first().and_then(|_| host.read("/proc/meminfo")).unwrap_or_default();
    let total = field(&meminfo, "MemTotal", ':').and_then(|total| total.split_once(' '));
    let host_memory_bytes = total.and_then(|(amount, unit)| bytes(amount.parse().ok()?, unit));
    match pci {
        Err(Fault::Absent) if cards.is_empty() => {
            Ok(Report::ended(SourceStatus::Absent, format!("no {PCI}")))
        }
        Err(fault) if cards.is_empty() => Err(fault),
        _ => Ok(Report {
            sees_all_cards: pci.is_ok() && !is_wsl,
            host_memory_bytes,
            ..Report::found(cards)
        }),
    }
}

/// The display controllers on PCI, then the DRM cards that are not among them.
fn entries(host: &dyn Host, pci_names: &[String]) -> Vec<Entry> {
    let on_pci = pci_names.iter().filter_map(|name| {
        let folder = format!("{PCI}/{name}");
        let class = hex::<u32>(&host.read(&format!("{folder}/class"))?)? >> 16;
        let entry = matches!(class, 0x03 | 0x12).then(|| entry(host, folder, name.parse().ok()))?;
        // Instinct cards may be processing accelerators, a class that is otherwise NPUs.
        (class == 0x03 || entry.id?.vendor == 0x1002).then_some(entry)
    });
    let mut entries: Vec<_> = on_pci.collect();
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

fn entry(host: &dyn Host, folder: String, address: Option<PciAddress>) -> Entry {
    let uevent = host.read(&format!("{folder}/uevent"));
    let stated = |key| field(uevent.as_deref()?, key, '=');
    let number = |file| hex::<u16>(&host.read(&format!("{folder}/{file}"))?);
    let id =
        number("vendor").zip(number("device")).map(|(vendor, device)| PciId::new(vendor, device));
    Entry {
        id: id
            .or_else(|| stated("PCI_ID")?.parse().ok())
            .map(|id| id.with_revision(number("revision").map(|r| r as u8))),
        address: address.or_else(|| stated("PCI_SLOT_NAME")?.parse().ok()),
        folder,
        uevent,
    }
}

/// Takes the card's part out of `topology`. `None` if the entry is no physical GPU.
fn card(host: &dyn Host, entry: &Entry, topology: &mut kfd::Topology) -> Option<Sighting> {
    let Entry { folder, id, address, .. } = entry;
    let driver = entry.uevent.as_deref().and_then(|uevent| field(uevent, "DRIVER", '='));
    let name =
        PLATFORM_DRIVERS.iter().find(|(known, _)| Some(*known) == driver).map(|(_, name)| *name);
    let identity = Identity::of(name, *id);
    let in_kfd =
        topology.cards.iter().position(|card| address.is_some() && card.pci_address == *address);
    let render_node = host
        .list(&format!("{folder}/drm"))
        .unwrap_or_default()
        .into_iter()
        .find(|name| name.starts_with("renderD"));
    let render_node = render_node.or_else(|| {
        Some(topology.render_nodes.iter().find(|node| Some(node.0) == *address)?.1.clone())
    });
    // Display chips of unknown makers are told from GPUs by having nothing to render with.
    let is_gpu = identity.kind != DeviceKind::Display
        && (identity.vendor.is_some() || (id.is_some() && render_node.is_some()));
    // The host of virtual functions has the one card that they are shares of.
    if !is_gpu || (in_kfd.is_none() && host.read(&format!("{folder}/physfn/vendor")).is_some()) {
        return None;
    }
    let mut card = Sighting {
        vendor: identity.vendor,
        name: name.map(Into::into),
        pci_id: *id,
        pci_address: *address,
        kernel_driver: driver.map(Into::into),
        driver: driver.and_then(|module| linux_driver::version(host, module)),
        ..in_kfd.map(|at| topology.cards.remove(at)).unwrap_or_default()
    };
    let mut files: Vec<_> = render_node.iter().map(|node| format!("/dev/dri/{node}")).collect();
    match identity.vendor {
        Some(Vendor::Nvidia) if driver == Some("nvidia") => {
            let minor = linux_driver::add_nvidia(host, folder, &mut card);
            files = ["/dev/nvidiactl".into()]
                .into_iter()
                .chain(minor.map(|minor| format!("/dev/nvidia{minor}")))
                .collect();
        }
        Some(Vendor::Amd) => {
            linux_driver::add_amdgpu(host, folder, &mut card);
            files.extend(in_kfd.map(|_| "/dev/kfd".into()));
        }
        // Intel's integrated GPU has always been at this address.
        Some(Vendor::Intel)
            if *address == "0000:00:02.0".parse().ok() && identity.memory_class.is_none() =>
        {
            card.memory_class = Some(MemoryClass::Unified);
        }
        _ => {}
    }
    let is_fenced =
        identity.vendor == Some(Vendor::Amd) && in_kfd.is_none() && topology.has_denied_nodes;
    card.access = linux_access::of_binding(entry.uevent.as_deref(), driver)
        .or_else(|| {
            is_fenced.then(|| Access::Denied("the device cgroup keeps it from this process".into()))
        })
        .or_else(|| linux_access::of_files(host, &files));
    Some(card)
}

fn tegra(host: &dyn Host) -> Option<Sighting> {
    let compatible = host.read("/sys/firmware/devicetree/base/compatible")?;
    let (_, name) =
        TEGRA.iter().find(|(chip, _)| compatible.split('\0').any(|entry| entry == *chip))?;
    Some(Sighting {
        vendor: Some(Vendor::Nvidia),
        name: Some((*name).into()),
        ..Sighting::default()
    })
}
