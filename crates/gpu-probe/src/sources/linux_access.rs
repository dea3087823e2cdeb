//! Whether this process may open a card's device files.

use super::Access;
use crate::host::{Fault, Host, Question};

/// `None` if there is no /dev to ask, as under a root that holds only sysfs.
pub(super) fn of_files(host: &dyn Host, files: &[String]) -> Option<Access> {
    if files.is_empty() || host.ask(Question::Open("/dev")) == Err(Fault::Absent) {
        return None;
    }
    let refusal = files.iter().find_map(|file| {
        Some(match host.ask(Question::Open(file)).err()? {
            Fault::Absent => format!("{file} is missing; in a container, pass it in"),
            _ => format!("{file} cannot be opened; join its group (render or video), or allow it in the container"),
        })
    });
    Some(refusal.map_or(Access::Granted, Access::Denied))
}

/// What the card's `uevent` settles. `None` if a GPU driver is bound, or it cannot be read.
pub(super) fn of_binding(uevent: Option<&str>, driver: Option<&str>) -> Option<Access> {
    match (uevent?, driver) {
        (_, None) => {
            Some(Access::Broken("no kernel driver is bound to it; install or load one".into()))
        }
        (_, Some(stub @ ("vfio-pci" | "pci-stub"))) => {
            Some(Access::Denied(format!("{stub} holds it for a virtual machine")))
        }
        _ => None,
    }
}
