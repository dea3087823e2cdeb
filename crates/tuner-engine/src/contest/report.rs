//! Turns the state of a search into progress and an outcome.

use std::collections::HashSet;
use std::time::Duration;

use tuner_cache::{Coverage, SearchEnd};

use super::Contest;
use crate::outcome::by_rank;
use crate::sampling::{Attempt, Checked};
use crate::{Brief, Error, ErrorKind, Gain, Outcome, Progress, Provenance, Status, Trial, sizes};

/// A record keeps so many of the fastest finalists, beside the winner and the default.
const STORED_FINALISTS: usize = 4;
/// In a space up to this size, an outcome also lists what was not tried.
const LARGEST_LISTED_SPACE: usize = 300;
/// A large space is expected to outlast its budget. Its result is provisional only if the budget
/// paid for fewer trials than this.
const ENOUGH_TRIALS: usize = 20;

impl Contest {
    pub(crate) fn progress(&self) -> Progress {
        let attempts = &self.field.attempts;
        let (next, contenders) = match &self.finals {
            None => {
                let current = self.exploration.current.as_ref();
                (current, self.field.contenders().len())
            }
            Some(finals) => {
                let next = finals.next().map(|position| &attempts[position]);
                (next, finals.race.contenders().count())
            }
        };
        let best = self.field.fastest_trusted().and_then(|position| {
            Some((attempts[position].configuration.clone(), attempts[position].time()?))
        });
        Progress {
            phase: self.phase(),
            configurations: self.start.grid.len(),
            tried: attempts.len(),
            failed: attempts.len() - self.field.timed_count(),
            contenders,
            spent: self.budget.spent,
            next: next.map(|attempt| attempt.configuration.clone()),
            best,
        }
    }

    pub(crate) fn outcome(&self) -> Result<Outcome, Error> {
        let (brief, winner) = (&self.start.brief, self.winner());
        let trials: Vec<_> =
            (0..self.field.attempts.len()).map(|each| self.trial(each, winner)).collect();
        if self.distrusts_standard() {
            let error = Error::new(ErrorKind::Setup, &brief.subject, self.describe_distrust());
            return Err(error.with_trials(trials));
        }
        let Some(winner) = winner else {
            return Err(nothing_worked(brief, &trials, self.coverage()).with_trials(trials));
        };
        let finalists = self.finalists_in_order(winner);
        let verified =
            self.field.verifies && !self.lacks_second_opinion() && !self.field.has_lone_default();
        let plain = Outcome::new(trials[winner].configuration.clone(), Provenance::Measured);
        Ok(Outcome {
            median_ns: trials[winner].median_ns,
            metric: brief.metric.clone(),
            launches: self.meter.launches,
            timer: self.meter.timer,
            l2: self.start.setup.l2,
            verified,
            standard: verified.then_some(self.start.setup.verification.standard),
            provisional: self.is_provisional(),
            under_load: self.is_under_load(),
            notes: self.notes(),
            coverage: Some(self.coverage()),
            finalists: finalists.iter().map(|&position| trials[position].clone()).collect(),
            untried: self.untried(),
            default: self.start.default.map(|index| self.start.grid.configuration(index)),
            gain: self.gain(),
            trials,
            ..plain
        })
    }

    /// Fastest first.
    fn finalists_in_order(&self, winner: usize) -> Vec<usize> {
        let mut finalists = match &self.finals {
            Some(finals) => finals.race.attempts().collect(),
            None => self.field.finalists(Duration::ZERO),
        };
        if !finalists.contains(&winner) {
            finalists.push(winner);
        }
        let mut ranked: Vec<_> =
            finalists.into_iter().map(|each| (each, self.trial(each, Some(winner)))).collect();
        let winning = &self.field.attempts[winner].configuration;
        ranked.sort_by(|(_, a), (_, b)| by_rank(a, b, winning));
        ranked.into_iter().map(|(position, _)| position).collect()
    }

    pub(crate) fn finalists_to_store(&self) -> Vec<Trial> {
        let Some(winner) = self.winner() else { return Vec::new() };
        let positions = self.positions_to_store(winner, Checked::Fully);
        positions.into_iter().map(|position| self.trial(position, Some(winner))).collect()
    }

    /// Any that is stored may become an answer, so it must be trusted, or at least `checked` so far.
    pub(super) fn positions_to_store(&self, winner: usize, checked: Checked) -> Vec<usize> {
        let mut finalists = self.finalists_in_order(winner);
        finalists.retain(|&each| {
            let attempt = &self.field.attempts[each];
            attempt.checked == checked || self.field.is_trusted(attempt)
        });
        let portable = self.field.first_portable(finalists.iter().copied());
        let kept_anyway = [Some(winner), self.field.default, portable];
        let is_kept = |&(rank, position): &(usize, usize)| {
            rank < STORED_FINALISTS || kept_anyway.contains(&Some(position))
        };
        finalists.into_iter().enumerate().filter(is_kept).map(|(_, position)| position).collect()
    }

