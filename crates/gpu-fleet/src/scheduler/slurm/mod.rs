//! Jobs through `srun`, which carries a job's stdin and stdout and needs no shared folder.

mod nodes;
mod variables;

use std::collections::HashSet;
use std::io::Write;
use std::process::Command;

use hwid_core::Digest;
use tempfile::NamedTempFile;
use variables::command;

use super::tool::Call;
use super::{
    ClusterScheduler, GpuPlace, JobCommand, NoLaunch, Patience, SchedulerKind, Submission, tool,
};
use crate::job::Setback;
use crate::names::last_words;
use crate::{Fleet, FleetError, node_list};

/// Linux allows 128 KiB in one argument, so a longer list of nodes goes into a file.
const LONGEST_ARGUMENT: usize = 100_000;

/// A Slurm cluster, reached through the `sinfo`, `srun`, `squeue` and `scancel` on `PATH`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Slurm {
    partition: Option<String>,
    account: Option<String>,
    srun_args: Vec<String>,
    wakes_nodes: bool,
}

impl Slurm {
    /// Every node with a GPU. Each is reached through the default partition if that has it, and else
    /// through the first that does and that lets the user in.
    pub fn new() -> Self {
        Self::default()
    }

    /// Only the nodes of this partition, or of these separated by commas. If none of them lists a
    /// GPU, all are probed.
    pub fn partition(self, partition: impl Into<String>) -> Self {
        Self { partition: Some(partition.into()), ..self }
    }

    /// The account that the jobs are charged to.
    pub fn account(self, account: impl Into<String>) -> Self {
        Self { account: Some(account.into()), ..self }
    }

    /// One more argument for `srun`, such as `--qos=debug` or `--mem=16G`.
    pub fn srun_arg(mut self, argument: impl Into<String>) -> Self {
        self.srun_args.push(argument.into());
        self
    }

    /// Whether a job may power up a node that Slurm has powered down. On a cloud, that rents it.
    pub fn wake_nodes(self, wakes_nodes: bool) -> Self {
        Self { wakes_nodes, ..self }
    }

    /// `placement` is the option that keeps the job to its nodes.
    fn srun(&self, job: &Submission, placement: Option<String>) -> Command {
        let place = job.places[0];
        let mut srun = command("srun");
        srun.arg(format!("--job-name={}", job.name));
        srun.args(job.partition.map(|partition| format!("--partition={partition}")));
        srun.args(self.account.as_ref().map(|account| format!("--account={account}")));
        srun.args(placement);
        if !place.resource.is_empty() {
            srun.arg(format!("--gres={}:1", place.resource));
        }
        srun.arg(format!("--time={}", job.time_limit.as_secs().div_ceil(60).max(1)));
        // If this process is killed, srun gives up on a job that is still queued.
        srun.arg(format!("--immediate={}", job.queue_timeout.as_secs() + 60));
        // The caller's folder may not exist on the node.
        srun.args(["--nodes=1", "--ntasks=1", "--chdir=/", "--quiet"]).args(&self.srun_args);
        srun.args(["/bin/sh", "-c", job.script, "sh", job.argument]);
        // Slurm numbers GPUs in this order, whereas CUDA would put the fastest first.
        srun.env("CUDA_DEVICE_ORDER", "PCI_BUS_ID");
        hwid_process::isolate(&mut srun);
        srun
    }
}

impl ClusterScheduler for Slurm {
    fn kind(&self) -> SchedulerKind {
        SchedulerKind::Slurm
    }

    fn places(&self, fleet: &Fleet) -> Result<Vec<GpuPlace>, FleetError> {
        let mut sinfo = command("sinfo");
        sinfo.args(["--noheader", "--Node", "--format", nodes::FORMAT]);
        sinfo.args(self.partition.as_ref().map(|partition| format!("--partition={partition}")));
        let call = Call { input: "", timeout: tool::LONG_WAIT, is_stopped: &|| fleet.is_stopped() };
        let listing = call.output(&mut sinfo)?;
        let places = nodes::places(&listing, self, fleet.advisor);
        match &self.partition {
            _ if !places.is_empty() => Ok(places),
            Some(name) => {
                Err(FleetError::scheduler(format!("sinfo has no node in the partition {name}")))
            }
            None => Err(FleetError::scheduler(
                "sinfo has no node with a GPU among its resources; name the partition of those that have one",
            )),
        }
    }

    /// An argument of `srun` can name a container, export a variable or set the GPU's clock.
    fn environment(&self) -> String {
        format!("{}\n{}", variables::of_drivers(), self.srun_args.join("\n"))
    }

    fn inherited(&self) -> Option<Digest> {
        Some(variables::of_commands())
    }

    fn describe(&self, job: &Submission) -> String {
        tool::spell(&self.srun(job, placement(job)))
    }

    fn launch(&self, job: &Submission, _: &Patience) -> Result<JobCommand, NoLaunch> {
        let (mut option, mut file) = (placement(job), None);
        if option.as_ref().is_some_and(|option| option.len() > LONGEST_ARGUMENT) {
            let list = write_list(&other_nodes(job)).map_err(|error| {
                Setback::Unreached(format!("cannot write a list of nodes: {error}"))
            })?;
            option = Some(format!("--exclude={}", list.path().display()));
            file = Some(list);
        }
        Ok(JobCommand { command: self.srun(job, option), node: None, _file: file })
    }

    fn why_waiting(&self, job_name: &str) -> String {
        let mut squeue = command("squeue");
        squeue.args(["--all", "--noheader", "--format=%r"]).arg(format!("--name={job_name}"));
        match Call::BRIEF.output(hwid_process::isolate(&mut squeue)) {
            Ok(reason) => last_words(&reason).unwrap_or("squeue does not list it".into()),
            Err(error) => error.to_string(),
        }
    }

    fn remove(&self, job_name: &str, has_ended: bool) -> Result<(), FleetError> {
        if has_ended {
            return Ok(());
        }
        let mut scancel = command("scancel");
        scancel.arg("--quiet").arg(format!("--name={job_name}"));
        Call::BRIEF.output(hwid_process::isolate(&mut scancel)).map(drop)
    }
}

/// `--nodelist` with several nodes asks for all of them, so any one is asked for by ruling out the
/// others.
fn placement(job: &Submission) -> Option<String> {
    if let [only] = job.places[..] {
        return Some(format!("--nodelist={}", only.node));
    }
    let others = other_nodes(job);
    (!others.is_empty()).then(|| format!("--exclude={}", node_list(others)))
}

/// The nodes that could meet the job's request, and are not among its places.
fn other_nodes<'a>(job: &Submission<'a>) -> Vec<&'a str> {
    let wanted = job.places[0];
    let mut seen: HashSet<&str> = job.places.iter().map(|place| place.node.as_str()).collect();
    let could_serve = |place: &&GpuPlace| {
        let has_resource = place.resource == wanted.resource || wanted.resource == nodes::ANY_GPU;
        let has_partition =
            job.partition.is_none_or(|name| place.partitions.iter().any(|own| own.name == name));
        has_resource && has_partition && crate::names::is_plain(&place.node)
    };
    let nodes = job.listed.iter().filter(could_serve).map(|place| place.node.as_str());
    nodes.filter(|node| seen.insert(node)).collect()
}

fn write_list(nodes: &[&str]) -> std::io::Result<NamedTempFile> {
    let mut file = NamedTempFile::new()?;
    writeln!(file, "{}", nodes.join("\n"))?;
    Ok(file)
}
