//! What is asked of a plan's device, and what comes back. All of it can cross a pipe as data.

use hwid_core::Configuration;
use serde::{Deserialize, Serialize};
use tuner_engine::{Failure, Reply, Task};

use super::{DataSet, Integers};
use crate::plan::{Element, Plan};

/// A task of the engine, or a part of one.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub enum Errand {
    /// Any task but setting up and the further check, for which the others here stand.
    Task(Task),
    /// Builds a configuration, checks the names of the arguments against its kernels, and gives the
    /// [types](Findings::Types) that those have for them.
    ReadTypes(Configuration),
    /// Makes the data with these random integers, and finds the right result on it.
    SetUp { default: Option<Configuration>, integers: Integers },
    /// Gives the [positions](Findings::Positions) of the arguments that the kernel may read.
    ArgumentsRead,
    /// Works out the right result on this data, or says why there is none.
    TryData(DataSet),
    /// Fails if matching the right results, on the usual data and on these sets, would prove nothing.
    /// Otherwise it gives [notes](Findings::Notes).
    Appraise(Vec<DataSet>),
    /// Checks a configuration that has passed the usual check on each of these sets.
    CheckOn(Configuration, Vec<DataSet>),
    /// Opens the device and builds a configuration for the driver's cache, but verifies nothing.
    Precompile(Configuration),
}

#[derive(Debug, Serialize, Deserialize)]
pub enum Findings {
    Reply(Reply),
    Positions(Vec<usize>),
    /// For each argument, where that could be told.
    Types(Vec<Option<Element>>),
    /// What the user should know.
    Notes(Vec<String>),
}

/// Where the errands of one plan are run: by a [`Verifier`](super::Verifier) in this process, or by one
/// in a worker.
pub trait Lab: Send {
    fn carry_out(&mut self, errand: &Errand) -> Result<Findings, Failure>;

    /// The plan that it runs, if setting up has learnt more than the job's plan says.
    fn completed_plan(&self) -> Option<&Plan> {
        None
    }
}

impl Findings {
    pub const NOTHING: Self = Self::Reply(Reply::Nothing);

    pub fn unexpected(self) -> Failure {
        Failure::Fatal(format!("the device's side answered out of turn: {self:?}"))
    }
}
