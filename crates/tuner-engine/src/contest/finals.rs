//! The second half of a search, which times the finalists in shuffled rounds until one has won.

use std::time::Duration;

use super::budget::Budget;
use super::field::Field;
use super::precision::Precision;
use super::race::{Entrant, MIN_ROUNDS, REPORTED_ROUNDS, Race};
use crate::sampling::{FEWEST_SAMPLES, Meter};

/// The race ends once the winner is surely within this of the best.
const SETTLED: f64 = 0.025;
/// After [`PATIENCE`], a race on the CPU settles for this. A result in more doubt is provisional.
const ACCEPTABLE: f64 = 0.05;
/// In time on the device.
const PATIENCE: Duration = Duration::from_millis(400);
/// Timings that are still noisy after this, or a tenth of a larger budget, are given up on.
const LEAST_EFFORT: Duration = Duration::from_secs(3);
const MAX_ROUNDS: usize = 256;
/// The winner is checked again, because a data race need not show on every launch. It gets at least
/// the first number of checks, and up to the second for as long as they are quick.
const FEWEST_CONFIRMATIONS: u32 = 2;
const MOST_CONFIRMATIONS: u32 = 10;
const TIME_FOR_CONFIRMATIONS: Duration = Duration::from_millis(100);

#[derive(Debug)]
pub(super) struct Finals {
    pub race: Race,
    /// The entrants that this round has yet to sample, last first.
    queue: Vec<usize>,
    rounds: usize,
    /// The same for all but the much slower entrants, so that fixed costs weigh the same in each.
    repeats: u32,
    /// The sum of all samples.
    measured: Duration,
    effort: Duration,
    order: fastrand::Rng,
    /// `Some` once the racing is over.
    confirmations: Option<Confirmations>,
    /// The most doubt that a record which is not provisional may have.
    acceptable: f64,
}

#[derive(Clone, Copy, Debug, Default)]
struct Confirmations {
    passed: u32,
    wanted: u32,
}

/// What the final needs next. An attempt is known by its position in the field.
pub(super) enum Wanted {
    /// A sample of so many launches. With no attempt, it is of the driver's own choice of size.
    Sample(Option<usize>, u32),
    /// Another check of the winner.
    Confirm(usize),
}

impl Finals {
    pub(super) fn new(
        field: &Field,
        meter: &Meter,
        races_automatic_size: bool,
        budget: &Budget,
    ) -> Self {
        let time_left = budget.left();
        let finalists = field.finalists(time_left);
        let attempts = || finalists.iter().map(|&position| &field.attempts[position]);
        let cheapest = attempts().map(|attempt| attempt.expected_cost()).min().unwrap_or_default();
        let mut entrants: Vec<_> = finalists.iter().map(|&each| Entrant::of(field, each)).collect();
        let mut default = finalists.iter().position(|&position| Some(position) == field.default);

        // Where the budget cannot pay for three rounds, this search's own first samples are one.
        let is_short = field.cost_of_final(&finalists, FEWEST_SAMPLES as u32) > time_left;
        let counts_exploring = is_short && attempts().all(|attempt| !attempt.is_reused);
        if counts_exploring {
            for (entrant, attempt) in entrants.iter_mut().zip(attempts()) {
                entrant.samples.push(attempt.samples[0]);
            }
        }
        if races_automatic_size && !is_short {
            default = Some(entrants.len());
            entrants.push(Entrant::automatic());
        }
        let best_time = field.best_score().unwrap_or(f64::INFINITY);
        let precision = Precision::new(field.is_gpu, meter, best_time);
        Self {
            acceptable: if precision.is_strict { SETTLED } else { ACCEPTABLE },
            // The holders go first, so that the budget cannot end before they have been checked.
            queue: (0..entrants.len()).rev().collect(),
            race: Race::new(entrants, default, precision),
            rounds: usize::from(counts_exploring),
            repeats: meter.repeats_for(best_time, cheapest),
            measured: Duration::ZERO,
            effort: LEAST_EFFORT.max(budget.total / 10),
            order: fastrand::Rng::with_seed(1),
            confirmations: None,
        }
    }

    /// `None` if it has only moved on.
    pub(super) fn next_need(&mut self, field: &Field) -> Option<Wanted> {
        if self.confirmations.is_some() {
            let winner = self.winner();
            if winner.is_none() {
                self.note_passed_check();
            }
            return winner.map(Wanted::Confirm);
        }
        let Some(&at) = self.queue.last() else {
            self.end_round(field);
            return None;
        };
        Some(Wanted::Sample(self.race.entrants[at].attempt, self.repeats))
    }

