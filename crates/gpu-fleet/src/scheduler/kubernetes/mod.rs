//! Jobs whose pod only waits, and `kubectl exec` into them.
//!
//! A pod's log cannot carry a result. It mixes in stderr, loses most of a large one when it is
//! rotated, and is gone after an eviction.

mod manifest;
mod nodes;
mod pods;

use std::path::PathBuf;
use std::process::Command;
use std::sync::OnceLock;
use std::thread;
use std::time::{Duration, Instant};

use hwid_core::text::printable;
use pods::PodState;
use serde_json::Value;

use super::tool::Call;
use super::{
    ClusterScheduler, GpuPlace, JobCommand, NoLaunch, Patience, SchedulerKind, Submission, tool,
};
use crate::job::Setback;
use crate::{Fleet, FleetError};

const FIRST_POLL: Duration = Duration::from_millis(250);
const SLOWEST_POLL: Duration = Duration::from_secs(3);

/// A Kubernetes cluster, reached through the `kubectl` on `PATH`.
///
/// GPUs are the extended resources of NVIDIA's, AMD's and Intel's device plugins.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "k8s")]
pub struct Kubernetes {
    image: String,
    namespace: Option<String>,
    context: Option<String>,
    selector: Option<String>,
    tolerated: Vec<String>,
    pod_patch: Option<PathBuf>,
    /// The pod that every job starts from, once it has been patched.
    pod: OnceLock<Result<Value, FleetError>>,
}

impl Kubernetes {
    /// Every node with a GPU, in kubectl's current context and namespace.
    ///
    /// The `image` needs `sh`, a C library that `hwid` runs with, and the loader of each API that a
    /// kernel uses.
    pub fn new(image: impl Into<String>) -> Self {
        Self {
            image: image.into(),
            namespace: None,
            context: None,
            selector: None,
            tolerated: Vec::new(),
            pod_patch: None,
            pod: OnceLock::new(),
        }
    }

    /// The namespace of the jobs.
    pub fn namespace(self, namespace: impl Into<String>) -> Self {
        Self { namespace: Some(namespace.into()), ..self }
    }

    /// A context of the kubeconfig.
    pub fn context(self, context: impl Into<String>) -> Self {
        Self { context: Some(context.into()), ..self }
    }

    /// Only the nodes whose labels match, such as `pool=research`.
    pub fn selector(self, selector: impl Into<String>) -> Self {
        Self { selector: Some(selector.into()), ..self }
    }

    /// Tolerates the taint with this key. One that only says that a node has GPUs always is.
    pub fn tolerate(mut self, key: impl Into<String>) -> Self {
        self.tolerated.push(key.into());
        self
    }

    /// A file of YAML or JSON to merge into each job's pod, as `kubectl patch pod` would. It can set a
    /// runtime class, pull secrets or volumes. The container's name is `hwid`.
    pub fn pod_patch(self, file: impl Into<PathBuf>) -> Self {
        Self { pod_patch: Some(file.into()), pod: OnceLock::new(), ..self }
    }

    fn kubectl(&self) -> Command {
        let mut kubectl = Command::new("kubectl");
        kubectl.args(self.context.as_ref().map(|context| format!("--context={context}")));
        kubectl.args(self.namespace.as_ref().map(|namespace| format!("--namespace={namespace}")));
        kubectl
    }

    fn request(&self, args: &[&str], call: &Call) -> Result<String, FleetError> {
        call.output(hwid_process::isolate(self.kubectl().args(args)))
    }

    fn pod(&self) -> Result<&Value, FleetError> {
        let make = || {
            let pod = manifest::pod(&self.image);
            let Some(file) = &self.pod_patch else { return Ok(pod) };
            let mut patch = self.kubectl();
            patch
                .args(["patch", "--local", "--filename=-", "--output=json", "--patch-file"])
                .arg(file);
            let patched = Call { input: &pod.to_string(), ..Call::BRIEF }
                .output(&mut patch)
                .map_err(|error| FleetError::file(file, error))?;
            manifest::read_patched(&patched, file)
        };
        self.pod.get_or_init(make).as_ref().map_err(Clone::clone)
    }

    /// A request that fails counts as waiting, since the next one may not fail.
    fn pod_state(&self, job_name: &str, call: &Call) -> PodState {
        let selector = format!("--selector=job-name={job_name}");
        let listing = self.request(&["get", "pods", &selector, "--output=json"], call);
        listing
            .and_then(|listing| pods::state(&listing))
            .unwrap_or_else(|error| PodState::Waiting(error.to_string()))
    }

    /// If a quota or a policy refuses a job's pod, only an event of the job tells of that.
    fn last_event(&self, job_name: &str, call: &Call) -> Option<String> {
        let selector = format!("--field-selector=involvedObject.name={job_name}");
        let messages = r#"--output=jsonpath={range .items[*]}{.message}{"\n"}{end}"#;
        let events = self.request(&["get", "events", &selector, messages], call).ok()?;
        events.lines().next_back().map(String::from)
    }

