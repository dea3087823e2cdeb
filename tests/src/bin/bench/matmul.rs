//! The bundled matmul's parameters on the first OpenCL device, against Kernel Tuner's best strategy.
//!
//! Each side gets the same time, with an empty compiler cache. The winners are then timed together
//! by a third program, so that neither side's own figures count.

use std::path::Path;
use std::process::Command;

use anyhow::{Context, Result};
use serde_json::Value;
use workspace_tests::in_repository;

use crate::measure::{Targets, median, peer, stdout_of};

const SECONDS: &str = "60";
const RUNS: usize = 3;

pub(crate) fn run(targets: &mut Targets) -> Result<()> {
    let spec = in_repository("crates/tuner-spec/kernels/gemm-cl.toml");
    let mut winners = Vec::new();
    for seed in (0..RUNS).map(|seed| seed.to_string()) {
        let mut hwid = Command::new(workspace_tests::hwid());
        hwid.args(["tune", "--json", "--budget", SECONDS, "--seed", &seed]).arg(&spec);
        let ours = from_cold(&mut hwid)?[0].take();
        let theirs = from_cold(peer("params.py")?.arg("tune").arg(&spec).args([SECONDS, &seed]))?;
        let tried = ours["trials"].as_array().map_or(0, Vec::len);
        println!("  hwid tried {tried} and chose {}", ours["params"]);
        println!("  Kernel Tuner tried {} and chose {}", theirs["tried"], theirs["params"]);
        winners.extend([ours["params"].clone(), theirs["params"].clone()]);
    }

    let times = time_together(&spec, &winners)?;
    let of_side = |first| times.iter().copied().skip(first).step_by(2).collect::<Vec<_>>();
    let (ours, theirs) = (of_side(0), of_side(1));
    println!("  the winners take {ours:.2?} ms against {theirs:.2?} ms");
    let what = "time of the median winner, over that of Kernel Tuner's adaptive_tabu_greywolf";
    targets.at_most(1.0, median(ours) / median(theirs), what);
    Ok(())
}

/// Runs a tuner with no records and no compiled kernels.
fn from_cold(command: &mut Command) -> Result<Value> {
    let caches = tempfile::tempdir()?;
    for variable in ["HWID_CACHE_DIR", "POCL_CACHE_DIR", "XDG_CACHE_HOME"] {
        command.env(variable, caches.path());
    }
    Ok(serde_json::from_slice(&stdout_of(command)?)?)
}

/// The milliseconds of one launch of each.
fn time_together(spec: &Path, winners: &[Value]) -> Result<Vec<f64>> {
    let list = serde_json::to_string(winners)?;
    let output = stdout_of(peer("params.py")?.arg("time").arg(spec).arg(list))?;
    serde_json::from_slice(&output).context("the peer gave no times")
}
