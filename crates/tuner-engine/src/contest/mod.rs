//! A search once it is set up, as a machine that advances by one task at a time.
//!
//! It explores the grid, races the finalists, and vets what will be stored. All three add to one field
//! of attempts, and write to the journal.

mod budget;
mod doubt;
mod exploration;
mod field;
mod finals;
mod history;
mod notes;
mod poll;
mod precision;
mod proposals;
mod race;
mod racing;
mod report;
mod vetting;

use std::collections::VecDeque;
use std::time::Duration;

use budget::Budget;
use exploration::Exploration;
use field::Field;
use finals::Finals;
use history::History;
pub(crate) use history::past_trials;
use hwid_core::Configuration;
use tuner_cache::SearchEnd;
use tuner_cache::internal::JournalEntry;

use crate::preparation::Start;
use crate::sampling::{Action, Meter};
use crate::{Disturbance, Done, Error, ErrorKind, Failure, Phase, Task, Trial};

/// How many of the fastest configurations of a large space get into the final.
const FINALISTS: usize = 8;
/// With so many failures and no success, a search of parameters stops when its budget runs out.
const FAILURES_TO_GIVE_UP: usize = 16;

#[derive(Debug)]
pub(crate) struct Contest {
    start: Start,
    field: Field,
    meter: Meter,
    history: History,
    exploration: Exploration,
    /// `None` while exploring.
    finals: Option<Finals>,
    /// Why exploring ended, once it has.
    end: Option<SearchEnd>,
    budget: Budget,
    disturbances: Vec<Disturbance>,
    /// Tasks that launch nothing and cannot fail. They come before all others.
    chores: VecDeque<Task>,
    asked: Option<(Task, Move)>,
}

/// What the task that was asked for is for.
#[derive(Clone, Copy, Debug)]
enum Move {
    Chore,
    /// An action of the trial that is under way.
    Trial(Action),
    /// An action of the attempt at this position in the field, which is a finalist.
    Race(usize, Action),
    /// A sample of so many launches at the driver's own choice of size.
    RaceAutomatic(u32),
    Vet(usize, Action),
    /// The attempt at this position warms the device for another.
    Warm(usize, Action),
}

impl Contest {
    pub(crate) fn new(mut start: Start) -> Self {
        let failed_defaults = std::mem::take(&mut start.failed_defaults);
        let mut contest = Self {
            field: Field::new(&start),
            meter: Meter::new(&start.brief, &start.setup, start.brief.budget),
            history: History::new(&start),
            exploration: Exploration::new(&start),
            finals: None,
            end: None,
            budget: Budget::new(start.brief.budget, start.setup.verification.time),
            disturbances: Vec::new(),
            chores: VecDeque::new(),
            asked: None,
            start,
        };
        for (index, failure) in failed_defaults {
            let mut attempt = contest.start.attempt(index);
            attempt.failure = Some(failure);
            contest.exploration.proposals.add_known(index, None);
            contest.field.add(attempt);
        }
        contest
    }

    pub(crate) fn ask(&mut self) -> Task {
        loop {
            if let Some((task, _)) = &self.asked {
                return task.clone();
            }
            if let Some(chore) = self.chores.pop_front() {
                self.asked = Some((chore, Move::Chore));
                continue;
            }
            let step = if !self.has_timed_enough() {
                if self.finals.is_some() { self.next_in_race() } else { self.next_in_exploring() }
            } else if let Some(position) = self.next_to_vet() {
                Some(self.vet(position))
            } else if self.stop_building_ahead() {
                None
            } else {
                return Task::Stop;
            };
            // There is none where the search has only moved on, as from one trial to the next.
            self.asked = step.and_then(|step| Some((self.task_of(step)?, step)));
        }
    }

    fn task_of(&self, step: Move) -> Option<Task> {
        let (attempt, action) = match step {
            Move::Chore => return None,
            Move::RaceAutomatic(repeats) => {
                return Some(Task::SampleAutomatic { repeats, timer: self.meter.timer });
            }
            Move::Trial(action) => (self.exploration.current.as_ref()?, action),
            Move::Race(position, action)
            | Move::Vet(position, action)
            | Move::Warm(position, action) => (&self.field.attempts[position], action),
        };
        Some(self.meter.task(action, attempt))
    }

    /// The error ends the search.
    pub(crate) fn tell(&mut self, done: Done) -> Result<(), Error> {
        let Some((_, step)) = self.asked.take() else { return Ok(()) };
        if let Err(failure @ Failure::Fatal(_)) = &done.result {
            return Err(self.fatal(failure.clone()));
        }
        let is_exploring = self.finals.is_none() && !matches!(step, Move::Vet(..));
        let most_charged =
            if is_exploring { self.budget.most_for_exploring(&self.field) } else { Duration::MAX };
        self.budget.charge(done.cost.min(most_charged), done.has_hung());
        let result = match step {
            Move::Chore => {
                self.meter.note_gap(done.cost);
                Ok(())
            }
            Move::Trial(action) => self.record_in_trial(action, done),
            Move::Race(position, action) => self.record_in_race(position, action, done),
            Move::RaceAutomatic(repeats) => self.record_automatic(repeats, done),
            Move::Vet(position, action) => self.record_vetting(position, action, done),
            Move::Warm(position, action) => {
                self.meter.record(action, &mut self.field.attempts[position], done).map(drop)
            }
        };
        match result {
            Err(failure @ Failure::Fatal(_)) => Err(self.fatal(failure)),
            _ => {
                self.begin_next_trial();
                Ok(())
            }
        }
    }

    /// A trial begins before its first task is asked for, so that progress can name it meanwhile.
    fn begin_next_trial(&mut self) {
        while self.finals.is_none()
            && self.exploration.current.is_none()
            && !self.has_timed_enough()
        {
            self.next_in_exploring();
        }
    }

