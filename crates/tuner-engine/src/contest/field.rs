//! Every configuration that has been tried, and which of them could still win.

use std::time::Duration;

use hwid_core::WorkgroupLimits;
use tuner_space::Explorer;

use super::FINALISTS;
use super::poll::{Poll, Tally};
use crate::preparation::Start;
use crate::sampling::{Attempt, Checked, FEWEST_SAMPLES};
use crate::{Depth, Scores, Standard};

/// A configuration is clearly slow if it takes this many times as long as the best, plus a slack.
const CLEARLY_SLOW: f64 = 3.0;
/// The slack, in nanoseconds, for a sample that another program interrupted. In a small space a
/// wrong verdict is likely to cost the winner, and more samples cost little, so it is generous.
const SLACK_IN_A_SMALL_SPACE: f64 = 50e6;
const SLACK_IN_A_LARGE_SPACE: f64 = 10e6;
/// Earlier times may be from a quieter hour or from another clock, so the fastest new ones get into
/// the final too.
const FRESH_FINALISTS: usize = 2;

/// A configuration that takes less than this share of the best time would make others look slow.
const WELL_AHEAD: f64 = 0.8;

/// An attempt is known by its position in `attempts`, which is the order first tried.
#[derive(Debug)]
pub(super) struct Field {
    pub attempts: Vec<Attempt>,
    /// The attempts that have a time, fastest first.
    ranking: Vec<usize>,
    /// The numbers in the grid of the old record's winner, and of the default.
    incumbent_index: Option<usize>,
    default_index: Option<usize>,
    incumbent: Option<usize>,
    pub default: Option<usize>,
    pub is_small: bool,
    pub is_gpu: bool,
    /// What a score may be past the best by, on top of the factor, and not be clearly slow.
    slack: f64,
    portable_limits: Option<WorkgroupLimits>,
    /// `None` unless the reference is one that nobody declared.
    poll: Option<Poll>,
    pub verifies: bool,
    /// The number in the grid of the default, if the right result is nothing but its output.
    standard_index: Option<usize>,
    first_on_this_clock: usize,
}

impl Field {
    pub(super) fn new(start: &Start) -> Self {
        let is_small = start.grid.len() <= Explorer::SMALL_GRID;
        let (verifies, standard) =
            (start.brief.checks.is_some(), start.setup.verification.standard);
        let needs_poll = verifies && standard == Standard::Undeclared;
        Self {
            is_gpu: start.brief.is_gpu,
            slack: match start.brief.scores {
                Scores::Metric | Scores::ReportedTimes => 0.0,
                Scores::Times if is_small => SLACK_IN_A_SMALL_SPACE,
                Scores::Times => SLACK_IN_A_LARGE_SPACE,
            },
            portable_limits: start.brief.portable_limits,
            poll: needs_poll.then(|| Poll::new(start.grid.len(), is_small)),
            attempts: Vec::new(),
            ranking: Vec::new(),
            incumbent_index: start.incumbent,
            default_index: start.default,
            incumbent: None,
            default: None,
            is_small,
            verifies,
            standard_index: start.default.filter(|_| standard == Standard::Default),
            first_on_this_clock: 0,
        }
    }

    pub(super) fn add(&mut self, attempt: Attempt) {
        let position = self.attempts.len();
        if self.incumbent_index == Some(attempt.index) {
            self.incumbent = Some(position);
        }
        if self.default_index == Some(attempt.index) {
            self.default = Some(position);
        }
        if let Some(time) = attempt.score() {
            let rank = self.ranking.partition_point(|&other| self.score(other) <= time);
            self.ranking.insert(rank, position);
        }
        self.attempts.push(attempt);
    }

    /// Call this once an attempt that had a time has failed.
    pub(super) fn unrank(&mut self, position: usize) {
        self.ranking.retain(|&ranked| ranked != position);
    }

    pub(super) fn has_any_score(&self) -> bool {
        !self.ranking.is_empty()
    }

    pub(super) fn timed_count(&self) -> usize {
        self.ranking.len()
    }

