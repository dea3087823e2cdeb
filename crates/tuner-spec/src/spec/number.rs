//! The numbers that a spec writes, and how they become an argument's bytes.

use gpu_tuner::compare::Element;
use serde::Deserialize;

/// TOML's integers do not all fit a float.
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

    /// Its little-endian bytes in the type `element`, if it fits that.
    pub(crate) fn encode(self, element: Element) -> Result<Vec<u8>, String> {
        let (float, width) = (self.as_f64(), element.width());
        let misfit = || Err(format!("{self} does not fit the type {element}"));
        let Some(range) = element.integers() else {
            let bytes = element.encode_nearest(float)[..width].to_vec();
            let has_overflowed = float.is_finite() && !element.decode(&bytes).all(f64::is_finite);
            return if has_overflowed { misfit() } else { Ok(bytes) };
        };
        let integer = match self {
            Self::Integer(integer) => integer.into(),
            Self::Float(float) if float.fract() == 0.0 => float as i128,
            Self::Float(_) => return misfit(),
        };
        if range.contains(&integer) { Ok(integer.to_le_bytes()[..width].into()) } else { misfit() }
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

/// Fills `bytes` with values from `low` up to, but without, `high`.
pub(crate) fn randomize(
    element: Element,
    bytes: &mut [u8],
    [low, high]: [Number; 2],
    random: &mut fastrand::Rng,
) {
    let (start, span) = (low.as_f64(), high.as_f64() - low.as_f64());
    let integers = match [low, high] {
        [Number::Integer(low), Number::Integer(high)] => low..high,
        _ => start as i64..(high.as_f64() as i64).max(start as i64 + 1),
    };
    let (width, is_integer) = (element.width(), element.integers().is_some());
    for slot in bytes.chunks_exact_mut(width) {
        let number = match element {
            _ if is_integer => random.i64(integers.clone()).to_le_bytes(),
            Element::F64 => element.encode_nearest(start + span * random.f64()),
            _ => element.encode_nearest(start + span * f64::from(random.f32())),
        };
        slot.copy_from_slice(&number[..width]);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_number_that_does_not_fit_is_refused() {
        let floats = [0.5, f64::NAN].map(Number::Float);
        for bad in [256, -1].map(Number::Integer).into_iter().chain(floats) {
            assert!(bad.encode(Element::U8).is_err(), "{bad}");
        }
        assert!(Number::Float(7e4).encode(Element::F16).is_err());
        assert_eq!(Number::Integer(1).encode(Element::F16).unwrap(), [0x00, 0x3c]);
        assert_eq!(Number::Integer(1).encode(Element::Bf16).unwrap(), [0x80, 0x3f]);
    }
}
