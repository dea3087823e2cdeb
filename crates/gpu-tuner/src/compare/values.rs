//! Reads and writes the numbers of a buffer, as little-endian bytes.

use half::{bf16, f16};

use super::Element;

impl Element {
    /// The numbers in `bytes`. An integer past 2<sup>53</sup> is rounded.
    pub fn decode(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks_exact(self.width()).map(move |number| self.float(number))
    }

    /// The bytes of the nearest number to `value`, followed by padding up to eight.
    #[inline]
    #[doc(hidden)]
    pub fn encode_nearest(self, value: f64) -> [u8; 8] {
        let bits = match self {
            Self::F64 => value.to_bits(),
            Self::F32 => (value as f32).to_bits().into(),
            Self::F16 => f16::from_f64(value).to_bits().into(),
            Self::Bf16 => bf16::from_f64(value).to_bits().into(),
            _ => {
                let all = self.integers().unwrap_or(0..1);
                (value.round() as i128).clamp(all.start, all.end - 1) as u64
            }
        };
        bits.to_le_bytes()
    }

    /// The value of one number.
    #[inline]
    pub(super) fn float(self, bytes: &[u8]) -> f64 {
        match self {
            Self::F64 => f64::from_bits(bits(bytes)),
            Self::F32 => f32::from_bits(bits(bytes) as u32).into(),
            Self::F16 => f16::from_bits(bits(bytes) as u16).into(),
            Self::Bf16 => bf16::from_bits(bits(bytes) as u16).into(),
            _ => self.integer(bytes) as f64,
        }
    }

    /// The value of one number of an integer type.
    pub(super) fn integer(self, bytes: &[u8]) -> i128 {
        let unused = 64 - 8 * self.width();
        match self {
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => {
                ((bits(bytes) << unused) as i64 >> unused).into()
            }
            _ => bits(bytes).into(),
        }
    }

    /// One number, as a message shows it.
    pub(super) fn show(self, bytes: &[u8]) -> String {
        match self {
            Self::F64 => format!("{:?}", self.float(bytes)),
            Self::F32 | Self::F16 | Self::Bf16 => format!("{:?}", self.float(bytes) as f32),
            _ => self.integer(bytes).to_string(),
        }
    }
}

/// A copy of any length would be a call for each number, which is several times slower.
#[inline]
fn bits(bytes: &[u8]) -> u64 {
    match *bytes {
        [a] => a.into(),
        [a, b] => u16::from_le_bytes([a, b]).into(),
        [a, b, c, d] => u32::from_le_bytes([a, b, c, d]).into(),
        _ => u64::from_le_bytes(bytes.try_into().unwrap_or_default()),
    }
}
