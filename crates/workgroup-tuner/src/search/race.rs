//! Decides, from the samples so far, who is out, who leads, and how sure that is.

use std::cmp::Reverse;

use tuner_cache::WorkgroupSize;

use super::stats::{self, Interference, Lag, ROBUST_ROUNDS};
use crate::{Candidate, Failure, Gain, Status};

/// Sizes this close to the leader are tied with it.
const TIE: f64 = 0.01;
/// The default stays unless it is at least this much slower.
const WORTHWHILE: f64 = 0.02;
/// Within this factor, the fastest samples of two sizes cannot tell them apart.
const CLEAR_LOSS: f64 = 1.15;
/// On a shared device, sizes this close are kept until their fastest samples can tell them apart.
const CLOSE: f64 = 0.12;
/// The risk of dropping a size for what was only interference.
const RISK: f64 = 0.003;
/// Widens a margin that is looked at every round, against whichever size was luckiest.
const CAUTION: f64 = 1.6;
/// Rounds before differences of a few percent are believed.
pub(super) const MIN_ROUNDS: usize = 8;
/// Rounds that the winner and the default get at least, for the sake of the figures.
pub(super) const REPORTED_ROUNDS: usize = 6;

#[derive(Debug, PartialEq)]
pub(super) enum State {
    Untried,
    Racing,
    Dropped,
    Out(Failure),
}

#[derive(Debug)]
pub(super) struct Entrant {
    /// `None` for the driver's own choice, which cannot win.
    pub size: Option<WorkgroupSize>,
    pub state: State,
    /// Nanoseconds for one launch, one for each round.
    pub samples: Vec<f64>,
}

#[derive(Debug)]
pub(super) struct Race {
    pub entrants: Vec<Entrant>,
    /// The entrant to beat.
    pub default: Option<usize>,
    /// Whether other programs are using the device. Sizes that tie then may differ widely
    /// otherwise.
    pub is_shared: bool,
}

impl Race {
    /// The sizes that are timed and can still win.
    fn contenders(&self) -> impl Iterator<Item = usize> + Clone {
        (0..self.entrants.len()).filter(|&at| {
            let entrant = &self.entrants[at];
            entrant.state == State::Racing && entrant.size.is_some() && !entrant.samples.is_empty()
        })
    }

    fn lag(&self, at: usize, behind: usize) -> Lag {
        Lag::between(&self.entrants[at].samples, &self.entrants[behind].samples)
    }

    /// The contender whose worst comparison is best.
    fn leader(&self) -> Option<usize> {
        let worst =
            |at| self.contenders().map(|rival| self.lag(at, rival).estimate).fold(0.0, f64::max);
        self.contenders()
            .map(|at| (at, worst(at)))
            .min_by(|a, b| a.1.total_cmp(&b.1))
            .map(|best| best.0)
    }

    /// The typical winner, unless the device is shared and a close rival is far faster at its best,
    /// which is when it had the device to itself.
    pub(super) fn winner(&self) -> Option<usize> {
        let typical = self.typical_winner()?;
        let at_best = |at: usize| stats::second_fastest(&self.entrants[at].samples);
        let is_better_alone = |&at: &usize| {
            self.is_shared
                && self.lag(at, typical).estimate < CLOSE
                && at_best(at) * CLEAR_LOSS < at_best(typical)
        };
        self.contenders()
            .filter(is_better_alone)
            .min_by(|&a, &b| at_best(a).total_cmp(&at_best(b)))
            .or(Some(typical))
    }

    /// Whether more rounds might yet catch a moment in which the device is free.
    pub(super) fn awaits_quiet(&self, rounds: usize) -> bool {
        self.is_shared && rounds < 2 * ROBUST_ROUNDS
    }

    /// The default unless it is clearly beaten. Among ties, the fewest invocations, then the
    /// widest.
    fn typical_winner(&self) -> Option<usize> {
        let leader = self.leader()?;
        let is_unbeaten = |&at: &usize| {
            self.contenders().any(|other| other == at) && !self.lag(at, leader).exceeds(WORTHWHILE)
        };
        self.default.filter(is_unbeaten).or_else(|| {
            let tied = self.contenders().filter(|&at| self.lag(at, leader).estimate <= TIE);
            tied.min_by_key(|&at| {
                self.entrants[at].size.map(|size| (size.invocations(), Reverse(size)))
            })
        })
    }

    /// How much slower than the best contender the winner could be.
    pub(super) fn doubt(&self) -> f64 {
        let Some(winner) = self.winner() else { return 0.0 };
        let lags =
            self.contenders().filter(|&rival| rival != winner).map(|rival| self.lag(winner, rival));
        // A lucky lead must not excuse a wide margin.
        lags.map(|lag| {
            (lag.estimate + lag.margin).max(lag.estimate + CAUTION * lag.margin - WORTHWHILE)
        })
        .fold(0.0, f64::max)
    }

