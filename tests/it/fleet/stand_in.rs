//! Stand-ins for Slurm's commands. A job runs on this machine, and probes its node's capture.

use std::fs;
use std::ops::Deref;

use serde_json::Value;
use workspace_tests::machines;

use crate::support::{Ran, Scratch};

/// It takes the named node, or else the first that is not excluded. If there is a file `N.before`, that
/// runs first, and can end the job.
const SRUN: &str = r#"
    home=${0%/*/*}
    while [ "$1" != /bin/sh ]; do
        case $1 in
        --nodelist=*) node=${1#*=} ;;
        --partition=*) partition=${1#*=} ;;
        --exclude=*) excluded=,${1#*=}, ;;
        esac
        shift
    done
    for each in $(cut -d'|' -f1 "$home/nodes"); do
        case $excluded in *,$each,*) ;; *) node=${node:-$each} ;; esac
    done
    echo "$node" >>"$home/jobs"
    export SLURMD_NODENAME=$node CAPTURE=$home/$node.json
    if [ -e "$home/$node.before" ]; then . "$home/$node.before"; fi
    exec "$@""#;

pub(super) struct StandIn(Scratch);

impl Deref for StandIn {
    type Target = Scratch;

    fn deref(&self) -> &Scratch {
        &self.0
    }
}

impl StandIn {
    /// Each node is a name with no digit at its end, and the recorded machine that it is.
    pub(super) fn new(nodes: &[(&str, &str)]) -> Self {
        Self::on(Scratch::bare(), nodes)
    }

    pub(super) fn on(mut scratch: Scratch, nodes: &[(&str, &str)]) -> Self {
        scratch.set("PATH", scratch.path("bin"));
        scratch.set("REAL_HWID", workspace_tests::hwid());
        scratch.tool("sinfo", r#"cat "${0%/*/*}/nodes""#);
        scratch.tool("srun", SRUN);
        scratch.tool("squeue", "echo Priority");
        scratch.tool("scancel", r#"echo "$@" >>"${0%/*/*}/cancelled""#);
        scratch.tool("remote-hwid", r#"exec "$REAL_HWID" "$@" --replay "$CAPTURE""#);
        let cluster = Self(scratch);
        let row =
            |(name, _): &(&str, &str)| format!("{name}|main*|up|2:00:00|idle|gpu:1|(null)|none\n");
        cluster.write("nodes", nodes.iter().map(row).collect::<String>());
        for (name, machine) in nodes {
            cluster.become_machine(name, machine);
        }
        cluster
    }

    pub(super) fn become_machine(&self, node: &str, machine: &str) {
        let capture = fs::read(machines::folder(machine).join("capture.json")).unwrap();
        self.write(&format!("{node}.json"), capture);
    }

    /// `words` follow `hwid fleet`, and `script` is a command for `sh -c`.
    pub(super) fn fleet(&self, words: &str, script: Option<&str>) -> Ran {
        let mut command = self.command(&format!("fleet {words} --on slurm --remote-hwid"));
        command.arg(self.path("bin/remote-hwid"));
        if let Some(script) = script {
            command.args(["--", "sh", "-c", script]);
        }
        Ran::of(&mut command)
    }

    /// Saves a survey as `survey.json`, and forgets its jobs.
    pub(super) fn surveyed(self) -> Self {
        assert_ne!(self.fleet("survey --output survey.json", None).code, Some(2));
        self.take_jobs();
        self
    }

    /// The exit status and the rows of `fleet run`.
    pub(super) fn run_rows(&self, options: &str, script: &str) -> (i32, Value) {
        let ran =
            self.fleet(format!("run --survey survey.json --json {options}").trim(), Some(script));
        let rows = serde_json::from_str(&ran.stdout).unwrap_or_else(|_| panic!("{}", ran.stderr));
        (ran.code.unwrap(), rows)
    }

    /// The node of each job since the last call, sorted.
    pub(super) fn take_jobs(&self) -> Vec<String> {
        let log = fs::read_to_string(self.path("jobs")).unwrap_or_default();
        self.write("jobs", "");
        let mut nodes: Vec<_> = log.lines().map(String::from).collect();
        nodes.sort();
        nodes
    }
}
