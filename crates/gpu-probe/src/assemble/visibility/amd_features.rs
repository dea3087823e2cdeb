//! The features that ROCm runs a GPU with, which code that is built for it must match.

use hwid_core::{Api, Arch};

use crate::Gpu;
use crate::gather::host::Host;
use crate::gather::sources::amd::is_mi300_family;

pub(super) fn add(gpu: &mut Gpu, host: &dyn Host) {
    gpu.xnack = by_opencl(gpu, "xnack").or_else(|| xnack_by_rule(gpu, host));
    let has_sramecc = gpu
        .arch
        .is_some_and(|arch| matches!(arch, Arch::Gfx(0x906..=0x908)) || is_mi200_or_later(arch));
    let by_driver = if has_sramecc { gpu.sramecc } else { None };
    gpu.sramecc = by_opencl(gpu, "sramecc").or(by_driver);
}

fn is_mi200_or_later(arch: Arch) -> bool {
    arch == Arch::Gfx(0x90a) || is_mi300_family(arch)
}

/// ROCm's OpenCL names a device by its whole target id, such as `gfx90a:sramecc+:xnack-`.
fn by_opencl(gpu: &Gpu, feature: &str) -> Option<bool> {
    let mut targets = gpu.targets.iter().filter(|target| target.api == Api::OpenCL);
    let (_, rest) = targets.find_map(|target| target.name.split_once(&format!(":{feature}")))?;
    Some(rest.starts_with('+'))
}

/// From the MI200 on, each process chooses. It is off unless the process or the kernel asks for it.
fn xnack_by_rule(gpu: &Gpu, host: &dyn Host) -> Option<bool> {
    if !is_mi200_or_later(gpu.arch?) {
        return None;
    }
    match host.variable("HSA_XNACK").as_deref() {
        Some("1") => Some(true),
        Some("0") => Some(false),
        _ if host.read("/sys/module/amdgpu/parameters/noretry").as_deref() == Some("0") => None,
        _ => Some(false),
    }
}
