//! Words trials for the journal, and reads back those of earlier searches.

use std::collections::hash_map::{Entry, HashMap};
use std::time::Duration;

use hwid_core::Configuration;
use tuner_cache::internal::{JournalEntry, JournalEvent, Median};

use crate::preparation::Start;
use crate::sampling::{Attempt, detail};
use crate::{Failure, Scores, Standard, Trial};

/// One death during a trial may have been a Ctrl-C. A second one is put down to the configuration.
const DEATHS_OF_A_CRASH: usize = 2;

#[derive(Debug)]
pub(super) struct History {
    /// Those that the driver has yet to write. `None` if it keeps no journal.
    entries: Option<Vec<JournalEntry>>,
    default: Option<Configuration>,
    /// Whether agreeing with the reference is a vote for it, which a later search must count too.
    keeps_votes: bool,
    /// The trial that has begun and not ended.
    under_way: Option<Configuration>,
}

impl History {
    pub(super) fn new(start: &Start) -> Self {
        Self {
            entries: None,
            default: start.default.map(|index| start.grid.configuration(index)),
            keeps_votes: start.setup.verification.standard != Standard::Given,
            under_way: None,
        }
    }

    /// Has entries from now on.
    pub(super) fn keep(&mut self) {
        self.entries = Some(Vec::new());
    }

