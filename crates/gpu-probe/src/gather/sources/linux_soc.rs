//! GPUs in a system on a chip, which are not on PCI.
//!
//! They are found by their platform drivers. A container can read those, whereas Docker hides the
//! device tree.

use hwid_core::{MemoryClass, Vendor, identify};

use super::text::field;
use super::{Sighting, linux_access, linux_driver};
use crate::gather::host::{Host, HostFault, Question};

const DRIVERS: &str = "/sys/bus/platform/drivers";
const DRM: &str = "/sys/class/drm";

struct SocDriver {
    name: &'static str,
    gpu: &'static str,
    files: Files,
}

/// What a job opens to use a driver's GPU.
enum Files {
    OwnRenderNode,
    /// The render node of another device, whose driver's name starts with this.
    RenderNodeOf(&'static str),
    AnyOf(&'static [&'static str]),
}

/// The name of a Jetson whose chip is not known.
const ANY_JETSON: &str = "NVIDIA Tegra";
const JETSON_FILES: Files =
    Files::AnyOf(&["/dev/nvgpu/igpu0/ctrl", "/dev/nvhost-ctrl-gpu", "/dev/nvhost-gpu"]);

const KNOWN_DRIVERS: &[SocDriver] = &[
    SocDriver { name: "adreno", gpu: "Qualcomm Adreno", files: Files::RenderNodeOf("msm") },
    SocDriver { name: "asahi", gpu: "Apple GPU", files: Files::OwnRenderNode },
    SocDriver { name: "etnaviv-gpu", gpu: "Vivante GPU", files: Files::RenderNodeOf("etnaviv") },
    SocDriver { name: "galcore", gpu: "Vivante GPU", files: Files::AnyOf(&["/dev/galcore"]) },
    SocDriver { name: "gk20a", gpu: ANY_JETSON, files: JETSON_FILES },
    SocDriver { name: "kgsl-3d", gpu: "Qualcomm Adreno", files: Files::AnyOf(&["/dev/kgsl-3d0"]) },
    SocDriver { name: "lima", gpu: "Arm Mali", files: Files::OwnRenderNode },
    SocDriver { name: "mali", gpu: "Arm Mali", files: Files::AnyOf(&["/dev/mali0", "/dev/mali"]) },
    SocDriver { name: "nvgpu", gpu: ANY_JETSON, files: JETSON_FILES },
    SocDriver { name: "panfrost", gpu: "Arm Mali", files: Files::OwnRenderNode },
    SocDriver { name: "panthor", gpu: "Arm Mali", files: Files::OwnRenderNode },
    SocDriver { name: "powervr", gpu: "PowerVR", files: Files::OwnRenderNode },
    SocDriver { name: "pvrsrvkm", gpu: "PowerVR", files: Files::OwnRenderNode },
    SocDriver { name: "v3d", gpu: "Broadcom V3D", files: Files::OwnRenderNode },
];

struct Jetson {
    name: &'static str,
    /// As the device tree names the whole chip.
    chip: &'static str,
    /// As it names the chip's GPU.
    gpu: &'static str,
    soc_id: u32,
}

/// Thor is not here, because its GPU is on PCI.
const JETSONS: &[Jetson] = &[
    Jetson { name: "NVIDIA Tegra X1", chip: "tegra210", gpu: "gm20b", soc_id: 0x21 },
    Jetson { name: "NVIDIA Tegra X2", chip: "tegra186", gpu: "gp10b", soc_id: 0x18 },
    Jetson { name: "NVIDIA Tegra Xavier", chip: "tegra194", gpu: "gv11b", soc_id: 0x19 },
    Jetson { name: "NVIDIA Tegra Orin", chip: "tegra234", gpu: "ga10b", soc_id: 0x23 },
];