    fn trial(&self, position: usize, winner: Option<usize>) -> Trial {
        let attempt = &self.field.attempts[position];
        let Some(finals) = &self.finals else { return attempt.trial(&[]) };
        let mut trial = attempt.trial(finals.race.samples_of(position));
        if let Some(winner) = winner
            && let Some(lag) = finals.race.lag_of_dropped(position, winner)
        {
            let of_winner = self.field.attempts[winner].trial(finals.race.samples_of(winner));
            trial.rescale(of_winner.score() * lag);
        }
        trial
    }

    fn coverage(&self) -> Coverage {
        let (tried, configurations) = (self.field.attempts.len(), self.start.grid.len());
        let end = match self.end {
            _ if tried == configurations => SearchEnd::Complete,
            Some(end) => end,
            None => self.exploration.end(),
        };
        let mut coverage = Coverage::new(tried as u64, configurations as u64, end);
        let timeouts =
            self.field.attempts.iter().filter_map(|each| each.failure.as_ref()?.timeout());
        coverage.timed_out_after_ms = timeouts.min().map(|after| after.as_millis() as u64);
        coverage
    }

    /// Whether the search ended before anything was compared with a reference that nobody declared.
    pub(super) fn lacks_second_opinion(&self) -> bool {
        let is_another = |attempt: &Attempt| !self.start.has_verified(attempt.index);
        let mut others = self.field.attempts.iter().filter(|attempt| is_another(attempt));
        self.field.tally().is_some()
            && self.coverage().end != SearchEnd::Complete
            && others.all(|attempt| attempt.agrees().is_none())
    }

    fn is_provisional(&self) -> bool {
        let is_large = self.start.grid.space().has_params() && !self.field.is_small;
        let has_explored_enough = self.coverage().end != SearchEnd::Budget
            || (is_large && self.field.attempts.len() >= ENOUGH_TRIALS);
        let is_finished = self.finals.as_ref().is_some_and(|finals| {
            (finals.is_confirmed() || !self.field.verifies) && self.is_over()
        });
        !has_explored_enough
            || !is_finished
            || !self.has_sound_timings()
            || self.lacks_second_opinion()
    }

    fn gain(&self) -> Option<Gain> {
        let comparison = self.finals.as_ref()?.race.comparison()?;
        let speedup = comparison.ratio.estimate.exp();
        Some(Gain {
            over: comparison.default.map(|each| self.field.attempts[each].configuration.clone()),
            speedup,
            uncertainty: speedup * comparison.ratio.margin,
            is_real: comparison.is_real,
        })
    }

    fn untried(&self) -> Vec<Trial> {
        let grid = &self.start.grid;
        if grid.len() > LARGEST_LISTED_SPACE {
            return Vec::new();
        }
        let tried: HashSet<_> = self.field.attempts.iter().map(|attempt| attempt.index).collect();
        let mut untried = Vec::new();
        for index in (0..grid.len()).filter(|index| !tried.contains(index)) {
            let (configuration, detail) = (grid.configuration(index), self.start.obstacle(index));
            let status = if detail.is_some() { Status::Failed } else { Status::Untried };
            untried.push(Trial { detail, ..Trial::new(configuration, status) });
        }
        untried
    }
}

/// Names the first three different reasons, each with a configuration that it befell.
fn nothing_worked(brief: &Brief, trials: &[Trial], coverage: Coverage) -> Error {
    let mut seen = HashSet::new();
    let mut reasons = Vec::new();
    for trial in trials {
        if let Some(detail) = &trial.detail
            && reasons.len() < 3
            // One fault may have other numbers in each configuration.
            && seen.insert(detail.replace(|c: char| c.is_ascii_digit(), ""))
        {
            reasons.push(format!("{}: {detail}", trial.configuration));
        }
    }
    if reasons.is_empty() {
        return sizes::none_fits(brief);
    }
    let Coverage { tried, configurations, .. } = coverage;
    let verdict = match coverage.end {
        SearchEnd::Complete => "every configuration failed".into(),
        _ => format!("all {tried} configurations that were tried failed, of {configurations}"),
    };
    let cause = format!("{verdict}; {}", reasons.join("; "));
    Error::new(ErrorKind::NothingWorked, &brief.subject, cause)
}
