//! Rules that read a product out of a device name.

mod amd;
mod intel;
mod label;
mod moore_threads;
mod nvidia;
mod nvidia_arch;
mod phrases;
mod short_name;
mod soc;
pub mod spellings;
mod versions;

pub(crate) use amd::is_apu;
pub(crate) use nvidia_arch::is_system_on_chip;
use phrases::Name;
pub use versions::without_versions;

use crate::{DeviceKind, Identity, Vendor, pci};

const SOFTWARE: &[&str] = &[
    "llvmpipe",
    "lavapipe",
    "softpipe",
    "swrast",
    "swiftshader",
    "warp",
    "basic render",
    "software",
    "gdi generic",
    "emulation",
    "pthread",
    "cpu",
];
const PROCESSORS: &[&str] = &[
    "processor",
    "core",
    "xeon",
    "epyc",
    "ryzen",
    "threadripper",
    "athlon",
    "opteron",
    "apu",
    "celeron",
    "pentium",
    "atom",
    "cortex",
    "neoverse",
];
/// Marks of a GPU that is named after the processor it sits in.
const GPU_IN_PROCESSOR: &[&str] = &["radv", "radeonsi", "graphics controller", "gpu"];
const OTHER_PARTS: &[&str] =
    &["nvswitch", "audio", "usb", "bridge", "ethernet", "cryptographic", "fpga", "npu"];
const DISPLAYS: &[&str] = &[
    "aspeed",
    "matrox",
    "mga",
    "g200",
    "es1000",
    "rage xl",
    "ibmc",
    "svga",
    "svga3d",
    "vmware",
    "virtio",
    "virgl",
    "qxl",
    "bochs",
    "cirrus",
    "virtualbox",
    "parallels",
    "hyper v",
    "basic display",
    "remote display",
    "virtual display",
    "displaylink",
];

pub(crate) fn classify(text: &str) -> Identity {
    if !label::is_label(text) {
        return classify_name(text);
    }
    let Some(product) = label::product_part(text) else { return Identity::default() };
    let mut identity = classify_name(&product);
    // The drivers of other vendors have names with no spaces, such as `Mali-G78`.
    if matches!(identity.vendor, Some(Vendor::Nvidia | Vendor::Amd)) {
        identity.model = identity.model.and_then(label::real_model);
    }
    let short_name = match &identity.model {
        Some(model) if pci::lists_model(model) => return identity,
        Some(model) => model,
        None => &product,
    };
    let vendor = identity.vendor.or(short_name::maker(&product));
    match short_name::model(short_name).map(classify_name) {
        Some(known) if vendor.is_none() || vendor == known.vendor => {
            Identity { is_slice: identity.is_slice, ..known }
        }
        _ => identity,
    }
}

fn classify_name(text: &str) -> Identity {
    let name = Name::new(text);
    let is_processor =
        name.has_any(PROCESSORS) && !name.is_listing && !name.has_any(GPU_IN_PROCESSOR);
    if name.has_any(SOFTWARE) || is_processor {
        return Identity::of_kind(DeviceKind::Software);
    }
    if name.has_any(OTHER_PARTS) {
        return Identity::default();
    }
    let readers = [nvidia::read, amd::read, intel::read, soc::read, moore_threads::read];
    match readers.iter().find_map(|read| read(&name)) {
        // A paravirtual device that names the GPU behind it is that GPU.
        Some(product) if product.model.is_some() => product,
        _ if name.has_any(DISPLAYS) => Identity::of_kind(DeviceKind::Display),
        generic => generic.unwrap_or_default(),
    }
}

/// Splits `mi300x` into `("mi", 300, "x")`.
fn split_number(word: &str) -> Option<(&str, u32, &str)> {
    let start = word.find(|c: char| c.is_ascii_digit())?;
    let end = word[start..].find(|c: char| !c.is_ascii_digit()).map_or(word.len(), |n| start + n);
    Some((&word[..start], word[start..end].parse().ok()?, &word[end..]))
}

fn has_digit(word: &str) -> bool {
    word.bytes().any(|byte| byte.is_ascii_digit())
}

/// The value of the first row that lists `word`.
fn look_up<T: Copy>(table: &[(T, &str)], word: &str) -> Option<T> {
    table.iter().find(|(_, words)| words.split(' ').any(|listed| listed == word)).map(|row| row.0)
}
