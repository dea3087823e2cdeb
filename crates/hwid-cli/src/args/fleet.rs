//! The command line of `hwid fleet`.

use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Subcommand, ValueEnum};

use super::kernels::{Limits, Strategy};
use super::machine::ProbeArgs;
use super::values::{duration, seconds};

#[derive(Subcommand)]
pub(crate) enum FleetCommand {
    /// Probe each node and GPU type, and list the kinds of GPU
    #[command(
        after_help = "Examples:\n  hwid fleet survey --on slurm --partition gpu --output survey.json\n  hwid fleet survey --on kubernetes --image ubuntu:24.04\n\nExit status: 0 if every node works, 1 if one is broken or unreached, 2 error."
    )]
    Survey(SurveyArgs),
    /// Tune specs once on each kind, and merge the records into one bundle
    #[command(
        after_help = "Example:\n  hwid fleet tune kernels/*.toml --on slurm --survey survey.json --output tuned.toml\n\nExit status: 0 if nothing is missing, 1 if a kind failed or is unreached, 2 error."
    )]
    Tune(FleetTuneArgs),
    /// Run a command once on each kind, and bring back the files that it writes
    #[command(
        after_help = "Example:\n  hwid fleet run --on slurm --output results --force -- hwid bench gemm.toml --output bench.json\n  hwid gate --baselines baselines --replay results/h200/machine.json results/h200/files/bench.json\n\nExit status: 0 if nothing is missing, 1 if a kind failed or is unreached, 2 error."
    )]
    Run(RunArgs),
    /// Serve one job on a node
    #[command(hide = true)]
    Agent(ProbeArgs),
}

