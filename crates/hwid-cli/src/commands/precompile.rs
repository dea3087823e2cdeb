//! Spreads the compiling of a CPU OpenCL driver over the cores, which takes most of a first tuning.

use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::{env, thread};

use anyhow::Result;
use hwid_core::{Api, Target};
use workgroup_tuner::{Spec, opencl3_012};

use crate::args::DeviceArgs;
use crate::devices;
use crate::output::Output;

/// Each one holds a compiler and a copy of the spec's data.
const MOST: usize = 3;

/// Running processes, which end when this is dropped.
pub(super) struct Precompilers(Vec<Child>);

impl Precompilers {
    /// Starts none for other devices, which compile once. One that fails only costs its speed-up.
    pub(super) fn start(target: &Target, spec: &Path, device: &DeviceArgs) -> Self {
        let spare_cores = thread::available_parallelism().map_or(0, |cores| cores.get() - 1);
        let shares = if target.api == Api::OpenCL && target.is_software() {
            spare_cores.min(MOST)
        } else {
            0
        };
        let start = |share: usize| {
            let mut command = Command::new(env::current_exe().ok()?);
            command
                .args(["--worker", "precompile"])
                .args(device.device.iter().map(|device| format!("--device={device}")));
            command.args([share, shares].map(|number| number.to_string())).arg("--").arg(spec);
            command.stdin(Stdio::piped()).stdout(Stdio::null()).stderr(Stdio::null()).spawn().ok()
        };
        Self((0..shares).filter_map(start).collect())
    }
}

impl Drop for Precompilers {
    fn drop(&mut self) {
        for child in &mut self.0 {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

#[allow(unsafe_code)]
pub(super) fn run(
    spec: &Path,
    device: &DeviceArgs,
    share: usize,
    shares: usize,
    output: Output,
) -> Result<()> {
    let (spec, device) = (Spec::load(spec)?, devices::opencl(device, output)?);
    // SAFETY: the user asked for this kernel to be run, and this process exists to contain it.
    unsafe { opencl3_012::precompile(&spec, &device, share, shares) };
    Ok(())
}