    fn exec(&self, job: &Submission, pod: &str) -> Command {
        let mut exec = self.kubectl();
        exec.args(["exec", "--stdin", "--container", manifest::CONTAINER, pod, "--"]);
        exec.args([
            "sh",
            "-c",
            &format!("{}; {}", manifest::ON_ENTERING, job.script),
            "sh",
            job.argument,
        ]);
        hwid_process::isolate(&mut exec);
        exec
    }
}

impl ClusterScheduler for Kubernetes {
    fn kind(&self) -> SchedulerKind {
        SchedulerKind::Kubernetes
    }

    fn places(&self, fleet: &Fleet) -> Result<Vec<GpuPlace>, FleetError> {
        self.pod()?;
        // This one stays in the foreground, where a plugin can ask the user to log in.
        let mut get = self.kubectl();
        get.args(["get", "nodes", "--output=json"]);
        get.args(self.selector.as_ref().map(|selector| format!("--selector={selector}")));
        let call = Call { input: "", timeout: tool::LONG_WAIT, is_stopped: &|| fleet.is_stopped() };
        let listing = call.output(&mut get)?;
        let places = nodes::places(&listing, &self.tolerated, fleet.advisor)?;
        if let (true, Some(selector)) = (places.is_empty(), &self.selector) {
            return Err(FleetError::scheduler(format!(
                "no node with a GPU has the labels {selector}"
            )));
        }
        if places.is_empty() {
            return Err(FleetError::scheduler(
                "kubectl has no node with a resource such as nvidia.com/gpu; is a device plugin running?",
            ));
        }
        Ok(places)
    }

    fn environment(&self) -> String {
        self.pod().map(Value::to_string).unwrap_or_default()
    }

    fn describe(&self, job: &Submission) -> String {
        let manifest = self.pod().map(|pod| manifest::job(pod, job)).unwrap_or_default();
        let create = tool::spell(self.kubectl().args(["create", "--filename=-"]));
        let exec = tool::spell(&self.exec(job, &format!("job/{}", job.name)));
        format!("{create} <<'END'\n{}\nEND\n{exec}", printable(&manifest.to_string()))
    }

    fn launch(&self, job: &Submission, patience: &Patience) -> Result<JobCommand, NoLaunch> {
        let pod = self.pod().map_err(|error| Setback::Unreached(error.to_string()))?;
        let manifest = manifest::job(pod, job).to_string();
        let create = Call { input: &manifest, ..Call::BRIEF };
        self.request(&["create", "--filename=-"], &create)
            .map_err(|error| Setback::Unreached(error.to_string()))?;

        let poll = Call { is_stopped: patience.is_stopped, ..Call::BRIEF };
        let mut pause = FIRST_POLL;
        loop {
            match self.pod_state(&job.name, &poll) {
                PodState::Running { pod, node } => {
                    let command = self.exec(job, &format!("pod/{pod}"));
                    return Ok(JobCommand { command, node: Some(node), _file: None });
                }
                PodState::Over(no_launch) => return Err(no_launch),
                PodState::Missing => {
                    // A quota may have room later, whereas a policy will refuse the pod for ever.
                    let is_final = |event: &String| {
                        event.contains("forbidden") && !event.contains("exceeded quota")
                    };
                    if let Some(refusal) = self.last_event(&job.name, &poll).filter(is_final) {
                        return Err(Setback::Unreached(refusal).into());
                    }
                }
                PodState::Waiting(_) => {}
            }
            let next_poll = Instant::now() + pause;
            pause = (pause * 3 / 2).min(SLOWEST_POLL);
            while Instant::now() < next_poll {
                if (patience.is_stopped)() {
                    return Err(Setback::Stopped.into());
                }
                if Instant::now() >= patience.deadline {
                    return Err(Setback::still_queued(job, &self.why_waiting(&job.name)).into());
                }
                thread::sleep(Duration::from_millis(50));
            }
        }
    }

    fn why_waiting(&self, job_name: &str) -> String {
        match self.pod_state(job_name, &Call::BRIEF) {
            PodState::Waiting(reason) => reason,
            PodState::Over(no_launch) => no_launch.setback.reason(),
            PodState::Running { .. } => "its pod runs, but `kubectl exec` does not answer".into(),
            PodState::Missing => {
                self.last_event(job_name, &Call::BRIEF).unwrap_or("the job has no pod".into())
            }
        }
    }

    fn remove(&self, job_name: &str, _: bool) -> Result<(), FleetError> {
        // A pod on a node that is lost is never seen to go, so that is not awaited.
        self.request(
            &["delete", "job", job_name, "--ignore-not-found", "--wait=false"],
            &Call::BRIEF,
        )
        .map(drop)
    }
}
