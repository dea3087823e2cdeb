//! The flags of the commands that run kernels.

use std::path::{Path, PathBuf};
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{Args, ValueEnum};
use hwid_core::Params;
use tuner_spec::Sweep;

use super::machine::WaitArgs;
use super::values::{problem, seconds};

#[derive(Args)]
pub(crate) struct ProblemArgs {
    /// A problem in place of the spec's, such as m=3,k=1024; may be repeated
    #[arg(long, value_name = "F=V,…", value_parser = problem)]
    pub problem: Vec<Params>,
}

impl ProblemArgs {
    /// The spec at `path`, at the problems that are asked for.
    pub(crate) fn sweep(&self, path: &Path) -> Result<Sweep, gpu_tuner::Error> {
        Sweep::load(path)?.with_problems(&self.problem)
    }
}

#[derive(Args)]
pub(crate) struct DeviceArgs {
    /// An index, a PCI address or part of a name [default: the best GPU]
    #[arg(long, value_name = "SEL")]
    pub device: Option<String>,
}

#[derive(Args)]
pub(crate) struct LimitsArgs {
    /// The limits to keep to
    #[arg(long, value_enum, default_value_t = Limits::Adapter)]
    limits: Limits,
}

#[derive(Clone, Copy, ValueEnum)]
pub(super) enum Limits {
    /// All that the device can do
    Adapter,
    /// Those of a wgpu device that asks for no more, as most applications have
    Webgpu,
}

impl LimitsArgs {
    pub(crate) fn get(&self) -> tuner_spec::Limits {
        match self.limits {
            Limits::Adapter => tuner_spec::Limits::Adapter,
            Limits::Webgpu => tuner_spec::Limits::WebGpu,
        }
    }
}

#[derive(Args)]
pub(crate) struct TuneArgs {
    /// TOML files that each describe a kernel and its data
    #[arg(value_name = "SPEC", required = true)]
    pub specs: Vec<PathBuf>,
    #[command(flatten)]
    pub problems: ProblemArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    pub limits: LimitsArgs,
    /// The most seconds to search a spec for, once its kernel is built; each further problem gets a third [default: 30]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub budget: Option<Duration>,
    /// The most configurations to try [default: as many as the budget allows]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub evaluations: Option<u32>,
    /// How to choose the next configuration [default: model]
    #[arg(long, value_enum)]
    pub strategy: Option<Strategy>,
    /// The seed of the strategy's random choices [default: 0]
    #[arg(long, value_name = "N")]
    pub seed: Option<u64>,
    /// Measure even if there is a good record, and ignore the journal
    #[arg(long)]
    pub force: bool,
    /// Take one build or launch that lasts this many seconds for a hang [default: 60]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub timeout: Option<Duration>,
    /// Write every trial to this file as CSV
    #[arg(long, value_name = "FILE")]
    pub trials: Option<PathBuf>,
    /// Draw the results as one self-contained page
    #[arg(long, value_name = "FILE.html")]
    pub report: Option<PathBuf>,
    /// Take times from this CSV, Kernel Tuner cache or T4 result, with no device; only --gpu stores them
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device", "limits"])]
    pub replay: Option<PathBuf>,
    /// Store the results of --replay as those of the GPU of this name
    #[arg(long, value_name = "NAME", requires = "replay", value_parser = NonEmptyStringValueParser::new())]
    pub gpu: Option<String>,
    /// Only compile a CUDA spec, such as for sm_90, and list registers, spills and shared memory; needs no GPU
    #[arg(long, value_name = "ARCH", conflicts_with_all = ["device", "limits", "replay", "trials", "report"])]
    pub compile_for: Option<tuner_spec::cuda::Architecture>,
}

impl TuneArgs {
    /// Compiling stores nothing, and nor does the replay of a recording of no named GPU.
    pub(crate) fn stores_winners(&self) -> bool {
        self.compile_for.is_none() && (self.replay.is_none() || self.gpu.is_some())
    }

    pub(crate) fn options(&self) -> gpu_tuner::Options {
        let mut options = gpu_tuner::Options::default();
        options.budget = self.budget.unwrap_or(options.budget);
        options.evaluations = self.evaluations.map(|limit| limit as usize);
        options.strategy = match self.strategy.unwrap_or(Strategy::Model) {
            Strategy::Model => gpu_tuner::Strategy::Model,
            Strategy::Exhaustive => gpu_tuner::Strategy::Exhaustive,
            Strategy::Random => gpu_tuner::Strategy::Random,
        };
        options.seed = self.seed.unwrap_or(options.seed);
        options.insists_on_strategy = self.strategy.is_some() || self.seed.is_some();
        options.force = self.force;
        options
    }
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Strategy {
    /// Learn from each trial; a small space is simply tried in full
    Model,
    /// Try every configuration in order
    Exhaustive,
    /// Try configurations at random
    Random,
}

#[derive(Args)]
pub(crate) struct BenchArgs {
    /// TOML files that each describe a kernel and its data
    #[arg(value_name = "SPEC", required = true)]
    pub specs: Vec<PathBuf>,
    #[command(flatten)]
    pub problems: ProblemArgs,
    /// Write the results to this file, and print a table [default: print the results as JSON]
    #[arg(long, value_name = "FILE.json")]
    pub output: Option<PathBuf>,
    /// The seconds to take samples for, on each spec and problem [default: 1]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub time: Option<Duration>,
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    pub limits: LimitsArgs,
    /// Take one build or launch that lasts this many seconds for a hang [default: 60]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub timeout: Option<Duration>,
}

#[derive(Args)]
pub(crate) struct ChooseArgs {
    pub spec: PathBuf,
    #[command(flatten)]
    pub problems: ProblemArgs,
    /// Look in this bundle too, as a program that ships it would
    #[arg(long, value_name = "FILE")]
    pub bundle: Option<PathBuf>,
    /// Answer for the GPU of this name, and load no driver
    #[arg(long, value_name = "NAME", conflicts_with = "device", value_parser = NonEmptyStringValueParser::new())]
    pub gpu: Option<String>,
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    pub limits: LimitsArgs,
    #[command(flatten)]
    pub wait: WaitArgs,
}

#[derive(Args)]
pub(crate) struct ShipArgs {
    /// TOML files that each describe a kernel and its data
    #[arg(value_name = "SPEC", required = true)]
    pub specs: Vec<PathBuf>,
    /// A bundle (.toml), which keeps its records of other GPUs and specs, or a selector (.rs, .h, .py, .js)
    #[arg(long, value_name = "FILE")]
    pub output: PathBuf,
    #[command(flatten)]
    pub limits: LimitsArgs,
    /// Take records from this bundle too; may be repeated
    #[arg(long, value_name = "FILE", conflicts_with = "check")]
    pub bundle: Vec<PathBuf>,
    /// Write nothing, and exit 1 if the file has nothing for a spec as it is now
    #[arg(long)]
    pub check: bool,
}

#[derive(Args)]
pub(crate) struct SelftestArgs {
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Also write the results and the machine's evidence, anonymized, to this file
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}
