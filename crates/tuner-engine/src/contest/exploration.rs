//! The first half of a search, which tries one configuration after another as cheaply as it can.
//!
//! The next ones are built meanwhile. The model gets only a few builders at first, and more as its trials
//! grow, because it cannot learn from a build that is still running.

use std::collections::VecDeque;
use std::time::Duration;

use tuner_cache::SearchEnd;

use super::field::Field;
use super::proposals::Proposals;
use super::{Contest, Move};
use crate::preparation::Start;
use crate::sampling::{Action, Attempt, Checked, Reading};
use crate::{Depth, Done, Failure, Scores, Task};

/// A configuration within this factor of the best is likely to get into the final.
const CLOSE: f64 = 1.3;
/// How far ahead builds may run when what is tried does not depend on earlier results.
const LONGEST_LOOKAHEAD: usize = 32;
const CHEAP_TO_REPEAT: Duration = Duration::from_secs(1);
const EARLY_BUILDERS: usize = 8;
const TRIALS_FOR_EACH_BUILDER: usize = 3;

#[derive(Debug)]
pub(super) struct Exploration {
    pub proposals: Proposals,
    /// Those that have been proposed and not begun, so that they can be built ahead.
    queue: VecDeque<usize>,
    pub builders: usize,
    /// How many proposals have been begun.
    taken: usize,
    /// Why there are no more proposals, once that is so.
    end: Option<SearchEnd>,
    pub current: Option<Attempt>,
}

impl Exploration {
    pub(super) fn new(start: &Start) -> Self {
        Self {
            proposals: Proposals::new(start),
            queue: VecDeque::new(),
            builders: start.setup.builders.max(start.brief.builders),
            taken: 0,
            end: None,
            current: None,
        }
    }

    fn lookahead(&self) -> usize {
        match self.builders {
            0 => 0,
            // Each open proposal is one result that the model has to do without, so it gets many
            // builders only once it has learned from many trials.
            builders if self.proposals.explorer().learns() => {
                builders.min(EARLY_BUILDERS.max(self.taken / TRIALS_FOR_EACH_BUILDER)) + 2
            }
            _ => LONGEST_LOOKAHEAD,
        }
    }

    /// The number of the next configuration to try, or the reason why there is none.
    fn next(&mut self, start: &Start) -> Result<usize, SearchEnd> {
        // A space that is tried in order lists what cannot be launched too, with the reason.
        let lists_all = self.proposals.explorer().is_in_order() && !start.is_recording();
        while self.end.is_none() && self.queue.len() <= self.lookahead() {
            match self.proposals.next(&mut |index| lists_all || start.obstacle(index).is_none()) {
                Ok(index) => self.queue.push_back(index),
                Err(end) => self.end = Some(end),
            }
        }
        let index = self.queue.pop_front().ok_or(self.end.unwrap_or(SearchEnd::Complete))?;
        self.taken += 1;
        Ok(index)
    }

    /// The task that starts on what will be tried after the current trial, if there are builders.
    fn build_ahead(&self, start: &Start) -> Option<Task> {
        let upcoming = self.queue.iter().filter(|&&index| start.obstacle(index).is_none());
        let upcoming = upcoming.map(|&index| start.grid.configuration(index));
        (self.builders > 0).then(|| Task::BuildAhead(upcoming.collect()))
    }

    /// Why exploring would end now. That is the budget, unless nothing is left to try.
    pub(super) fn end(&self) -> SearchEnd {
        match self.end {
            Some(end) if self.queue.is_empty() && self.current.is_none() => end,
            _ => SearchEnd::Budget,
        }
    }
}

impl Contest {
    /// `None` if a trial has only begun or ended.
    pub(super) fn next_in_exploring(&mut self) -> Option<Move> {
        let must_stop = self.must_stop_exploring();
        match self.exploration.current.take() {
            None if must_stop => self.end_exploring(self.exploration.end()),
            None => self.begin_trial(),
            Some(attempt) if must_stop => self.cut_short(attempt),
            Some(attempt) => {
                let step = self.next_in_trial(&attempt);
                self.exploration.current = Some(attempt);
                return Some(step);
            }
        }
        None
    }

    fn must_stop_exploring(&self) -> bool {
        !self.start.is_recording()
            && self.has_tried_holders()
            && self.field.has_any_score()
            && self.budget.is_needed_for_final(&self.field)
    }

    fn begin_trial(&mut self) {
        let index = match self.exploration.next(&self.start) {
            Ok(index) => index,
            Err(end) => return self.end_exploring(end),
        };
        self.chores.extend(self.exploration.build_ahead(&self.start));
        let mut attempt = self.start.attempt(index);
        if let Some(obstacle) = self.start.obstacle(index) {
            attempt.failure = Some(Failure::Failed(obstacle));
            return self.finish_trial(attempt);
        }
        self.history.begin(&attempt.configuration);
        self.exploration.current = Some(attempt);
    }

