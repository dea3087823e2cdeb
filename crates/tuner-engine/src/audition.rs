//! Checks and times a few given configurations side by side, with no search.

use std::collections::VecDeque;
use std::time::Duration;

use hwid_core::Configuration;

use crate::preparation::{Preparation, is_declared};
use crate::sampling::{Action, Attempt, Checked, FEWEST_SAMPLES, LONG_LAUNCH, Meter, Reading};
use crate::{
    Brief, Depth, Done, Error, ErrorKind, Failure, Reply, Scores, Setup, Standard, Status, Task,
    Trial,
};

/// How many samples a configuration gets, unless its launch is long.
const SAMPLES: usize = 5;
/// The meter warms a device for at most a tenth of this.
const BUDGET_FOR_WARMING: Duration = Duration::from_secs(5);

/// Gives each of some configurations every check, and then samples them in turns. It is driven as a
/// [`Search`](crate::Search) is.
#[derive(Debug)]
pub struct Audition {
    brief: Brief,
    is_timed: bool,
    attempts: Vec<Attempt>,
    /// What to set up with: the default, and then whatever may take its place.
    defaults: VecDeque<Option<Configuration>>,
    /// Whether the first of those is the default itself.
    is_at_default: bool,
    /// `None` until setting up has worked.
    meter: Option<Meter>,
    /// Whether the right result is that of a default which nobody chose.
    needs_majority: bool,
    asked: Option<(usize, Action)>,
    /// Why nothing can be launched any more, if that is so.
    fatal: Option<Failure>,
}

impl Audition {
    /// Where the right result is given, it is known even if the default cannot run, so any of
    /// `configurations` may then take its place.
    pub fn new(brief: Brief, configurations: &[Configuration], is_timed: bool) -> Self {
        let mut without_stand_ins = brief.clone();
        without_stand_ins.has_given_result = false;
        let own = Preparation::new(without_stand_ins).ok().map(|found| found.default().cloned());
        let own = own.filter(|own| own.as_ref().is_none_or(|own| brief.obstacle(own).is_none()));
        let mut defaults = VecDeque::from_iter(own);
        let is_at_default = !defaults.is_empty();
        if brief.has_given_result {
            defaults.extend(configurations.iter().cloned().map(Some));
        }
        let numbered = configurations.iter().cloned().enumerate();
        let attempts = numbered.map(|(at, each)| Attempt::new(at, each, brief.scores)).collect();
        Self {
            brief,
            is_timed,
            attempts,
            defaults,
            is_at_default,
            meter: None,
            needs_majority: false,
            asked: None,
            fatal: None,
        }
    }

    /// The next thing to do.
    pub fn ask(&mut self) -> Task {
        if self.fatal.is_some() {
            return Task::Stop;
        }
        let Some(meter) = &mut self.meter else {
            let set_up = |default: &Option<_>| Task::SetUp { default: default.clone() };
            return self.defaults.front().map_or(Task::Stop, set_up);
        };
        let working = || self.attempts.iter().filter(|attempt| attempt.failure.is_none());
        self.asked = working().find_map(|attempt| Some((attempt.index, next_check(attempt)?)));
        if self.asked.is_none() && self.is_timed {
            let next =
                working().filter(|each| needs_sample(each)).min_by_key(|each| each.samples.len());
            self.asked = next.map(|attempt| (attempt.index, next_sample(meter, attempt)));
        }
        self.asked.map_or(Task::Stop, |(at, action)| meter.task(action, &self.attempts[at]))
    }

    /// Takes in what came of the task that was asked for.
    pub fn tell(&mut self, done: Done) {
        let Some(meter) = &mut self.meter else { return self.take_in_setup(done) };
        let Some((at, action)) = self.asked.take() else { return };
        let (attempt, is_timed_here) = (&mut self.attempts[at], self.brief.scores == Scores::Times);
        match meter.record(action, attempt, done) {
            Ok(Reading::Nothing) => {}
            // The first reading of a short launch only tells how often to repeat it.
            Ok(Reading::Score(score))
                if is_timed_here && attempt.estimate().is_none() && score < LONG_LAUNCH =>
            {
                attempt.pilot = Some(score);
            }
            Ok(Reading::Score(score)) => attempt.samples.push(score),
            Ok(Reading::ClockChanged) => {
                for attempt in &mut self.attempts {
                    (attempt.samples, attempt.pilot) = (Vec::new(), None);
                }
            }
            Err(failure @ Failure::Fatal(_)) => self.fatal = Some(failure),
            Err(failure) => attempt.failure = Some(failure),
        }
    }

