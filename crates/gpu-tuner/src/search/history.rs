//! Writes trials to the journal, and reads back those of earlier searches.

use std::collections::hash_map::{Entry, HashMap};
use std::time::Duration;

use tuner_cache::internal::{self, Journal, JournalEntry, JournalEvent};
use tuner_cache::{CacheError, Configuration, TunerCache};

use super::attempt::{Attempt, detail};
use super::preparation::Plan;
use crate::{Failure, Job, Options, Standard, Trial};

/// One death during a trial may have been a Ctrl-C. A second one is put down to the configuration.
const DEATHS_OF_A_CRASH: usize = 2;

#[derive(Debug)]
pub(super) struct History {
    journal: Option<Journal>,
    default: Option<Configuration>,
    /// Whether agreeing with the reference is a vote for it, which a later search must count too.
    keeps_votes: bool,
    /// The trial that has begun and not ended.
    under_way: Option<Configuration>,
}

impl History {
    /// Returns the history, and what it already knows of the plan's grid.
    pub(super) fn open<R>(
        cache: &TunerCache,
        job: &Job<R>,
        plan: &Plan,
        options: &Options,
    ) -> (Self, Vec<Attempt>) {
        let default = plan.default.map(|index| plan.grid.configuration(index));
        let keeps_votes = plan.setup.standard != Standard::Given;
        let mut history = Self { journal: None, default, keeps_votes, under_way: None };
        if !options.journal {
            return (history, Vec::new());
        }
        let mut entries = Vec::new();
        match internal::open_journal(cache, &job.query, job.conditions) {
            Ok(Some((journal, found))) => (history.journal, entries) = (Some(journal), found),
            Ok(None) => {}
            Err(error) => warn(&error),
        }
        if options.force {
            history.clear();
            entries.clear();
        }
        let attempts = history.reusable(entries, plan);
        (history, attempts)
    }

    pub(super) fn is_kept(&self) -> bool {
        self.journal.is_some()
    }

    pub(super) fn clear(&mut self) {
        if let Some(Err(error)) = self.journal.as_mut().map(Journal::clear) {
            warn(&error);
            self.journal = None;
        }
    }

    /// Notes that work on `configuration` begins, unless it is under way already.
    pub(super) fn begin(&mut self, configuration: &Configuration) {
        if self.under_way.as_ref() == Some(configuration) {
            return;
        }
        self.abandon();
        self.append(configuration, JournalEvent::Began);
        self.under_way = Some(configuration.clone());
    }

    /// Notes what became of an attempt. A later entry for it overrides an earlier one.
    pub(super) fn end(&mut self, attempt: &Attempt) {
        self.under_way = None;
        let event = match (&attempt.failure, attempt.time()) {
            (None, None) => JournalEvent::Abandoned,
            (None, Some(time)) => {
                let time_ns = time.round().max(1.0) as u64;
                if self.keeps_votes && attempt.agrees() == Some(true) {
                    JournalEvent::Agreed { time_ns, default: self.default.clone() }
                } else {
                    JournalEvent::Timed { time_ns }
                }
            }
            (Some(failure @ Failure::OutOfBounds(_)), _) => {
                JournalEvent::OutOfBounds { detail: detail(failure) }
            }
            (Some(failure @ Failure::WrongResult(_)), _) => {
                JournalEvent::WrongResult { detail: detail(failure), default: self.default.clone() }
            }
            (Some(failure @ Failure::Crashed(_)), _) => {
                JournalEvent::Crashed { detail: detail(failure) }
            }
            (Some(Failure::TimedOut(after)), _) => {
                JournalEvent::TimedOut { after_ms: after.as_millis() as u64 }
            }
            (Some(failure), _) if attempt.failed_to_build => {
                JournalEvent::NotBuilt { detail: detail(failure) }
            }
            (Some(failure), _) => JournalEvent::Failed { detail: detail(failure) },
        };
        self.append(&attempt.configuration, event);
    }

    /// Notes the time that the outcome gives for `attempt`, so that an answer from the cache can
    /// show the same. A later search ranks by the trial's own time, as it does for its new trials.
    pub(super) fn note_reported(&mut self, attempt: &Attempt, reported: &Trial) {
        if let (Some(of_trial), Some(time_ns)) = (attempt.time(), reported.median_ns)
            && time_ns != of_trial.round() as u64
        {
            self.append(&attempt.configuration, JournalEvent::Reported { time_ns });
        }
    }

    /// Notes that a later search has to time this trial again. A failure stands.
    pub(super) fn note_disturbed(&mut self, reported: &Trial) {
        if let Some(time_ns) = reported.median_ns {
            self.append(&reported.configuration, JournalEvent::Disturbed { time_ns });
        }
    }

    fn abandon(&mut self) {
        if let Some(configuration) = self.under_way.take() {
            self.append(&configuration, JournalEvent::Abandoned);
        }
    }

    fn append(&mut self, configuration: &Configuration, event: JournalEvent) {
        let Some(journal) = &mut self.journal else { return };
        if let Err(error) = journal.append(configuration, event) {
            warn(&error);
            self.journal = None;
        }
    }

