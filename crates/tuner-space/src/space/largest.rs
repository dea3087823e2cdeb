//! The largest length that an expression can give.

use super::Param;
use crate::expression::Scalar;
use crate::{Formula, SpaceError, SpaceErrorKind};

const MOST_COMBINATIONS: usize = 1_000_000;
const LARGEST: u64 = i64::MAX as u64;

pub(super) fn largest_count(params: &[Param], formula: &Formula) -> Result<u64, SpaceError> {
    if formula.is_fixed() {
        return formula.fixed_count(LARGEST);
    }
    if formula.uses_size() {
        let cause = "it depends on a size that is searched, so no length is known to be enough; \
                     give the largest that any size needs, or name the size in `workgroup`";
        return Err(SpaceError::new(SpaceErrorKind::Definition, &formula.subject, cause));
    }
    let counts = formula.slots.iter().map(|&slot| params[slot].values.len());
    let combinations = counts.fold(1, usize::saturating_mul);
    if combinations > MOST_COMBINATIONS {
        let cause =
            format!("its parameters are past the limit of {MOST_COMBINATIONS} combinations");
        return Err(SpaceError::new(SpaceErrorKind::Limit, &formula.subject, cause));
    }

    let mut slots = vec![Scalar::Integer(0); params.len()];
    let mut largest = 1;
    for combination in 0..combinations {
        let mut rest = combination;
        for &slot in &formula.slots {
            let values = &params[slot].values;
            slots[slot] = Scalar::from(&values[rest % values.len()]);
            rest /= values.len();
        }
        // A combination with no length is an error only if it meets the restrictions, which is for
        // enumerating to find out.
        largest = largest.max(formula.count_at(&slots, LARGEST).unwrap_or(0));
    }
    Ok(largest)
}