    fn next_in_trial(&mut self, attempt: &Attempt) -> Move {
        if let Some(action) = self.meter.preparation(attempt) {
            return Move::Trial(action);
        }
        if attempt.samples.len() >= self.samples_wanted(attempt) {
            let depth = if attempt.checked == Checked::No { Depth::Usual } else { Depth::Further };
            return Move::Trial(Action::Check(depth));
        }
        let warming = match (self.field.fastest_launched(), attempt.pilot) {
            (None, Some(_)) => self.meter.warming(attempt).map(Move::Trial),
            _ => self.warm_with_fastest(),
        };
        warming.unwrap_or(Move::Trial(self.meter.sample(attempt.repeats)))
    }

    pub(super) fn record_in_trial(&mut self, action: Action, done: Done) -> Result<(), Failure> {
        let Some(mut attempt) = self.exploration.current.take() else { return Ok(()) };
        let result = self.meter.record(action, &mut attempt, done);
        match result {
            Ok(Reading::Nothing) => {}
            Ok(Reading::Score(score)) => self.add_score(&mut attempt, score),
            Ok(Reading::ClockChanged) => {
                (attempt.samples, attempt.pilot, attempt.repeats) = (Vec::new(), None, 1);
                self.field.note_clock_change();
            }
            Err(ref failure) => attempt.failure = Some(failure.clone()),
        }
        if self.is_done(&attempt) {
            self.history.end(&attempt);
            self.finish_trial(attempt);
        } else {
            self.exploration.current = Some(attempt);
        }
        result.map(drop)
    }

    fn add_score(&self, attempt: &mut Attempt, score: f64) {
        let is_first = attempt.estimate().is_none();
        attempt.repeats = self.meter.repeats_for(score, attempt.expected_cost());
        if is_first && self.meter.is_rough(score) && !self.field.is_clearly_slow(score) {
            attempt.pilot = Some(score);
        } else {
            attempt.samples.push(score);
        }
    }

    fn is_done(&self, attempt: &Attempt) -> bool {
        if attempt.failure.is_some() {
            return true;
        }
        // A new best is verified at once, so that one that is fast and wrong cannot make the right ones
        // look slow. The others are verified only if they get into the final, or if their vote on
        // the reference is needed.
        let awaits_check = match self.field.check_due(attempt) {
            Some(Depth::Usual) => self.field.needs_votes() || is_within(1.0, attempt, &self.field),
            Some(Depth::Further) => true,
            None => false,
        };
        attempt.samples.len() >= self.samples_wanted(attempt) && !awaits_check
    }

    /// In a small space one sample is enough, as all but the clearly slow are raced afterwards. In a
    /// large one these samples decide who gets into the final, so the close ones get more.
    fn samples_wanted(&self, attempt: &Attempt) -> usize {
        let Some(score) = attempt.score() else { return 1 };
        if self.start.is_recording() {
            return 1;
        }
        if self.field.is_clearly_slow(score) {
            // Only the time of a whole launch has a slack for being interrupted.
            let has_slack = attempt.scores == Scores::Times;
            return if has_slack || attempt.expected_cost() > CHEAP_TO_REPEAT { 1 } else { 2 };
        }
        if self.field.is_small || attempt.is_long() {
            return 1;
        }
        if is_within(CLOSE, attempt, &self.field) { 3 } else { 2 }
    }

    /// Ends exploring in the middle of a trial, which counts only if it has a sample.
    fn cut_short(&mut self, attempt: Attempt) {
        self.history.end(&attempt);
        if attempt.score().is_some() {
            return self.finish_trial(attempt);
        }
        if attempt.is_built {
            self.chores.push_back(Task::Release(attempt.configuration));
        }
        self.end_exploring(SearchEnd::Budget);
    }

    fn finish_trial(&mut self, attempt: Attempt) {
        self.exploration.proposals.tell(attempt.index, attempt.score());
        let mut could_lose = self.field.contenders();
        could_lose.push(self.field.attempts.len());
        self.field.add(attempt);
        let contenders = self.field.contenders();
        for position in could_lose.into_iter().filter(|each| !contenders.contains(each)) {
            self.release(position);
        }
    }

    fn end_exploring(&mut self, end: SearchEnd) {
        self.end = Some(end);
        if !self.start.is_recording() {
            self.start_finals();
        }
    }
}

/// Whether `attempt` scores at most `factor` times as much as the best before it.
fn is_within(factor: f64, attempt: &Attempt, field: &Field) -> bool {
    match (attempt.score(), field.best_score()) {
        (Some(score), Some(best)) => score <= factor * best,
        _ => true,
    }
}
