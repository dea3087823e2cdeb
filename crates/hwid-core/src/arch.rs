use std::fmt;

use serde::Serialize;

/// The instruction set that a GPU runs.
///
/// The order only sorts lists: it does not say that code for one runs on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
pub enum Arch {
    /// An NVIDIA compute capability as `major * 10 + minor`. `Sm(90)` displays as `sm_90`.
    Sm(u32),
    /// An AMD target, whose name is this number in hex. `Gfx(0x90a)` displays as `gfx90a`.
    Gfx(u32),
    /// An Intel generation, such as `xe-hpg`.
    Intel(&'static str),
    /// A generation of Apple's M series. `AppleM(3)` displays as `apple-m3`.
    AppleM(u32),
}

impl Arch {
    /// Decodes KFD's `gfx_target_version`, in which 90010 is `gfx90a`. `None` for 0 and nonsense.
    pub const fn from_gfx_target_version(version: u32) -> Option<Self> {
        let (major, minor, stepping) = (version / 10000, version / 100 % 100, version % 100);
        if major == 0 || major > 99 || minor > 15 || stepping > 15 {
            return None;
        }
        // The major version stays decimal.
        Some(Self::Gfx((major / 10) << 12 | (major % 10) << 8 | minor << 4 | stepping))
    }

    /// Reads an AMD target as tools print it: `gfx942`, `gfx90a:xnack-` or rocm-smi's `gfx9010`.
    pub fn from_gfx_name(name: &str) -> Option<Self> {
        let digits = name.trim().strip_prefix("gfx")?.split([':', '+']).next()?;
        match (digits.len(), u32::from_str_radix(digits, 16).ok()?) {
            // Some versions of rocm-smi print the stepping in decimal.
            (4, 0x9010) => Some(Self::Gfx(0x90a)),
            (4, 0x9012) => Some(Self::Gfx(0x90c)),
            (3, target @ 0x600..=0x9ff) | (4, target @ 0x1000..=0x19ff) => Some(Self::Gfx(target)),
            _ => None,
        }
    }
}

impl fmt::Display for Arch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Sm(capability) => write!(f, "sm_{capability}"),
            Self::Gfx(target) => write!(f, "gfx{target:x}"),
            Self::Intel(generation) => f.write_str(generation),
            Self::AppleM(generation) => write!(f, "apple-m{generation}"),
        }
    }
}

impl Serialize for Arch {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_str(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn amd_targets_have_a_decimal_major_and_hex_rest() {
        for (version, name) in [(90010, "gfx90a"), (90402, "gfx942"), (110501, "gfx1151")] {
            let arch = Arch::from_gfx_target_version(version);
            assert_eq!(arch.unwrap().to_string(), name);
            assert_eq!(Arch::from_gfx_name(name), arch);
        }
        assert_eq!(Arch::from_gfx_name("gfx9010"), Some(Arch::Gfx(0x90a)));
        assert_eq!(Arch::from_gfx_name("gfx0"), None);
        assert_eq!(Arch::from_gfx_target_version(0), None);
    }
}