/// `drm_folders` are the folders of the DRM cards that are not on PCI.
pub(super) fn read(host: &dyn Host, drm_folders: &[&str]) -> Vec<Sighting> {
    let loaded = host.list(DRIVERS).unwrap_or_default();
    let mut gpus = Vec::new();
    for driver in KNOWN_DRIVERS {
        let mut folders = Vec::new();
        if loaded.iter().any(|name| name == driver.name) {
            let own = format!("{DRIVERS}/{}", driver.name);
            let entries = host.list(&own).unwrap_or_default();
            folders.extend(entries.iter().map(|entry| format!("{own}/{entry}")));
        }
        folders.extend(drm_folders.iter().map(|&folder| folder.to_owned()));
        // A chip has one GPU, although a driver may bind each of its cores.
        let is_bound = |folder: &&String| driver_of(host, folder).as_deref() == Some(driver.name);
        if let Some(folder) = folders.iter().find(is_bound) {
            gpus.push(gpu(host, driver, folder));
        }
    }
    if gpus.iter().all(|gpu| gpu.vendor != Some(Vendor::Nvidia)) {
        gpus.extend(jetson_without_driver(host));
    }
    gpus
}

fn driver_of(host: &dyn Host, folder: &str) -> Option<String> {
    field(&host.read(&format!("{folder}/uevent"))?, "DRIVER", '=').map(Into::into)
}

fn gpu(host: &dyn Host, driver: &SocDriver, folder: &str) -> Sighting {
    let vendor = identify(driver.gpu).vendor;
    let mut name = driver.gpu;
    if vendor == Some(Vendor::Nvidia) {
        // The uevent has the device's entries from the device tree.
        let uevent = host.read(&format!("{folder}/uevent")).unwrap_or_default();
        let by_gpu = JETSONS.iter().find(|jetson| uevent.contains(jetson.gpu));
        name = by_gpu.or_else(|| jetson_by_soc_id(host)).map_or(name, |jetson| jetson.name);
    }
    Sighting {
        vendor,
        name: Some(name.into()),
        kernel_driver: Some(driver.name.into()),
        memory_class: Some(MemoryClass::Unified),
        access: linux_access::of_any_file(host, &driver.files.paths(host, folder)),
        ..Sighting::default()
    }
}

impl Files {
    fn paths(&self, host: &dyn Host, folder: &str) -> Vec<String> {
        let mut paths = Vec::from_iter(linux_driver::render_node(host, folder));
        match self {
            Self::OwnRenderNode => {}
            Self::RenderNodeOf(prefix) => {
                for node in host.list(DRM).unwrap_or_default() {
                    let driver = driver_of(host, &format!("{DRM}/{node}/device"));
                    if node.starts_with("renderD") && driver.is_some_and(|d| d.starts_with(prefix))
                    {
                        paths.push(format!("/dev/dri/{node}"));
                    }
                }
            }
            Self::AnyOf(files) => paths.extend(files.iter().map(|&file| file.to_owned())),
        }
        paths
    }
}

/// For a Jetson whose driver does not show among the platform's.
fn jetson_without_driver(host: &dyn Host) -> Option<Sighting> {
    let named = |name: &str| Sighting {
        vendor: Some(Vendor::Nvidia),
        name: Some(name.into()),
        memory_class: Some(MemoryClass::Unified),
        ..Sighting::default()
    };
    if let Some(tree) = host.read("/sys/firmware/devicetree/base/compatible") {
        let chips: Vec<_> =
            tree.split('\0').filter_map(|own| own.strip_prefix("nvidia,")).collect();
        let jetson = JETSONS.iter().find(|jetson| chips.contains(&jetson.chip))?;
        return Some(named(jetson.name));
    }
    // With the device tree hidden this is a container, which may not have been given the GPU.
    let files = JETSON_FILES.paths(host, "/sys/devices/gpu.0");
    let exists = |file: &String| host.ask(Question::Open(file)) != Err(HostFault::Absent);
    let name = match jetson_by_soc_id(host) {
        Some(jetson) => jetson.name,
        None if files.iter().any(exists) => ANY_JETSON,
        None => return None,
    };
    Some(Sighting { access: linux_access::of_any_file(host, &files), ..named(name) })
}

fn jetson_by_soc_id(host: &dyn Host) -> Option<&'static Jetson> {
    if host.read("/sys/devices/soc0/family")? != "Tegra" {
        return None;
    }
    let soc_id: u32 = host.parse("/sys/devices/soc0/soc_id")?;
    JETSONS.iter().find(|jetson| jetson.soc_id == soc_id)
}
