//! How numbers become an argument's bytes.

use crate::plan::{Element, Number};

impl Number {
    /// Its little-endian bytes in the type `element`, if it fits that.
    pub(crate) fn encode(self, element: Element) -> Result<Vec<u8>, String> {
        self.check_fits(element)?;
        let bytes = match (self, element.integers()) {
            (Self::Integer(integer), Some(_)) => integer.to_le_bytes(),
            _ => element.encode_nearest(self.as_f64()),
        };
        Ok(bytes[..element.width()].into())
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
    let range = [low, high].map(Number::as_f64);
    let integers = match [low, high] {
        [Number::Integer(low), Number::Integer(high)] => low..high,
        _ => start as i64..(high.as_f64() as i64).max(start as i64 + 1),
    };
    let (width, is_integer) = (element.width(), element.integers().is_some());
    for slot in bytes.chunks_exact_mut(width) {
        let number = match element {
            _ if is_integer => random.i64(integers.clone()).to_le_bytes(),
            Element::F64 => encode_within(element, start + span * random.f64(), range),
            _ => encode_within(element, start + span * f64::from(random.f32()), range),
        };
        slot.copy_from_slice(&number[..width]);
    }
}

/// The bytes of the float that is nearest to `value` from `low` up to, but without, `high`.
pub(super) fn encode_within(element: Element, value: f64, [low, high]: [f64; 2]) -> [u8; 8] {
    let nearest = element.encode_nearest(value.clamp(low, high));
    let rounded = element.decode(&nearest).next().unwrap_or_default();
    if (low..high).contains(&rounded) {
        return nearest;
    }
    // Rounding has crossed a bound by less than one step. A float's bits are a sign and a magnitude.
    let (bits, sign) = (u64::from_le_bytes(nearest), 1 << (8 * element.width() - 1));
    let goes_down = rounded >= high;
    let neighbour = if rounded == 0.0 {
        if goes_down { sign + 1 } else { 1 }
    } else if goes_down == (rounded > 0.0) {
        bits - 1
    } else {
        bits + 1
    };
    neighbour.to_le_bytes()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn random_floats_stay_within_their_range_however_they_round() {
        for element in [Element::F16, Element::Bf16, Element::F32] {
            for range @ [low, high] in [[0.0, 1.0], [-1.0, 0.0], [0.1, 0.2], [-4097.0, -4000.0]] {
                let mut bytes = vec![0; 40_000];
                let mut random = fastrand::Rng::with_seed(1);
                randomize(element, &mut bytes, range.map(Number::Float), &mut random);
                let stray = element.decode(&bytes).find(|number| !(low..high).contains(number));
                assert_eq!(stray, None, "{element} in {range:?}");
            }
        }
    }

    #[test]
    fn a_float_fits_exactly_if_it_stays_finite() {
        let bounds = [65520.0, 2f64.powi(128) - 2f64.powi(119), 2f64.powi(128) - 2f64.powi(103)];
        for element in [Element::F16, Element::Bf16, Element::F32, Element::F64] {
            for value in bounds.into_iter().flat_map(|bound| [bound, -bound * (1.0 - 1e-6)]) {
                let bytes = &element.encode_nearest(value)[..element.width()];
                let stays_finite = element.decode(bytes).all(f64::is_finite);
                let fits = Number::Float(value).check_fits(element).is_ok();
                assert_eq!(fits, stays_finite, "{value} as {element}");
            }
        }
    }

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
