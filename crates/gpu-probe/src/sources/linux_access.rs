//! Whether this process may open a card's device files.

use super::Access;
use crate::host::{Fault, Host, Question};

/// Whether all of `files` open. `None` if there is no /dev to ask, as under a root that holds only
/// sysfs.
pub(super) fn of_files(host: &dyn Host, files: &[String]) -> Option<Access> {
    if host.ask(Question::Open("/dev")) == Err(Fault::Absent) {
        return None;
    }
    if files.is_empty() {
        return Some(Access::Unproven("its driver shows no render node for it".into()));
    }
    let refusal = files.iter().find_map(|file| {
        Some(match host.ask(Question::Open(file)).err()? {
            Fault::Absent => format!("{file} is missing; in a container, pass it in"),
            _ => format!("{file} cannot be opened; join its group (render or video), or allow it in the container"),
        })
    });
    Some(refusal.map_or(Access::Granted, Access::Denied))
}

/// Like [`of_files`], where any one of them will do.
pub(super) fn of_any_file(host: &dyn Host, files: &[String]) -> Option<Access> {
    // If none opens, the first is the one to tell of.
    let chosen = files.iter().find(|file| opens(host, file)).or(files.first());
    of_files(host, chosen.cloned().as_slice())
}

pub(super) fn opens(host: &dyn Host, file: &str) -> bool {
    host.ask(Question::Open(file)).is_ok()
}

/// What the card's `uevent` settles. `None` if a GPU driver is bound, or it cannot be read.
pub(super) fn of_binding(uevent: Option<&str>, driver: Option<&str>) -> Option<Access> {
    match (uevent?, driver) {
        (_, None) => {
            Some(Access::Broken("no kernel driver is bound to it; install or load one".into()))
        }
        (_, Some(driver)) if is_for_passthrough(driver) => {
            Some(Access::Denied(format!("{driver} holds it for a virtual machine")))
        }
        _ => None,
    }
}

/// Vendors have VFIO drivers of their own, such as `nvgrace_gpu_vfio_pci` and `xe-vfio-pci`.
fn is_for_passthrough(driver: &str) -> bool {
    driver.contains("vfio") || driver.ends_with("pciback") || driver.ends_with("-stub")
}