    /// How much slower the fastest sample of `at` is than that of `rival`, as a factor.
    fn slowdown(&self, at: usize, rival: usize) -> f64 {
        stats::fastest(&self.entrants[at].samples) / stats::fastest(&self.entrants[rival].samples)
    }

    /// Whether a rival was far faster at its best. The winner may then only be the best under load.
    pub(super) fn is_contested(&self, rounds: usize) -> bool {
        let is_rivalled =
            |winner| self.contenders().any(|rival| self.slowdown(winner, rival) > CLEAR_LOSS);
        rounds < ROBUST_ROUNDS && self.winner().is_some_and(is_rivalled)
    }

    /// Called after each round. A size must lose both round by round and at its best.
    pub(super) fn drop_losers(&mut self, rounds: usize) {
        let Some(leader) = self.leader() else { return };
        let interference =
            Interference::of(self.entrants.iter().map(|entrant| &entrant.samples[..]));
        for at in 0..self.entrants.len() {
            if self.entrants[at].state != State::Racing {
                continue;
            }
            let (lag, slowdown) = (self.lag(at, leader), self.slowdown(at, leader));
            // The root leaves room for interference that no sample has yet escaped.
            let is_hopeless = rounds >= 2
                && slowdown.min(lag.estimate.exp()) > CLEAR_LOSS
                && interference.chance(slowdown.sqrt(), rounds) < RISK;
            let is_beaten = rounds >= MIN_ROUNDS
                && lag.estimate - CAUTION * lag.margin
                    > if self.default == Some(at) { WORTHWHILE } else { TIE }
                && (slowdown * CLEAR_LOSS > 1.0 || rounds >= ROBUST_ROUNDS);
            // The gain needs a few samples of the default, however slow that is.
            let is_needed = self.default == Some(at) && rounds < REPORTED_ROUNDS;
            let is_spared = self.is_shared && lag.estimate - lag.margin < CLOSE;
            if (is_hopeless || is_beaten) && !is_needed && !is_spared {
                self.entrants[at].state = State::Dropped;
            }
        }
    }

    /// Whether every size that still raced has failed, and left only those that it had beaten.
    pub(super) fn has_only_dropped(&self) -> bool {
        self.contenders().next().is_none()
            && self.entrants.iter().any(|e| e.state == State::Dropped && e.size.is_some())
    }

    pub(super) fn gain(&self, winner: usize) -> Option<Gain> {
        let default = self.default.filter(|&at| self.entrants[at].is_timed())?;
        let lag = if default == winner {
            Lag { estimate: 0.0, margin: 0.0 }
        } else {
            self.lag(default, winner)
        };
        let speedup = lag.estimate.exp();
        Some(Gain {
            over: self.entrants[default].size,
            speedup,
            uncertainty: speedup * lag.margin,
            is_real: lag.exceeds(WORTHWHILE),
        })
    }

    /// Fastest first.
    pub(super) fn candidates(&self) -> Vec<Candidate> {
        let mut candidates: Vec<_> = self.entrants.iter().filter_map(Entrant::candidate).collect();
        candidates.sort_by_key(|candidate| {
            (candidate.median_ns.is_none(), candidate.median_ns, candidate.size)
        });
        candidates
    }
}

impl Entrant {
    fn is_timed(&self) -> bool {
        matches!(self.state, State::Racing | State::Dropped) && !self.samples.is_empty()
    }

    fn candidate(&self) -> Option<Candidate> {
        let (status, detail) = match &self.state {
            State::Out(failure @ Failure::WrongResult(_)) => (Status::WrongResult, Some(failure)),
            State::Out(failure) => (Status::Failed, Some(failure)),
            _ if self.is_timed() => (Status::Ok, None),
            _ => (Status::Untried, None),
        };
        let nanoseconds = |statistic: fn(&[f64]) -> f64| {
            self.is_timed().then(|| statistic(&self.samples).round() as u64)
        };
        Some(Candidate {
            size: self.size?,
            status,
            median_ns: nanoseconds(stats::median),
            spread_ns: nanoseconds(stats::spread),
            samples: self.samples.len() as u32,
            detail: detail.map(|failure| hwid_core::text::excerpt(&failure.to_string(), 400)),
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn on_a_shared_device_a_close_rival_that_is_far_faster_at_its_best_wins() {
        let entrant = |x, sample: fn(usize) -> f64| Entrant {
            size: WorkgroupSize::new([x, 1, 1]),
            state: State::Racing,
            samples: (0..60).map(sample).collect(),
        };
        let entrants = vec![
            entrant(16, |_| 250.0),
            entrant(64, |round| if round % 20 == 0 { 150.0 } else { 265.0 }),
        ];
        let mut race = Race { entrants, default: None, is_shared: false };
        assert_eq!(race.winner(), Some(0));
        race.is_shared = true;
        race.drop_losers(60);
        assert_eq!(race.winner(), Some(1));
    }
}
