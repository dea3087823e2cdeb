//! AMD's product names and targets.

use super::{Name, has_digit, look_up, split_number};
use crate::{Arch, Identity, MemoryClass, Vendor};

const MARKS: &[&str] = &["amd", "ati", "radeon", "instinct", "firepro", "radv", "radeonsi", "rx"];
const NOISE: &[&str] =
    &["amd", "instinct", "graphics", "series", "gpu", "oam", "ac", "mba", "processor", "edition"];

/// Virtual functions, and the modes of compute partitions.
const SLICE_WORDS: &[&str] = &["vf", "mxgpu", "dpx", "tpx", "qpx", "cpx"];

/// Chips, as Mesa, lspci and old OpenCL drivers name them.
const CHIPS: &[(u32, &str)] = &[
    (0x701, "hawaii"),
    (0x802, "tonga"),
    (0x803, "fiji ellesmere baffin lexa polaris10 polaris11 polaris12 polaris20"),
    (0x900, "vega10"),
    (0x904, "vega12"),
    (0x906, "vega20"),
    (0x908, "arcturus"),
    (0x90a, "aldebaran"),
    (0x90c, "renoir cezanne lucienne barcelo"),
    (0x1010, "navi10"),
    (0x1011, "navi12"),
    (0x1012, "navi14"),
    (0x1030, "navi21 siennacichlid"),
    (0x1031, "navi22 navyflounder"),
    (0x1032, "navi23 dimgreycavefish"),
    (0x1033, "vangogh"),
    (0x1034, "navi24 beigegoby"),
    (0x1035, "rembrandt"),
    (0x1100, "navi31"),
    (0x1101, "navi32"),
    (0x1102, "navi33"),
    (0x1103, "phoenix phoenix1 phoenix2 hawkpoint1 hawkpoint2"),
    (0x1151, "strixhalo"),
    (0x1200, "navi44"),
    (0x1201, "navi48"),
];

/// Whether every GPU with this target shares the host's memory.
pub(crate) fn is_apu(arch: Arch) -> bool {
    matches!(
        arch,
        Arch::Gfx(
            0x902 | 0x909 | 0x90c | 0x1013 | 0x1033 | 0x1035..=0x1037 | 0x1103 | 0x1150..=0x115f,
        )
    )
}

pub(super) fn read(name: &Name) -> Option<Identity> {
    let stated = name.words().find_map(Arch::from_gfx_name);
    let chip = chip(name);
    if !name.has_any(MARKS) && !name.words().any(is_instinct) && stated.or(chip).is_none() {
        return None;
    }
    let mut identity = Identity::gpu(Vendor::Amd);
    let starts = |word: &str| {
        matches!(word, "radeon" | "firepro" | "rx" | "ryzen" | "custom") || is_instinct(word)
    };
    let mut by_product = None;
    if let Some(mut product) = name.product(starts, NOISE) {
        let words = &mut product.words;
        if matches!(words[..], ["radeon", next, ..] if next == "rx" || is_instinct(next)) {
            words.remove(0);
        }
        // The whole card is the mode SPX, and the layout of its memory is no part of any model.
        words.retain(|&word| word != "spx" && !matches!(split_number(word), Some(("nps", _, ""))));
        let is_specific = is_specific(words, name.has_any(&["series"]));
        if words.first() == Some(&"ryzen") {
            // Mesa names an unbranded integrated GPU after its processor, less the core count here.
            if let Some(at) = words.iter().position(|&word| word == "core") {
                words.truncate(at - 1);
            }
            words.push("igpu");
        }
        by_product = of_product(words).map(Arch::Gfx);
        identity.is_slice = words.iter().any(|&word| SLICE_WORDS.contains(&word));
        if words.iter().any(|&word| matches!(word, "igpu" | "mi300a" | "610m")) {
            identity.memory_class = Some(MemoryClass::Unified);
        }
        if is_specific {
            identity.model = product.model();
        }
    }
    // A stated target comes last: HSA_OVERRIDE_GFX_VERSION changes it.
    identity.arch =
        if name.is_listing { chip.or(by_product) } else { by_product.or(chip) }.or(stated);
    let by_arch = |arch| if is_apu(arch) { MemoryClass::Unified } else { MemoryClass::Discrete };
    identity.memory_class = identity.memory_class.or(identity.arch.map(by_arch));
    Some(identity)
}

fn is_instinct(word: &str) -> bool {
    matches!(split_number(word), Some(("mi", _, _)))
}