    pub(super) fn take(&mut self) -> Vec<JournalEntry> {
        self.entries.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Notes that work on `configuration` begins, unless it is under way already.
    pub(super) fn begin(&mut self, configuration: &Configuration) {
        if self.under_way.as_ref() == Some(configuration) {
            return;
        }
        if let Some(earlier) = self.under_way.replace(configuration.clone()) {
            self.append(&earlier, JournalEvent::Abandoned);
        }
        self.append(configuration, JournalEvent::Began);
    }

    /// Notes what became of an attempt. A later entry for it overrides an earlier one.
    pub(super) fn end(&mut self, attempt: &Attempt) {
        self.under_way = None;
        let event = match (&attempt.failure, attempt.score()) {
            (None, None) => JournalEvent::Abandoned,
            (None, Some(score)) => {
                let median = as_entry(score, attempt.scores);
                if self.keeps_votes && attempt.agrees() == Some(true) {
                    JournalEvent::Agreed { median, default: self.default.clone() }
                } else {
                    JournalEvent::Timed { median }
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
                JournalEvent::TimedOut { after_ms: after.as_millis() as u64, detail: None }
            }
            (Some(failure @ Failure::Hung { after, .. }), _) => JournalEvent::TimedOut {
                after_ms: after.as_millis() as u64,
                detail: Some(detail(failure)),
            },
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
        let median = as_entry(reported.score(), attempt.scores);
        if attempt.score().is_some_and(|of_trial| as_entry(of_trial, attempt.scores) != median) {
            self.append(&attempt.configuration, JournalEvent::Reported { median });
        }
    }

    /// Notes that a later search has to time this trial again. A failure stands.
    pub(super) fn note_disturbed(&mut self, attempt: &Attempt, reported: &Trial) {
        if attempt.score().is_some() {
            let median = as_entry(reported.score(), attempt.scores);
            self.append(&reported.configuration, JournalEvent::Disturbed { median });
        }
    }

    fn append(&mut self, configuration: &Configuration, event: JournalEvent) {
        if let Some(entries) = &mut self.entries {
            entries.push(JournalEntry { event, configuration: configuration.clone() });
        }
    }

    /// The results that hold for this search too, in the order first tried.
    pub(super) fn reusable(&self, entries: Vec<JournalEntry>, start: &Start) -> Vec<Attempt> {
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
            let is_same = |&index: &usize| start.grid.configuration(index) == entry.configuration;
            let Some(index) = start.grid.index_of(&entry.configuration).filter(is_same) else {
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
            // If the driver survives crashes, those searches can only have been killed.
            if deaths >= DEATHS_OF_A_CRASH && start.brief.timeout.is_none() {
                let detail = format!("{deaths} earlier searches died while they were trying it");
                result = Some(JournalEvent::Crashed { detail });
            }
            attempts.extend(result.and_then(|result| self.reuse(index, result, start)));
        }
        attempts
    }

    fn reuse(&self, index: usize, result: JournalEvent, start: &Start) -> Option<Attempt> {
        let still_holds = match &result {
            JournalEvent::Timed { .. } | JournalEvent::Agreed { .. } => true,
            JournalEvent::Disturbed { .. } => false,
            // Trying it again could kill this process too, unless setting up has just run it.
            JournalEvent::Crashed { .. } if start.brief.timeout.is_none() => {
                !start.has_verified(index)
            }
            // One bad moment must not cost every later search its comparison with the default.
            _ if start.default == Some(index) => false,
            JournalEvent::WrongResult { default, .. } => *default == self.default,
            JournalEvent::TimedOut { after_ms, .. } => {
                start.brief.timeout.is_none_or(|timeout| timeout.as_millis() <= (*after_ms).into())
            }
            _ => true,
        };
        if !still_holds {
            return None;
        }
        let agreed_earlier =
            matches!(&result, JournalEvent::Agreed { default, .. } if *default == self.default);
        let mut attempt = with_result(start.attempt(index), result)?;
        attempt.agreed_earlier = agreed_earlier;
        Some(attempt)
    }
}

fn as_entry(score: f64, scores: Scores) -> Median {
    match scores {
        Scores::Metric => Median::Score(score),
        Scores::Times | Scores::ReportedTimes => Median::TimeNs(score.round().max(1.0) as u64),
    }
}

/// `None` if it is of another kind than `scores`, or cannot be compared by ratios.
fn score_of_entry(median: Median, scores: Scores) -> Option<f64> {
    match (median, scores) {
        (Median::Score(score), Scores::Metric) => {
            (score.is_normal() && score > 0.0).then_some(score)
        }
        (Median::TimeNs(time), Scores::Times | Scores::ReportedTimes) => Some(time.max(1) as f64),
        _ => None,
    }
}

/// `None` for an event that is no result.
fn with_result(mut attempt: Attempt, result: JournalEvent) -> Option<Attempt> {
    attempt.is_reused = true;
    attempt.failed_to_build = matches!(result, JournalEvent::NotBuilt { .. });
    attempt.failure = Some(match result {
        JournalEvent::Timed { median }
        | JournalEvent::Agreed { median, .. }
        | JournalEvent::Reported { median }
        | JournalEvent::Disturbed { median } => {
            attempt.samples.push(score_of_entry(median, attempt.scores)?);
            return Some(attempt);
        }
        JournalEvent::WrongResult { detail, .. } => Failure::WrongResult(detail),
        JournalEvent::OutOfBounds { detail } => Failure::OutOfBounds(detail),
        JournalEvent::NotBuilt { detail } | JournalEvent::Failed { detail } => {
            Failure::Failed(detail)
        }
        JournalEvent::Crashed { detail } => Failure::Crashed(detail),
        JournalEvent::TimedOut { after_ms, detail } => {
            let after = Duration::from_millis(after_ms);
            detail.map_or(Failure::TimedOut(after), |detail| Failure::Hung { after, detail })
        }
        _ => return None,
    });
    Some(attempt)
}

/// The last result that `entries` have of each configuration.
pub(crate) fn past_trials(entries: Vec<JournalEntry>, scores: Scores) -> Vec<Trial> {
    let mut positions = HashMap::new();
    let mut trials = Vec::new();
    for entry in entries {
        let blank = Attempt::new(0, entry.configuration.clone(), scores);
        let Some(attempt) = with_result(blank, entry.event) else { continue };
        match positions.entry(entry.configuration) {
            Entry::Occupied(position) => trials[*position.get()] = attempt.trial(&[]),
            Entry::Vacant(position) => {
                position.insert(trials.len());
                trials.push(attempt.trial(&[]));
            }
        }
    }
    trials
}
