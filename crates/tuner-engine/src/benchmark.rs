//! Times one configuration with the search's own meter, and without a search.

use std::collections::VecDeque;
use std::time::Duration;

use hwid_core::Configuration;
use hwid_core::text::{count, excerpt};
use tuner_cache::{Record, Timer};

use crate::preparation::{Preparation, Start};
use crate::sampling::{Action, Attempt, Checked, Meter, Reading, stats};
use crate::sizes;
use crate::{
    Brief, Depth, Disturbance, Done, Error, ErrorKind, Failure, MetricReading, Scores, Standard,
    Task, Timing,
};

const FEWEST_SAMPLES: usize = 5;
const MOST_SAMPLES: usize = 100_000;
/// The meter warms a device for at most a tenth of this.
const BUDGET_FOR_WARMING: Duration = Duration::from_secs(20);
/// How many other configurations vote on a reference that nobody declared.
const VOTERS: usize = 4;
/// How many are tried to find those voters, since some may not build.
const MOST_VOTERS_TRIED: usize = 16;
/// Where the driver would choose the size, the one nearest to so many invocations is timed. It is
/// a whole number of subgroups on every GPU.
const ORDINARY_INVOCATIONS: u64 = 64;

/// Checks one configuration, times it, and checks it again. It is driven as a
/// [`Search`](crate::Search) is.
#[derive(Debug)]
pub struct Benchmark {
    stage: Stage,
    time: Duration,
    history: WinnerHistory,
    has_refuted: bool,
}

/// What an earlier search has shown of the configuration that is timed.
#[derive(Clone, Copy, Debug, Default)]
struct WinnerHistory {
    /// Whether most configurations agreed with the right result that it is compared with now.
    was_voted_on: bool,
    /// Whether that search could verify nothing.
    is_unvouched: bool,
}

#[derive(Debug)]
enum Stage {
    SettingUp(Box<Preparation>),
    Running(Box<Sampling>),
    Failed(Error),
}

#[derive(Debug)]
struct Sampling {
    start: Start,
    meter: Meter,
    attempt: Attempt,
    /// `None` unless others have to vouch for the right result first.
    vote: Option<Vote>,
    time_left: Duration,
    /// A kernel with a data race is often right once, so it is checked after its samples too.
    is_checked_again: bool,
    /// A voter that is done with, and has yet to be released.
    to_release: Option<Configuration>,
    asked: Option<Action>,
}

#[derive(Debug)]
struct Vote {
    waiting: VecDeque<Attempt>,
    agree: usize,
    disagree: usize,
}

impl Benchmark {
    /// A benchmark of the [incumbent](Brief::incumbent) of `brief`, or else of its default. It takes
    /// samples for about `time`, and at least five. If the size is left to the driver, the default is the
    /// size nearest to 64 invocations.
    ///
    /// # Errors
    ///
    /// As for [`Search::new`](crate::Search::new).
    pub fn new(brief: Brief, time: Duration) -> Result<Self, Error> {
        let stage = Stage::SettingUp(Box::new(Preparation::new(brief)?));
        Ok(Self { stage, time, history: WinnerHistory::default(), has_refuted: false })
    }

    /// Says which record the incumbent is from, and whether that was verified by the present checks.
    #[doc(hidden)]
    pub fn recall(&mut self, record: &Record, has_same_checks: bool) {
        self.history = WinnerHistory {
            was_voted_on: record.verified && has_same_checks,
            is_unvouched: !record.verified && !record.was_verified,
        };
    }

    /// The next thing to do.
    pub fn ask(&mut self) -> Task {
        match &mut self.stage {
            Stage::SettingUp(preparation) => preparation.task(),
            Stage::Running(run) => run.ask(),
            Stage::Failed(_) => Task::Stop,
        }
    }

    /// Takes in what came of the task that was asked for.
    pub fn tell(&mut self, done: Done) {
        if let Err(error) = self.take_in(done) {
            self.stage = Stage::Failed(error);
        }
    }

    fn take_in(&mut self, done: Done) -> Result<(), Error> {
        match &mut self.stage {
            Stage::SettingUp(preparation) => {
                if let Some(start) = preparation.tell(done)? {
                    self.stage =
                        Stage::Running(Box::new(Sampling::new(start, self.time, self.history)?));
                }
                Ok(())
            }
            Stage::Running(run) if run.is_voting() => run.count_vote(done),
            Stage::Running(run) => run.record(done, self.time).map_err(|failure| {
                let is_proven = run.standard() != Standard::Undeclared || self.history.was_voted_on;
                self.has_refuted = failure.is_wrong_result() && is_proven;
                run.failed(failure)
            }),
            Stage::Failed(_) => Ok(()),
        }
    }

    /// Whether the configuration has failed a check that can be trusted.
    #[doc(hidden)]
    pub fn has_shown_wrong(&self) -> bool {
        self.has_refuted
    }

