//! NVIDIA's product names.

use super::phrases::Product;
use super::{Name, has_digit, look_up, nvidia_arch, split_number};
use crate::{Arch, Identity, Vendor};

/// Words that only NVIDIA's names have.
const MARKS: &[&str] = &[
    "nvidia", "geforce", "quadro", "tesla", "rtx", "gtx", "titan", "grid", "jetson", "tegra",
    "nvgpu", "orin", "mig",
];
const BRANDS: &[&str] =
    &["geforce", "quadro", "tesla", "rtx", "gtx", "gt", "titan", "grid", "cmp", "nvs"];
const BOARDS: &[&str] = &["jetson", "tegra", "orin", "xavier", "thor"];
const NOISE: &[&str] = &[
    "nvidia",
    "geforce",
    "tesla",
    "grid",
    "gpu",
    "generation",
    "with",
    "design",
    "edition",
    "refresh",
    "gddr6x",
    "jetson",
    "agx",
    "developer",
    "converged",
    "accelerator",
    "kit",
];

/// Products that lspci and the driver spell differently.
pub(super) const ALIASES: &[(&str, &str)] = &[
    ("a30", "a30-pcie"),
    ("b300", "b300-sxm6-ac b300-sxm6"),
    ("h100", "h100-sxm5-94gb"),
    ("h100-nvl", "h100l-94gb h100-nvl-94gb"),
    ("h100-pcie", "h100-pcie-80gb"),
    ("h100-sxm", "h100-hbm3-80gb h100-sxm5-80gb h100-sxm5 h100-sxm-80gb"),
    ("h20-3e", "h20-hbm3e"),
    ("h200", "h200-sxm-141gb h200-sxm"),
    ("h800-nvl", "h800l-94gb"),
    ("jetson-tegra-x1", "jetson-tx1"),
    ("jetson-tegra-x2", "jetson-tx2"),
    ("titan-x-pascal", "titan-x"),
    ("v100-sxm3-32gb", "v100-sxm3-h-32gb"),
];

pub(super) fn read(name: &Name) -> Option<Identity> {
    let chip = name.words().find_map(nvidia_arch::of_chip);
    let first = name.words().next()?;
    let is_nvidia = name.has_any(MARKS)
        || is_mig_profile(first)
        || (chip.is_some() && (name.is_listing || name.words().count() == 1))
        || nvidia_arch::is_known_without_brand(first);
    if !is_nvidia {
        return None;
    }
    let mut identity = Identity::gpu(Vendor::Nvidia);
    identity.is_slice = name.words().any(is_mig_profile);
    let mut by_product = None;
    if let Some(mut product) = name.product(starts_product, NOISE) {
        let slice = product.words.split_off(slice_start(&product.words));
        identity.is_slice |= !slice.is_empty();
        let is_board = name.has_any(BOARDS);
        arrange(&mut product.words, name.original, is_board);
        by_product = nvidia_arch::of_product(&product.words);

        // A chip's name alone fits all of its products.
        let is_one_chip =
            matches!(product.words[..], [word] if nvidia_arch::of_chip(word).is_some());
        let is_only_a_chip = is_one_chip && by_product.is_none();
        let is_one_board =
            is_board && product.words.iter().any(|w| !["jetson", "tegra"].contains(w));
        let is_specific =
            is_one_board || product.words.iter().any(|&w| has_digit(w) || w == "titan");
        if is_specific && !is_only_a_chip {
            identity.model = model(&product, slice);
        }
    }

    // Some chips share their names with products, so the chip only decides in lspci's form.
    let capability = if name.is_listing { chip.or(by_product) } else { by_product.or(chip) };
    identity.arch = capability.map(Arch::Sm);
    identity.memory_class = identity.arch.and_then(Arch::memory_class);
    Some(identity)
}

/// The model of the card, and then the words that name a `slice` of it.
fn model(product: &Product, mut slice: Vec<&str>) -> Option<String> {
    // A job that shares a card in time gets all of it while it runs, and the driver says so.
    slice.retain(|&word| word != "shared");
    // Slurm leaves out the word `mig`.
    if slice.first().is_some_and(|word| is_mig_profile(word)) {
        slice.insert(0, "mig");
    }
    let card = product.model()?;
    let mut words = vec![look_up(ALIASES, &card).unwrap_or(&card)];
    words.extend(slice);
    Some(words.join("-"))
}

fn starts_product(word: &str) -> bool {
    let is_code = split_number(word).is_some_and(|(letters, _, suffix)| {
        (1..=2).contains(&letters.len()) && suffix.len() <= 3 && !word.contains('.')
    });
    BRANDS.contains(&word)
        || BOARDS.contains(&word)
        || (is_code && word != "d3d12" && word != "d3d11")
}

/// `1g.5gb`, or `1c.3g.20gb`.
pub(super) fn is_mig_profile(word: &str) -> bool {
    word.starts_with(|c: char| c.is_ascii_digit()) && word.contains("g.") && word.ends_with("gb")
}

/// `4q`, or `40c`.
pub(super) fn is_vgpu_profile(word: &str) -> bool {
    matches!(split_number(word), Some(("", 0..1000, "a" | "b" | "b4" | "c" | "q" | "cme")))
}

/// Where the words that name a slice of the card begin.
fn slice_start(words: &[&str]) -> usize {
    for (at, &word) in words.iter().enumerate() {
        let follows_a_number = words[..at].iter().any(|earlier| has_digit(earlier));
        let is_vgpu = is_vgpu_profile(word) && follows_a_number;
        if matches!(word, "mig" | "shared") || is_mig_profile(word) || is_vgpu {
            return at;
        }
    }
    words.len()
}

/// Puts the words in the one order that all spellings share.
fn arrange(words: &mut Vec<&str>, original: &str, is_board: bool) {
    // The driver tells these two laptop parts from the desktop `SUPER` by case alone.
    let is_laptop_super = ["2070 Super", "2080 Super", "2070-Super", "2080-Super"]
        .iter()
        .any(|own| original.contains(own));
    let is_laptop =
        is_laptop_super || words.iter().any(|&word| matches!(word, "laptop" | "mobile"));
    words.retain(|&word| !matches!(word, "laptop" | "mobile"));
    words.sort_by_key(|&word| matches!(split_number(word), Some(("", _, "gb" | "g"))));
    if let Some(at) = words.iter().position(|&word| word == "maxq") {
        words.splice(at..=at, ["max", "q"]);
    } else if is_laptop {
        words.push("laptop");
    }
    if is_board {
        if words.iter().any(|word| matches!(*word, "orin" | "xavier" | "thor")) {
            words.retain(|&word| word != "tegra");
        }
        words.insert(0, "jetson");
    }
}
