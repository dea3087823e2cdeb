//! The largest length that an expression can give.

use hwid_core::WorkgroupSize;

use super::Param;
use crate::expression::Scalar;
use crate::{Formula, SpaceError, SpaceErrorKind};

const MOST_COMBINATIONS: usize = 1_000_000;
const LARGEST: u64 = i64::MAX as u64;

/// The sizes of up to 1,024 invocations whose axes are all powers of two.
pub(super) fn usual_sizes() -> Vec<WorkgroupSize> {
    const MOST_DOUBLINGS: u32 = 10;
    let mut sizes = Vec::new();
    for x in 0..=MOST_DOUBLINGS {
        for y in 0..=MOST_DOUBLINGS - x {
            sizes.extend(
                (0..=MOST_DOUBLINGS - x - y)
                    .filter_map(|z| WorkgroupSize::new([1 << x, 1 << y, 1 << z])),
            );
        }
    }
    sizes
}

/// `sizes` are those that a searched size may have.
pub(super) fn largest_count(
    params: &[Param],
    sizes: &[WorkgroupSize],
    formula: &Formula,
) -> Result<u64, SpaceError> {
    if formula.is_fixed() {
        return formula.fixed_count(LARGEST);
    }
    let sizes = if formula.uses_size() { sizes } else { &[WorkgroupSize::ONE] };
    let used: Vec<_> = formula.slots.iter().copied().filter(|&slot| slot < params.len()).collect();
    let counts = used.iter().map(|&slot| params[slot].values.len());
    let combinations = counts.fold(sizes.len(), usize::saturating_mul);
    if combinations > MOST_COMBINATIONS {
        let cause =
            format!("its parameters are past the limit of {MOST_COMBINATIONS} combinations");
        return Err(SpaceError::new(SpaceErrorKind::Limit, &formula.subject, cause));
    }

    let mut slots = vec![Scalar::Integer(0); params.len() + 3];
    let mut largest = 1;
    for combination in 0..combinations {
        let mut rest = combination;
        for &slot in &used {
            let values = &params[slot].values;
            slots[slot] = Scalar::from(&values[rest % values.len()]);
            rest /= values.len();
        }
        let size = sizes[rest].get().map(|length| Scalar::Integer(length.into()));
        slots[params.len()..].copy_from_slice(&size);
        // A combination with no length is an error only if it meets the restrictions, which is for
        // enumerating to find out.
        largest = largest.max(formula.count_at(&slots, LARGEST).unwrap_or(0));
    }
    Ok(largest)
}
