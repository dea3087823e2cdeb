//! Identifiers of one device, as opposed to one product.

use std::{fmt, str::FromStr};

use crate::ParseError;

/// Where a device sits on the PCI bus. Displays as sysfs spells it: `0000:0a:00.0`.
///
/// Parses either case, NVML's eight-digit domain, and lspci's form without a domain.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
#[doc(alias = "BDF", alias = "bus id")]
pub struct PciAddress {
    /// Usually 0; `0xf` on a GB10.
    pub domain: u32,
    /// 0 to 255.
    pub bus: u8,
    /// 0 to 31.
    pub device: u8,
    /// 0 to 7. AMD's tools put a partition's number here.
    pub function: u8,
}

impl fmt::Display for PciAddress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{:04x}:{:02x}:{:02x}.{:x}", self.domain, self.bus, self.device, self.function)
    }
}

impl FromStr for PciAddress {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let parse = || {
            let (slot, function) = text.trim().split_once('.')?;
            let mut parts = slot.rsplitn(3, ':');
            let byte = |part: &str| u8::from_str_radix(part, 16).ok();
            Some(Self {
                function: byte(function).filter(|&function| function < 8)?,
                device: byte(parts.next()?).filter(|&device| device < 32)?,
                bus: byte(parts.next()?)?,
                domain: u32::from_str_radix(parts.next().unwrap_or("0"), 16).ok()?,
            })
        };
        parse().ok_or_else(|| ParseError::new(text, "a PCI address such as 0000:0a:00.0"))
    }
}

crate::serde_as_text!(PciAddress);

/// A device's UUID. Never all zeros, which is how drivers say that they have none.
///
/// Parses with or without NVIDIA's `GPU-` or `MIG-` prefix, and displays without.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Uuid(u128);

impl Uuid {
    /// `None` if every byte is zero.
    pub fn from_bytes(bytes: [u8; 16]) -> Option<Self> {
        match u128::from_be_bytes(bytes) {
            0 => None,
            number => Some(Self(number)),
        }
    }
}

impl fmt::Display for Uuid {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let hex = format!("{:032x}", self.0);
        write!(f, "{}-{}-{}-{}-{}", &hex[..8], &hex[8..12], &hex[12..16], &hex[16..20], &hex[20..])
    }
}

impl FromStr for Uuid {
    type Err = ParseError;

    fn from_str(text: &str) -> Result<Self, ParseError> {
        let bare = text.strip_prefix("GPU-").or(text.strip_prefix("MIG-")).unwrap_or(text);
        let hex = bare.replace('-', "");
        match u128::from_str_radix(&hex, 16) {
            Ok(number @ 1..) if hex.len() == 32 => Ok(Self(number)),
            _ => Err(ParseError::new(text, "a UUID other than zero")),
        }
    }
}

crate::serde_as_text!(Uuid);

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_tool_s_address_is_the_same_number() {
        let spelled = |text: &str| text.parse::<PciAddress>().map(|address| address.to_string());
        assert_eq!(spelled("0000000F:01:00.0").unwrap(), "000f:01:00.0");
        assert_eq!(spelled("C4:00.1").unwrap(), "0000:c4:00.1");
        assert_eq!(spelled("10000:01:00.0").unwrap(), "10000:01:00.0");
        for bad in ["", "[N/A]", "0000:01:20.0", "0:0:0:0.0", "01.0"] {
            assert!(spelled(bad).is_err(), "{bad}");
        }
    }

    #[test]
    fn a_uuid_may_hold_zero_bytes_but_not_be_zero() {
        let uuid: Uuid = "GPU-00A00000-0000-4000-8000-000000000001".parse().unwrap();
        assert_eq!(uuid.to_string(), "00a00000-0000-4000-8000-000000000001");
        assert_eq!(Uuid::from_bytes([0; 16]), None);
    }
}
