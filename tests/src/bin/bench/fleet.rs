//! Planning a survey of a large cluster, against the time that it takes to start one process for each job.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use crate::measure::{Targets, interleaved, stdout_of};

const NODES: usize = 10_000;

pub(crate) fn run(targets: &mut Targets) -> Result<()> {
    let folder = tempfile::tempdir()?;
    write_tool(folder.path(), "sinfo", &slurm_listing())?;
    write_tool(folder.path(), "kubectl", &kubernetes_listing())?;
    let plan = |options: &[&str]| {
        let mut hwid = Command::new(workspace_tests::hwid());
        hwid.args(["fleet", "survey", "--dry-run"]).args(options).env("PATH", folder.path());
        let jobs = stdout_of(&mut hwid)?
            .split(|&byte| byte == b'\n')
            .filter(|line| line.starts_with(b"# "))
            .count();
        ensure!(jobs == NODES, "the plan has {jobs} jobs");
        Ok(())
    };
    let [slurm, kubernetes, one_process] = interleaved(
        11,
        [
            &mut |_| plan(&["--on=slurm"]),
            &mut |_| plan(&["--on=kubernetes", "--image=ubuntu"]),
            &mut |_| stdout_of(&mut Command::new("true")).map(drop),
        ],
    )?;
    for (scheduler, seconds) in [("Slurm", slurm), ("Kubernetes", kubernetes)] {
        let share = seconds / (one_process * NODES as f64);
        let what = format!(
            "s to plan a survey of {NODES} nodes on {scheduler}, which is {share:.2} of starting `true` for each"
        );
        targets.at_most(1.0, seconds, &what);
    }
    Ok(())
}

/// A stand-in for a scheduler's command, which only prints `listing`.
fn write_tool(folder: &Path, name: &str, listing: &str) -> Result<()> {
    let tool = folder.join(name);
    fs::write(tool.with_extension("txt"), listing)?;
    fs::write(&tool, "#!/bin/sh\nexec /bin/cat \"$0.txt\"\n")?;
    stdout_of(Command::new("chmod").arg("+x").arg(tool)).map(drop)
}

fn slurm_listing() -> String {
    let mut listing = String::new();
    for number in 0..NODES {
        for partition in ["main*", "long"] {
            let kind = number % 8;
            listing += &format!(
                "gpu{number:05}|{partition}|up|2:00:00|mixed|gpu:type{kind}:8(S:0-1)|ib,nvlink|none\n"
            );
        }
    }
    listing
}

/// Each node has about 5 kB of labels and images, as a real one does.
fn kubernetes_listing() -> String {
    let labels: serde_json::Map<String, Value> = (0..40)
        .map(|number| (format!("feature.node.example/label-{number}"), "true".into()))
        .collect();
    let image = json!({ "names": [format!("registry.example/image@sha256:{}", "0".repeat(64))], "sizeBytes": 1 });
    let node = |number| {
        let resources = json!({ "cpu": "96", "nvidia.com/gpu": "8" });
        json!({
            "metadata": { "name": format!("gpu{number:05}"), "labels": labels },
            "status": { "capacity": resources, "allocatable": resources, "images": vec![&image; 25] },
        })
    };
    json!({ "items": (0..NODES).map(node).collect::<Vec<_>>() }).to_string()
}