    fn fatal(&self, failure: Failure) -> Error {
        Error::caused_by(ErrorKind::Device, &self.start.brief.subject, failure)
    }

    pub(crate) fn phase(&self) -> Phase {
        if self.finals.is_some() { Phase::Racing } else { Phase::Exploring }
    }

    pub(crate) fn spent(&self) -> Duration {
        self.budget.spent
    }

    pub(crate) fn charge(&mut self, time: Duration) {
        self.budget.charge(time, false);
        self.meter.note_gap(time);
    }

    pub(crate) fn pause(&mut self, time: Duration) {
        self.meter.note_gap(time);
    }

    pub(crate) fn resume(&mut self, entries: Vec<JournalEntry>, are_counted: bool) {
        self.history.keep();
        // These are the defaults that failed in setting up, whatever the journal says of them.
        let mut failed = Vec::new();
        for attempt in &self.field.attempts {
            self.history.end(attempt);
            failed.push(attempt.index);
        }
        for attempt in self.history.reusable(entries, &self.start) {
            // The journal may be from a device with higher limits.
            if !failed.contains(&attempt.index) && self.start.obstacle(attempt.index).is_none() {
                self.exploration.proposals.add_known(attempt.index, attempt.score());
                self.field.add(attempt);
            }
        }
        if !are_counted {
            self.exploration.proposals.restart_count();
        }
        self.begin_next_trial();
    }

    pub(crate) fn take_entries(&mut self) -> Vec<JournalEntry> {
        self.history.take()
    }

    /// `trials` are those of this search's outcome, which has one for each attempt.
    pub(crate) fn note_reported_times(&mut self, trials: &[Trial]) {
        // In a large space these times would choose the finalists of a later search.
        let may_mislead = !self.field.is_small && self.was_disturbed();
        for (attempt, trial) in self.field.attempts.iter().zip(trials) {
            if may_mislead && !attempt.is_reused {
                self.history.note_disturbed(attempt, trial);
            } else {
                self.history.note_reported(attempt, trial);
            }
        }
    }

    pub(crate) fn distrusts_standard(&self) -> bool {
        self.field.tally().is_some_and(|tally| tally.has_votes() && !tally.is_for())
    }

    pub(crate) fn has_shown_wrong(&self, configuration: &Configuration) -> bool {
        let attempt = self.field.attempts.iter().find(|each| each.configuration == *configuration);
        match attempt.and_then(|attempt| attempt.failure.as_ref()) {
            Some(Failure::OutOfBounds(_)) => true,
            Some(Failure::WrongResult(_)) => self
                .field
                .tally()
                .is_none_or(|tally| tally.is_for() && (!tally.is_open() || self.is_over())),
            _ => false,
        }
    }

    fn is_over(&self) -> bool {
        self.has_timed_enough() && self.next_to_vet().is_none()
    }

    fn has_timed_enough(&self) -> bool {
        let is_voted_down = self.field.tally().is_some_and(|tally| tally.is_lost());
        let has_ended = match &self.finals {
            Some(finals) => finals.is_over(),
            None => self.end.is_some(),
        };
        if is_voted_down || has_ended {
            return true;
        }
        // This is asked before every task, and finding the winner compares all pairs of finalists.
        if !self.budget.left().is_zero() {
            return false;
        }
        let has_answer = self.has_tried_holders() && self.leader().is_some();
        has_answer || self.is_hopeless()
    }

    /// No budget ends before the default and the old winner have been tried. Without the first
    /// nothing is a gain, and without the second a hasty search would lose what a long one found.
    fn has_tried_holders(&self) -> bool {
        self.finals.is_some() || self.field.has_all_holders()
    }

    /// A list of sizes is short enough to be tried until one works, but parameters may not be.
    fn is_hopeless(&self) -> bool {
        self.start.grid.space().has_params()
            && !self.field.has_any_score()
            && self.field.attempts.len() >= FAILURES_TO_GIVE_UP
    }

    /// The position in the field of the attempt that would win now, if it passed any further check.
    fn leader(&self) -> Option<usize> {
        if self.start.is_recording() {
            return self.field.fastest_trusted();
        }
        self.finals.as_ref().and_then(Finals::winner).or_else(|| self.field.winner_unraced())
    }

    /// The leader. A search that is stopped before that has had all its checks falls back on one that has.
    fn winner(&self) -> Option<usize> {
        let is_trusted = |&position: &usize| self.field.is_trusted(&self.field.attempts[position]);
        let fallbacks = self.field.holders().into_iter().chain(self.field.fastest_trusted());
        std::iter::once(self.leader()?).chain(fallbacks).find(is_trusted)
    }

    /// Lets the fastest attempt that can be launched at once warm the device, if that is cold.
    fn warm_with_fastest(&mut self) -> Option<Move> {
        let fastest = self.field.fastest_launched()?;
        Some(Move::Warm(fastest, self.meter.warming(&self.field.attempts[fastest])?))
    }

    fn release(&mut self, position: usize) {
        let attempt = &mut self.field.attempts[position];
        if attempt.is_built && !self.start.is_recording() {
            self.chores.push_back(Task::Release(attempt.configuration.clone()));
            attempt.is_built = false;
            attempt.is_warm = false;
        }
    }

    /// Whatever is still being built would only disturb the timings. It returns whether that takes a task.
    fn stop_building_ahead(&mut self) -> bool {
        let had_builders = std::mem::take(&mut self.exploration.builders) > 0;
        if had_builders {
            self.chores.push_back(Task::BuildAhead(Vec::new()));
        }
        had_builders
    }
}
