//! The search, as a machine that advances by one sample at a time.

mod clock;
mod load;
mod race;
mod stats;

use std::time::Duration;

use clock::Clock;
use load::Load;
use race::{Entrant, MIN_ROUNDS, REPORTED_ROUNDS, Race, State};

use tuner_cache::{Finalist, Record, Timer, WorkgroupSize};

use crate::{Candidate, Failure, Job, Outcome, Setup, TuneError};

/// The search ends once the winner is surely within this of the best.
const SETTLED: f64 = 0.025;
/// After [`PATIENCE`], it settles for this. A result in more doubt is provisional.
const ACCEPTABLE: f64 = 0.05;
/// In time on the device.
const PATIENCE: Duration = Duration::from_millis(400);
/// Timings that are still noisy after this, or a tenth of a larger budget, are given up on.
const LEAST_EFFORT: Duration = Duration::from_secs(3);
const MAX_ROUNDS: usize = 240;
const CONFIRMATIONS: usize = 2;
const FINALISTS: usize = 4;

#[derive(Debug)]
pub(crate) struct Search {
    race: Race,
    clock: Clock,
    /// `None` unless the device is the CPU.
    load: Option<Load>,
    /// The entrants that this round has yet to sample, last first.
    queue: Vec<usize>,
    rounds: usize,
    effort: Duration,
    order: fastrand::Rng,
    pub is_finished: bool,
}

impl Search {
    pub(crate) fn new(
        job: &Job,
        setup: &Setup,
        sizes: Vec<(WorkgroupSize, Option<String>)>,
        budget: Duration,
    ) -> Self {
        let entrant = |size, state| Entrant { size, state, samples: Vec::new() };
        let state = |obstacle: Option<String>| {
            obstacle.map_or(State::Untried, |reason| State::Out(Failure::Failed(reason)))
        };
        let mut entrants: Vec<_> = sizes
            .into_iter()
            .map(|(size, obstacle)| entrant(Some(size), state(obstacle)))
            .collect();
        if job.default.is_none() && setup.has_automatic_size {
            entrants.push(entrant(None, State::Racing));
        }
        let default = entrants.iter().position(|entrant| entrant.size == job.default);
        let mut search = Self {
            race: Race { entrants, default, is_shared: false },
            load: job.query.target().is_software().then(Load::default),
            clock: Clock::new(setup.has_device_clock, setup.launches.into()),
            queue: Vec::new(),
            rounds: 0,
            effort: LEAST_EFFORT.max(budget / 10),
            order: fastrand::Rng::with_seed(1),
            is_finished: false,
        };
        search.start_round();
        search
    }

    /// Takes one sample, checking its size first if it is new.
    pub(crate) fn advance(&mut self, job: &mut Job) {
        if let Some(at) = self.queue.pop() {
            match self.sample(job, at) {
                Ok(time) => self.race.entrants[at].samples.push(time),
                Err(Failure::BadClock) if self.clock.timer == Timer::Device => {
                    self.clock.fall_back_to_wall();
                    return self.restart();
                }
                Err(failure) => self.race.entrants[at].state = State::Out(failure),
            }
        }
        if let Some(load) = &mut self.load {
            load.look();
            self.race.is_shared = load.is_shared();
        }
        if !self.queue.is_empty() {
            return;
        }
        self.rounds += 1;
        if self.race.has_only_dropped() {
            return self.restart();
        }
        self.race.drop_losers(self.rounds);
        self.is_finished = self.has_heard_enough() && self.confirm_winner(job);
        self.start_round();
    }

    fn sample(&mut self, job: &mut Job, at: usize) -> Result<f64, Failure> {
        let entrant = &mut self.race.entrants[at];
        if let (State::Untried, Some(size)) = (&entrant.state, entrant.size) {
            self.clock.launches += 1;
            job.runner.check(size)?;
            entrant.state = State::Racing;
        }
        self.clock.sample(&mut *job.runner, entrant.size)
    }

    /// Checks the winner again, because a race in a kernel need not show on every launch.
    fn confirm_winner(&mut self, job: &mut Job) -> bool {
        let Some((at, size)) = self.winner().filter(|_| job.runner.verifies()) else {
            return true;
        };
        let failure = (0..CONFIRMATIONS).find_map(|_| {
            self.clock.launches += 1;
            job.runner.check(size).err()
        });
        let Some(failure) = failure else { return true };
        self.race.entrants[at].state = State::Out(failure);
        self.restart();
        false
    }

