//! The executor of a plan's job, which decides what data each configuration is checked on.
//!
//! That is decided on the tuner's side, because trying a set of data may cost a worker.

use std::fmt;

use hwid_core::Configuration;
use tuner_engine::{Depth, Failure, Reply, Setup, Task};

use super::other_data::DataTrials;
use super::{DataSet, Errand, Findings, Integers, Lab};
use crate::Executor;
use crate::plan::Plan;

/// Runs the job of a spec, in this process or in a worker. `tuner-spec` makes it.
pub struct PlanExecutor {
    plan: Plan,
    lab: Box<dyn Lab>,
    /// Whether a kernel that crashes or hangs takes this process with it.
    is_exposed: bool,
    data_sets: Vec<DataSet>,
}

impl PlanExecutor {
    pub(super) fn new(plan: &Plan, lab: Box<dyn Lab>, is_exposed: bool) -> Self {
        Self { plan: plan.clone(), lab, is_exposed, data_sets: Vec::new() }
    }

    fn set_up(&mut self, default: &Option<Configuration>) -> Result<Setup, Failure> {
        let first = self.set_up_with(default, Integers::Indices);
        if !self.plan.verifies {
            return first;
        }
        let mut setup = match self.may_vary_integers(&first)? {
            true => self.set_up_with(default, Integers::Varied)?,
            false => first?,
        };
        let mut trials = DataTrials::new(&self.plan, &mut *self.lab, self.is_exposed)?;
        self.data_sets = trials.data_sets()?;
        setup.verification.time += trials.time;
        match self.lab.carry_out(&Errand::Appraise(self.data_sets.clone()))? {
            Findings::Notes(notes) => setup.verification.notes.extend(notes),
            other => return Err(other.unexpected()),
        }
        Ok(setup)
    }

    fn set_up_with(
        &mut self,
        default: &Option<Configuration>,
        integers: Integers,
    ) -> Result<Setup, Failure> {
        let findings = self.lab.carry_out(&Errand::SetUp { default: default.clone(), integers });
        if let Some(plan) = self.lab.completed_plan() {
            self.plan = plan.clone();
        }
        match findings? {
            Findings::Reply(Reply::SetUp(setup)) => Ok(setup),
            other => Err(other.unexpected()),
        }
    }

    /// Whether the integers of the `first` set-up, which are safe as indices, have few values and turn out
    /// to be no indices.
    fn may_vary_integers(&mut self, first: &Result<Setup, Failure>) -> Result<bool, Failure> {
        let cramped = self.plan.cramped_integers();
        let has_run =
            matches!(first, Ok(_) | Err(Failure::ProvesNothing(_) | Failure::WrongResult(_)));
        if cramped.is_empty() || !has_run {
            return Ok(false);
        }
        DataTrials::new(&self.plan, &mut *self.lab, self.is_exposed)?.are_no_indices(cramped)
    }
}

impl Executor for PlanExecutor {
    fn execute(&mut self, task: &Task) -> Result<Reply, Failure> {
        let errand = match task {
            Task::SetUp { default } => return self.set_up(default).map(Reply::SetUp),
            Task::Check(configuration, Depth::Further) => {
                Errand::CheckOn(configuration.clone(), self.data_sets.clone())
            }
            _ => Errand::Task(task.clone()),
        };
        match self.lab.carry_out(&errand)? {
            Findings::Reply(reply) => Ok(reply),
            other => Err(other.unexpected()),
        }
    }

    fn checks(&self) -> Option<Depth> {
        self.plan.verifies.then_some(Depth::Further)
    }
}

impl fmt::Debug for PlanExecutor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("PlanExecutor").finish_non_exhaustive()
    }
}
