//! Decides, from the samples so far, who is out, who leads, and how sure that is.

use std::cmp::Reverse;

use hwid_core::WorkgroupSize;

use super::field::Field;
use super::precision::Precision;
use crate::outcome::WORTHWHILE;
use crate::sampling::FEWEST_SAMPLES;
use crate::sampling::stats::{self, Interference, LogRatio, ROBUST_ROUNDS};

/// Entrants this close to the leader are tied with it.
const TIE: f64 = 0.01;
/// Within this factor, the fastest samples of two entrants cannot tell them apart.
const CLEAR_LOSS: f64 = 1.15;
/// The risk of dropping an entrant for what was only interference.
const RISK: f64 = 0.003;
/// Widens a margin that is looked at every round, against whichever entrant was luckiest.
const CAUTION: f64 = 1.6;
const CAUTION_FOR_EACH_DOUBLING: f64 = 0.15;
/// An undisturbed GPU's times spread by much less than this share of their median.
const ERRATIC: f64 = 0.2;
/// The rounds before differences of a few percent are believed.
pub(super) const MIN_ROUNDS: usize = 8;
/// The rounds that the winner and the default get at least, for the sake of the figures.
pub(super) const REPORTED_ROUNDS: usize = 6;

#[derive(Debug, PartialEq)]
enum State {
    Racing,
    /// It has lost, and its samples stand.
    Dropped,
    /// It has failed.
    Withdrawn,
}

#[derive(Debug)]
pub(super) struct Entrant {
    /// Its position in the field. `None` for the driver's own choice of size, which cannot win.
    pub attempt: Option<usize>,
    /// Its size, if that is all that tells it from the others.
    bare_size: Option<WorkgroupSize>,
    state: State,
    /// Its time from this search's exploring. It is infinite if there is none.
    explored: f64,
    /// The score of one launch, from each round.
    pub samples: Vec<f64>,
}

impl Entrant {
    pub(super) fn of(field: &Field, position: usize) -> Self {
        let attempt = &field.attempts[position];
        let explored = match attempt.score() {
            Some(time) if !attempt.is_reused => time,
            _ => f64::INFINITY,
        };
        let configuration = &attempt.configuration;
        let bare_size = configuration.params.is_empty().then_some(configuration.workgroup_size);
        Self { attempt: Some(position), bare_size, explored, ..Self::automatic() }
    }

    pub(super) fn automatic() -> Self {
        Self {
            attempt: None,
            bare_size: None,
            state: State::Racing,
            explored: f64::INFINITY,
            samples: Vec::new(),
        }
    }
}

/// How the winner compares with the default.
pub(super) struct Lead {
    /// The default's position in the field. `None` for the driver's own choice.
    pub default: Option<usize>,
    pub ratio: LogRatio,
    pub is_real: bool,
}

/// An entrant is known by its position in `entrants`.
#[derive(Debug)]
pub(super) struct Race {
    pub entrants: Vec<Entrant>,
    /// The entrant to beat.
    pub default: Option<usize>,
    /// How far the default was behind the leader when it was dropped.
    gain_at_drop: Option<LogRatio>,
    precision: Precision,
}

impl Race {
    pub(super) fn new(
        entrants: Vec<Entrant>,
        default: Option<usize>,
        precision: Precision,
    ) -> Self {
        Self { entrants, default, gain_at_drop: None, precision }
    }

