//! What NVIDIA's kernel driver adds to /proc, and which of its cards this process may open.
//!
//! In a container, sysfs lists all of the host's cards, while /proc and /dev have only those that
//! were given.

use super::text::field;
use super::{GpuAccess, Sighting, linux_access, linux_driver};
use crate::gather::host::Host;

const GPUS: &str = "/proc/driver/nvidia/gpus";
const CONTROL: &str = "/dev/nvidiactl";

/// Adds the name, the UUID and whether it has MIG instances, and says whether the card can be
/// opened. `cards_on_bus` counts NVIDIA's cards, this one included.
pub(super) fn add(
    host: &dyn Host,
    folder: &str,
    card: &mut Sighting,
    cards_on_bus: usize,
) -> Option<GpuAccess> {
    let is_asleep = linux_driver::is_asleep(host, folder);
    if !is_asleep && let Some(minor) = add_information(host, card) {
        return linux_access::of_files(host, &[CONTROL.into(), device_file(minor)]);
    }
    let control = linux_access::of_files(host, &[CONTROL.into()]);
    if control != Some(GpuAccess::Granted) {
        return control;
    }

    let listed = host.list(GPUS).ok();
    let address = card.pci_address.map(|address| address.to_string());
    if let Some(listed) = &listed
        && !address.is_some_and(|address| listed.contains(&address))
    {
        return Some(GpuAccess::Denied(
            "the NVIDIA driver does not show it to this process".into(),
        ));
    }
    // It is not known which device file is this card's, so that of every card must open.
    let cards = listed.as_ref().map_or(cards_on_bus, Vec::len);
    let do_all_open = (0..cards as u32).all(|minor| linux_access::opens(host, &device_file(minor)));
    // Only its own driver can have put a machine's only card to sleep.
    let is_lone_sleeper = is_asleep && listed.is_none() && cards_on_bus == 1;
    if do_all_open || is_lone_sleeper {
        return Some(GpuAccess::Granted);
    }
    Some(GpuAccess::Unproven("files alone do not show which /dev/nvidia file is its own".into()))
}

fn device_file(minor: u32) -> String {
    format!("/dev/nvidia{minor}")
}

/// Returns the number of its device file.
fn add_information(host: &dyn Host, card: &mut Sighting) -> Option<u32> {
    let information = host.read(&format!("{GPUS}/{}/information", card.pci_address?))?;
    let get = |key| {
        field(&information, key, ':').filter(|value| *value != "Unknown" && !value.contains('?'))
    };
    card.name = get("Model").map(Into::into);
    card.uuid = get("GPU UUID").map(Into::into);
    let minor = get("Device Minor")?.parse().ok()?;
    let capabilities =
        host.list(&format!("/proc/driver/nvidia/capabilities/gpu{minor}/mig")).unwrap_or_default();
    card.mig_enabled = capabilities.iter().any(|name| name.starts_with("gi"));
    Some(minor)
}
