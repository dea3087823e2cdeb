//! Gets one piece of work done on one of some nodes, and tries again where that can help.

mod connection;
mod pipes;
mod placement;
mod script;
mod session;

use std::time::Duration;

pub(crate) use connection::Connection;
use hwid_core::text::excerpt;
pub(crate) use session::FleetSession;

use crate::scheduler::Submission;
use crate::{Fleet, GpuKind, KindPlace};

/// Why a job gave no result. The variant decides whether another is tried.
#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Setback {
    /// The scheduler refused the job, or did not start it in time.
    Unreached(String),
    /// The partition is not for this user, so only another is worth a try.
    ShutOut(String),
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
            | Self::ShutOut(reason)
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
pub(crate) struct WorkOrder<'a> {
    /// What progress calls it.
    pub subject: &'a str,
    pub places: Vec<Wanted<'a>>,
    pub queue_timeout: Duration,
    pub time_limit: Duration,
    /// Whether its start is reported.
    pub is_announced: bool,
}

/// A place, as a survey remembers it.
pub(crate) struct Wanted<'a> {
    pub node: &'a str,
    pub resource: &'a str,
    pub partition: Option<&'a str>,
}

impl<'a> WorkOrder<'a> {
    /// `None` if all of its nodes are excluded.
    pub(crate) fn for_kind(kind: &'a GpuKind, fleet: &Fleet) -> Option<Self> {
        let mut places = Vec::new();
        for KindPlace { node, resource, partition, .. } in &kind.places {
            if !fleet.excluded.contains(node) {
                places.push(Wanted { node, resource, partition: partition.as_deref() });
            }
        }
        let (queue_timeout, time_limit) = (fleet.queue_timeout, fleet.time_limit);
        let order =
            Self { subject: &kind.model, places, queue_timeout, time_limit, is_announced: true };
        (!order.places.is_empty() || kind.places.is_empty()).then_some(order)
    }
}

/// What came of an [`WorkOrder`].
pub(crate) struct Attempts<T> {
    pub result: Result<T, Setback>,
    /// The node of the last job that got one.
    pub node: Option<String>,
    /// The partition of the job that succeeded.
    pub partition: Option<String>,
    pub count: u32,
}

impl<T> Attempts<T> {
    pub(crate) fn without_job(setback: Setback) -> Self {
        Self { result: Err(setback), node: None, partition: None, count: 0 }
    }
}
