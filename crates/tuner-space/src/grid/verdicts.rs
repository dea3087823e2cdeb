//! Tests one restriction, and remembers its verdicts so that none is worked out twice.

use crate::Formula;
use crate::expression::Scalar;

#[derive(Clone, Copy)]
pub(super) enum Verdict {
    True,
    False,
    /// It divides by zero, or fails in another way.
    NoValue,
}

pub(super) struct Test<'a> {
    pub restriction: &'a Formula,
    /// The dimensions that it reads, in ascending order.
    pub dimensions: Vec<usize>,
    /// One entry for each combination of those dimensions. It is empty if nothing is remembered.
    verdicts: Vec<Option<Verdict>>,
}

impl<'a> Test<'a> {
    pub(super) fn new(restriction: &'a Formula, param_count: usize) -> Self {
        // The three slots of the size are one dimension, which follows the parameters.
        let mut dimensions: Vec<_> =
            restriction.slots.iter().map(|&slot| slot.min(param_count)).collect();
        dimensions.dedup();
        Self { restriction, dimensions, verdicts: Vec::new() }
    }

    /// Starts remembering, if a byte for each combination fits into `memory_left`.
    pub(super) fn remember_verdicts(&mut self, radices: &[usize], memory_left: &mut usize) {
        let each = self.dimensions.iter().map(|&dimension| radices[dimension]);
        let combinations = each.fold(1, usize::saturating_mul);
        if combinations <= *memory_left {
            *memory_left -= combinations;
            self.verdicts = vec![None; combinations];
        }
    }

    /// `slots` and `digits` hold the same values. The work that it takes is added to `operations`.
    pub(super) fn verdict(
        &mut self,
        slots: &[Scalar<'a>],
        digits: &[usize],
        radices: &[usize],
        operations: &mut u64,
    ) -> Verdict {
        let mut combination = 0;
        if !self.verdicts.is_empty() {
            for &dimension in &self.dimensions {
                combination = combination * radices[dimension] + digits[dimension];
            }
            if let Some(verdict) = self.verdicts[combination] {
                *operations += 1;
                return verdict;
            }
        }
        *operations += self.restriction.cost;
        let verdict = match self.restriction.evaluate(slots) {
            Ok(value) if value.is_true() => Verdict::True,
            Ok(_) => Verdict::False,
            Err(_) => Verdict::NoValue,
        };
        if let Some(entry) = self.verdicts.get_mut(combination) {
            *entry = Some(verdict);
        }
        verdict
    }
}