    pub(super) fn best_score(&self) -> Option<f64> {
        self.ranking.first().map(|&fastest| self.score(fastest))
    }

    pub(super) fn is_clearly_slow(&self, score: f64) -> bool {
        self.best_score().is_some_and(|best| score > CLEARLY_SLOW * best + self.slack)
    }

    /// The check that `attempt` needs next, if it is to stay in contention.
    pub(super) fn check_due(&self, attempt: &Attempt) -> Option<Depth> {
        if self.needs_check(attempt) {
            return Some(Depth::Usual);
        }
        (attempt.checked == Checked::Partly && self.is_worth_checking_further(attempt))
            .then_some(Depth::Further)
    }

    fn needs_check(&self, attempt: &Attempt) -> bool {
        self.verifies && attempt.checked == Checked::No
    }

    /// Whether `attempt` should have the further check now, and not only if it is to be stored.
    fn is_worth_checking_further(&self, attempt: &Attempt) -> bool {
        let best = self.fastest_trusted().map_or(f64::INFINITY, |position| self.score(position));
        // Where one has failed it, many will, and each would cost a race if it won.
        self.attempts.iter().any(|each| each.checked == Checked::FailedFurther)
            || self.awaits_a_seconder()
            || attempt.score().is_some_and(|time| time < WELL_AHEAD * best)
    }

    /// The votes on a reference that nobody declared. `None` for any other reference.
    pub(super) fn tally(&self) -> Option<Tally> {
        self.poll.map(|poll| poll.count(&self.attempts))
    }

    /// Whether the output of another configuration is wanted, however slow that is.
    pub(super) fn needs_votes(&self) -> bool {
        self.tally().is_some_and(Tally::is_open) || self.awaits_a_seconder()
    }

    /// Whether the right result is a declared default's output, and every other configuration that
    /// was compared contradicts it. Either side may then be the wrong one.
    pub(super) fn has_lone_default(&self) -> bool {
        self.awaits_a_seconder() && self.attempts.iter().any(|each| each.agrees() == Some(false))
    }

    fn awaits_a_seconder(&self) -> bool {
        let Some(default) = self.standard_index else { return false };
        let mut others = self.attempts.iter().filter(|attempt| attempt.index != default);
        !others.any(|each| {
            each.agrees() == Some(true) && (each.checked == Checked::Fully || each.agreed_earlier)
        })
    }

    /// The fastest attempt that can be launched at once, to keep the device warm with.
    pub(super) fn fastest_launched(&self) -> Option<usize> {
        self.ranking.iter().copied().find(|&position| self.attempts[position].is_warm)
    }

    /// The first of `positions` that programs with lower limits can launch, if there are such limits. A
    /// record keeps that one for them.
    pub(super) fn first_portable(
        &self,
        mut positions: impl Iterator<Item = usize>,
    ) -> Option<usize> {
        let limits = self.portable_limits?;
        positions.find(|&position| self.attempts[position].is_within(limits))
    }

    /// What a check of `attempt` is expected to take from the budget. Reading the output back can
    /// cost far more than the launch, and costs the same in every configuration.
    pub(super) fn cost_of_check(&self, attempt: &Attempt) -> Duration {
        let checked = self.fastest_trusted().and_then(|each| self.attempts[each].check_cost);
        self.cost_of_launch(attempt).max(checked.unwrap_or_default())
    }

    /// What one more launch of `attempt` is expected to take from the budget. If it has had only
    /// one, that may have been mostly the driver's compiling, so the overhead of the others counts.
    fn cost_of_launch(&self, attempt: &Attempt) -> Duration {
        let overhead_of = |&position: &usize| {
            let other = &self.attempts[position];
            Some(other.launch_cost?.saturating_sub(other.launch_time()?))
        };
        let fastest = self.ranking.iter().take(FINALISTS);
        match (attempt.launch_time(), fastest.chain(&self.default).filter_map(overhead_of).min()) {
            (Some(time), Some(overhead)) if attempt.samples.len() == 1 && attempt.is_warm => {
                attempt.expected_cost().min(time.saturating_add(overhead))
            }
            _ => attempt.expected_cost(),
        }
    }

