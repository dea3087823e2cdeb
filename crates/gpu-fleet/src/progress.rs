use std::fmt;

use hwid_core::text::printable;

/// News of work that is under way. It displays as one printable line.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum FleetProgress {
    /// Another of a survey's jobs has ended.
    #[non_exhaustive]
    Surveyed {
        /// How many have.
        done: usize,
        /// How many there are.
        total: usize,
    },
    /// The job for a kind has left the queue.
    #[non_exhaustive]
    Started {
        /// The kind's model.
        model: String,
        /// Where it runs.
        node: String,
    },
    /// A job gave no result, and another is submitted.
    #[non_exhaustive]
    Retrying {
        /// The kind's model, or in a survey the node.
        subject: String,
        /// What went wrong.
        reason: String,
    },
    /// Some excluded nodes are not among those with a GPU, so their names may be mistyped.
    #[non_exhaustive]
    UnknownExcluded {
        /// As a [list](crate::node_list).
        nodes: String,
    },
    /// An earlier run's result for a kind that this run lacks has lost its `machine.json`.
    #[non_exhaustive]
    Withdrawn {
        /// Its folder.
        folder: std::path::PathBuf,
    },
    /// A job could not be cancelled, and stays until its time limit.
    #[non_exhaustive]
    LeftBehind {
        /// Its name in the scheduler.
        job: String,
        /// What the scheduler said.
        reason: String,
    },
}

impl fmt::Display for FleetProgress {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&match self {
            Self::Surveyed { done, total } => {
                format!("{done} of the survey's {total} jobs have ended")
            }
            Self::Started { model, node } => format!("{model}: running on {node}"),
            Self::Retrying { subject, reason } => format!("{subject}: {reason}; trying again"),
            Self::UnknownExcluded { nodes } => format!("the scheduler lists no GPU on the excluded {nodes}"),
            Self::Withdrawn { folder } => format!(
                "{} is from an earlier run, and its kind is not in this one, so its machine.json is removed",
                folder.display()
            ),
            Self::LeftBehind { job, reason } => {
                format!(
                    "the job {job} could not be cancelled, and ends at its time limit: {reason}"
                )
            }
        }))
    }
}
