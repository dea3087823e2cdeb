//! How the work on one kind ended.

use serde::{Deserialize, Serialize};

use crate::job::{Attempts, Setback};
use crate::{GpuKind, NodeTrouble};

/// What became of the work on one kind. Spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum RowStatus {
    /// Its whole result came back just now.
    Done,
    /// An earlier run with the same input had finished it, so no job was submitted.
    Kept,
    /// It cannot apply to this kind, as a CUDA kernel does not to an AMD GPU, or all of its nodes
    /// are excluded.
    Skipped,
    /// A job ran, and gave no whole result.
    Failed,
    /// Its last job did not get to run.
    Unreached,
}

hwid_core::display_as_serialized!(RowStatus);

impl RowStatus {
    /// Whether nothing is missing: it is done, kept or skipped.
    pub fn is_success(self) -> bool {
        matches!(self, Self::Done | Self::Kept | Self::Skipped)
    }
}

/// What the rows of a tuning and of a run have in common.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Ending {
    /// The kind's [model](GpuKind::model). `None` for a sort of node that the survey could not probe,
    /// and which may therefore be a kind of its own.
    pub model: Option<String>,
    /// How it ended.
    pub status: RowStatus,
    /// The node that did it, or the last that was tried. `None` if there was none.
    pub node: Option<String>,
    /// How many jobs it took in this run, from 0 to 3.
    pub attempts: u32,
    /// Why it failed, was not reached or was skipped. `None` otherwise.
    pub reason: Option<String>,
}

impl Ending {
    /// An ending that no job was submitted for.
    pub(crate) fn without_job(kind: &GpuKind, status: RowStatus) -> Self {
        Self { model: Some(kind.model.clone()), status, node: None, attempts: 0, reason: None }
    }

    pub(crate) fn skipped(kind: &GpuKind, reason: impl Into<String>) -> Self {
        Self { reason: Some(reason.into()), ..Self::without_job(kind, RowStatus::Skipped) }
    }

    pub(crate) fn excluded(kind: &GpuKind) -> Self {
        Self::skipped(kind, "all of its nodes are excluded")
    }

    pub(crate) fn after<T>(kind: &GpuKind, attempts: &Attempts<T>) -> Self {
        let status = match &attempts.result {
            Ok(_) => RowStatus::Done,
            Err(Setback::Unreached(_) | Setback::ShutOut(_)) => RowStatus::Unreached,
            Err(_) => RowStatus::Failed,
        };
        Self {
            node: attempts.node.clone(),
            attempts: attempts.count,
            reason: attempts.result.as_ref().err().map(Setback::reason),
            ..Self::without_job(kind, status)
        }
    }

    pub(crate) fn of_unknown_kind(trouble: &NodeTrouble) -> Self {
        let NodeTrouble { name, reason, .. } = trouble;
        Self {
            model: None,
            status: RowStatus::Unreached,
            node: Some(name.clone()),
            attempts: 0,
            reason: Some(format!("it may have a kind that the survey lacks: {reason}")),
        }
    }
}
