//! Makes a [`Fleet`] of the flags that every fleet command has.

use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use gpu_fleet::{Fleet, FleetProgress, Hwid, Kubernetes, Remedy, Slurm};

use crate::args::fleet::{ClusterArgs, KubernetesArgs, Scheduler, SlurmArgs};
use crate::output::Output;
use crate::signals::stop_on_signal;

const BETWEEN_COUNTS: Duration = Duration::from_secs(10);

pub(super) fn fleet(args: &ClusterArgs, output: Output) -> Result<Fleet> {
    let hwid = match (&args.remote_hwid, &args.send_hwid) {
        (Some(path), _) => Hwid::Remote(path.clone()),
        (_, Some(file)) => Hwid::Send(file.clone()),
        _ => Hwid::Send(std::env::current_exe().context("cannot find this program, to send it")?),
    };
    let mut fleet = match args.on {
        Scheduler::Slurm => {
            ensure!(
                args.kubernetes == KubernetesArgs::default(),
                "--image, --namespace, --context, --selector, --tolerate and --pod-patch are for --on kubernetes"
            );
            Fleet::on_slurm(slurm(&args.slurm), hwid)
        }
        Scheduler::Kubernetes => {
            ensure!(
                args.slurm == SlurmArgs::default(),
                "--partition, --account, --srun-arg and --wake-nodes are for --on slurm"
            );
            Fleet::on_kubernetes(kubernetes(&args.kubernetes)?, hwid)
        }
    };
    for nodes in &args.exclude {
        fleet = fleet.exclude(nodes)?;
    }
    if let Some(timeout) = args.queue_timeout {
        fleet = fleet.queue_timeout(timeout);
    }
    let fleet = fleet.allow_software(args.allow_software).most_jobs(args.jobs.into());
    Ok(fleet.advise_with(advice).stop_when(stop_on_signal()?).on_progress(progress_notes(output)))
}

/// The flags that give `remedy`, to follow a reason.
pub(super) fn advice(remedy: &Remedy) -> String {
    match remedy {
        Remedy::AllowSoftware => "--allow-software takes it".into(),
        Remedy::WakeNodes => "--wake-nodes starts it".into(),
        Remedy::Tolerate(key) => format!("if you may use it, add --tolerate {key}"),
        Remedy::SelectNodes => "narrow them with --selector".into(),
        Remedy::FetchLess => "name its results with --fetch".into(),
        Remedy::OtherBinary => "send one that is with --send-hwid, or use --remote-hwid".into(),
        Remedy::SaveSurvey => "`hwid fleet survey --output` writes one".into(),
        _ => "see `hwid help fleet`".into(),
    }
}

fn slurm(args: &SlurmArgs) -> Slurm {
    let mut slurm = Slurm::new().wake_nodes(args.wake_nodes);
    if let Some(partition) = &args.partition {
        slurm = slurm.partition(partition);
    }
    if let Some(account) = &args.account {
        slurm = slurm.account(account);
    }
    for argument in &args.srun_arg {
        slurm = slurm.srun_arg(argument);
    }
    slurm
}

fn kubernetes(args: &KubernetesArgs) -> Result<Kubernetes> {
    let mut kubernetes =
        Kubernetes::new(args.image.as_ref().context("--on kubernetes needs an --image")?);
    if let Some(namespace) = &args.namespace {
        kubernetes = kubernetes.namespace(namespace);
    }
    if let Some(context) = &args.context {
        kubernetes = kubernetes.context(context);
    }
    if let Some(selector) = &args.selector {
        kubernetes = kubernetes.selector(selector);
    }
    for key in &args.tolerate {
        kubernetes = kubernetes.tolerate(key);
    }
    if let Some(file) = &args.pod_patch {
        kubernetes = kubernetes.pod_patch(file);
    }
    Ok(kubernetes)
}

fn progress_notes(output: Output) -> impl Fn(&FleetProgress) + Send + Sync {
    let last_count = Mutex::new(Instant::now());
    move |progress| {
        if matches!(progress, FleetProgress::Surveyed { .. }) {
            let mut last_count = last_count.lock().unwrap_or_else(PoisonError::into_inner);
            if last_count.elapsed() < BETWEEN_COUNTS {
                return;
            }
            *last_count = Instant::now();
        }
        let label =
            if matches!(progress, FleetProgress::LeftBehind { .. }) { "warning" } else { "note" };
        output.note(&format!("{label}: {progress}"));
    }
}