    /// The result, once it has asked to stop. Its notes tell of `disturbances`.
    ///
    /// # Errors
    ///
    /// If setting up has failed, or the configuration has failed or given a wrong result.
    pub fn timing(&self, disturbances: &[Disturbance]) -> Result<Timing, Error> {
        let run = match &self.stage {
            Stage::SettingUp(preparation) => return Err(preparation.unfinished()),
            Stage::Running(run) => run,
            Stage::Failed(error) => return Err(error.clone()),
        };
        let Sampling { start, attempt, meter, .. } = &**run;
        if attempt.samples.len() < FEWEST_SAMPLES {
            let cause = "it has too few samples yet";
            return Err(Error::new(ErrorKind::NothingWorked, &start.brief.subject, cause));
        }
        let has_no_seconder = run.vote.as_ref().is_some_and(|vote| vote.agree == 0);
        // Matching itself does not clear a default that a search saw every other configuration contradict.
        let is_lone_default = run.standard() == Standard::Default
            && self.history.is_unvouched
            && start.default == start.grid.index_of(&attempt.configuration);

        let mut notes = start.notes();
        if has_no_seconder {
            notes.push(
                "nothing else could run to be compared with it, so it is not verified".into(),
            );
        }
        if start.setup.has_device_clock && meter.timer == Timer::Wall {
            notes.push("the device's clock failed, so the wall clock was used".into());
        }
        for cause in disturbances.iter().map(Disturbance::cause) {
            let note = format!("{cause}, so this may not be its usual time");
            if !notes.contains(&note) {
                notes.push(note);
            }
        }
        let (median, spread) = (stats::median(&attempt.samples), stats::spread(&attempt.samples));
        let reading = (start.brief.scores == Scores::Metric).then(|| {
            let metric = start.brief.metric.clone().unwrap_or_default();
            let value = metric.value(median);
            MetricReading { metric, value, spread: value * spread / median }
        });
        let (median_ns, spread_ns) = if reading.is_some() { (0.0, 0.0) } else { (median, spread) };
        Ok(Timing {
            configuration: attempt.configuration.clone(),
            is_tuned: start.brief.incumbent.is_some(),
            origin: None,
            median_ns,
            spread_ns,
            reading,
            samples: attempt.samples.len() as u32,
            timer: meter.timer,
            verified: run.is_checked_again && !has_no_seconder && !is_lone_default,
            notes: notes.iter().map(|note| excerpt(note, 1000)).collect(),
        })
    }
}

impl Sampling {
    fn new(start: Start, time: Duration, history: WinnerHistory) -> Result<Self, Error> {
        let configuration = match &start.brief.incumbent {
            Some(winner) => winner.clone(),
            None => default_of(&start)?,
        };
        let needs_vote = start.brief.checks.is_some()
            && start.setup.verification.standard == Standard::Undeclared
            && !history.was_voted_on;
        Ok(Self {
            meter: Meter::new(&start.brief, &start.setup, BUDGET_FOR_WARMING),
            vote: needs_vote.then(|| Vote::new(&start, &configuration)),
            // The number in the grid matters only to a search.
            attempt: Attempt::new(0, configuration, start.brief.scores),
            time_left: time,
            is_checked_again: false,
            to_release: None,
            asked: None,
            start,
        })
    }

    fn standard(&self) -> Standard {
        self.start.setup.verification.standard
    }

    fn voter(&self) -> Option<&Attempt> {
        self.vote.as_ref()?.waiting.front()
    }

    fn is_voting(&self) -> bool {
        self.to_release.is_some() || self.voter().is_some()
    }

    fn ask(&mut self) -> Task {
        if let Some(voter) = &self.to_release {
            return Task::Release(voter.clone());
        }
        self.asked = match self.voter() {
            Some(voter) if voter.is_built => Some(Action::Check(Depth::Usual)),
            Some(_) => Some(Action::Build),
            None => self.next_action(),
        };
        match self.asked {
            Some(action) => self.meter.task(action, self.voter().unwrap_or(&self.attempt)),
            None => Task::Stop,
        }
    }

    fn next_action(&mut self) -> Option<Action> {
        let (attempt, verifies) = (&self.attempt, self.start.brief.checks.is_some());
        match attempt.checked {
            _ if !attempt.is_built => return Some(Action::Build),
            Checked::No if verifies => return Some(Action::Check(Depth::Usual)),
            Checked::Partly => return Some(Action::Check(Depth::Further)),
            _ if !attempt.is_warm => return Some(Action::WarmUp),
            _ => {}
        }
        let samples = attempt.samples.len();
        if samples >= FEWEST_SAMPLES && (self.time_left.is_zero() || samples >= MOST_SAMPLES) {
            return (verifies && !self.is_checked_again).then_some(Action::Check(Depth::Usual));
        }
        let Some(estimate) = attempt.estimate() else { return Some(self.meter.sample(1)) };
        let repeats = self.meter.repeats_for(estimate, attempt.expected_cost());
        Some(self.meter.warming(attempt).unwrap_or(self.meter.sample(repeats)))
    }

