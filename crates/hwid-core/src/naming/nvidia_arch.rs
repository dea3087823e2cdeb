//! NVIDIA's compute capabilities, as `major * 10 + minor`, by chip and by product.

use super::{look_up, split_number};

/// Chips and boards that share memory with the host.
pub(crate) fn is_system_on_chip(arch: u32) -> bool {
    matches!(arch, 53 | 62 | 72 | 87 | 110 | 121)
}

/// Reads a chip such as `ga102gl`.
pub(super) fn of_chip(word: &str) -> Option<u32> {
    Some(match split_number(word)? {
        ("gf", 100 | 110, _) => 20,
        ("gf", 104..=119, _) => 21,
        ("gk", 104..=107, _) => 30,
        ("gk", 110 | 180 | 208, _) => 35,
        ("gk", 210, _) => 37,
        ("gm", 107 | 108, _) => 50,
        ("gm", 200..=206, _) => 52,
        ("gp", 100, _) => 60,
        ("gp", 102..=108, _) => 61,
        ("gv", 100, _) => 70,
        ("tu", 102..=117, _) => 75,
        ("ga", 100, _) => 80,
        ("ga", 102..=107, _) => 86,
        ("ga", 10, "b") => 87,
        ("ad", 102..=107, _) => 89,
        ("gh", 100, _) => 90,
        ("gb", 100 | 102, _) => 100,
        ("gb", 110, _) => 103,
        ("gb", 10, "b") => 110,
        ("gb", 202..=207, _) => 120,
        ("gb", 20, "b") => 121,
        _ => return None,
    })
}

const DATA_CENTRE: &[(u32, &str)] = &[
    (37, "k80"),
    (60, "p100"),
    (61, "p4 p40"),
    (70, "v100"),
    (75, "t4 t10"),
    (80, "a30 a100 a800 ax800"),
    (86, "a2 a10 a16 a40"),
    (89, "l2 l4 l20 l40"),
    (90, "gh200 h20 h100 h200 h800"),
    (100, "b100 b200 gb200"),
    (103, "b300 gb300"),
    (121, "gb10"),
];

/// Products whose numbers follow no rule.
const IRREGULAR: &[(u32, &str)] = &[
    (30, "k1 k2 k10 k340 k420 k520 k600 k2000 k4000 k4200 k5000"),
    (35, "k20 k20c k20m k20x k20xm k40c k40m k40s k40t k5200 k6000"),
    (50, "k620 k1200 k2200 m10 m500m m520 m600m m620 m1000m m1200 m2000m mx110 mx130"),
    (50, "830m 840m 920mx 930m 930mx 940m 940mx"),
    (52, "m4 m6 m40 m60 m2000 m2200 m3000m m4000 m4000m m5000 m5000m m5500 m6000"),
    (60, "gp100"),
    (61, "mx150 mx230 mx250 mx330 mx350"),
    (70, "gv100"),
    (75, "mx450 mx550 30hx 40hx 50hx"),
    (80, "170hx"),
    (86, "mx570 70hx 90hx"),
];

const JETSON: &[(u32, &str)] =
    &[(87, "orin"), (72, "xavier"), (110, "thor t4000 t5000"), (62, "x2 tx2"), (53, "x1 tx1 nano")];

/// Whether `word` is a data-centre product, which labels name with no brand: `a100`.
pub(super) fn is_known_without_brand(word: &str) -> bool {
    of_data_centre(word).is_some()
}

fn of_data_centre(word: &str) -> Option<u32> {
    // Letters after the number mark a variant of the same chip: `l40s`, `h100xm`.
    let (_, _, variant) = split_number(word)?;
    // GB10B is no variant of the GB10, but Thor's chip.
    if word == "gb10b" {
        return None;
    }
    look_up(DATA_CENTRE, &word[..word.len() - variant.len()])
}

pub(super) fn of_product(words: &[&str]) -> Option<u32> {
    let has = |word| words.contains(&word);
    match *words {
        ["jetson", board, ..] => look_up(JETSON, board),
        _ if has("ada") => Some(89),
        ["rtx", ..] if has("blackwell") => Some(120),
        ["rtx", "6000", "d", ..] => Some(120),
        ["quadro" | "titan", "rtx", ..] => Some(75),
        ["rtx", "3050", "a", ..] => Some(89),
        ["gtx", "titan", "x", ..] => Some(52),
        ["gtx", "titan", ..] => Some(35),
        ["titan", "x" | "xp", ..] => Some(61),
        ["titan", "v", ..] => Some(70),
        [brand @ ("rtx" | "gtx" | "gt"), number, ..] => of_geforce(brand, number),
        ["quadro" | "cmp", code, ..] | [code, ..] => {
            of_data_centre(code).or(look_up(IRREGULAR, code)).or(match split_number(code)? {
                ("p", 6 | 10 | 102..=6000, _) => Some(61),
                ("t", 400..=2000, _) => Some(75),
                _ => None,
            })
        }
        [] => None,
    }
}

fn of_geforce(brand: &str, number: &str) -> Option<u32> {
    let (letters, number, suffix) = split_number(number)?;
    Some(match (brand, letters, number, suffix) {
        ("rtx", "a", 400..=6000, _) | ("rtx", "", 2050 | 3050..=3090, _) => 86,
        ("rtx", "", 2060..=2080 | 8000, _) | ("gtx", "", 1630..=1660, _) => 75,
        ("rtx", "", 4050..=4090, _) => 89,
        ("rtx", "", 5050..=5090, _) => 120,
        ("gtx" | "gt", "", 1010..=1080, _) => 61,
        ("gtx", "", 850 | 950 | 960, "m") | ("gtx", "", 745 | 750, "") => 50,
        ("gtx", "", 950..=980, _) => 52,
        ("gtx", "", 780, "") => 35,
        ("gtx", "", 650..=690 | 760 | 770, "") | ("gt", "", 650 | 750 | 755, "m") => 30,
        ("gtx", "", 465..=480 | 570..=590, "") => 20,
        _ => return None,
    })
}
