//! The vote on a reference that nobody declared.
//!
//! Such a reference is just the output of some configuration, and may be the wrong one. Wrong
//! configurations tend to be wrong in different ways, so it is trusted if most agree with it.

use crate::sampling::Attempt;

/// In a large space, the first so many configurations vote. Later ones are compared only if they
/// are fast, and a wrong configuration often is.
const VOTERS_IN_A_LARGE_SPACE: usize = 15;

#[derive(Clone, Copy, Debug)]
pub(super) struct Poll {
    voters: usize,
}

#[derive(Clone, Copy, Debug)]
pub(super) struct Tally {
    pub agree: usize,
    pub disagree: usize,
    /// How many votes there can be in all.
    voters: usize,
}

impl Poll {
    pub(super) fn new(configurations: usize, is_small: bool) -> Self {
        Self { voters: if is_small { configurations } else { VOTERS_IN_A_LARGE_SPACE } }
    }

    /// A configuration that did not run, or that wrote outside a buffer, has no vote.
    pub(super) fn count(self, attempts: &[Attempt]) -> Tally {
        let mut tally = Tally { agree: 0, disagree: 0, voters: self.voters };
        for agrees in attempts.iter().filter_map(Attempt::agrees).take(self.voters) {
            if agrees {
                tally.agree += 1;
            } else {
                tally.disagree += 1;
            }
        }
        tally
    }
}

impl Tally {
    pub(super) fn has_votes(self) -> bool {
        self.agree + self.disagree > 0
    }

    /// Whether most of the votes so far are for the reference.
    pub(super) fn is_for(self) -> bool {
        self.agree > self.disagree
    }

    /// Whether no further votes could give the reference a majority.
    pub(super) fn is_lost(self) -> bool {
        self.has_votes() && self.disagree * 2 >= self.voters
    }

    /// Whether further votes could change the verdict.
    pub(super) fn is_open(self) -> bool {
        self.agree * 2 <= self.voters && !self.is_lost()
    }
}