#[derive(Args)]
pub(crate) struct SurveyArgs {
    /// Also save the survey as JSON, for --survey
    #[arg(long, value_name = "FILE.json")]
    pub output: Option<PathBuf>,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub(crate) struct FleetTuneArgs {
    /// TOML files that each describe a kernel and its data
    #[arg(value_name = "SPEC", required = true)]
    pub specs: Vec<PathBuf>,
    /// The bundle to add the records to
    #[arg(long, value_name = "FILE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub work: WorkArgs,
    #[command(flatten, next_help_heading = "Passed on to `hwid tune`")]
    pub search: SearchArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub(crate) struct SearchArgs {
    /// The most seconds to search for on each spec and problem [default: 30]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub budget: Option<Duration>,
    /// The most configurations to try
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    evaluations: Option<u32>,
    /// How to choose the next configuration
    #[arg(long, value_enum)]
    strategy: Option<Strategy>,
    /// The seed of the strategy's random choices
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// The limits to keep to
    #[arg(long, value_enum)]
    limits: Option<Limits>,
    /// Take one build or launch that lasts this many seconds for a hang
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl SearchArgs {
    pub(crate) fn flags(&self) -> Vec<String> {
        fn name(value: impl ValueEnum) -> Option<String> {
            Some(value.to_possible_value()?.get_name().into())
        }
        let in_seconds = |duration: Duration| duration.as_secs_f64().to_string();
        let values = [
            ("budget", self.budget.map(in_seconds)),
            ("evaluations", self.evaluations.map(|count| count.to_string())),
            ("strategy", self.strategy.and_then(name)),
            ("seed", self.seed.map(|seed| seed.to_string())),
            ("limits", self.limits.and_then(name)),
            ("timeout", self.timeout.map(in_seconds)),
        ];
        let mut flags = Vec::new();
        for (flag, value) in values {
            if let Some(value) = value {
                flags.push(format!("--{flag}={value}"));
            }
        }
        flags
    }
}

#[derive(Args)]
pub(crate) struct RunArgs {
    /// The program and its arguments; a file that one of them names by a relative path travels with the job
    #[arg(value_name = "COMMAND", last = true, required = true)]
    pub command: Vec<String>,
    /// The folder in which each kind gets a folder of results
    #[arg(long, value_name = "DIR", default_value = "fleet-results")]
    pub output: PathBuf,
    /// Also send this file or folder; a spec brings its own files; may be repeated
    #[arg(long, value_name = "PATH")]
    pub send: Vec<PathBuf>,
    /// Bring back only this file or folder, and fail without it; may be repeated [default: all that the command writes]
    #[arg(long, value_name = "PATH")]
    pub fetch: Vec<String>,
    #[command(flatten)]
    pub work: WorkArgs,
    #[command(flatten)]
    pub cluster: ClusterArgs,
}

#[derive(Args)]
pub(crate) struct WorkArgs {
    /// A survey that was saved [default: make one first]
    #[arg(long, value_name = "FILE.json")]
    pub survey: Option<PathBuf>,
    /// Also do what an earlier run has finished
    #[arg(long)]
    pub force: bool,
    /// How long a job may run, such as 90 or 2h [default: an hour, or more if the budgets need it]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub time_limit: Option<Duration>,
}

#[derive(Clone, Copy, PartialEq, ValueEnum)]
pub(crate) enum Scheduler {
    Slurm,
    #[value(alias = "k8s")]
    Kubernetes,
}

#[derive(Args)]
#[command(next_help_heading = "The cluster")]
pub(crate) struct ClusterArgs {
    /// The scheduler
    #[arg(long, value_enum, value_name = "SCHEDULER")]
    pub on: Scheduler,
    /// Print what would be submitted, and submit nothing
    #[arg(long)]
    pub dry_run: bool,
    /// Leave out these nodes, such as n1,gpu[03-07]; a kind with no others is skipped
    #[arg(long, value_name = "NODES")]
    pub exclude: Vec<String>,
    /// The most jobs that are queued or running at once
    #[arg(long, value_name = "N", default_value_t = 16, value_parser = clap::value_parser!(u16).range(1..=256))]
    pub jobs: u16,
    /// How long a job may wait to start, such as 90 or 2h [default: 10m]
    #[arg(long, value_name = "TIME", value_parser = duration)]
    pub queue_timeout: Option<Duration>,
    /// Let a job use a device that runs on the CPU, such as llvmpipe
    #[arg(long)]
    pub allow_software: bool,
    /// Run the hwid at this path on the nodes, and send none
    #[arg(long, value_name = "PATH")]
    pub remote_hwid: Option<String>,
    /// Send this build of hwid, such as one for Arm [default: this program]
    #[arg(long, value_name = "FILE", conflicts_with = "remote_hwid")]
    pub send_hwid: Option<PathBuf>,
    #[command(flatten)]
    pub slurm: SlurmArgs,
    #[command(flatten)]
    pub kubernetes: KubernetesArgs,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Slurm")]
pub(crate) struct SlurmArgs {
    /// Use only the nodes of this partition
    #[arg(long, value_name = "NAME")]
    pub partition: Option<String>,
    /// The account to charge
    #[arg(long, value_name = "NAME")]
    pub account: Option<String>,
    /// One more argument for srun, as in --srun-arg=--mem=16G; may be repeated
    #[arg(long, value_name = "ARG", allow_hyphen_values = true)]
    pub srun_arg: Vec<String>,
    /// Start nodes that Slurm has powered down, which on a cloud rents them
    #[arg(long)]
    pub wake_nodes: bool,
}

#[derive(Args, Default, PartialEq)]
#[command(next_help_heading = "Kubernetes")]
pub(crate) struct KubernetesArgs {
    /// The image of each job, which needs sh and the loader of each API that is used
    #[arg(long, required_if_eq_any = [("on", "kubernetes"), ("on", "k8s")])]
    pub image: Option<String>,
    /// The namespace of the jobs
    #[arg(long, value_name = "NAME")]
    pub namespace: Option<String>,
    /// A context of the kubeconfig
    #[arg(long, value_name = "NAME")]
    pub context: Option<String>,
    /// Use only the nodes whose labels match, such as pool=research
    #[arg(long, value_name = "LABELS")]
    pub selector: Option<String>,
    /// Tolerate the taint with this key; may be repeated
    #[arg(long, value_name = "KEY")]
    pub tolerate: Vec<String>,
    /// YAML or JSON to merge into each pod, such as a runtime class or pull secrets
    #[arg(long, value_name = "FILE")]
    pub pod_patch: Option<PathBuf>,
}
