//! Intel's product names.

use super::{Name, has_digit, split_number};
use crate::{Arch, Identity, MemoryClass, Vendor};

const MARKS: &[&str] = &["intel", "arc", "iris", "uhd graphics", "hd graphics", "data center gpu"];
const NOISE: &[&str] = &["graphics", "gpu", "data", "center", "family", "controller"];

pub(super) fn read(name: &Name) -> Option<Identity> {
    // Intel makes much else, so its name alone is no sign of a GPU.
    let is_gpu = name.has_any(MARKS)
        && name.has_any(&["graphics", "gpu", "arc", "iris", "uhd", "hd", "mesa"]);
    if !is_gpu {
        return None;
    }
    let mut identity = Identity::gpu(Vendor::Intel);
    let starts = |word: &str| matches!(word, "arc" | "iris" | "uhd" | "hd" | "data");
    if let Some(product) = name.product(starts, NOISE) {
        let is_specific = product.words.starts_with(&["iris", "xe"])
            || product.words.iter().any(|w| has_digit(w));
        if is_specific {
            identity.model = product.model();
        }
        let (generation, memory_class) = generation(&product.words);
        identity.arch = generation.map(Arch::Intel);
        identity.memory_class = memory_class;
    }
    Some(identity)
}

fn generation(words: &[&str]) -> (Option<&'static str>, Option<MemoryClass>) {
    let discrete = |generation| (Some(generation), Some(MemoryClass::Discrete));
    let unified = |generation| (generation, Some(MemoryClass::Unified));
    match (words, words.iter().find_map(|word| split_number(word))) {
        (["max", ..], Some(("", 1100..=1550, _))) => discrete("xe-hpc"),
        (["flex", ..], Some(("", 140..=170, _))) | (["arc" | "iris", ..], Some(("a", _, _))) => {
            discrete("xe-hpg")
        }
        (["arc", ..], Some(("b", 370 | 390, _))) => unified(Some("xe3")),
        (["arc", ..], Some(("b", 50..=70 | 500..=799, _))) => discrete("xe2"),
        (["arc", ..], Some(("", 130 | 140, "v"))) => unified(Some("xe2")),
        (["arc", ..], Some(("", 130 | 140, "t"))) => unified(Some("xe-lpg")),
        (["iris", "xe", "max", ..], _) => discrete("xe-lp"),
        (["iris", "xe", ..], _) | (["uhd", ..], Some((_, 710..=770, _))) => unified(Some("xe-lp")),
        (["uhd" | "hd" | "iris", ..], Some((_, 500..=655, _))) => unified(Some("gen9")),
        (["uhd" | "hd" | "iris", ..], _) => unified(None),
        _ => (None, None),
    }
}
