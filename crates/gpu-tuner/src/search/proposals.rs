//! The order of trials: the default and the hints first, and then what the strategy proposes.

use std::collections::VecDeque;

use tuner_cache::SearchEnd;
use tuner_space::{Explorer, Grid};

use crate::Options;

#[derive(Debug)]
pub(crate) struct Proposals {
    explorer: Explorer,
    starts: VecDeque<usize>,
    default: Option<usize>,
    /// How many configurations have been proposed or were known beforehand.
    count: usize,
    limit: usize,
}

impl Proposals {
    /// `starts` are tried first, and `default` is one of them.
    pub(crate) fn new(
        grid: &Grid,
        options: &Options,
        starts: VecDeque<usize>,
        default: Option<usize>,
    ) -> Self {
        Self {
            explorer: Explorer::new(grid.clone(), options.strategy, options.seed),
            starts,
            default,
            count: 0,
            limit: options.evaluations.unwrap_or(usize::MAX).max(1),
        }
    }

    /// Counts a configuration whose result is known without a trial.
    pub(super) fn add_known(&mut self, index: usize, time: Option<f64>) {
        self.count += 1;
        self.explorer.tell(index, time);
    }

    /// Lets the limit count only what is proposed from now on.
    pub(super) fn restart_count(&mut self) {
        self.count = 0;
    }

    /// The next configuration that `admits` accepts, or the reason why there is none.
    pub(crate) fn next(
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

    pub(crate) fn tell(&mut self, index: usize, time: Option<f64>) {
        self.explorer.tell(index, time);
    }

    pub(super) fn explorer(&self) -> &Explorer {
        &self.explorer
    }
}