    /// Forgets every sample, but not which sizes are checked or out.
    fn restart(&mut self) {
        for entrant in &mut self.race.entrants {
            entrant.samples.clear();
            if entrant.state == State::Dropped {
                entrant.state = State::Racing;
            }
        }
        self.rounds = 0;
        self.start_round();
    }

    fn start_round(&mut self) {
        let is_in =
            |&at: &usize| matches!(self.race.entrants[at].state, State::Untried | State::Racing);
        self.queue = (0..self.race.entrants.len()).rev().filter(is_in).collect();
        // The first round goes from the likeliest. Later ones are shuffled, so that no size always
        // follows the same one.
        if self.rounds > 0 {
            self.order.shuffle(&mut self.queue);
        }
    }

    fn has_heard_enough(&self) -> bool {
        let racing =
            self.race.entrants.iter().filter(|entrant| entrant.state == State::Racing).count();
        if self.race.winner().is_none() || (racing == 1 && self.rounds >= REPORTED_ROUNDS) {
            return true;
        }
        let enough = if self.clock.measured < PATIENCE { SETTLED } else { ACCEPTABLE };
        let is_settled = self.race.doubt() <= enough
            && !self.race.is_contested(self.rounds)
            && !self.race.awaits_quiet(self.rounds);
        let is_futile = self.rounds >= MAX_ROUNDS
            || (self.rounds >= 3 * MIN_ROUNDS && self.clock.measured >= self.effort);
        (self.rounds >= MIN_ROUNDS && is_settled) || is_futile
    }

    /// The entrant that would win now, and its size.
    pub(crate) fn winner(&self) -> Option<(usize, WorkgroupSize)> {
        let at = self.race.winner()?;
        Some((at, self.race.entrants[at].size?))
    }

    /// The size of the next sample.
    pub(crate) fn next(&self) -> Option<WorkgroupSize> {
        self.race.entrants[*self.queue.last()?].size
    }

    /// How many sizes are untried, still racing, and in all.
    pub(crate) fn counts(&self) -> [usize; 3] {
        let sizes = || self.race.entrants.iter().filter(|entrant| entrant.size.is_some());
        let count = |state| sizes().filter(|entrant| entrant.state == state).count();
        [count(State::Untried), count(State::Racing), sizes().count()]
    }

    /// The record so far, and its outcome but for where that came from.
    pub(crate) fn result(&self, job: &Job) -> Result<(Record, Outcome), TuneError> {
        let candidates = self.race.candidates();
        let Some((winner, size)) = self.winner() else {
            return Err(no_candidate(job, &candidates));
        };
        let is_kept = |(rank, candidate): &(usize, &Candidate)| {
            *rank < FINALISTS || [Some(size), job.default].contains(&Some(candidate.size))
        };
        let finalist = |(_, c): (_, &Candidate)| {
            Some(Finalist::new(c.size, c.median_ns?, c.spread_ns?, c.samples))
        };
        let mut record = Record::new(&job.query, size);
        record.finalists =
            candidates.iter().enumerate().filter(is_kept).filter_map(finalist).collect();
        record.timer = self.clock.timer;
        record.verified = job.runner.verifies();
        record.provisional = !self.is_finished
            || self.race.doubt() > ACCEPTABLE
            || self.race.is_contested(self.rounds);
        let outcome = Outcome {
            launches: self.clock.launches,
            candidates,
            gain: self.race.gain(winner),
            under_load: self.race.is_shared,
            ..Outcome::of_record(&record)
        };
        Ok((record, outcome))
    }
}

fn no_candidate(job: &Job, candidates: &[Candidate]) -> TuneError {
    let mut reasons: Vec<_> =
        candidates.iter().filter_map(|c| Some((c.size, c.detail.as_ref()?))).collect();
    reasons.dedup_by_key(|(_, reason)| *reason);
    let reasons: Vec<_> =
        reasons.iter().take(3).map(|(size, reason)| format!("{size}: {reason}")).collect();
    let limits = job.query.limits();
    TuneError::NoCandidate(match reasons.is_empty() {
        true => format!(
            "{}: no workgroup size covers {:?} work items within the device's limits of {} invocations and {} workgroups an axis",
            job.subject,
            job.query.items(),
            limits.max_invocations,
            limits.max_groups
        ),
        false => format!("{}: every candidate failed; {}", job.subject, reasons.join("; ")),
    })
}