    /// `time` is how long it samples in all.
    fn record(&mut self, done: Done, time: Duration) -> Result<(), Failure> {
        let (Some(action), attempt, cost) = (self.asked.take(), &mut self.attempt, done.cost)
        else {
            return Ok(());
        };
        match self.meter.record(action, attempt, done)? {
            // The first reading only tells how often to repeat the launch.
            Reading::Score(score) if attempt.pilot.is_none() => attempt.pilot = Some(score),
            Reading::Score(score) => {
                attempt.samples.push(score);
                self.time_left = self.time_left.saturating_sub(cost);
            }
            Reading::ClockChanged => {
                (attempt.samples, attempt.pilot, self.time_left) = (Vec::new(), None, time);
            }
            Reading::Nothing => {
                self.is_checked_again |=
                    matches!(action, Action::Check(_)) && !attempt.samples.is_empty();
            }
        }
        Ok(())
    }

    fn count_vote(&mut self, done: Done) -> Result<(), Error> {
        if self.to_release.take().is_some() {
            return Ok(());
        }
        let (Some(vote), Some(action)) = (&mut self.vote, self.asked.take()) else { return Ok(()) };
        let Some(voter) = vote.waiting.front_mut() else { return Ok(()) };
        let subject = &self.start.brief.subject;
        match self.meter.record(action, voter, done) {
            Ok(_) if action == Action::Build => return Ok(()),
            Ok(_) => vote.agree += 1,
            Err(Failure::WrongResult(_)) => vote.disagree += 1,
            Err(failure @ Failure::Fatal(_)) => {
                return Err(Error::caused_by(ErrorKind::Device, subject, failure));
            }
            Err(_) => {}
        }
        self.to_release = vote.waiting.pop_front().map(|voter| voter.configuration);
        let Vote { agree, disagree, .. } = *vote;
        if agree + disagree == VOTERS {
            vote.waiting.clear();
        }
        if vote.waiting.is_empty() && disagree > agree {
            let cause = format!(
                "the right result is unknown: nobody declared one, and {disagree} of {} disagree with \
                 the reference; {}",
                count(agree + disagree, "other configuration"),
                self.start.advice()
            );
            return Err(Error::new(ErrorKind::Setup, subject, cause));
        }
        Ok(())
    }

    fn failed(&self, failure: Failure) -> Error {
        let kind = match failure {
            Failure::Fatal(_) => ErrorKind::Device,
            _ => ErrorKind::NothingWorked,
        };
        let Brief { subject, incumbent, .. } = &self.start.brief;
        let role = if incumbent.is_some() { "stored winner" } else { "default" };
        let fault =
            if failure.is_wrong_result() { "gives a wrong result" } else { "cannot be timed" };
        let configuration = &self.attempt.configuration;
        Error::caused_by(kind, format!("{subject}: the {role} {configuration} {fault}"), failure)
    }
}

impl Vote {
    /// A few configurations other than `timed`, to compare with a reference that nobody declared.
    fn new(start: &Start, timed: &Configuration) -> Self {
        // Neighbours in the grid tend to be wrong in the same way, so the voters are spread over it.
        let stride = (start.grid.len() / VOTERS).max(1);
        let spread_out = (0..stride).flat_map(|offset| (offset..start.grid.len()).step_by(stride));
        let waiting = spread_out
            .filter(|&index| start.default != Some(index) && start.obstacle(index).is_none())
            .map(|index| start.attempt(index))
            .filter(|voter| voter.configuration != *timed)
            .take(MOST_VOTERS_TRIED);
        Self { waiting: waiting.collect(), agree: 0, disagree: 0 }
    }
}

/// The driver's own choice of size cannot be checked or named, so an ordinary size stands for it.
fn default_of(start: &Start) -> Result<Configuration, Error> {
    let Start { brief, setup, .. } = start;
    if let Some(index) = start.default {
        let default = start.grid.configuration(index);
        let Some((_, failure)) = start.failed_defaults.iter().find(|(at, _)| *at == index) else {
            return Ok(default);
        };
        let subject = format!("{}: the default {default} cannot run", brief.subject);
        return Err(Error::caused_by(ErrorKind::Setup, subject, failure.clone()));
    }
    // The grid's own sizes depend on the hints, and this choice must not.
    let sizes = match brief.space.listed_sizes() {
        Some(listed) => listed.to_vec(),
        None => sizes::generate(brief, setup),
    };
    let configurations = sizes.into_iter().map(Configuration::from);
    configurations
        .filter(|each| brief.obstacle_after(setup, each).is_none())
        .min_by_key(|each| each.workgroup_size.invocations().abs_diff(ORDINARY_INVOCATIONS))
        .ok_or_else(|| sizes::none_fits(brief))
}
