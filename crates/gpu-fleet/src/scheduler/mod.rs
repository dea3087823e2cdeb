//! What the fleet needs of a scheduler: its nodes, and a job with a pipe to it.

mod kubernetes;
mod slurm;
mod tool;

use std::fmt::Debug;
use std::process::Command;
use std::time::{Duration, Instant};

use hwid_core::Digest;
pub use kubernetes::Kubernetes;
use serde::{Deserialize, Serialize};
pub use slurm::Slurm;
use tempfile::NamedTempFile;

use crate::job::Setback;
use crate::{Fleet, FleetError};

/// Which scheduler a cluster has. Spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SchedulerKind {
    /// See [`Slurm`].
    Slurm,
    /// See [`Kubernetes`].
    Kubernetes,
}

hwid_core::display_as_serialized!(SchedulerKind);

/// One type of GPU on one node, as the scheduler lists it.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct GpuPlace {
    pub node: String,
    /// What a job asks for. Empty on a Slurm cluster that does not schedule its GPUs.
    pub resource: String,
    /// What the scheduler calls this GPU. `None` if it says nothing of the product.
    pub label: Option<String>,
    /// Slurm's partitions that have the node and are up, best first.
    pub partitions: Vec<SlurmPartition>,
    /// The keys of the Kubernetes taints that a job must tolerate.
    pub taints: Vec<String>,
    /// Whether it is known that other jobs are on the node.
    pub is_busy: bool,
    /// Whether the obstacle is that the scheduler knows its GPUs to be faulty.
    pub is_broken: bool,
    /// Why no job can start here now, if none can.
    pub obstacle: Option<String>,
}

/// Whether nodes that share this label can be taken to have one product. The instance type of k3s,
/// RKE2 or vSphere says nothing of a node's GPU, and a saved survey may have that as a label.
pub(crate) fn tells_products_apart(label: &str) -> bool {
    !["(k3s)", "(rke2)", "(vsphere-vm."].iter().any(|kind| label.contains(kind))
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct SlurmPartition {
    pub name: String,
    /// `None` if it has no limit.
    pub longest_job: Option<Duration>,
}

/// One job, for any one of some places.
pub(crate) struct Submission<'a> {
    pub name: String,
    /// There is at least one. All have the same resource.
    pub places: Vec<&'a GpuPlace>,
    pub partition: Option<&'a str>,
    /// All that the scheduler lists.
    pub listed: &'a [GpuPlace],
    /// For `sh -c`, with `argument` as its `$1`.
    pub script: &'a str,
    pub argument: &'a str,
    pub queue_timeout: Duration,
    /// After this the scheduler ends the job itself.
    pub time_limit: Duration,
}

/// A command whose stdin and stdout are those of a job.
pub(crate) struct JobCommand {
    pub command: Command,
    /// The job's node, if it has one already.
    pub node: Option<String>,
    /// A file that the command reads, and which is removed with this.
    pub _file: Option<NamedTempFile>,
}

/// How long a job may wait to start.
pub(crate) struct Patience<'a> {
    pub deadline: Instant,
    pub is_stopped: &'a dyn Fn() -> bool,
}

/// Why a job did not start, and the node that it was given if it got that far.
pub(crate) struct NoLaunch {
    pub setback: Setback,
    pub node: Option<String>,
}

impl From<Setback> for NoLaunch {
    fn from(setback: Setback) -> Self {
        Self { setback, node: None }
    }
}

pub(crate) trait ClusterScheduler: Debug + Send + Sync {
    fn kind(&self) -> SchedulerKind;

    /// Checks the options, and lists every place with a GPU.
    fn places(&self, fleet: &Fleet) -> Result<Vec<GpuPlace>, FleetError>;

    /// What it gives every job that can change a result, such as an image.
    fn environment(&self) -> String;

    /// Stands for the variables that a command inherits from this process, whose programs it then
    /// shares too. `None` if a job has only those of its image.
    fn inherited(&self) -> Option<Digest> {
        None
    }

    /// What [`Self::launch`] would submit, for a person. It is printable.
    fn describe(&self, job: &Submission) -> String;

    fn launch(&self, job: &Submission, patience: &Patience) -> Result<JobCommand, NoLaunch>;

    /// The scheduler's reason for a job not having started.
    fn why_waiting(&self, job_name: &str) -> String;

    /// Removes what is left of a job. `has_ended` says whether its command has exited by itself,
    /// after a whole result.
    fn remove(&self, job_name: &str, has_ended: bool) -> Result<(), FleetError>;
}