    /// The fastest attempt that has passed whatever check there is.
    pub(super) fn fastest_trusted(&self) -> Option<usize> {
        self.ranking.iter().copied().find(|&position| self.is_trusted(&self.attempts[position]))
    }

    /// Whether it has passed all checks, as far as there are any.
    pub(super) fn is_trusted(&self, attempt: &Attempt) -> bool {
        !self.verifies || attempt.checked == Checked::Fully
    }

    /// Whether the old winner and the default have been tried, as far as there are any.
    pub(super) fn has_all_holders(&self) -> bool {
        self.incumbent.is_some() == self.incumbent_index.is_some()
            && self.default.is_some() == self.default_index.is_some()
    }

    /// The old winner and the default, as far as they work, and the faster first. Only the final can
    /// unseat them.
    pub(super) fn holders(&self) -> Vec<usize> {
        let mut holders: Vec<_> = self.incumbent.into_iter().chain(self.default).collect();
        holders.dedup();
        holders.retain(|&position| self.attempts[position].score().is_some());
        holders.sort_by(|&a, &b| self.score(a).total_cmp(&self.score(b)));
        holders
    }

    /// The winner for as long as the final has shown nothing.
    pub(super) fn winner_unraced(&self) -> Option<usize> {
        match self.holders().first() {
            Some(&holder) => (!self.needs_check(&self.attempts[holder])).then_some(holder),
            None => self.fastest_trusted(),
        }
    }

    /// The holders, and then the attempts that could beat them, fastest first.
    pub(super) fn contenders(&self) -> Vec<usize> {
        let in_reach =
            self.ranking.iter().take_while(|&&each| !self.is_clearly_slow(self.score(each)));
        let fastest = in_reach.clone().take(if self.is_small { usize::MAX } else { FINALISTS });
        let portable = self.first_portable(in_reach.clone().copied());
        let fresh = in_reach
            .filter(|&&each| each >= self.first_on_this_clock && !self.attempts[each].is_reused)
            .take(FRESH_FINALISTS);
        let mut contenders = self.holders();
        for position in fastest.chain(fresh).copied().chain(portable) {
            if !contenders.contains(&position) {
                contenders.push(position);
            }
        }
        contenders
    }

    /// The contenders, less the slowest of them while a final would not fit into `time`.
    pub(super) fn finalists(&self, time: Duration) -> Vec<usize> {
        let mut finalists = self.contenders();
        let fewest = self.holders().len() + 1;
        while finalists.len() > fewest
            && self.cost_of_final(&finalists, FEWEST_SAMPLES as u32) > time
        {
            finalists.pop();
        }
        finalists
    }

    /// Whether anything is faster than the holders.
    pub(super) fn has_challenger(&self) -> bool {
        self.ranking.first() != self.holders().first()
    }

    /// Call this when the clock changes, after which the times so far compare badly with new ones.
    pub(super) fn note_clock_change(&mut self) {
        self.first_on_this_clock = self.attempts.len();
    }

    pub(super) fn cost_of_final(&self, finalists: &[usize], rounds: u32) -> Duration {
        let usual_build = self.attempts.iter().rev().find_map(|attempt| attempt.build_time);
        let mut total = Duration::ZERO;
        for &position in finalists {
            let attempt = &self.attempts[position];
            let launches = attempt.repeats.saturating_mul(rounds);
            total = total.saturating_add(self.cost_of_launch(attempt).saturating_mul(launches));
            if self.needs_check(attempt) {
                total = total.saturating_add(self.cost_of_check(attempt));
            }
            if !attempt.is_built {
                total = total.saturating_add(usual_build.unwrap_or_default());
            }
        }
        total
    }

    fn score(&self, position: usize) -> f64 {
        self.attempts[position].score().unwrap_or(f64::INFINITY)
    }
}
