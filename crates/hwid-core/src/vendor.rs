use std::str::FromStr;

use serde::{Deserialize, Serialize, de::value};

use crate::ParseError;

/// Who designed a GPU. Displays and parses in lower case: `nvidia`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Vendor {
    /// GeForce, RTX, Jetson and the data-centre cards.
    Nvidia,
    /// Radeon and Instinct.
    Amd,
    /// Arc, Iris, UHD and Data Center GPUs.
    Intel,
    /// The M and A series.
    Apple,
    /// Mali and Immortalis.
    Arm,
    /// Adreno.
    Qualcomm,
    /// PowerVR.
    Imagination,
    /// VideoCore, as in a Raspberry Pi.
    Broadcom,
    /// Xclipse.
    Samsung,
    /// The MTT series. Spelled `moore-threads`.
    #[serde(rename = "moore-threads")]
    MooreThreads,
    /// The GC series, as in NXP's i.MX.
    Vivante,
    /// The GPUs in the KaiXian processors.
    Zhaoxin,
    /// The Fantasy series.
    Innosilicon,
}

impl Vendor {
    /// The GPU vendor with this PCI, Vulkan or OpenCL vendor id, such as `0x10de`.
    pub const fn from_id(id: u32) -> Option<Self> {
        Some(match id {
            0x10de => Self::Nvidia,
            0x1002 => Self::Amd,
            0x8086 => Self::Intel,
            0x106b => Self::Apple,
            0x13b5 => Self::Arm,
            0x5143 => Self::Qualcomm,
            0x1010 => Self::Imagination,
            0x14e4 => Self::Broadcom,
            0x144d => Self::Samsung,
            0x1ed5 => Self::MooreThreads,
            // Khronos gave one id to Vivante, and another to VeriSilicon, which now owns it.
            0x10001 | 0x10002 => Self::Vivante,
            0x1d17 => Self::Zhaoxin,
            0x1ec8 => Self::Innosilicon,
            _ => return None,
        })
    }
}

crate::display_as_serialized!(Vendor);

impl FromStr for Vendor {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let lower = text.to_ascii_lowercase();
        Self::deserialize(value::StrDeserializer::<value::Error>::new(&lower))
            .map_err(|_| ParseError::new(text, "a GPU vendor such as nvidia, amd, intel or apple"))
    }
}
