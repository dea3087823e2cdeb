//! What is known of one winner at other problems.

use std::collections::BTreeMap;

use gpu_tuner::{Status, Trial};
use hwid_core::{Configuration, Params};
use tuner_cache::internal::Traveller;

/// A winner that is tried at other problems.
pub(crate) struct Contender {
    pub configuration: Configuration,
    /// The tuned problems at which it was right.
    pub(super) timed: BTreeMap<Params, Trial>,
    /// The untuned ones.
    pub(super) verified: Vec<Params>,
    /// Where it was wrong or did not run, and the tuned problems at which it could not be judged.
    pub(super) failures: Vec<(Params, Trial)>,
}

impl Contender {
    pub(super) fn new(configuration: Configuration) -> Self {
        Self { configuration, timed: BTreeMap::new(), verified: Vec::new(), failures: Vec::new() }
    }

    /// Further wrong results show what it needs, whereas a crash or a hang would only cost time.
    pub(super) fn is_worth_trying(&self) -> bool {
        let is_dear = |trial: &Trial| matches!(trial.status, Status::Crashed | Status::TimedOut);
        !self.failures.iter().any(|(_, trial)| is_dear(trial))
    }

    pub(super) fn note(&mut self, problem: &Params, trial: Option<Trial>, is_tuned: bool) {
        let problem = problem.clone();
        match trial {
            Some(trial) if trial.status != Status::Ok => self.failures.push((problem, trial)),
            Some(trial) if is_tuned => {
                self.timed.insert(problem, trial);
            }
            Some(_) => self.verified.push(problem),
            None if is_tuned => {
                let unjudged = Trial::new(self.configuration.clone(), Status::Untried);
                self.failures.push((problem, unjudged));
            }
            None => {}
        }
    }

    pub(super) fn has_failed(&self) -> bool {
        self.failures.iter().any(|(_, trial)| trial.status != Status::Untried)
    }

    pub(super) fn may_travel(&self, needs_awkward: bool) -> bool {
        self.failures.is_empty() && !(needs_awkward && self.verified.is_empty())
    }

    /// Its entry in the row of a tuned problem.
    pub(super) fn at(&self, problem: &Params) -> Traveller {
        let trial = self.timed.get(problem);
        Traveller {
            configuration: self.configuration.clone(),
            median_ns: trial.and_then(|trial| trial.median_ns),
            score: trial.and_then(|trial| trial.metric),
            memory: trial.and_then(|trial| trial.workgroup_memory),
        }
    }
}