    /// The entrants that are still sampled.
    pub(super) fn racing(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.entrants.len()).filter(|&at| self.entrants[at].state == State::Racing)
    }

    /// Those of them that can win.
    pub(super) fn contenders(&self) -> impl Iterator<Item = usize> + Clone {
        self.racing().filter(|&at| self.entrants[at].attempt.is_some())
    }

    /// The position in the field of each entrant that has not failed.
    pub(super) fn attempts(&self) -> impl Iterator<Item = usize> {
        let standing = self.entrants.iter().filter(|entrant| entrant.state != State::Withdrawn);
        standing.filter_map(|entrant| entrant.attempt)
    }

    /// The samples of the attempt at `position`, of which there are none if it is not in the race.
    pub(super) fn samples_of(&self, position: usize) -> &[f64] {
        let entrant = self.entrants.iter().find(|entrant| entrant.attempt == Some(position));
        entrant.map_or(&[], |entrant| &entrant.samples)
    }

    /// By what factor the attempt at `position` trailed the winner round by round, if it was dropped.
    /// It has only the early rounds, in which the machine may have been faster or slower for all, so
    /// its own median cannot be set beside the winner's.
    ///
    /// The factor is at least 1. The winner may have had bad luck in those rounds, but it has held
    /// its own against whoever beat this one.
    pub(super) fn lag_of_dropped(&self, position: usize, winner: usize) -> Option<f64> {
        let at = self.entrants.iter().position(|entrant| entrant.attempt == Some(position))?;
        let (own, of_winner) = (self.samples_of(position), self.samples_of(winner));
        if self.entrants[at].state != State::Dropped || own.is_empty() || of_winner.is_empty() {
            return None;
        }
        let lag = match self.comparison() {
            Some(comparison) if self.default == Some(at) => comparison.ratio,
            _ => self.precision.as_measured(self.precision.ratio(own, of_winner)),
        };
        Some(lag.estimate.exp().max(1.0))
    }

    pub(super) fn withdraw(&mut self, attempt: Option<usize>) {
        let Some(at) = self.entrants.iter().position(|each| each.attempt == attempt) else {
            return;
        };
        self.entrants[at].state = State::Withdrawn;
        self.entrants[at].samples.clear();
        if self.default == Some(at) {
            self.default = None;
        }
    }

    /// The default, unless another has shown a gain over it. `None` while any contender, or the
    /// default, has too few samples.
    ///
    /// Among sizes that tie, the one with the fewest invocations wins, and then the widest. That
    /// way a noisy machine tends to give the same answer each time.
    pub(super) fn winner(&self) -> Option<usize> {
        let has_samples = |at: usize| self.entrants[at].samples.len() >= FEWEST_SAMPLES;
        if !self.contenders().chain(self.default).all(has_samples) {
            return None;
        }
        let leader = self.leader()?;
        let default = self.default.filter(|&at| self.entrants[at].attempt.is_some());
        let may_win = |at| default.is_none_or(|default| self.beats(at, default));
        if !may_win(leader) {
            return default;
        }
        if self.entrants[leader].bare_size.is_none() {
            return Some(leader);
        }
        let tied = self.contenders().filter(|&at| self.ratio(at, leader).estimate <= TIE);
        tied.filter(|&at| may_win(at)).min_by_key(|&at| {
            self.entrants[at].bare_size.map(|size| (size.invocations(), Reverse(size)))
        })
    }

    /// How much slower than the best contender the winner could be.
    pub(super) fn doubt(&self) -> f64 {
        let Some(winner) = self.winner() else { return f64::INFINITY };
        let mut doubt = 0.0f64;
        for rival in self.contenders().filter(|&rival| rival != winner) {
            let LogRatio { estimate, margin } = self.ratio(winner, rival);
            let cautious = estimate + CAUTION * margin;
            // On the CPU, the second bound only keeps a lucky lead from excusing a wide margin.
            let allowance = if self.precision.is_strict { 0.0 } else { WORTHWHILE };
            doubt = doubt.max(estimate + margin).max(cautious - allowance);
        }
        doubt
    }

    /// Whether the winner's own times scatter more than those of an undisturbed GPU do. It may then
    /// have won by luck.
    pub(super) fn is_erratic(&self) -> bool {
        if !self.precision.is_strict {
            return false;
        }
        let Some(winner) = self.winner() else { return false };
        let samples = &self.entrants[winner].samples;
        stats::spread(samples) > ERRATIC * stats::median(samples)
    }

    /// Whether a rival was far faster at its best. The winner may then only be the best under load.
    pub(super) fn is_contested(&self, rounds: usize) -> bool {
        let is_rivalled =
            |winner| self.contenders().any(|rival| self.slowdown(winner, rival) > CLEAR_LOSS);
        rounds < ROBUST_ROUNDS && self.winner().is_some_and(is_rivalled)
    }

    /// Call this after each round. An entrant must lose both round by round and at its best.
    pub(super) fn drop_losers(&mut self, rounds: usize) {
        let Some(leader) = self.leader() else { return };
        let interference =
            Interference::of(self.entrants.iter().map(|entrant| &entrant.samples[..]));
        for at in self.racing().collect::<Vec<_>>() {
            let is_default = self.default == Some(at);
            // The gain needs a few samples of the default, however slow that is.
            if is_default && rounds < REPORTED_ROUNDS {
                continue;
            }
            let has_lost = self.is_hopeless(at, leader, rounds, &interference)
                || self.is_beaten(at, leader, rounds);
            // A default that is dropped gets no more samples, so the gain must be shown by then.
            let may_drop = !is_default || self.shows_gain(leader, at);
            if has_lost && may_drop {
                self.entrants[at].state = State::Dropped;
                if is_default {
                    self.gain_at_drop = Some(self.ratio(at, leader));
                }
            }
        }
    }

    /// Whether `at` is so far behind `leader` that a few rounds are enough to tell.
    fn is_hopeless(
        &self,
        at: usize,
        leader: usize,
        rounds: usize,
        interference: &Interference,
    ) -> bool {
        if rounds < 2 {
            return false;
        }
        let at_its_best = self.slowdown(at, leader);
        let round_by_round = self.ratio(at, leader).estimate.exp();
        // One that was fast while exploring has probably just been unlucky since.
        let while_exploring =
            self.entrants[at].explored / stats::fastest(&self.entrants[leader].samples);
        let least_slowdown = at_its_best.min(while_exploring).min(round_by_round);
        // Every sample so far may have been slowed by another program, so only half of the
        // slowdown counts, on a log scale.
        least_slowdown > CLEAR_LOSS && interference.chance(at_its_best.sqrt(), rounds) < RISK
    }

    /// Whether many rounds show that `at` is behind `leader`, if only by a little.
    fn is_beaten(&self, at: usize, leader: usize, rounds: usize) -> bool {
        let threshold = if self.default == Some(at) { WORTHWHILE } else { TIE };
        let LogRatio { estimate, margin } = self.ratio(at, leader);
        let trails = estimate - CAUTION * margin > threshold;
        // One that is far faster at its best may trail only under load, so it gets more rounds.
        let is_far_faster_at_its_best = self.slowdown(at, leader) <= 1.0 / CLEAR_LOSS;
        let rounds_needed = if is_far_faster_at_its_best { ROBUST_ROUNDS } else { MIN_ROUNDS };
        trails && rounds >= rounds_needed
    }

    /// `None` without a winner and a default.
    pub(super) fn comparison(&self) -> Option<Lead> {
        let (winner, default) = (self.winner()?, self.default?);
        // The winner shares only the early rounds with a dropped default. If it was unlucky in
        // those, the gain of the leader at that time is the better figure, as the winner is no slower.
        let ratio = match self.gain_at_drop {
            Some(earlier) if !self.shows_gain(winner, default) => earlier,
            _ => self.ratio(default, winner),
        };
        let measured = self.precision.as_measured(ratio);
        // A gain that is worth having only once the cost of launching is taken out is not claimed.
        let is_worthwhile = measured.estimate > WORTHWHILE;
        Some(Lead {
            default: self.entrants[default].attempt,
            ratio: measured,
            is_real: self.beats(winner, default) && is_worthwhile,
        })
    }

    /// A default is dropped only for a gain that the leader has shown, and later leaders are no slower.
    fn beats(&self, at: usize, default: usize) -> bool {
        self.gain_at_drop.is_some() || self.shows_gain(at, default)
    }

    /// Whether the samples show that `at` is faster than `default` by enough to matter.
    fn shows_gain(&self, at: usize, default: usize) -> bool {
        let LogRatio { estimate, margin } = self.ratio(default, at);
        let samples = self.entrants[at].samples.len().min(self.entrants[default].samples.len());
        // The medians are what a result shows, so they must not say the opposite.
        let median = |at: usize| stats::median(&self.entrants[at].samples[..samples]);
        if median(at) >= median(default) {
            return false;
        }
        // A few samples can agree by chance, so they can show only a wide gap.
        let least = if samples < REPORTED_ROUNDS { CLEAR_LOSS.ln() } else { WORTHWHILE };
        // The more entrants there are, the luckier the luckiest of them is.
        let doublings = (self.entrants.len() as f64 / 2.0).log2().max(0.0);
        estimate > least && estimate > (CAUTION + CAUTION_FOR_EACH_DOUBLING * doublings) * margin
    }

    /// The contender whose worst comparison is best.
    fn leader(&self) -> Option<usize> {
        let worst =
            |at| self.contenders().map(|rival| self.ratio(at, rival).estimate).fold(0.0, f64::max);
        let ranked = self.contenders().map(|at| (at, worst(at)));
        let (leader, _) = ranked.min_by(|a, b| a.1.total_cmp(&b.1))?;
        Some(leader)
    }

    fn ratio(&self, at: usize, rival: usize) -> LogRatio {
        if at == rival {
            return LogRatio { estimate: 0.0, margin: 0.0 };
        }
        self.precision.ratio(&self.entrants[at].samples, &self.entrants[rival].samples)
    }

    /// How much slower the fastest sample of `at` is than that of `rival`, as a factor.
    fn slowdown(&self, at: usize, rival: usize) -> f64 {
        stats::fastest(&self.entrants[at].samples) / stats::fastest(&self.entrants[rival].samples)
    }
}
