//! The flags of the commands that look at the machine.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::{Args, ValueEnum};
use gpu_probe::{
    Api, Arch, BuildTargets, BuildTool, ComputeCapability, CudaVersion, DriverVersion,
    ModelPattern, Vendor,
};

use super::values::{memory, seconds};

const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum DriverSource {
    Nvml,
    Wgpu,
    Opencl,
    Cuda,
}

#[derive(Args, Default, PartialEq)]
pub(crate) struct WaitArgs {
    /// Give up on a tool or driver after this many seconds [default: 10]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    timeout: Option<Duration>,
}

impl WaitArgs {
    pub(crate) fn timeout(&self) -> Duration {
        self.timeout.unwrap_or(DEFAULT_TIMEOUT)
    }
}

#[derive(Args, Default, PartialEq)]
pub(crate) struct ProbeArgs {
    /// Read sys, proc and dev under this folder
    #[arg(long, value_name = "DIR")]
    pub root: Option<PathBuf>,
    /// Read a file from `hwid capture` in place of this machine
    #[arg(long, value_name = "FILE", conflicts_with_all = ["root", "passive"])]
    pub replay: Option<PathBuf>,
    /// Read files only, and wake no sleeping GPU
    #[arg(long)]
    pub passive: bool,
    #[command(flatten)]
    pub wait: WaitArgs,
}

#[derive(Args)]
pub(crate) struct MachineArgs {
    /// Ask URL/hardware in place of this machine
    #[arg(long, conflicts_with_all = ["root", "replay", "passive"])]
    pub url: Option<String>,
    #[command(flatten)]
    pub probe: ProbeArgs,
}

#[derive(Args)]
pub(crate) struct RequireArgs {
    /// The lowest NVIDIA compute capability, such as 8.0
    #[arg(long, value_name = "CC")]
    pub min_cc: Option<ComputeCapability>,
    /// The least memory that the job can use, such as 16GiB or 16GB
    #[arg(long, value_name = "SIZE", value_parser = memory)]
    pub min_memory: Option<u64>,
    /// How many GPUs must meet the conditions
    #[arg(long, value_name = "N", default_value_t = 1, value_parser = clap::value_parser!(u32).range(1..))]
    pub min_count: u32,
    /// The oldest driver, such as 535.104
    #[arg(long, value_name = "V")]
    pub min_driver: Option<DriverVersion>,
    /// nvidia, amd, intel, apple, …
    #[arg(long, value_name = "V")]
    pub vendor: Option<Vendor>,
    /// Any of these models, such as h100-sxm,h200, or a family such as 'a100*'
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub model: Vec<ModelPattern>,
    /// Any of these architectures, such as sm_90,gfx942
    #[arg(long, value_name = "LIST", value_delimiter = ',')]
    pub arch: Vec<Arch>,
    /// An API that must reach the GPU; repeat it for several
    #[arg(long, value_name = "API", ignore_case = true, value_parser = api())]
    pub api: Vec<Api>,
    /// Rule out integrated GPUs, which have no memory of their own
    #[arg(long)]
    pub dedicated: bool,
    /// The targets of a CUDA or HIP build that must run, as nvcc, CMake, PyTorch or hipcc spells them
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, value_parser = build_targets)]
    pub runs: Option<BuildTargets>,
    /// The CUDA toolkit that made that build, such as 12.9, so that the driver is checked too
    #[arg(long, value_name = "V", requires = "runs")]
    pub toolkit: Option<CudaVersion>,
    #[command(flatten)]
    pub probe: ProbeArgs,
}

fn build_targets(list: &str) -> Result<BuildTargets, String> {
    let is_of_a_machine = ["native", "auto"].iter().any(|word| list.to_lowercase().contains(word));
    let advice = if is_of_a_machine { "; `hwid arch` prints them there" } else { "" };
    list.parse().map_err(|error| format!("{error}{advice}"))
}

/// Only those that this binary can ask.
fn api() -> impl TypedValueParser<Value = Api> {
    PossibleValuesParser::new(["vulkan", "opencl", "cuda", "metal", "dx12"])
        .try_map(|name| name.parse::<Api>())
}

#[derive(Args)]
pub(crate) struct ArchArgs {
    /// The tool that the list is for: cmake, torch or nvcc for NVIDIA's GPUs, and hip for AMD's
    #[arg(long, value_name = "TOOL")]
    pub format: BuildTool,
    /// Add PTX for the newest GPU, so that the build also runs on later ones
    #[arg(long)]
    pub ptx: bool,
    /// Add the suffix `a`, as in sm_90a, for the GPUs that have one
    #[arg(long)]
    pub specific: bool,
    /// The targets to print if this machine has no such GPU, in any tool's spelling
    #[arg(long, value_name = "LIST", allow_hyphen_values = true, value_parser = build_targets)]
    pub fallback: Option<BuildTargets>,
    #[command(flatten)]
    pub probe: ProbeArgs,
}
