//! The names of models and architectures as lists, for generated source that lacks the rules.

use super::nvidia::ALIASES;
use crate::{Arch, Vendor, identify, pci};

/// `model`, and any other words that drivers have for it.
pub fn of_model(model: &str) -> Vec<String> {
    let aliases = ALIASES.iter().filter(|(own, _)| *own == model);
    let all = [model].into_iter().chain(aliases.flat_map(|(_, others)| others.split(' ')));
    all.map(String::from).collect()
}

/// The words that a driver may add to a model of `vendor`, with spaces between them.
pub fn filler(vendor: Option<Vendor>) -> &'static str {
    match vendor {
        Some(Vendor::Nvidia) => "nvidia geforce tesla grid gpu generation with design edition",
        Some(Vendor::Amd) => "amd radeon instinct graphics series gpu oam",
        Some(Vendor::Intel) => "intel mesa graphics data center gpu",
        _ => "gpu qualcomm",
    }
}

/// The known models whose names say that they have `arch`, each in all its spellings.
pub fn models_of(arch: Arch) -> Vec<String> {
    let brand = match arch {
        Arch::Sm(_) => "nvidia",
        Arch::Gfx(_) => "amd",
        Arch::Intel(_) => "intel gpu",
        Arch::AppleM(_) => {
            return ["", "-pro", "-max", "-ultra"].map(|size| format!("{arch}{size}")).into();
        }
    };
    let has_arch = |model: &&str| {
        let line =
            if model.starts_with("max-") || model.starts_with("flex-") { "data" } else { "" };
        identify(&format!("{brand} {line} {model}")).arch == Some(arch)
    };
    let mut models: Vec<_> = pci::models().filter(has_arch).flat_map(of_model).collect();
    models.sort();
    models.dedup();
    models
}

/// `arch` as it displays, and then as CUDA's tools and browsers spell it. A browser gives only the
/// generation, in the words of Chromium's `GPUAdapterInfo.architecture`.
pub fn of_arch(arch: Arch) -> Vec<String> {
    let mut spellings = vec![arch.to_string()];
    if let Arch::Sm(capability) = arch {
        let dotted = format!("{}.{}", capability / 10, capability % 10);
        spellings.extend([
            format!("{arch}a"),
            format!("{arch}f"),
            format!("compute_{capability}"),
            dotted,
        ]);
    }
    let in_browsers: &[&str] = match arch {
        Arch::Sm(30..=39) => &["kepler"],
        Arch::Sm(50..=59) => &["maxwell"],
        Arch::Sm(60..=69) => &["pascal"],
        Arch::Sm(70..=72) => &["volta"],
        Arch::Sm(75) => &["turing"],
        Arch::Sm(80..=87) => &["ampere"],
        Arch::Sm(89) => &["lovelace"],
        Arch::Sm(90) => &["hopper"],
        Arch::Sm(100..=121) => &["blackwell"],
        Arch::Gfx(0x803) => &["gcn-4"],
        Arch::Gfx(0x908) => &["cdna-1"],
        Arch::Gfx(0x900..=0x906 | 0x909 | 0x90c) => &["gcn-5"],
        Arch::Gfx(0x1010..=0x101f) => &["rdna-1"],
        Arch::Gfx(0x1030..=0x103f) => &["rdna-2"],
        Arch::Gfx(0x1100..=0x11ff) => &["rdna-3"],
        Arch::Gfx(0x1200..=0x120f) => &["rdna-4"],
        Arch::Intel("gen9") => &["gen-9"],
        Arch::Intel("gen11") => &["gen-11"],
        Arch::Intel("xe-lp") => &["gen-12lp"],
        Arch::Intel("xe-hpg") => &["gen-12hp"],
        Arch::Intel("xe2") => &["xe-2lpg", "xe-2hpg"],
        Arch::Intel("xe3") => &["xe-3lpg"],
        _ => &[],
    };
    spellings.extend(in_browsers.iter().map(|&name| name.into()));
    spellings
}
