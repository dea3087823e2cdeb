//! This machine's processor as a device, for work that runs on no GPU.

use hwid_core::{Api, FieldHasher, Target, TargetKind};
use sysinfo::{CpuRefreshKind, RefreshKind, System};

/// The target to file records under for a loop or a library call on this machine's CPU.
///
/// Its topology hash covers the instruction set, the processor's vendor and name, and how many
/// threads this process may run at once. So a container with two cores does not take the answer
/// of its 64-core host.
pub fn host_target() -> Target {
    let system =
        System::new_with_specifics(RefreshKind::nothing().with_cpu(CpuRefreshKind::nothing()));
    let (vendor, brand) = match system.cpus().first() {
        Some(cpu) => (cpu.vendor_id().trim(), cpu.brand().trim()),
        None => ("", ""),
    };
    let architecture = std::env::consts::ARCH;
    let threads = std::thread::available_parallelism().map_or(1, usize::from);

    let mut hasher = FieldHasher::new("hwid/topology/cpu/v1");
    hasher.bytes(architecture).bytes(vendor).bytes(brand).number(threads as u64);
    let name = if brand.is_empty() { architecture } else { brand };
    Target::new(Api::Other, name, TargetKind::Software, hasher.finish().into())
}
