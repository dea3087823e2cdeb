//! Finds the combinations that meet the restrictions, without visiting all of them.
//!
//! Values are chosen for one dimension after another. Each restriction is tested as soon as all
//! that it reads has a value, so one failure rules out everything below it.

use super::Layout;
use super::verdicts::{Test, Verdict};
use crate::expression::Scalar;
use crate::{Formula, Space, SpaceError, SpaceErrorKind, limits};

/// The bytes that all restrictions together may use to remember their verdicts.
const MEMORY_FOR_VERDICTS: usize = 16 << 20;

/// The codes of the configurations, in ascending order.
pub(super) fn codes(space: &Space, layout: &Layout) -> Result<Vec<u64>, SpaceError> {
    let mut codes = Walk::new(space, layout, &space.restrictions, Goal::All).run()?;
    if codes.is_empty() {
        return Err(blame_a_restriction(space, layout));
    }
    codes.sort_unstable();
    Ok(codes)
}

/// The digits of the configuration with the lowest code, of those that have the `pinned` ones. It
/// settles one dimension after another, and stops each walk at its first find.
pub(super) fn first(
    space: &Space,
    layout: &Layout,
    mut pinned: Vec<Option<usize>>,
) -> Result<Option<Vec<usize>>, SpaceError> {
    if !is_possible(space, layout, &pinned)? {
        return Ok(None);
    }
    for dimension in 0..pinned.len() {
        if pinned[dimension].is_some() {
            continue;
        }
        for digit in 0..layout.radices[dimension] {
            pinned[dimension] = Some(digit);
            if is_possible(space, layout, &pinned)? {
                break;
            }
        }
    }
    Ok(pinned.into_iter().collect())
}

/// Whether any configuration has the `pinned` digits, of which there may be none at all.
pub(super) fn is_possible(
    space: &Space,
    layout: &Layout,
    pinned: &[Option<usize>],
) -> Result<bool, SpaceError> {
    let mut walk = Walk::new(space, layout, &space.restrictions, Goal::Any);
    walk.pinned[..pinned.len()].copy_from_slice(pinned);
    Ok(!walk.run()?.is_empty())
}

/// Names the first restriction after which no configuration is left.
pub(super) fn blame_a_restriction(space: &Space, layout: &Layout) -> SpaceError {
    // A walk that ends in an error has not shown that the restrictions are unmet.
    let is_unmet = |restrictions| {
        Walk::new(space, layout, restrictions, Goal::Any).run().is_ok_and(|codes| codes.is_empty())
    };
    let all = &space.restrictions;
    let counts: Vec<_> = (1..all.len()).collect();
    let culprit = counts.partition_point(|&count| !is_unmet(&all[..count]));
    let Some(restriction) = all.get(culprit) else {
        return SpaceError::new(SpaceErrorKind::Empty, "the space", "it has no size to try");
    };
    let cause = if is_unmet(std::slice::from_ref(restriction)) {
        "no configuration meets it"
    } else {
        "no configuration meets both it and the restrictions before it"
    };
    SpaceError::new(SpaceErrorKind::Empty, &restriction.subject, cause)
}

#[derive(Clone, Copy, PartialEq)]
enum Goal {
    /// Every configuration, with all of the space's formulas checked in each.
    All,
    /// Only whether there is one.
    Any,
}

/// One dimension, and the restrictions that can be tested once it has a value.
struct Step<'a> {
    dimension: usize,
    tests: Vec<Test<'a>>,
}

struct Walk<'a> {
    space: &'a Space,
    layout: &'a Layout,
    restrictions: &'a [Formula],
    goal: Goal,
    slots: Vec<Scalar<'a>>,
    digits: Vec<usize>,
    /// The one digit that a dimension may have, if it has such a one.
    pinned: Vec<Option<usize>>,
    codes: Vec<u64>,
    operations: u64,
    /// The added formulas that need checking in each configuration.
    varying_formulas: Vec<&'a Formula>,
    /// What checking the space's other formulas in one configuration takes.
    cost_of_checks: u64,
}

impl<'a> Walk<'a> {
    fn new(space: &'a Space, layout: &'a Layout, restrictions: &'a [Formula], goal: Goal) -> Self {
        let checked =
            space.launch_formulas.all().chain(&space.formulas).filter(|each| !each.is_fixed());
        Self {
            space,
            layout,
            restrictions,
            goal,
            slots: vec![Scalar::Integer(1); space.params.len() + 3],
            digits: vec![0; layout.radices.len()],
            pinned: vec![None; layout.radices.len()],
            codes: Vec::new(),
            operations: 0,
            varying_formulas: space.formulas.iter().filter(|each| !each.is_fixed()).collect(),
            cost_of_checks: checked.map(|formula| formula.cost).sum(),
        }
    }

