//! The project's tasks. This depends on none of its crates, so that it builds in seconds.
#![allow(clippy::print_stdout, clippy::print_stderr)]

mod alone;
mod ci;
mod cluster;
mod cross;
mod docs;
mod example;
mod install;
mod languages;
mod nvrtc;
mod package;
mod paths;
mod tests;

use std::path::Path;

use anyhow::{Result, bail};
use xshell::{Shell, cmd};

const USAGE: &str = "usage: cargo xtask TASK

  demo                          show the inventory, tune a kernel, and show the cached answer
  ci [STEP]...                  run the lints and the tests; the steps are rustfmt, paths,
                                licences, dependencies, scripts, clippy, rustdoc, wasm and tests
  release-check [STEP]...       run the slow checks; the steps are package, docs, alone, example,
                                msrv and cross
  fixtures [--bless]            replay the recorded machines, or refresh their expectations
  stress [--short]              write one cache from many processes, and kill them
  bench [GROUP]... [SPACES]     measure the targets against their peers; the groups are probe,
                                cache, choose, fleet, search, timing, matmul, selector and tune,
                                and SPACES is a folder of recorded spaces for search
  cluster slurm|kubernetes [COMMAND...]
                                start a real cluster here, as root, and run the tests of
                                `hwid fleet` or else COMMAND against it
  nvrtc                         install NVIDIA's compiler under target, for the tests of CUDA
  languages                     install the tools for Python, JavaScript and C under target";

fn main() -> Result<()> {
    let sh = Shell::new()?;
    sh.change_dir(Path::new(env!("CARGO_MANIFEST_DIR")).join("..").canonicalize()?);
    let arguments: Vec<_> = std::env::args().skip(1).collect();
    match arguments.split_first().map(|(task, rest)| (task.as_str(), rest)) {
        Some(("demo", [])) => demo(&sh),
        Some(("ci", steps)) => ci::check_change(&sh, steps),
        Some(("release-check", steps)) => ci::check_release(&sh, steps),
        Some((task @ ("fixtures" | "stress"), rest)) => run_test_binary(&sh, task, rest),
        Some(("bench", groups)) => bench(&sh, groups),
        Some(("cluster", [engine, command @ ..])) => cluster::run(&sh, engine, command),
        Some((cluster::INNER_TASK, [engine, target, command @ ..])) => {
            cluster::run_inside(&sh, engine, target.as_ref(), command)
        }
        Some(("nvrtc", [])) => nvrtc::install(&sh),
        Some(("languages", [])) => languages::install(&sh),
        _ => bail!(USAGE),
    }
}

fn demo(sh: &Shell) -> Result<()> {
    install::ensure(sh, &[install::VULKAN, install::OPENCL])?;
    cmd!(sh, "cargo build --package hwid-cli").run()?;
    let (hwid, cache) = (target_dir(sh)?.join("debug/hwid"), sh.create_temp_dir()?);
    let _cache = sh.push_env("HWID_CACHE_DIR", cache.path());
    let _kernels = sh.push_dir("crates/tuner-spec/kernels");
    let tune = ["tune", "gemm-cl.toml"];
    for arguments in [&["probe"][..], &tune, &tune] {
        println!("\n$ hwid {}", arguments.join(" "));
        cmd!(sh, "{hwid} {arguments...}").quiet().run()?;
    }
    Ok(())
}

fn run_test_binary(sh: &Shell, name: &str, arguments: &[String]) -> Result<()> {
    Ok(cmd!(sh, "cargo run --quiet --package workspace-tests --bin {name} -- {arguments...}")
        .run()?)
}

fn bench(sh: &Shell, groups: &[String]) -> Result<()> {
    install::ensure(sh, &[install::VULKAN, install::OPENCL, install::CLINFO, install::VULKANINFO])?;
    let target = target_dir(sh)?;
    let (peers, bench) = (target.join("bench-peers"), target.join("release/bench"));
    let python = peers.join("bin/python");
    let needs_no_peer =
        |group: &String| ["probe", "cache", "fleet", "timing"].contains(&group.as_str());
    if groups.is_empty() || !groups.iter().all(needs_no_peer) {
        install::ensure(sh, &[install::PYTHON])?;
        cmd!(sh, "python3 -m venv {peers}").run()?;
        cmd!(sh, "{python} -m pip install --quiet kernel_tuner==1.5.0 pyopencl").run()?;
    }
    cmd!(
        sh,
        "cargo build --release --package hwid-cli --package workspace-tests --bin hwid --bin bench"
    )
    .run()?;
    Ok(cmd!(sh, "{bench} {groups...}").env("PEER_PYTHON", python).run()?)
}

fn metadata(sh: &Shell) -> Result<serde_json::Value> {
    Ok(serde_json::from_str(&cmd!(sh, "cargo metadata --format-version 1 --no-deps").read()?)?)
}

fn target_dir(sh: &Shell) -> Result<std::path::PathBuf> {
    Ok(metadata(sh)?["target_directory"].as_str().unwrap_or("target").into())
}