    fn take_in_setup(&mut self, done: Done) {
        let default = self.defaults.pop_front().flatten();
        let is_stand_in = !std::mem::take(&mut self.is_at_default);
        let setup = match done.result {
            // Nobody has vouched for its output.
            Ok(Reply::SetUp(setup))
                if is_stand_in && setup.verification.standard != Standard::Given =>
            {
                return self.defaults.clear();
            }
            Ok(Reply::SetUp(setup)) => setup,
            Ok(_) => Setup::default(),
            Err(Failure::Fatal(_) | Failure::ProvesNothing(_)) => return self.defaults.clear(),
            Err(failure) => {
                let is_default =
                    |each: &&mut Attempt| Some(&each.configuration) == default.as_ref();
                if let Some(attempt) = self.attempts.iter_mut().find(is_default) {
                    attempt.failure = Some(failure);
                }
                return self.defaults.retain(|other| *other != default);
            }
        };
        self.needs_majority = match setup.verification.standard {
            Standard::Given => false,
            Standard::Default => !is_declared(&self.brief, default.as_ref()),
            Standard::Undeclared => true,
        };
        for attempt in &mut self.attempts {
            if let Some(obstacle) = self.brief.obstacle_after(&setup, &attempt.configuration) {
                attempt.failure.get_or_insert(Failure::Failed(obstacle));
            }
        }
        self.meter = Some(Meter::new(&self.brief, &setup, BUDGET_FOR_WARMING));
    }

    /// How each configuration fared, in their order, once it has asked to stop. `None` for one of which
    /// nothing could say what is right.
    ///
    /// # Errors
    ///
    /// If the device was lost after setting up.
    pub fn trials(&self) -> Result<Vec<Option<Trial>>, Error> {
        if let Some(failure) = &self.fatal {
            return Err(Error::caused_by(ErrorKind::Device, &self.brief.subject, failure.clone()));
        }
        let count =
            |agrees| self.attempts.iter().filter(|each| each.agrees() == Some(agrees)).count();
        // The default has a vote too.
        let is_contested = self.needs_majority && count(false) > count(true) + 1;
        let trial = |attempt: &Attempt| {
            let mut trial = match &attempt.failure {
                None if self.meter.is_none() => return None,
                None if attempt.samples.is_empty() => {
                    Trial::new(attempt.configuration.clone(), Status::Ok)
                }
                _ => attempt.trial(&[]),
            };
            if is_contested && attempt.failure.is_none() {
                trial.status = Status::WrongResult;
                trial.detail = Some("most other configurations give another result".into());
            }
            Some(trial)
        };
        Ok(self.attempts.iter().map(trial).collect())
    }
}

fn next_check(attempt: &Attempt) -> Option<Action> {
    match attempt.checked {
        _ if !attempt.is_built => Some(Action::Build),
        Checked::No => Some(Action::Check(Depth::Usual)),
        Checked::Partly => Some(Action::Check(Depth::Further)),
        Checked::Fully | Checked::FailedFurther => None,
    }
}

fn needs_sample(attempt: &Attempt) -> bool {
    attempt.samples.len() < SAMPLES && (attempt.score().is_none() || is_worth_repeating(attempt))
}

/// A figure that a launch reports may be of a short part of it, and so be noisy however long that is.
fn is_worth_repeating(attempt: &Attempt) -> bool {
    !attempt.is_long()
        || (attempt.scores != Scores::Times && attempt.samples.len() < FEWEST_SAMPLES)
}

fn next_sample(meter: &mut Meter, attempt: &Attempt) -> Action {
    let Some(estimate) = attempt.estimate() else { return meter.sample(1) };
    let repeats = meter.repeats_for(estimate, attempt.expected_cost());
    meter.warming(attempt).unwrap_or(meter.sample(repeats))
}
