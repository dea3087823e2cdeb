//! The command line.

pub(crate) mod fleet;

use std::path::PathBuf;
use std::time::Duration;

use clap::error::ErrorKind;
use clap::{ArgGroup, Args, CommandFactory, Parser, Subcommand, ValueEnum};
use gpu_probe::{
    Arch, BuildTargets, BuildTool, ComputeCapability, CudaVersion, DriverVersion, ModelPattern,
    Vendor,
};

pub(crate) const DEFAULT_TIMEOUT: Duration = Duration::from_secs(10);

const EXAMPLES: &str = "Examples:
  hwid                                          list this machine's GPUs
  hwid require --min-cc 8.0 --min-memory 16GiB  exit 1 if no GPU is good enough
  hwid gate --baselines baselines results.json  exit 1 if a benchmark got slower here
  hwid tune saxpy.toml                          find and remember its fastest configuration

Exit status: 0 is success, 1 is a check that said no, and 2 is an error.";

/// What GPUs a machine has, whether they are good enough, and which configuration of a kernel is
/// fastest there.
#[derive(Parser)]
#[command(name = "hwid", version, after_help = EXAMPLES)]
struct Arguments {
    #[command(subcommand)]
    command: Option<Command>,
    #[command(flatten, next_help_heading = "Options of bare `hwid`, which is `hwid probe`")]
    probe: ProbeArgs,
    #[command(flatten, next_help_heading = "Options of every command")]
    global: Global,
}

pub(crate) struct Cli {
    pub command: Command,
    pub global: Global,
}

impl Cli {
    pub(crate) fn read() -> Self {
        // A probe starts several helpers, and to build the whole parser is most of what some of them do.
        let words: Vec<_> = std::env::args_os().skip(1).collect();
        if let [command, source] = &words[..]
            && command == "helper"
            && let Ok(source) = DriverSource::from_str(&source.to_string_lossy(), false)
        {
            return Self { command: Command::Helper { source }, global: Global::default() };
        }
        let Arguments { command, probe, global } = Arguments::parse();
        if command.is_some() && probe != ProbeArgs::default() {
            definition()
                .error(
                    ErrorKind::ArgumentConflict,
                    "put --root, --replay, --passive and --timeout after the command",
                )
                .exit();
        }
        Self { command: command.unwrap_or(Command::Probe(probe)), global }
    }
}

pub(crate) fn definition() -> clap::Command {
    Arguments::command()
}

#[derive(Args, Default)]
pub(crate) struct Global {
    /// Print the result as JSON
    #[arg(long, global = true)]
    pub json: bool,
    /// Pass on what drivers print, to stderr
    #[arg(long, short, global = true)]
    pub verbose: bool,
    /// Where tuning records live [default: HWID_CACHE_DIR, else the user's cache folder]
    #[arg(long, global = true, value_name = "DIR")]
    pub cache_dir: Option<PathBuf>,
}