/// Whether `words` name one product, and not a family such as `Radeon R9` or `RX 6000 Series`.
fn is_specific(words: &[&str], is_series: bool) -> bool {
    const NAMED_WITHOUT_NUMBERS: &[&str] =
        &["vii", "ii", "fury", "nano", "ssg", "duo", "frontier", "gh", "gl"];
    let is_family = |word: &str| {
        let is_round = split_number(word).is_some_and(|(_, number, _)| number % 100 == 0);
        matches!(word, "r2" | "r3" | "r4" | "r5" | "r6" | "r7" | "r8" | "r9")
            || (is_series && is_round)
    };
    let names_a_product =
        |word: &&str| (has_digit(word) && !is_family(word)) || NAMED_WITHOUT_NUMBERS.contains(word);
    words == ["rx", "vega"] || words.iter().any(names_a_product)
}

/// The chip, whose name may be one word or two: `navi31`, `Navi 31`, `STRIX_HALO`.
fn chip(name: &Name) -> Option<Arch> {
    let words: Vec<_> = name.words().collect();
    // `Radeon Vega 10` is a product, and is not built on the Vega 10 chip.
    let before_product = words.iter().take_while(|&&word| word != "radeon").count();
    for (at, pair) in words.windows(2).enumerate() {
        let is_product_name = pair[0] == "vega" && at >= before_product;
        if !is_product_name && let Some(target) = look_up(CHIPS, &pair.concat()) {
            return Some(Arch::Gfx(target));
        }
    }
    words.iter().find_map(|word| look_up(CHIPS, word)).map(Arch::Gfx)
}

fn of_product(words: &[&str]) -> Option<u32> {
    let code = match *words {
        ["radeon", "vii", ..]
        | ["radeon", "pro", "vii", ..]
        | ["radeon", "pro", "vega", "ii", ..] => {
            return Some(0x906);
        }
        ["rx", "vega"] | [.., "vega", "56" | "64" | "frontier"] => return Some(0x900),
        [.., "vega", "10" | "11"] => return Some(0x902),
        // The 10 GB and 12 GB cards have different chips.
        ["rx", "6750", "gre", ..] => return words.contains(&"12gb").then_some(0x1031),
        ["rx", number, ..] => return of_rx(number),
        ["radeon", "ai", "pro", code, ..]
        | ["radeon", "pro", code, ..]
        | ["radeon", code, ..]
        | [code, ..] => code,
        [] => return None,
    };
    Some(match split_number(code)? {
        ("mi", 25, _) | ("v", 320 | 340, _) => 0x900,
        ("mi", 50 | 60, _) => 0x906,
        ("mi", 100, _) => 0x908,
        ("mi", 200..=250, _) => 0x90a,
        ("mi", 300..=325, _) => 0x942,
        ("mi", 350..=355, _) => 0x950,
        ("v", 520 | 540, _) => 0x1011,
        ("v", 620, _) => 0x1030,
        ("v", 710, _) | ("w", 7700, _) => 0x1101,
        ("w", 7800, _) => 0x1100,
        // Workstation cards otherwise share their numbers with the RX card of the same chip.
        ("w", 5300..=7900, _) if words.contains(&"pro") => {
            return of_rx(code[1..].trim_end_matches(char::is_alphabetic));
        }
        ("r", 9600..=9700, _) => 0x1201,
        ("", 660 | 680, "m") => 0x1035,
        ("", 740..=780, "m") => 0x1103,
        ("", 880 | 890, "m") => 0x1150,
        ("", 840 | 860, "m") => 0x1152,
        ("", 8040..=8060, "s") => 0x1151,
        _ => return None,
    })
}

fn of_rx(number: &str) -> Option<u32> {
    let ("", number, suffix) = split_number(number)? else { return None };
    Some(match (number, suffix) {
        (460..=590, _) => 0x803,
        (5300..=5500, _) => 0x1012,
        (5600..=5700, _) => 0x1010,
        (6300..=6550, _) => 0x1034,
        (6600..=6650, _) | (6700 | 6800, "s") => 0x1032,
        (6700..=6750, _) | (6800..=6850, "m") => 0x1031,
        (6800..=6950, _) => 0x1030,
        (7300..=7650, _) | (7700, "s") => 0x1102,
        (7700..=7800, _) => 0x1101,
        (7900, _) => 0x1100,
        (9050..=9060, _) => 0x1200,
        (9070, _) => 0x1201,
        _ => return None,
    })
}
