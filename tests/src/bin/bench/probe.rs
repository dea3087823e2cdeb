//! The probe, against clinfo and vulkaninfo.

use std::process::Command;

use anyhow::{Context, Result, ensure};

use crate::measure::{Targets, interleaved, stdout_of};

pub(crate) fn run(targets: &mut Targets) -> Result<()> {
    let probe = || stdout_of(Command::new(workspace_tests::hwid()).args(["probe", "--json"]));
    let inventory: serde_json::Value = serde_json::from_slice(&probe()?)?;
    let answered = |name| {
        inventory["sources"]
            .as_array()
            .into_iter()
            .flatten()
            .any(|source| source["name"] == name && source["status"] == "ok")
    };
    ensure!(answered("wgpu") && answered("opencl"), "the benchmark needs both Vulkan and OpenCL");
    let [hwid, clinfo, vulkaninfo] = interleaved(
        101,
        [
            &mut |_| probe().map(drop),
            &mut |_| stdout_of(Command::new("clinfo").arg("-l")).map(drop),
            &mut |_| stdout_of(Command::new("vulkaninfo").arg("--summary")).map(drop),
        ],
    )?;
    let times = format!(
        "hwid probe {:.1} ms, over clinfo -l {:.1} ms plus vulkaninfo --summary {:.1} ms",
        hwid * 1e3,
        clinfo * 1e3,
        vulkaninfo * 1e3
    );
    targets.at_most(0.7, hwid / (clinfo + vulkaninfo), &times);
    if gpu_probe::detect().gpus.is_empty() {
        let [detect] = interleaved(
            1001,
            [&mut |_| gpu_probe::detect().sources.first().map(drop).context("no source was asked")],
        )?;
        targets.at_most(1.0, detect * 1e3, "ms for detect() with no GPU");
    }
    Ok(())
}
