//! The order of trials: the default and the hints first, and then what the strategy proposes.
//!
//! In a sweep, the winner of the nearest problem stands in for an older record's, so it is tried whatever
//! the budget.

use std::collections::VecDeque;

use tuner_cache::SearchEnd;
use tuner_space::Explorer;

use crate::preparation::Start;

#[derive(Debug)]
pub(super) struct Proposals {
    explorer: Explorer,
    starts: VecDeque<usize>,
    default: Option<usize>,
    /// How many configurations have been proposed or were known beforehand.
    count: usize,
    limit: usize,
}

impl Proposals {
    pub(super) fn new(start: &Start) -> Self {
        let (brief, default) = (&start.brief, start.stand_in.or(start.default));
        Self {
            explorer: Explorer::new(start.grid.clone(), brief.strategy, brief.seed),
            starts: default.iter().chain(&start.incumbent).chain(&start.hints).copied().collect(),
            default,
            count: 0,
            limit: brief.evaluations.unwrap_or(usize::MAX).max(1),
        }
    }

    /// Counts a configuration whose result is known without a trial.
    pub(super) fn add_known(&mut self, index: usize, score: Option<f64>) {
        self.count += 1;
        self.explorer.tell(index, score);
    }

    /// Lets the limit count only what is proposed from now on.
    pub(super) fn restart_count(&mut self) {
        self.count = 0;
    }

    /// The next configuration that `admits` accepts, or the reason why there is none.
    pub(super) fn next(
        &mut self,
        admits: &mut dyn FnMut(usize) -> bool,
    ) -> Result<usize, SearchEnd> {
        let index = loop {
            // Nothing can replace the default unless that is tried, so the limit gives way to it.
            let awaits_default = self.default.is_some_and(|default| self.starts.contains(&default));
            if self.count >= self.limit && !awaits_default {
                return Err(SearchEnd::Evaluations);
            }
            let Some(&start) = self.starts.front() else {
                break self.explorer.propose(admits).ok_or(SearchEnd::Complete)?;
            };
            self.starts.retain(|&other| other != start);
            if self.explorer.take(start) {
                break start;
            }
        };
        self.count += 1;
        Ok(index)
    }

    pub(super) fn tell(&mut self, index: usize, score: Option<f64>) {
        self.explorer.tell(index, score);
    }

    pub(super) fn explorer(&self) -> &Explorer {
        &self.explorer
    }
}
