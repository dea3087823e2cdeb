//! Runs the final, and starts it afresh when its samples no longer compare.

use super::finals::{Finals, Wanted};
use super::{Contest, Move};
use crate::sampling::{Action, Reading};
use crate::{Depth, Done, Failure};

impl Contest {
    pub(super) fn start_finals(&mut self) {
        self.stop_building_ahead();
        let races_automatic_size =
            self.start.default.is_none() && self.start.setup.has_automatic_size;
        self.finals =
            Some(Finals::new(&self.field, &self.meter, races_automatic_size, &self.budget));
    }

    /// `None` if the final has only moved on.
    pub(super) fn next_in_race(&mut self) -> Option<Move> {
        let finals = self.finals.as_mut()?;
        finals.heed_budget(&self.field, self.budget.left());
        let (position, repeats) = match finals.next_need(&self.field)? {
            Wanted::Confirm(winner) => {
                return Some(Move::Race(winner, Action::Check(Depth::Usual)));
            }
            Wanted::Sample(position, repeats) => (position, repeats),
        };
        let Some(position) = position else {
            let Action::Sample(repeats) = self.meter.sample(repeats) else { return None };
            return self.warm_with_fastest().or(Some(Move::RaceAutomatic(repeats)));
        };

        let attempt = &self.field.attempts[position];
        // A finalist's rebuild, check and first sample may kill the process just as its trial could.
        if finals.race.samples_of(position).is_empty() {
            self.history.begin(&attempt.configuration);
        }
        let check = self.field.check_due(attempt).filter(|_| attempt.is_built);
        if let Some(action) = check.map(Action::Check).or(self.meter.preparation(attempt)) {
            return Some(Move::Race(position, action));
        }
        let most_repeats = self.meter.most_repeats(attempt.score().unwrap_or_default());
        let sample = Move::Race(position, self.meter.sample(repeats.min(most_repeats)));
        self.warm_with_fastest().or(Some(sample))
    }

    pub(super) fn record_in_race(
        &mut self,
        position: usize,
        action: Action,
        done: Done,
    ) -> Result<(), Failure> {
        let cost = done.cost;
        let result = self.meter.record(action, &mut self.field.attempts[position], done);
        let reading =
            result.inspect_err(|failure| self.fail_finalist(position, failure.clone()))?;
        let Some(finals) = &mut self.finals else { return Ok(()) };
        match (action, reading) {
            (Action::Sample(repeats), Reading::Score(score)) => {
                if finals.race.samples_of(position).is_empty() {
                    self.history.end(&self.field.attempts[position]);
                }
                finals.add_sample(score, self.meter.busy_time(score, repeats, cost), &self.field);
            }
            (_, Reading::ClockChanged) => self.start_finals(),
            (Action::Check(_), _) => finals.note_passed_check(),
            _ => {}
        }
        Ok(())
    }

    pub(super) fn record_automatic(&mut self, repeats: u32, done: Done) -> Result<(), Failure> {
        let cost = done.cost;
        let Some(finals) = &mut self.finals else { return Ok(()) };
        // The driver's own choice was only there to be compared with.
        match self.meter.record_sample(repeats, done).inspect_err(|_| finals.withdraw(None))? {
            Reading::Score(score) => {
                finals.add_sample(score, self.meter.busy_time(score, repeats, cost), &self.field);
            }
            Reading::ClockChanged => self.start_finals(),
            Reading::Nothing => {}
        }
        Ok(())
    }

    pub(super) fn withdraw(&mut self, position: usize, failure: Failure) {
        self.field.attempts[position].failure = Some(failure);
        self.field.unrank(position);
        self.history.end(&self.field.attempts[position]);
        self.release(position);
        if let Some(finals) = &mut self.finals {
            finals.withdraw(Some(position));
        }
    }

    pub(super) fn fail_finalist(&mut self, position: usize, failure: Failure) {
        self.withdraw(position, failure);
        let finalists = self.field.finalists(self.budget.left());
        let Some(finals) = &self.finals else { return };
        // Others may have been dropped or left out only because they lost to the one that failed.
        let has_newcomer =
            finalists.iter().any(|&each| finals.race.attempts().all(|old| old != each));
        if has_newcomer || finals.rounds() >= 2 {
            self.start_finals();
        }
    }
}
