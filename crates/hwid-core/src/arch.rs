use std::fmt;
use std::str::FromStr;

use crate::{MemoryClass, ParseError, naming, pci};

/// The instruction set that a GPU runs.
///
/// The order only sorts lists: it does not say that code for one runs on another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[non_exhaustive]
#[doc(alias = "architecture", alias = "gfx", alias = "ISA")]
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
    /// Reads an AMD target as tools print it: `gfx942`, `gfx90a:xnack-` or rocm-smi's `gfx9010`.
    #[doc(hidden)]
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

    /// The sort of memory that every GPU with this instruction set has. `None` for Intel's, most of
    /// which are in both cards and processors, and for a target of AMD's that is too new to be known.
    pub fn memory_class(self) -> Option<MemoryClass> {
        let is_unified = match self {
            Self::Sm(capability) => naming::is_system_on_chip(capability),
            Self::Gfx(_) if naming::is_apu(self) => true,
            Self::Gfx(..=0x1102 | 0x1200 | 0x1201) => false,
            Self::Gfx(_) => return None,
            Self::AppleM(_) => true,
            Self::Intel(_) => return None,
        };
        Some(if is_unified { MemoryClass::Unified } else { MemoryClass::Discrete })
    }
}

/// It reads what it displays, in any case.
impl FromStr for Arch {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let name = text.trim().to_ascii_lowercase();
        let arch = if let Some(digits) = name.strip_prefix("sm_") {
            digits.parse().ok().filter(|&number| number >= 10).map(Self::Sm)
        } else if let Some(digits) = name.strip_prefix("gfx") {
            u32::from_str_radix(digits, 16).ok().filter(|&number| number >= 0x100).map(Self::Gfx)
        } else if let Some(digits) = name.strip_prefix("apple-m") {
            digits.parse().ok().map(Self::AppleM)
        } else {
            pci::intel_generation(&name).map(Self::Intel)
        };
        // The comparison refuses a sign or a leading zero, which `parse` takes.
        arch.filter(|arch| arch.to_string() == name).ok_or_else(|| {
            ParseError::new(text, "an architecture such as sm_90, gfx942, xe2 or apple-m3")
        })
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

crate::serde_as_text!(Arch);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn it_reads_its_own_spellings_and_no_others() {
        for name in ["sm_90", "sm_121", "gfx90a", "gfx1151", "xe-hpg", "gen9", "apple-m3"] {
            assert_eq!(name.parse::<Arch>().unwrap().to_string(), name);
        }
        for bad in ["", "90", "sm_90a", "sm_+90", "sm_9", "gfx", "gfx942:xnack+", "xe9", "hopper"] {
            assert!(bad.parse::<Arch>().is_err(), "{bad}");
        }
    }

    #[test]
    fn amd_targets_are_read_as_tools_print_them() {
        for name in ["gfx90a", "gfx942", "gfx1151"] {
            assert_eq!(Arch::from_gfx_name(name).unwrap().to_string(), name);
        }
        assert_eq!(Arch::from_gfx_name("gfx9010"), Some(Arch::Gfx(0x90a)));
        assert_eq!(Arch::from_gfx_name("gfx0"), None);
    }
}