    /// The results that hold for this search too, in the order first tried.
    fn reusable(&self, entries: Vec<JournalEntry>, plan: &Plan) -> Vec<Attempt> {
        #[derive(Default)]
        struct Story {
            /// How often it has begun since it last ended.
            deaths: usize,
            result: Option<JournalEvent>,
        }
        let mut order = Vec::new();
        let mut stories: HashMap<usize, Story> = HashMap::new();
        for entry in entries {
            // To a compiler 2 is not 2.0, so only the very same configuration counts.
            let is_same = |&index: &usize| plan.grid.configuration(index) == entry.configuration;
            let Some(index) = plan.grid.index_of(&entry.configuration).filter(is_same) else {
                continue;
            };
            let story = stories.entry(index).or_insert_with(|| {
                order.push(index);
                Story::default()
            });
            match entry.event {
                JournalEvent::Began => story.deaths += 1,
                JournalEvent::Abandoned => story.deaths = 0,
                JournalEvent::Reported { .. } => {}
                result => *story = Story { deaths: 0, result: Some(result) },
            }
        }

        let mut attempts = Vec::new();
        for index in order {
            let Story { deaths, mut result } = stories.remove(&index).unwrap_or_default();
            // If the runner survives crashes, those searches can only have been killed.
            if deaths >= DEATHS_OF_A_CRASH && !plan.setup.survives_crashes {
                let detail = format!("{deaths} earlier searches died while they were trying it");
                result = Some(JournalEvent::Crashed { detail });
            }
            attempts.extend(result.and_then(|result| self.reuse(index, result, plan)));
        }
        attempts
    }

    fn reuse(&self, index: usize, result: JournalEvent, plan: &Plan) -> Option<Attempt> {
        let still_holds = match &result {
            JournalEvent::Timed { .. } | JournalEvent::Agreed { .. } => true,
            JournalEvent::Disturbed { .. } => false,
            // Trying it again could kill this process too, unless setting up has just run it.
            JournalEvent::Crashed { .. } if !plan.setup.survives_crashes => {
                !plan.has_verified(index)
            }
            // One bad moment must not cost every later search its comparison with the default.
            _ if plan.default == Some(index) => false,
            JournalEvent::WrongResult { default, .. } => *default == self.default,
            JournalEvent::TimedOut { after_ms } => {
                plan.timeout.is_none_or(|timeout| timeout.as_millis() <= (*after_ms).into())
            }
            _ => true,
        };
        if !still_holds {
            return None;
        }
        let agreed_earlier =
            matches!(&result, JournalEvent::Agreed { default, .. } if *default == self.default);
        let attempt = attempt(index, plan.grid.configuration(index), result)?;
        Some(Attempt { agreed_earlier, ..attempt })
    }
}

/// `None` for an event that is no result.
fn attempt(index: usize, configuration: Configuration, result: JournalEvent) -> Option<Attempt> {
    let mut attempt = Attempt::new(index, configuration);
    attempt.is_reused = true;
    attempt.failed_to_build = matches!(result, JournalEvent::NotBuilt { .. });
    attempt.failure = Some(match result {
        JournalEvent::Timed { time_ns }
        | JournalEvent::Agreed { time_ns, .. }
        | JournalEvent::Reported { time_ns }
        | JournalEvent::Disturbed { time_ns } => {
            attempt.samples.push(time_ns.max(1) as f64);
            return Some(attempt);
        }
        JournalEvent::WrongResult { detail, .. } => Failure::WrongResult(detail),
        JournalEvent::OutOfBounds { detail } => Failure::OutOfBounds(detail),
        JournalEvent::NotBuilt { detail } | JournalEvent::Failed { detail } => {
            Failure::Failed(detail)
        }
        JournalEvent::Crashed { detail } => Failure::Crashed(detail),
        JournalEvent::TimedOut { after_ms } => Failure::TimedOut(Duration::from_millis(after_ms)),
        _ => return None,
    });
    Some(attempt)
}

/// The last result that the journal has of each configuration in the job's space.
pub(crate) fn past_trials<R>(cache: &TunerCache, job: &Job<R>) -> Result<Vec<Trial>, CacheError> {
    let Some((_, entries)) = internal::open_journal(cache, &job.query, job.conditions)? else {
        return Ok(Vec::new());
    };
    let mut positions = HashMap::new();
    let mut trials = Vec::new();
    for entry in entries.into_iter().filter(|entry| job.space.contains(&entry.configuration)) {
        let Some(attempt) = attempt(0, entry.configuration.clone(), entry.event) else { continue };
        match positions.entry(entry.configuration) {
            Entry::Occupied(position) => trials[*position.get()] = attempt.trial(&[]),
            Entry::Vacant(position) => {
                position.insert(trials.len());
                trials.push(attempt.trial(&[]));
            }
        }
    }
    Ok(trials)
}

/// A trial that is cancelled must not look like one that killed its process. One that panics has.
impl Drop for History {
    fn drop(&mut self) {
        if !std::thread::panicking() {
            self.abandon();
        }
    }
}

fn warn(error: &CacheError) {
    log::warn!("this search keeps no journal, so it could not be resumed: {error}");
}
