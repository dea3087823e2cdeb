//! The types of number that a kernel's buffers are made of.

use std::ops::Range;

use serde::{Deserialize, Serialize};

/// The type of the numbers in a buffer. It is spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
#[allow(missing_docs)]
pub enum Element {
    F32,
    F64,
    /// IEEE half precision.
    F16,
    /// The upper half of an `f32`.
    Bf16,
    U8,
    I8,
    U16,
    I16,
    U32,
    I32,
    U64,
    I64,
}

hwid_core::display_as_serialized!(Element);

impl Element {
    /// The bytes of one number.
    #[inline]
    pub fn width(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::F16 | Self::Bf16 | Self::U16 | Self::I16 => 2,
            Self::F32 | Self::U32 | Self::I32 => 4,
            Self::F64 | Self::U64 | Self::I64 => 8,
        }
    }

    /// The values that an integer type holds. `None` for a float.
    pub fn integers(self) -> Option<Range<i128>> {
        let count = 1i128 << (8 * self.width());
        match self {
            Self::F16 | Self::Bf16 | Self::F32 | Self::F64 => None,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some(0..count),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some(-count / 2..count / 2),
        }
    }
}
