//! Whether this process may open a card's device files.

use super::GpuAccess;
use crate::gather::host::{Host, HostFault, Question};

/// Whether all of `files` open. `None` if there is no /dev to ask, as under a root that holds only
/// sysfs.
pub(super) fn of_files(host: &dyn Host, files: &[String]) -> Option<GpuAccess> {
    if host.ask(Question::Open("/dev")) == Err(HostFault::Absent) {
        return None;
    }
    if files.is_empty() {
        return Some(GpuAccess::Unproven("its driver shows no render node for it".into()));
    }
    for file in files {
        let reason = match host.ask(Question::Open(file)) {
            Ok(_) => continue,
            Err(HostFault::Absent) => format!("{file} is missing; in a container, pass it in"),
            Err(_) => format!(
                "{file} cannot be opened; join its group (render or video), or allow it in the container"
            ),
        };
        return Some(GpuAccess::Denied(reason));
    }
    Some(GpuAccess::Granted)
}

/// Like [`of_files`], where any one of them will do.
pub(super) fn of_any_file(host: &dyn Host, files: &[String]) -> Option<GpuAccess> {
    // If none opens, the first is the one to tell of.
    let chosen = files.iter().find(|file| opens(host, file)).or(files.first());
    of_files(host, chosen.cloned().as_slice())
}

pub(super) fn opens(host: &dyn Host, file: &str) -> bool {
    host.ask(Question::Open(file)).is_ok()
}

/// What the driver that a card is bound to settles. `None` if that is a GPU driver.
pub(super) fn of_binding(driver: Option<&str>) -> Option<GpuAccess> {
    match driver {
        None => {
            Some(GpuAccess::Broken("no kernel driver is bound to it; install or load one".into()))
        }
        Some(driver) if is_for_passthrough(driver) => {
            Some(GpuAccess::Denied(format!("{driver} holds it for a virtual machine")))
        }
        Some(_) => None,
    }
}

/// Vendors have VFIO drivers of their own, such as `nvgrace_gpu_vfio_pci` and `xe-vfio-pci`.
fn is_for_passthrough(driver: &str) -> bool {
    driver.contains("vfio") || driver.ends_with("pciback") || driver.ends_with("-stub")
}