#[derive(Subcommand)]
pub(crate) enum Command {
    /// List the GPUs, and how each source of facts ended
    #[command(
        after_help = "Examples:\n  hwid probe --json\n  hwid probe --passive\n  hwid probe --replay node7.json"
    )]
    Probe(ProbeArgs),
    /// Summarize the hardware in one line
    #[command(
        after_help = "Examples:\n  hwid hardware --key\n  hwid hardware --url http://node7:8080 --json"
    )]
    Hardware {
        /// Print the gate key, such as h100
        #[arg(long)]
        key: bool,
        #[command(flatten)]
        machine: MachineArgs,
    },
    /// Print what to compile for on this machine, as a build tool wants it
    #[command(
        after_help = "Examples:\n  hwid arch --format cmake --ptx\n  hwid arch --format torch --fallback '8.0;9.0+PTX'\n  hwid arch --format hip"
    )]
    Arch(ArchArgs),
    /// Turn device names or PCI ids into models and architectures
    #[command(
        after_help = "Examples:\n  hwid identify 'NVIDIA H100 80GB HBM3' pci:0x1002:0x74a1\n  lspci -d ::0302 | hwid identify"
    )]
    Identify {
        /// Names, or ids such as pci:0x10de:0x2330 [default: the lines of stdin]
        #[arg(value_name = "NAME")]
        names: Vec<String>,
    },
    /// Show a wgpu adapter's profile and topology hash
    #[command(after_help = "Examples:\n  hwid profile --json\n  hwid profile --device radeon")]
    Profile {
        #[command(flatten)]
        device: DeviceArgs,
        #[command(flatten)]
        wait: WaitArgs,
    },
    /// List OpenCL platforms and devices
    #[command(after_help = "Example:\n  hwid opencl --json")]
    Opencl(WaitArgs),
    /// Print the machine's raw evidence, anonymized, for --replay
    #[command(after_help = "Example:\n  hwid capture > node7.json")]
    Capture(ProbeArgs),
    /// Find a kernel's fastest correct parameters and workgroup size, or answer from the cache
    #[command(
        after_help = "Examples:\n  hwid tune saxpy.toml\n  hwid tune kernels/*.toml --device 0000:0a:00.0 --budget 5 --json\n  hwid tune gemm.toml --evaluations 200 --trials gemm.csv\n  hwid tune gemm.toml --replay gemm.csv --strategy random\n  hwid tune gemm-cu.toml --compile-for sm_90 --evaluations 20"
    )]
    Tune(TuneArgs),
    /// Check that the probe, verification and timing can be trusted on this machine
    #[command(
        after_help = "Examples:\n  hwid selftest\n  hwid selftest --device 0000:0a:00.0 --output selftest.json\n\nExit status: 0 passed, 1 a check failed, 2 error."
    )]
    Selftest(SelftestArgs),
    /// Manage tuning records
    #[command(
        subcommand,
        after_help = "Examples:\n  hwid cache explain saxpy.toml\n  hwid cache export > tuned.toml\n  hwid cache prune --older-than 90d --dry-run"
    )]
    Cache(CacheCommand),
    /// Check that enough visible GPUs each meet every condition
    #[command(
        after_help = "Examples:\n  hwid require --min-cc 8.0 --min-memory 16GiB --min-count 2\n  hwid require --runs 'sm_90a,8.0+PTX' --toolkit 12.9\n  hwid require --model 'h100*,mi300x' --dedicated\n\nExit status: 0 met, 1 too weak, 2 could not tell."
    )]
    Require(RequireArgs),
    /// Compare benchmark results with this hardware's baselines
    #[command(
        after_help = "Examples:\n  hwid gate --baselines baselines target/criterion --update\n  hwid gate --baselines baselines hyperfine.json --format markdown\n  hwid gate --baselines baselines --repeated run-*.json\n  hwid gate --repeated head-*.json --against base-*.json\n\nExit status: 0 passed, 2 error, and 1 if a benchmark regressed, is missing or under --strict is inconclusive, or if nothing was compared."
    )]
    Gate(GateArgs),
    /// Verify and time each spec's stored winner, or its default, as results for the gate
    #[command(
        after_help = "Examples:\n  hwid bench kernels/*.toml --output results.json\n  hwid gate --baselines baselines results.json"
    )]
    Bench(BenchArgs),
    /// Survey, tune or run once on each kind of GPU in a Slurm or Kubernetes cluster
    #[command(
        subcommand,
        after_help = "Examples:\n  hwid fleet survey --on slurm --output survey.json\n  hwid fleet tune gemm.toml --on slurm --survey survey.json --output tuned.toml\n  hwid fleet run --on slurm --survey survey.json -- hwid bench gemm.toml --output bench.json"
    )]
    Fleet(Box<fleet::FleetCommand>),
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  hwid completions bash > ~/.local/share/bash-completion/completions/hwid"
    )]
    Completions { shell: clap_complete::Shell },
    /// Answer one source of a probe, in a process of its own
    #[command(hide = true)]
    Helper { source: DriverSource },
}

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
pub(crate) struct DeviceArgs {
    /// An index, a PCI address or part of a name [default: the best GPU]
    #[arg(long, value_name = "SEL")]
    pub device: Option<String>,
}