    fn run(mut self) -> Result<Vec<u64>, SpaceError> {
        let (fixed, varying) = self.restrictions.iter().partition(|each| each.is_fixed());
        let as_tests = |restrictions: Vec<_>| -> Vec<_> {
            restrictions.into_iter().map(|each| Test::new(each, self.space.params.len())).collect()
        };
        let (mut fixed, mut steps) = (as_tests(fixed), self.plan(as_tests(varying)));
        let mut unevaluated = None;
        if self.holds(&mut fixed, &mut unevaluated) {
            self.descend(&mut steps, 0, unevaluated)?;
        }
        Ok(self.codes)
    }

    /// Orders the dimensions so that restrictions are tested early. The next ones are always those
    /// that complete a restriction with the fewest combinations.
    fn plan(&self, mut waiting: Vec<Test<'a>>) -> Vec<Step<'a>> {
        let radices = &self.layout.radices;
        let mut steps: Vec<Step> = Vec::new();
        let mut is_placed = vec![false; radices.len()];
        let mut memory_left = MEMORY_FOR_VERDICTS;
        loop {
            let missing = |test: &Test| -> Vec<usize> {
                test.dimensions.iter().copied().filter(|&dimension| !is_placed[dimension]).collect()
            };
            let placed = steps.len();
            if let Some(last) = steps.last_mut() {
                for mut test in waiting.extract_if(.., |test| missing(test).is_empty()) {
                    // Dimensions that it does not read bring the same values to it again and again.
                    if test.dimensions.len() < placed {
                        test.remember_verdicts(radices, &mut memory_left);
                    }
                    last.tests.push(test);
                }
            }
            let combinations = |dimensions: &Vec<usize>| -> u64 {
                dimensions.iter().map(|&dimension| radices[dimension] as u64).product()
            };
            let next = match waiting.iter().map(missing).min_by_key(combinations) {
                Some(dimensions) => Some(dimensions[0]),
                None => is_placed.iter().position(|is_placed| !is_placed),
            };
            let Some(dimension) = next else { return steps };
            is_placed[dimension] = true;
            steps.push(Step { dimension, tests: Vec::new() });
        }
    }

    /// `unevaluated` is a restriction that had no value at the choices so far. That is an error
    /// only if no other restriction rules those choices out.
    fn descend(
        &mut self,
        steps: &mut [Step<'a>],
        code: u64,
        unevaluated: Option<&'a Formula>,
    ) -> Result<(), SpaceError> {
        let Some((step, later_steps)) = steps.split_first_mut() else {
            return self.keep(code, unevaluated);
        };
        let digits = match self.pinned[step.dimension] {
            Some(only) => only..only + 1,
            None => 0..self.layout.radices[step.dimension],
        };
        for digit in digits {
            if self.operations > limits::OPERATIONS {
                return Err(too_large(format!(
                    "enumerating it takes more than the limit of {} operations",
                    limits::OPERATIONS
                )));
            }
            self.digits[step.dimension] = digit;
            self.layout.fill(self.space, step.dimension, digit, &mut self.slots);
            let mut unevaluated = unevaluated;
            if self.holds(&mut step.tests, &mut unevaluated) {
                let code = code + digit as u64 * self.layout.strides[step.dimension];
                self.descend(later_steps, code, unevaluated)?;
            }
            if self.goal == Goal::Any && !self.codes.is_empty() {
                break;
            }
        }
        Ok(())
    }

    /// Whether none of `tests` is false.
    fn holds(&mut self, tests: &mut [Test<'a>], unevaluated: &mut Option<&'a Formula>) -> bool {
        self.operations += 1;
        for test in tests {
            match test.verdict(
                &self.slots,
                &self.digits,
                &self.layout.radices,
                &mut self.operations,
            ) {
                Verdict::True => {}
                Verdict::False => return false,
                Verdict::NoValue => *unevaluated = unevaluated.or(Some(test.restriction)),
            }
        }
        true
    }

    fn keep(&mut self, code: u64, unevaluated: Option<&'a Formula>) -> Result<(), SpaceError> {
        if self.goal == Goal::All {
            if let Some(restriction) = unevaluated {
                restriction.scalar(&self.slots)?;
            }
            self.operations += self.cost_of_checks;
            self.space.launch_formulas.check_at(&self.slots)?;
            for formula in &self.varying_formulas {
                if formula.is_count {
                    formula.count_at(&self.slots, i64::MAX as u64)?;
                } else {
                    formula.scalar(&self.slots)?;
                }
            }
        }
        if self.codes.len() == limits::CONFIGURATIONS {
            return Err(too_large(format!(
                "more than the limit of {} configurations meet its restrictions",
                limits::CONFIGURATIONS
            )));
        }
        self.codes.push(code);
        Ok(())
    }
}

pub(super) fn too_large(cause: String) -> SpaceError {
    let cause = format!("{cause}; list fewer values, or add restrictions on a few parameters each");
    SpaceError::new(SpaceErrorKind::Limit, "the space is too large", cause)
}
