//! The bundled matmul, swept on the first OpenCL device and run from pyopencl at sizes that were never
//! tuned. Its peers are the default, and a tuning of that very size.

use std::fs;
use std::path::Path;
use std::process::Command;

use anyhow::Result;
use serde_json::{Value, json};
use workspace_tests::in_repository;

use crate::measure::{Targets, peer, stdout_of};

/// The kernel is not guarded, and its default needs multiples of 16.
const UNTUNED: [u32; 10] = [48, 80, 96, 160, 192, 224, 320, 384, 448, 640];
/// What each further problem of a sweep gets by default.
const SECONDS: &str = "10";

pub(crate) fn run(targets: &mut Targets) -> Result<()> {
    let folder = tempfile::tempdir()?;
    let (folder, kernels) = (folder.path(), in_repository("crates/tuner-spec/kernels"));
    fs::copy(kernels.join("gemm.cl"), folder.join("gemm.cl"))?;
    let spec = fs::read_to_string(kernels.join("gemm-cl.toml"))?;
    fs::write(folder.join("gemm.toml"), spec.replace("n = 512", "n = { from = 32, to = 512 }"))?;
    let swept = hwid(folder, "sweep", "tune gemm.toml")?;
    for report in swept.as_array().into_iter().flatten() {
        println!("  {} is won by {} {}", report["problem"], report["params"], report["notes"]);
    }
    hwid(folder, "sweep", "ship gemm.toml --output tuned.py")?;

    let mut winners = Vec::new();
    for n in UNTUNED {
        let tune = format!("tune gemm.toml --problem n={n} --budget {SECONDS}");
        winners.push(json!([n, hwid(folder, &format!("alone-{n}"), &tune)?[0]["params"]]));
    }
    let times =
        stdout_of(peer("selector.py")?.arg(json!(winners).to_string()).current_dir(folder))?;
    let times: Vec<(String, [f64; 3])> = serde_json::from_slice(&times)?;

    for (n, (origin, [chosen, default, tuned])) in UNTUNED.iter().zip(&times) {
        println!(
            "  n={n}: {chosen:.3} ms from {origin}, default {default:.3} ms, tuned there {tuned:.3} ms"
        );
    }
    let speed_over = |peer: usize| {
        let logs = times.iter().map(|(_, own)| (own[peer] / own[0]).ln());
        (logs.sum::<f64>() / times.len() as f64).exp()
    };
    targets.at_least(1.0, speed_over(1), "speed of the selector's choice, over the default's");
    println!("          {:.3}: the same over that of a tuning at each size", speed_over(2));
    Ok(())
}

fn hwid(folder: &Path, cache: &str, arguments: &str) -> Result<Value> {
    let mut hwid = Command::new(workspace_tests::hwid());
    hwid.args(arguments.split(' ')).args(["--json", "--cache-dir", cache]).current_dir(folder);
    Ok(serde_json::from_slice(&stdout_of(&mut hwid)?)?)
}