#[derive(Args)]
pub(crate) struct SelftestArgs {
    #[command(flatten)]
    pub device: DeviceArgs,
    /// Also write the results and the machine's evidence, anonymized, to this file
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
}

#[derive(Args)]
pub(crate) struct TuneArgs {
    /// TOML files that each describe a kernel and its data
    #[arg(value_name = "SPEC", required = true)]
    pub specs: Vec<PathBuf>,
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    pub limits: LimitsArgs,
    /// The most seconds to search for on each spec and problem, once its kernel is built [default: 30]
    #[arg(long, value_name = "SECS", value_parser = seconds)]
    pub budget: Option<Duration>,
    /// The most configurations to try [default: as many as the budget allows]
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..))]
    pub evaluations: Option<u32>,
    /// How to choose the next configuration
    #[arg(long, value_enum, default_value_t = Strategy::Model)]
    pub strategy: Strategy,
    /// The seed of the strategy's random choices
    #[arg(long, value_name = "N", default_value_t = 0)]
    pub seed: u64,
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
    /// Take times from this CSV, Kernel Tuner cache or T4 result, with no device and no cache
    #[arg(long, value_name = "FILE", conflicts_with_all = ["device", "limits"])]
    pub replay: Option<PathBuf>,
    /// Only compile a CUDA spec, such as for sm_90, and list registers, spills and shared memory; needs no GPU
    #[arg(long, value_name = "ARCH", conflicts_with_all = ["device", "limits", "replay", "trials", "report"])]
    pub compile_for: Option<tuner_spec::cuda::Architecture>,
}

