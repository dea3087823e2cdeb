//! Gets one piece of work done on one of some nodes, and tries again where that can help.

mod connection;
mod pipes;
mod script;
mod session;

use std::time::Duration;

pub(crate) use connection::Connection;
use hwid_core::text::excerpt;
pub(crate) use session::Session;

use crate::scheduler::Submission;
use crate::{Fleet, Kind};

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(3600);

/// Why a job gave no result. The variant decides whether another is tried.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Setback {
    /// The scheduler refused the job, or did not start it in time.
    Unreached(String),
    /// It was pre-empted, or its node was lost. Any node is worth another try.
    Interrupted(String),
    /// Its node or its GPU is at fault, so only another node is worth a try.
    NodeFault(String),
    /// The work itself is at fault, and would fail anywhere.
    Failed(String),
    Stopped,
}

impl Setback {
    pub(crate) fn reason(&self) -> String {
        match self {
            Self::Unreached(reason)
            | Self::Interrupted(reason)
            | Self::NodeFault(reason)
            | Self::Failed(reason) => excerpt(reason, 2000),
            Self::Stopped => "stopped".into(),
        }
    }

    pub(crate) fn still_queued(job: &Submission, why: &str) -> Self {
        Self::Unreached(format!("not started after {} s: {why}", job.queue_timeout.as_secs_f64()))
    }

    pub(crate) fn out_of_turn() -> Self {
        Self::NodeFault("the job answered with something that was not asked for".into())
    }
}

/// Work for any one of some places.
pub(crate) struct Order<'a> {
    /// What progress calls it.
    pub subject: &'a str,
    /// Each is a node and a resource.
    pub places: Vec<(&'a str, &'a str)>,
    pub time_limit: Duration,
    /// Whether its start is reported.
    pub is_announced: bool,
}

impl<'a> Order<'a> {
    pub(crate) fn for_kind(kind: &'a Kind, fleet: &Fleet) -> Self {
        let places = kind.places.iter().map(|place| (place.node.as_str(), place.resource.as_str()));
        Self {
            subject: &kind.model,
            places: places.collect(),
            time_limit: fleet.time_limit.unwrap_or(DEFAULT_TIME_LIMIT),
            is_announced: true,
        }
    }
}

/// What came of an [`Order`].
pub(crate) struct Attempts<T> {
    pub result: Result<T, Setback>,
    /// The node of the last job that got one.
    pub node: Option<String>,
    pub count: u32,
}
