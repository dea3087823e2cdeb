//! The `build.rs` of docs/guide/building.md.

use gpu_probe::{BuildList, BuildTool, Probe};

fn main() -> Result<(), Box<dyn std::error::Error>> {
    // No driver is loaded into the build script, so none can crash it.
    let inventory = Probe::new().load_drivers(false).detect();
    // With no NVIDIA GPU here, build PTX that runs on Turing and later.
    let list = BuildList::new(BuildTool::Nvcc).fallback("compute_75".parse()?);
    println!("cargo::rustc-env=NVCC_FLAGS={}", list.text(&inventory)?);
    Ok(())
}
