//! Intel's device ids.

use std::ops::RangeInclusive;

use crate::MemoryClass::{self, Discrete, Unified};

/// Generations. Chipset parts have ids within some ranges, so check a device's class first.
pub(super) const CHIPS: &[(RangeInclusive<u16>, (&str, MemoryClass))] = &[
    (0x0b69..=0x0b69, ("xe-hpc", Discrete)), // Ponte Vecchio
    (0x0b6e..=0x0b6e, ("xe-hpc", Discrete)), // Ponte Vecchio
    (0x0bd0..=0x0bdb, ("xe-hpc", Discrete)), // Ponte Vecchio
    (0x1912..=0x193d, ("gen9", Unified)),    // Skylake
    (0x3184..=0x3185, ("gen9", Unified)),    // Gemini Lake
    (0x3e90..=0x3ea9, ("gen9", Unified)),    // Coffee Lake
    (0x4551..=0x4571, ("gen11", Unified)),   // Elkhart Lake
    (0x4626..=0x462a, ("xe-lp", Unified)),   // Alder Lake
    (0x4680..=0x46d4, ("xe-lp", Unified)),   // Alder Lake
    (0x4905..=0x4909, ("xe-lp", Discrete)),  // DG1
    (0x4c8a..=0x4c9a, ("xe-lp", Unified)),   // Rocket Lake
    (0x4e51..=0x4e71, ("gen11", Unified)),   // Jasper Lake
    (0x5690..=0x56c2, ("xe-hpg", Discrete)), // DG2
    (0x5912..=0x5927, ("gen9", Unified)),    // Kaby Lake
    (0x6420..=0x6420, ("xe2", Unified)),     // Lunar Lake
    (0x64a0..=0x64b0, ("xe2", Unified)),     // Lunar Lake
    (0x7d40..=0x7d67, ("xe-lpg", Unified)),  // Meteor Lake, Arrow Lake
    (0x7dd1..=0x7dd5, ("xe-lpg", Unified)),  // Meteor Lake, Arrow Lake
    (0x87c0..=0x87ca, ("gen9", Unified)),    // Amber Lake
    (0x8a50..=0x8a5d, ("gen11", Unified)),   // Ice Lake
    (0x9a40..=0x9a78, ("xe-lp", Unified)),   // Tiger Lake
    (0x9ba0..=0x9bf6, ("gen9", Unified)),    // Comet Lake
    (0xa720..=0xa721, ("xe-lp", Unified)),   // Raptor Lake
    (0xa780..=0xa7ad, ("xe-lp", Unified)),   // Raptor Lake
    (0xb080..=0xb0b0, ("xe3", Unified)),     // Panther Lake
    (0xe202..=0xe223, ("xe2", Discrete)),    // Battlemage
    (0xfd80..=0xfd81, ("xe3", Unified)),     // Wildcat Lake
];

/// Ids that stand for one product. An id that several share is left out.
pub(super) const MODELS: &[(&str, &[u16])] = &[
    ("max-1100", &[0x0bd9, 0x0bda, 0x0bdb]),
    ("max-1350", &[0x0bd7, 0x0bd8]),
    ("max-1550", &[0x0bd5, 0x0bd6]),
    ("flex-140", &[0x56c1]),
    ("flex-170", &[0x56c0]),
    ("arc-a310", &[0x56a6]),
    ("arc-a380", &[0x56a5]),
    ("arc-a580", &[0x56a2]),
    ("arc-a750", &[0x56a1]),
    ("arc-a770", &[0x56a0]),
    ("arc-a350m", &[0x5694]),
    ("arc-a370m", &[0x5693]),
    ("arc-a550m", &[0x5692]),
    ("arc-a730m", &[0x5691]),
    ("arc-a770m", &[0x5690]),
    ("arc-b370", &[0xb081, 0xb083]),
    ("arc-b390", &[0xb080, 0xb082]),
    ("arc-b570", &[0xe20c]),
    ("arc-b580", &[0xe20b]),
    ("arc-pro-a60", &[0x56b3]),
    ("arc-pro-b50", &[0xe212]),
    ("arc-pro-b60", &[0xe211]),
    ("arc-pro-b65", &[0xe222]),
    ("arc-pro-b70", &[0xe223]),
    ("iris-xe", &[0x46a6, 0x46a8, 0x46aa, 0x9a40, 0x9a49, 0xa7a0, 0xa7a1]),
    ("iris-xe-max", &[0x4905]),
    ("uhd-620", &[0x3ea0, 0x3ea9, 0x5917]),
    ("uhd-630", &[0x3e91, 0x3e92, 0x3e98, 0x3e9b, 0x9bc5, 0x9bc8]),
    ("uhd-730", &[0x4682, 0x4692, 0x4c8b]),
    ("uhd-750", &[0x4c8a]),
    ("uhd-770", &[0x4680, 0x4688, 0x4690, 0xa780]),
];

pub(super) fn model(device: u16) -> Option<&'static str> {
    super::listed(MODELS, device)
}
