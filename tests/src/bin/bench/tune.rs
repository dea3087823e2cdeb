//! Tuning the size alone, against Kernel Tuner and a long reference measurement. `PEER_PYTHON` has both.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use workspace_tests::in_repository;

use crate::measure::{Targets, interleaved, median, peer, seconds, stdout_of};

const IN_ONE_DIMENSION: &str =
    "[[2], [4], [8], [16], [32], [64], [128], [256], [512], [1024], [2048], [4096]]";
const IN_TWO_DIMENSIONS: &str = "[[4, 4], [8, 4], [8, 8], [16, 4], [16, 8], [16, 16], [32, 4], [32, 8], [32, 16], [32, 32], [64, 4], [64, 16]]";
/// Each with the candidates to add to its spec, and the seconds of its reference measurement.
const KERNELS: [(&str, Option<&str>, &str); 4] = [
    ("saxpy", Some(IN_ONE_DIMENSION), "15"),
    ("transpose", Some(IN_TWO_DIMENSIONS), "15"),
    ("stencil", Some(IN_TWO_DIMENSIONS), "15"),
    ("matmul", None, "30"),
];
const TRIALS: usize = 5;

struct Kernel {
    dir: tempfile::TempDir,
    spec: PathBuf,
}

impl Kernel {
    fn new(name: &str, candidates: Option<&str>) -> Result<Self> {
        let (dir, bundled) =
            (tempfile::tempdir()?, in_repository("crates/tuner-spec/kernels/size-only"));
        fs::copy(bundled.join(format!("{name}.cl")), dir.path().join(format!("{name}.cl")))?;
        let (spec, listed) = (
            dir.path().join("spec.toml"),
            candidates.map(|sizes| format!("candidates = {sizes}\n")),
        );
        fs::write(
            &spec,
            listed.unwrap_or_default()
                + &fs::read_to_string(bundled.join(format!("{name}-cl.toml")))?,
        )?;
        Ok(Self { dir, spec })
    }

    /// Each side has compiler caches of its own, which start empty.
    fn json(&self, side: &str, command: &mut Command) -> Result<Value> {
        let caches = self.dir.path().join(side);
        Ok(serde_json::from_slice(&stdout_of(
            command.env("POCL_CACHE_DIR", &caches).env("XDG_CACHE_HOME", &caches),
        )?)?)
    }

    fn hwid(&self, cache: &Path) -> Result<Value> {
        self.json(
            "hwid",
            Command::new(workspace_tests::hwid())
                .args(["tune", "--json", "--cache-dir"])
                .arg(cache)
                .arg(&self.spec),
        )
    }

    fn choose(&self, cache: &Path, gpu: &str) -> Result<()> {
        let mut command = Command::new(workspace_tests::hwid());
        command.args(["choose", "--json", "--gpu", gpu, "--cache-dir"]).arg(cache).arg(&self.spec);
        let origin = self.json("hwid", &mut command)?[0]["origin"].take();
        ensure!(origin == "cache", "the choice is from {origin}");
        Ok(())
    }

    fn peer(&self, mode: &str, option: impl AsRef<Path>) -> Result<Value> {
        self.json(mode, peer("peer.py")?.arg(mode).arg(&self.spec).arg(option.as_ref()))
    }

    /// How much slower than the best the winners of fresh tunings are, in percent.
    fn regrets(&self, reference: &[Value]) -> Result<Vec<f64>> {
        let trial =
            |_| regret(reference, &self.hwid(tempfile::tempdir()?.path())?[0]["workgroup_size"]);
        (0..TRIALS).map(trial).collect()
    }
}

fn regret(reference: &[Value], winner: &Value) -> Result<f64> {
    let time = |row: &Value| row["time"].as_f64().unwrap_or(f64::NAN);
    let is_winner = |row: &&Value| {
        (0..2).all(|axis| {
            row["size"][axis].as_u64().unwrap_or(1) == winner[axis].as_u64().unwrap_or(1)
        })
    };
    let own = reference.iter().find(is_winner).context("the winner is no candidate")?;
    Ok((time(own) / reference.iter().map(time).fold(f64::INFINITY, f64::min) - 1.0) * 100.0)
}

pub(crate) fn run(targets: &mut Targets) -> Result<()> {
    let (mut cold, mut cached, mut all_regrets) = ([0.0; 2], [0.0; 2], Vec::new());
    let mut chosen = 0.0;
    for (name, candidates, reference_seconds) in KERNELS {
        let kernel = Kernel::new(name, candidates)?;
        let ours = || kernel.hwid(&kernel.dir.path().join("records"));
        let theirs = || kernel.peer("tune", kernel.dir.path().join("peer.json"));
        let ((our_cold, answer), (their_cold, peer)) = (seconds(ours), seconds(theirs));
        let (answer, peer) = (answer?, peer?);
        let gpu = answer[0]["device"].as_str().context("the answer names no device")?;
        let mut choose = |_| kernel.choose(&kernel.dir.path().join("records"), gpu);
        let again =
            interleaved(5, [&mut |_| ours().map(drop), &mut |_| theirs().map(drop), &mut choose])?;
        let reference = kernel.peer("reference", reference_seconds)?;
        let reference = reference.as_array().context("the reference is no array")?;
        let regrets = kernel.regrets(reference)?;
        println!(
            "  {name}: cold {our_cold:.1} s against {their_cold:.1} s, cached {:.3} s against {:.3} s",
            again[0], again[1]
        );
        println!(
            "    % slower than the best: {regrets:.1?}; Kernel Tuner {} {:.1}",
            peer["version"],
            regret(reference, &peer["winner"])?
        );
        cold = [cold[0] + our_cold, cold[1] + their_cold];
        cached = [cached[0] + again[0], cached[1] + again[1]];
        chosen += again[2];
        all_regrets.extend(regrets);
    }
    targets.at_most(0.6, cold[0] / cold[1], "time with a cold compiler cache, over Kernel Tuner's");
    targets.at_most(0.1, cached[0] / cached[1], "time for a cached answer, over Kernel Tuner's");
    targets.at_most(0.03, chosen / cached[1], "time for `hwid choose --gpu`, over the same");
    targets.at_most(3.0, median(all_regrets), "% slower than the best, at the median");
    Ok(())
}
