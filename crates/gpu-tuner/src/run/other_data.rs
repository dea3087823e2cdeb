//! Finds out by trying which other data a kernel is meant for.
//!
//! Nothing says whether an argument with no `range` may be negative or large. It may hold indices,
//! or be what a square root is taken of. So the kernel that gives the right result is launched on such
//! numbers, and an argument keeps to its usual ones in any direction where that goes wrong.
//!
//! It goes wrong if it crashes, hangs, goes out of bounds, disagrees with itself, or gives mostly NaN or
//! infinity. A job in the caller's own process could survive neither a crash nor a hang, so it leaves out
//! the step that goes far outside the usual range.

use std::time::{Duration, Instant};

use crate::Failure;

use super::{Errand, Findings, Lab};
use crate::plan::{Language, Plan};
use crate::run::{DataSet, Pattern};

/// The patterns that an argument has to pass, in turn. The first leaves the usual range only by so
/// much that an index lands in a guard zone. The far one finds indices into memory that has none.
const DOWNWARDS: [Pattern; 2] = [Pattern::Negative, Pattern::FarBelow];
const UPWARDS: [Pattern; 3] = [Pattern::JustAbove, Pattern::FarAbove, Pattern::Large];

pub(super) struct DataTrials<'a> {
    plan: &'a Plan,
    lab: &'a mut dyn Lab,
    /// Whether a launch could not be given up on.
    is_cautious: bool,
    arguments_read: Vec<usize>,
    /// What the trials that passed have taken. A crash or a hang costs the search nothing.
    pub time: Duration,
}

impl<'a> DataTrials<'a> {
    pub(super) fn new(
        plan: &'a Plan,
        lab: &'a mut dyn Lab,
        is_cautious: bool,
    ) -> Result<Self, Failure> {
        match lab.carry_out(&Errand::ArgumentsRead)? {
            Findings::Positions(arguments_read) => {
                Ok(Self { plan, lab, is_cautious, arguments_read, time: Duration::ZERO })
            }
            other => Err(other.unexpected()),
        }
    }

    /// The sets of data on which there is a right result to compare with.
    pub(super) fn data_sets(&mut self) -> Result<Vec<DataSet>, Failure> {
        let negative = self.arguments_that_pass(Pattern::Negative, &DOWNWARDS)?;
        let large = self.arguments_that_pass(Pattern::Large, &UPWARDS)?;
        let mut sets = Vec::new();
        for pattern in [Pattern::HeavyEnds, Pattern::OtherFirst, Pattern::OtherLast] {
            let positions = self.those_read(self.plan.arguments_for(pattern));
            sets.extend(self.if_it_passes(self.set_of(&positions, pattern))?);
        }
        sets.extend(self.if_it_passes(self.set_of(&negative, Pattern::Negative))?);
        sets.extend(self.if_it_passes(self.set_of(&large, Pattern::Large))?);

        let widest = (0..self.plan.arguments.len()).filter_map(|at| {
            match (negative.contains(&at), large.contains(&at)) {
                (true, true) => Some((at, Pattern::Wide)),
                (true, false) => Some((at, Pattern::Signed)),
                (false, true) => Some((at, Pattern::Huge)),
                (false, false) => None,
            }
        });
        sets.extend(match self.if_it_passes(self.set(widest.collect()))? {
            Some(widest) => Some(widest),
            None => self.if_it_passes(self.set_of(&negative, Pattern::Signed))?,
        });
        Ok(sets)
    }

    fn if_it_passes(&mut self, set: DataSet) -> Result<Option<DataSet>, Failure> {
        let passes = !set.patterns.is_empty() && self.failure_on(&set)?.is_none();
        Ok(passes.then_some(set))
    }

    /// Whether the arguments at `positions` can be above their usual range with no index going astray.
    pub(super) fn are_no_indices(&mut self, positions: Vec<usize>) -> Result<bool, Failure> {
        let positions = &self.those_read(positions);
        // What is never read may as well stay as it is.
        if positions.is_empty()
            || self.failure_on(&self.set_of(positions, Pattern::JustAbove))?.is_some()
        {
            return Ok(false);
        }
        // A kernel that merely takes long may be counting up to them.
        let far = self.failure_on(&self.set_of(positions, Pattern::FarAbove))?;
        Ok(matches!(far, None | Some(Failure::TimedOut(_))))
    }

    /// Of the arguments that can have `goal`, those that pass all `steps`.
    fn arguments_that_pass(
        &mut self,
        goal: Pattern,
        steps: &[Pattern],
    ) -> Result<Vec<usize>, Failure> {
        let mut positions = self.those_read(self.plan.arguments_for(goal));
        for &pattern in steps {
            // Two negative arguments can make a positive product, so each is tried alone. Otherwise that
            // is needed only to find which is to blame, such as the indices of a gather.
            let can_go_together = positions.len() > 1 && pattern != Pattern::Negative;
            if can_go_together && self.failure_on(&self.set_of(&positions, pattern))?.is_none() {
                continue;
            }
            for position in std::mem::take(&mut positions) {
                if self.failure_on(&self.set_of(&[position], pattern))?.is_none() {
                    positions.push(position);
                }
            }
        }
        Ok(positions)
    }

    /// Why `set` has to be passed over, if it has. The error is a failure that ends the tuning.
    fn failure_on(&mut self, set: &DataSet) -> Result<Option<Failure>, Failure> {
        // In WGSL every stray index is seen at once, and a crash in this process would be the end.
        let is_far = set.patterns.iter().any(|(_, pattern)| pattern.is_far());
        if is_far && (self.plan.language() == Language::Wgsl || set.is_cautious) {
            return Ok(None);
        }
        let start = Instant::now();
        match self.lab.carry_out(&Errand::TryData(set.clone())) {
            Ok(_) => {
                self.time += start.elapsed();
                Ok(None)
            }
            Err(failure @ Failure::Fatal(_)) => Err(failure),
            Err(failure) => {
                log::debug!("nothing is checked with {}: {failure}", set.in_words(self.plan));
                Ok(Some(failure))
            }
        }
    }

    fn those_read(&self, mut positions: Vec<usize>) -> Vec<usize> {
        positions.retain(|position| self.arguments_read.contains(position));
        positions
    }

    fn set_of(&self, positions: &[usize], pattern: Pattern) -> DataSet {
        self.set(positions.iter().map(|&position| (position, pattern)).collect())
    }

    fn set(&self, patterns: Vec<(usize, Pattern)>) -> DataSet {
        DataSet { patterns, is_cautious: self.is_cautious }
    }
}
