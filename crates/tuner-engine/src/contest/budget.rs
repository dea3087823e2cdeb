//! The time that a search may take, and how it is shared between exploring and the final.

use std::time::Duration;

use super::field::Field;
use crate::preparation::FREE_HANGS;
use crate::sampling::FEWEST_SAMPLES;

/// The final gets one part in so many of the budget, unless it needs more for its fewest samples.
const FINAL_SHARE: u32 = 5;
/// How many rounds the final would like, if the budget can spare them.
const COMFORTABLE_ROUNDS: u32 = 48;
/// On a GPU it has to tell smaller differences.
const COMFORTABLE_ROUNDS_ON_A_GPU: u32 = 96;

#[derive(Debug)]
pub(super) struct Budget {
    pub total: Duration,
    pub spent: Duration,
    hangs: usize,
}

impl Budget {
    pub(super) fn new(total: Duration, spent: Duration) -> Self {
        Self { total, spent, hangs: 0 }
    }

    pub(super) fn left(&self) -> Duration {
        self.total.saturating_sub(self.spent)
    }

    /// Whether all that is left is needed for a final among `field`.
    pub(super) fn is_needed_for_final(&self, field: &Field) -> bool {
        self.left() <= self.reserve(field)
    }

    /// The most that the next task of exploring may be charged. One launch of a very slow
    /// configuration would otherwise use up the time of a short final, and with it every gain.
    pub(super) fn most_for_exploring(&self, field: &Field) -> Duration {
        let reserve = self.reserve(field);
        let is_short = !reserve.is_zero() && reserve <= self.total / FINAL_SHARE;
        if is_short && self.left() > reserve { self.left() - reserve } else { Duration::MAX }
    }

    /// Counts a task that took `time`.
    pub(super) fn charge(&mut self, time: Duration, has_hung: bool) {
        if has_hung && self.hangs < FREE_HANGS {
            self.hangs += 1;
        } else {
            self.spent = self.spent.saturating_add(time);
        }
    }

    fn reserve(&self, field: &Field) -> Duration {
        let rounds = if field.is_gpu { COMFORTABLE_ROUNDS_ON_A_GPU } else { COMFORTABLE_ROUNDS };
        let comfortable = field.cost_of_final(&field.contenders(), rounds);
        // Until something is faster than the holder, a final could show no gain.
        if !field.has_challenger() {
            return comfortable.min(self.total / (2 * FINAL_SHARE));
        }
        let least = field.cost_of_final(&field.finalists(Duration::ZERO), FEWEST_SAMPLES as u32);
        least.max(comfortable.min(self.total / FINAL_SHARE))
    }
}