    /// Takes the sample that the final needed, which kept the device `busy`.
    pub(super) fn add_sample(&mut self, score: f64, busy: Duration, field: &Field) {
        let Some(at) = self.queue.pop() else { return };
        self.race.entrants[at].samples.push(score);
        self.measured = self.measured.saturating_add(busy);
        if self.queue.is_empty() {
            self.end_round(field);
        }
    }

    /// Once the racing is over, every check is a confirmation of the winner.
    pub(super) fn note_passed_check(&mut self) {
        if let Some(confirmations) = &mut self.confirmations {
            confirmations.passed += 1;
        }
    }

    /// The attempt that the next task works on. `None` for the driver's own choice.
    pub(super) fn next(&self) -> Option<usize> {
        if self.confirmations.is_some() {
            return self.winner();
        }
        self.race.entrants[*self.queue.last()?].attempt
    }

    /// The attempt that would win now. `None` until there are enough samples to tell.
    pub(super) fn winner(&self) -> Option<usize> {
        self.race.entrants[self.race.winner()?].attempt
    }

    pub(super) fn rounds(&self) -> usize {
        self.rounds
    }

    pub(super) fn is_over(&self) -> bool {
        self.confirmations.is_some_and(|so_far| so_far.passed >= so_far.wanted)
            || self.race.contenders().next().is_none()
    }

    /// Whether the winner has been checked again often enough for a record that is not provisional.
    pub(super) fn is_confirmed(&self) -> bool {
        self.confirmations.is_some_and(|so_far| so_far.passed >= FEWEST_CONFIRMATIONS)
    }

    /// Whether the winner is known well enough for a record that is not provisional.
    pub(super) fn is_settled(&self) -> bool {
        let has_no_rival = self.race.contenders().count() == 1;
        let has_rounds = self.rounds >= if has_no_rival { FEWEST_SAMPLES } else { MIN_ROUNDS };
        has_rounds
            && self.race.doubt() <= self.acceptable
            && !self.race.is_contested(self.rounds)
            && !self.race.is_erratic()
    }

    /// Ends the racing early if what is left of the budget is needed to confirm the winner.
    pub(super) fn heed_budget(&mut self, field: &Field, time_left: Duration) {
        if self.confirmations.is_some() || !field.verifies {
            return;
        }
        let racing = self.race.racing().filter_map(|at| self.race.entrants[at].attempt);
        let step_cost = |position: usize| {
            let attempt = &field.attempts[position];
            field.cost_of_check(attempt).max(attempt.expected_sample_cost())
        };
        let dearest = racing.map(step_cost).max().unwrap_or_default();
        if time_left <= dearest.saturating_mul(FEWEST_CONFIRMATIONS + 1)
            && (self.rounds >= MIN_ROUNDS || self.is_settled())
        {
            self.confirmations = Some(Confirmations { passed: 0, wanted: FEWEST_CONFIRMATIONS });
        }
    }

    /// Takes an attempt out of the race, with its samples.
    pub(super) fn withdraw(&mut self, attempt: Option<usize>) {
        self.race.withdraw(attempt);
        self.queue.retain(|&at| self.race.entrants[at].attempt != attempt);
    }

    fn end_round(&mut self, field: &Field) {
        self.rounds += 1;
        // Comparing all pairs takes longer the more rounds there are, and the device falls idle
        // meanwhile. So a long race is judged only once it has grown by about an eighth.
        if self.rounds.is_multiple_of((self.rounds / 8).next_power_of_two()) {
            self.race.drop_losers(self.rounds);
            if self.has_heard_enough() {
                let wanted = if field.verifies { self.confirmations_to_make(field) } else { 0 };
                self.confirmations = Some(Confirmations { passed: 0, wanted });
            }
        }
        // Shuffling keeps any entrant from always following the same one.
        self.queue = self.race.racing().collect();
        self.order.shuffle(&mut self.queue);
    }

    fn confirmations_to_make(&self, field: &Field) -> u32 {
        let cost = self.winner().map(|winner| field.cost_of_check(&field.attempts[winner]));
        let affordable = TIME_FOR_CONFIRMATIONS.div_duration_f64(cost.unwrap_or_default());
        (affordable as u32).clamp(FEWEST_CONFIRMATIONS, MOST_CONFIRMATIONS)
    }

    fn has_heard_enough(&self) -> bool {
        if self.race.racing().count() == 1 && self.rounds >= REPORTED_ROUNDS {
            return true;
        }
        if self.rounds < MIN_ROUNDS {
            return false;
        }
        let enough = if self.measured < PATIENCE { SETTLED } else { self.acceptable };
        let is_settled = self.race.doubt() <= enough && !self.race.is_contested(self.rounds);
        let is_futile = self.rounds >= MAX_ROUNDS
            || (self.rounds >= 3 * MIN_ROUNDS && self.measured >= self.effort);
        is_settled || is_futile
    }
}
