//! GPUs that are only ever part of a system on a chip.

use super::{Name, has_digit, look_up, split_number};
use crate::{Arch, Identity, MemoryClass, Vendor};

const BRANDS: &[(Vendor, &str)] = &[
    (Vendor::Apple, "apple"),
    (Vendor::Arm, "mali immortalis"),
    (Vendor::Qualcomm, "adreno"),
    (Vendor::Imagination, "powervr"),
    (Vendor::Broadcom, "v3d videocore"),
    (Vendor::Samsung, "xclipse"),
    (Vendor::Vivante, "vivante"),
];

pub(super) fn read(name: &Name) -> Option<Identity> {
    let vendor = name.words().find_map(|word| look_up(BRANDS, word))?;
    let mut identity = Identity::gpu(vendor);
    identity.memory_class = Some(MemoryClass::Unified);
    let starts = |word: &str| look_up(BRANDS, word).is_some();
    let Some(mut product) = name.product(starts, &["gpu", "qualcomm"]) else {
        return Some(identity);
    };
    // `r1p3` is a Mali's silicon revision, and the third number of `V3D 7.1.7` is the like.
    product
        .words
        .retain(|word| !matches!(split_number(word), Some(("r", _, p)) if p.starts_with('p')));
    for word in &mut product.words {
        if let Some((second_dot, _)) = word.match_indices('.').nth(1) {
            *word = &word[..second_dot];
        }
    }
    if let ["apple", chip, ..] = product.words[..]
        && let Some(("m", generation, "")) = split_number(chip)
    {
        identity.arch = Some(Arch::AppleM(generation));
    }
    identity.model = product.model().filter(|model| model.split('-').skip(1).any(has_digit));
    Some(identity)
}
