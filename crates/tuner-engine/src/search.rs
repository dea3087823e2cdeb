//! The two calls of a search, over its stages.

use std::collections::HashSet;
use std::time::Duration;

use hwid_core::Configuration;
use tuner_cache::internal::JournalEntry;
use tuner_space::Grid;

use crate::contest::Contest;
use crate::preparation::{Preparation, Start};
use crate::{Brief, Disturbance, Done, Error, Outcome, Phase, Progress, Scores, Task, Trial};

/// Finds the best configuration of a space. The crate's front page has an example.
///
/// It sets up, explores one configuration after another, races the finalists in shuffled rounds, and
/// has whatever will be stored checked in full.
#[derive(Debug)]
pub struct Search(Stage);

#[derive(Debug)]
enum Stage {
    SettingUp(Box<Preparation>),
    Contest(Box<Contest>),
    Failed(Error),
}

impl Search {
    /// A search that has done nothing yet.
    ///
    /// # Errors
    ///
    /// If the space is at fault, or its default cannot be launched.
    pub fn new(brief: Brief) -> Result<Self, Error> {
        Ok(Self(Stage::SettingUp(Box::new(Preparation::new(brief)?))))
    }

    /// The next thing to do. It is the same until its result has been [told](Self::tell).
    pub fn ask(&mut self) -> Task {
        match &mut self.0 {
            Stage::SettingUp(preparation) => preparation.task(),
            Stage::Contest(contest) => contest.ask(),
            Stage::Failed(_) => Task::Stop,
        }
    }

    /// Takes in what came of the task that was asked for.
    pub fn tell(&mut self, done: Done) {
        let result = match &mut self.0 {
            Stage::SettingUp(preparation) => preparation.tell(done),
            Stage::Contest(contest) => contest.tell(done).map(|()| None),
            Stage::Failed(_) => Ok(None),
        };
        match result {
            Ok(None) => {}
            Ok(Some(start)) => self.0 = Stage::Contest(Box::new(Contest::new(start))),
            Err(error) => self.0 = Stage::Failed(error),
        }
    }

    /// The result. Before the search has asked to stop it is provisional, and its winner is the default
    /// unless the final has already shown a gain.
    ///
    /// # Errors
    ///
    /// If setting up has failed, a task's failure was fatal, no configuration has worked, or most
    /// disagree with a right result that nobody declared.
    pub fn outcome(&self) -> Result<Outcome, Error> {
        match &self.0 {
            Stage::SettingUp(preparation) => Err(preparation.unfinished()),
            Stage::Contest(contest) => contest.outcome(),
            Stage::Failed(error) => Err(error.clone()),
        }
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        match self.contest() {
            Some(contest) => contest.progress(),
            None => Progress { phase: self.phase(), ..Progress::default() },
        }
    }

    /// Counts `time` that no task took against the budget, such as that of these two calls themselves.
    pub fn charge(&mut self, time: Duration) {
        if let Stage::Contest(contest) = &mut self.0 {
            contest.charge(time);
        }
    }

    /// Says that the device has been idle for `time` since the last task, as between two frames. A GPU is
    /// then warmed again before its next sample. The budget is not charged.
    pub fn pause(&mut self, time: Duration) {
        if let Stage::Contest(contest) = &mut self.0 {
            contest.pause(time);
        }
    }

    /// Says what may have kept the device from its usual speed. Call it after setting up.
    pub fn disturb(&mut self, disturbance: Disturbance) {
        if let Stage::Contest(contest) = &mut self.0 {
            contest.disturb(disturbance);
        }
    }

    fn contest(&self) -> Option<&Contest> {
        match &self.0 {
            Stage::Contest(contest) => Some(contest),
            _ => None,
        }
    }
}

/// What the drivers in `gpu-tuner` and `tuner-spec` need for their records, journals and recordings.
#[doc(hidden)]
impl Search {
    /// A search in which one sample is exact, so that it asks for nothing else and has no final. It
    /// tries only those configurations of `grid` whose numbers are `recorded`.
    pub fn of_recording(brief: Brief, grid: Grid, recorded: HashSet<usize>) -> Self {
        Self(Stage::Contest(Box::new(Contest::new(Start::of_recording(brief, grid, recorded)))))
    }

    pub fn phase(&self) -> Phase {
        match &self.0 {
            Stage::SettingUp(_) => Phase::SettingUp,
            Stage::Contest(contest) => contest.phase(),
            Stage::Failed(_) => Phase::Over,
        }
    }

    /// How much of the budget is used.
    pub fn spent(&self) -> Duration {
        self.contest().map_or(Duration::ZERO, Contest::spent)
    }

    /// Goes on from what earlier searches left in a journal, and has [entries](Self::take_entries) for
    /// it from now on. Call it right after setting up. `are_counted` says whether those trials use up
    /// the evaluations.
    pub fn resume(&mut self, entries: Vec<JournalEntry>, are_counted: bool) {
        if let Stage::Contest(contest) = &mut self.0 {
            contest.resume(entries, are_counted);
        }
    }

    /// What is new for the journal. Write it before doing the task that was asked for, so that a task
    /// which kills the process is on record.
    pub fn take_entries(&mut self) -> Vec<JournalEntry> {
        match &mut self.0 {
            Stage::Contest(contest) => contest.take_entries(),
            _ => Vec::new(),
        }
    }

    /// Adds entries with the times of `outcome`, which is this search's final one.
    pub fn note_reported_times(&mut self, outcome: &Outcome) {
        if let Stage::Contest(contest) = &mut self.0 {
            contest.note_reported_times(&outcome.trials);
        }
    }

    /// Those finalists of the outcome that a record keeps. Each has passed every check, as it may
    /// become an answer.
    pub fn finalists_to_store(&self) -> Vec<Trial> {
        self.contest().map(Contest::finalists_to_store).unwrap_or_default()
    }

    /// Whether `configuration` has failed a check that can be trusted.
    pub fn has_shown_wrong(&self, configuration: &Configuration) -> bool {
        self.contest().is_some_and(|contest| contest.has_shown_wrong(configuration))
    }

    /// Whether the right result is one that nobody declared, and has no majority so far.
    pub fn distrusts_standard(&self) -> bool {
        self.contest().is_some_and(Contest::distrusts_standard)
    }

    /// The configuration that a search of `brief` would have to beat, if it has one.
    pub fn default_of(brief: Brief) -> Result<Option<Configuration>, Error> {
        Ok(Preparation::new(brief)?.default().cloned())
    }

    /// The last result that a journal has of each configuration, in the order first tried.
    pub fn past_trials(entries: Vec<JournalEntry>, scores: Scores) -> Vec<Trial> {
        crate::contest::past_trials(entries, scores)
    }
}