impl TuneArgs {
    pub(crate) fn options(&self) -> gpu_tuner::Options {
        let mut options = gpu_tuner::Options::default();
        options.budget = self.budget.unwrap_or(Duration::from_secs(30));
        options.evaluations = self.evaluations.map(|limit| limit as usize);
        options.strategy = match self.strategy {
            Strategy::Model => gpu_tuner::Strategy::Model,
            Strategy::Exhaustive => gpu_tuner::Strategy::Exhaustive,
            Strategy::Random => gpu_tuner::Strategy::Random,
        };
        options.seed = self.seed;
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

#[derive(Subcommand)]
pub(crate) enum CacheCommand {
    /// List the records
    List,
    /// Say why a spec hits or misses
    Explain(ExplainArgs),
    /// Write the records as one bundle, to ship with a program
    #[command(
        after_help = "Examples:\n  hwid cache export --output tuned.toml\n  hwid cache export --kernel blur.wgsl --verified --output tuned.toml"
    )]
    Export(ExportArgs),
    /// Add the records of bundles, keeping those measured here
    Import {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Remove the records that meet every condition
    #[command(group = ArgGroup::new("which").required(true).multiple(true))]
    Prune {
        /// Measured longer ago than this, such as 90d or 12h
        #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration, group = "which")]
        older_than: Option<Duration>,
        /// Part of the device's name, or the first eight or more digits of its topology hash
        #[arg(long, value_name = "NAME", group = "which", value_parser = clap::builder::NonEmptyStringValueParser::new())]
        device: Option<String>,
        /// Every record
        #[arg(long, group = "which", conflicts_with_all = ["older_than", "device"])]
        all: bool,
        /// Only list what would be removed
        #[arg(long)]
        dry_run: bool,
    },
}

#[derive(Args)]
pub(crate) struct ExplainArgs {
    pub spec: PathBuf,
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    pub limits: LimitsArgs,
    #[command(flatten)]
    pub wait: WaitArgs,
}

#[derive(Args)]
pub(crate) struct LimitsArgs {
    /// The limits to keep to
    #[arg(long, value_enum, default_value_t = Limits::Adapter)]
    limits: Limits,
}

#[derive(Clone, Copy, ValueEnum)]
enum Limits {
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
pub(crate) struct ExportArgs {
    /// Write it to this file, and not to stdout
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Only kernels with this in their name, such as blur.wgsl; may be repeated
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub kernel: Vec<String>,
    /// Only devices with this in their name, or a topology hash that starts with it; may be repeated
    #[arg(long, value_name = "NAME", value_parser = clap::builder::NonEmptyStringValueParser::new())]
    pub device: Vec<String>,
    /// Leave out records that are not verified
    #[arg(long)]
    pub verified: bool,
    /// Leave out provisional records
    #[arg(long)]
    pub settled: bool,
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
    /// Rule out integrated GPUs, which have no memory of their own
    #[arg(long)]
    pub dedicated: bool,
    /// The targets of a CUDA or HIP build that must run, as nvcc, CMake, PyTorch or hipcc spells them
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub runs: Option<BuildTargets>,
    /// The CUDA toolkit that made that build, such as 12.9, so that the driver is checked too
    #[arg(long, value_name = "V", requires = "runs")]
    pub toolkit: Option<CudaVersion>,
    #[command(flatten)]
    pub probe: ProbeArgs,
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
    #[arg(long, value_name = "LIST", allow_hyphen_values = true)]
    pub fallback: Option<BuildTargets>,
    #[command(flatten)]
    pub probe: ProbeArgs,
}

#[derive(Args)]
pub(crate) struct BenchArgs {
    /// TOML files that each describe a kernel and its data
    #[arg(value_name = "SPEC", required = true)]
    pub specs: Vec<PathBuf>,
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
pub(crate) struct GateArgs {
    /// The folder with one baseline file for each hardware key
    #[arg(long, value_name = "DIR", required_unless_present = "against")]
    pub baselines: Option<PathBuf>,
    /// criterion's folder, the text of `cargo bench`, or the JSON of `hwid bench`, hyperfine, Google Benchmark, pytest-benchmark, nvbench or Bencher
    #[arg(required_unless_present = "against")]
    pub results: Vec<PathBuf>,
    /// Compare with these results from the same job, in place of a stored baseline
    #[arg(
        long,
        value_name = "RESULTS",
        num_args = 1..,
        conflicts_with_all = ["baselines", "update", "url"]
    )]
    pub against: Vec<PathBuf>,
    /// Take each RESULTS for one run of the same suite, and allow for the noise between them
    #[arg(long)]
    pub repeated: bool,
    /// How far a benchmark may move if its baseline does not say, such as 0.1 or 10% [default: 5%]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    pub tolerance: Option<f64>,
    /// Also fail on a change past the tolerance that cannot be told from noise
    #[arg(long)]
    pub strict: bool,
    /// Record the results as the baseline
    #[arg(long)]
    pub update: bool,
    /// Use this key in place of the hardware's own
    #[arg(long, value_name = "KEY")]
    pub hardware: Option<String>,
    /// How to print the report
    #[arg(long, value_enum, default_value_t = Format::Table, conflicts_with = "json")]
    pub format: Format,
    #[command(flatten)]
    pub machine: MachineArgs,
}

#[derive(Clone, Copy, ValueEnum)]
pub(crate) enum Format {
    Table,
    Markdown,
}

fn seconds(text: &str) -> Result<Duration, &'static str> {
    let duration = text.parse().ok().and_then(|seconds| Duration::try_from_secs_f64(seconds).ok());
    duration
        .filter(|duration| !duration.is_zero() && duration.as_secs() < 1 << 30)
        .ok_or("expected a number of seconds above 0")
}

fn fraction(text: &str) -> Result<f64, &'static str> {
    let number = match text.strip_suffix('%') {
        Some(percent) => percent.parse::<f64>().map(|percent| percent / 100.0),
        None => text.parse(),
    };
    number.map_err(|_| "expected a fraction such as 0.05, or a percentage such as 5%")
}

fn memory(text: &str) -> Result<u64, String> {
    // `--min-memory 16` would pass on any GPU.
    if !text.ends_with(char::is_alphabetic) {
        return Err("give a unit, as in 16GiB".into());
    }
    text.parse().map(|size: bytesize::ByteSize| size.as_u64())
}
