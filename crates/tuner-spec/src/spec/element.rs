//! The numbers that a kernel's arguments are made of, as little-endian bytes.

use std::ops::Range;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(crate) enum Element {
    F32,
    F64,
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

/// A number from a spec or a buffer. TOML's integers do not all fit a float.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a number")]
pub(crate) enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    pub(crate) fn as_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            // Keeps the point, which makes it a float to a compiler too.
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}

/// How far a float may be from the reference: `absolute + relative * |reference|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct Tolerance {
    pub relative: f64,
    pub absolute: f64,
}

impl Tolerance {
    pub(crate) fn allows(self, found: f64, right: f64) -> bool {
        (found - right).abs() <= self.absolute + self.relative * right.abs()
    }
}

impl Element {
    /// How far rounding in another order may move a float, relative to its size. `None` for an
    /// integer.
    pub(crate) fn precision(self) -> Option<f64> {
        match self {
            Self::F32 => Some(1e-5),
            Self::F64 => Some(1e-10),
            _ => None,
        }
    }

    /// The numbers in `bytes`.
    pub(crate) fn floats(self, bytes: &[u8]) -> impl Iterator<Item = f64> {
        bytes.chunks_exact(self.width()).map(move |number| self.decode(number).as_f64())
    }

    pub(crate) fn width(self) -> usize {
        match self {
            Self::U8 | Self::I8 => 1,
            Self::U16 | Self::I16 => 2,
            Self::F32 | Self::U32 | Self::I32 => 4,
            Self::F64 | Self::U64 | Self::I64 => 8,
        }
    }

    /// The values that an integer type holds. `None` for a float.
    pub(crate) fn integers(self) -> Option<Range<i128>> {
        let count = 1i128 << (8 * self.width());
        match self {
            Self::F32 | Self::F64 => None,
            Self::U8 | Self::U16 | Self::U32 | Self::U64 => Some(0..count),
            Self::I8 | Self::I16 | Self::I32 | Self::I64 => Some(-count / 2..count / 2),
        }
    }

    pub(crate) fn encode(self, number: Number) -> Result<Vec<u8>, String> {
        let float = number.as_f64();
        let integer = match number {
            Number::Integer(integer) => Some(integer.into()),
            Number::Float(_) => (float.fract() == 0.0).then_some(float as i128),
        };
        let bytes = match self.integers() {
            Some(range) => integer
                .filter(|n| range.contains(n))
                .map(|n| n.to_le_bytes()[..self.width()].into()),
            None if self == Self::F64 => Some(float.to_le_bytes().into()),
            None => ((float as f32).is_finite() == float.is_finite())
                .then(|| (float as f32).to_le_bytes().into()),
        };
        bytes.ok_or_else(|| format!("{number} does not fit the type {self}"))
    }

    /// Fills `bytes` with values from `low` up to, but without, `high`.
    pub(crate) fn randomize(
        self,
        bytes: &mut [u8],
        [low, high]: [Number; 2],
        random: &mut fastrand::Rng,
    ) {
        let (start, span) = (low.as_f64(), high.as_f64() - low.as_f64());
        let integers = match [low, high] {
            [Number::Integer(low), Number::Integer(high)] => low..high,
            _ => start as i64..(high.as_f64() as i64).max(start as i64 + 1),
        };
        for slot in bytes.chunks_exact_mut(self.width()) {
            match self {
                Self::F32 => slot.copy_from_slice(
                    &((start + span * f64::from(random.f32())) as f32).to_le_bytes(),
                ),
                Self::F64 => slot.copy_from_slice(&(start + span * random.f64()).to_le_bytes()),
                _ => slot
                    .copy_from_slice(&random.i64(integers.clone()).to_le_bytes()[..self.width()]),
            }
        }
    }

    fn decode(self, bytes: &[u8]) -> Number {
        let mut wide = [0; 8];
        wide[..bytes.len()].copy_from_slice(bytes);
        let (bits, unused) = (u64::from_le_bytes(wide), 64 - 8 * self.width());
        match self {
            Self::F32 => Number::Float(f32::from_bits(bits as u32).into()),
            Self::F64 => Number::Float(f64::from_bits(bits)),
            Self::I8 | Self::I16 | Self::I32 => Number::Integer((bits << unused) as i64 >> unused),
            _ => Number::Integer(bits as i64),
        }
    }

    /// How `found` differs from `expected`, if it does. Integers compare exactly, and so
    /// do floats with no `tolerance`.
    pub(crate) fn difference(
        self,
        found: &[u8],
        expected: &[u8],
        tolerance: Option<Tolerance>,
    ) -> Option<String> {
        if found == expected {
            return None;
        }
        let agree = |pair: (Number, Number)| match (pair, tolerance) {
            (_, None) => false,
            ((Number::Float(a), Number::Float(b)), Some(tolerance)) if b.is_finite() => {
                tolerance.allows(a, b)
            }
            ((a, b), _) => a == b || (a.as_f64().is_nan() && b.as_f64().is_nan()),
        };
        let pairs =
            found.chunks_exact(self.width()).zip(expected.chunks_exact(self.width())).enumerate();
        let decoded = pairs
            .filter(|(_, (a, b))| a != b)
            .map(|(at, (a, b))| (at, (self.decode(a), self.decode(b))));
        let mut wrong = decoded.filter(|(_, pair)| !agree(*pair));
        let (at, (found, right)) = wrong.next()?;
        let total = expected.len() / self.width();
        Some(format!(
            "element {at} is {found}, not {right} ({} of {total} differ)",
            wrong.count() + 1
        ))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const USUAL: Option<Tolerance> = Some(Tolerance { relative: 1e-5, absolute: 1e-6 });

    #[test]
    fn floats_compare_within_tolerance_and_nan_hides_nothing() {
        let differs = |a: f32, b: f32| {
            Element::F32.difference(&a.to_le_bytes(), &b.to_le_bytes(), USUAL).is_some()
        };
        assert!(!differs(1000.001, 1000.0) && !differs(-0.0, 0.0) && !differs(f32::NAN, -f32::NAN));
        assert!(
            differs(1000.1, 1000.0)
                && differs(f32::NAN, 1.0)
                && differs(1.0, f32::NAN)
                && differs(1.0, f32::INFINITY)
        );
    }

    #[test]
    fn integers_compare_and_encode_exactly() {
        let [a, b] = [-(1 << 60), 1 - (1 << 60)].map(i64::to_le_bytes);
        assert!(Element::I64.difference(&a, &b, USUAL).is_some());
        assert_eq!(
            Element::I16.difference(&[0xff; 2], &[0; 2], USUAL).unwrap(),
            "element 0 is -1, not 0 (1 of 1 differ)"
        );
        for bad in
            [Number::Integer(256), Number::Integer(-1), Number::Float(0.5), Number::Float(f64::NAN)]
        {
            assert!(Element::U8.encode(bad).is_err(), "{bad}");
        }
    }
}
