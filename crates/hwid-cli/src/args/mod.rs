//! The command line.

mod cache;
pub(crate) mod fleet;
mod gate;
mod kernels;
mod machine;
mod values;

use std::path::PathBuf;

pub(crate) use cache::{CacheCommand, ExplainArgs, ExportArgs, PruneArgs};
use clap::error::ErrorKind;
use clap::{Args, CommandFactory, Parser, Subcommand, ValueEnum};
pub(crate) use gate::{Format, GateArgs};
pub(crate) use kernels::{BenchArgs, ChooseArgs, DeviceArgs, SelftestArgs, ShipArgs, TuneArgs};
pub(crate) use machine::{ArchArgs, DriverSource, MachineArgs, ProbeArgs, RequireArgs, WaitArgs};

const EXAMPLES: &str = "Examples:
  hwid                                          list this machine's GPUs
  hwid require --min-cc 8.0 --min-memory 16GiB  exit 1 if no GPU is good enough
  hwid gate --against-rev main -- cargo bench   exit 1 if a benchmark got slower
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
            let message = "put --root, --replay, --passive and --timeout after the command";
            definition().error(ErrorKind::ArgumentConflict, message).exit();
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
        /// Print the class, such as h100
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
    /// Find the fastest correct configuration of a kernel or a program, or answer from the cache
    #[command(
        after_help = "Examples:\n  hwid tune saxpy.toml\n  hwid tune kernels/*.toml --device 0000:0a:00.0 --budget 5 --json\n  hwid tune gemm.toml --evaluations 200 --trials gemm.csv\n  hwid tune gemm.toml --replay gemm.csv --strategy random\n  hwid tune gemm-cu.toml --compile-for sm_90 --evaluations 20"
    )]
    Tune(TuneArgs),
    /// Say which configuration a program gets at any problem, and launch nothing
    #[command(
        after_help = "Examples:\n  hwid choose gemm.toml --problem m=3,k=1024\n  hwid choose gemm.toml --bundle tuned.toml --gpu 'NVIDIA GeForce RTX 3090' --problem m=3,k=1024 --json"
    )]
    Choose(ChooseArgs),
    /// Write what is known of specs into a bundle or a source file, or check that it still answers them
    #[command(
        after_help = "Examples:\n  hwid ship kernels/*.toml --output tuned.toml\n  hwid ship kernels/*.toml --output tuned.py\n  hwid ship kernels/*.toml --output tuned.toml --check\n\nExit status: 0 success, 1 the check found a spec with no record, 2 error."
    )]
    Ship(ShipArgs),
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
    /// Run benchmarks, or read their results, and fail if one has become slower
    #[command(
        after_help = "Examples:\n  hwid gate --baselines baselines --update -- cargo bench\n  hwid gate --baselines baselines -- cargo bench\n  hwid gate --against-rev main -- cargo bench\n  hwid gate --baselines baselines --results out.json -- pytest --benchmark-json out.json\n  hwid gate --baselines baselines --repeated run-*.json\n\nExit status: 0 passed, 2 error, and 1 if a benchmark regressed or is missing, or if nothing was compared. An inconclusive one gives 1 with a command, or under --strict."
    )]
    Gate(GateArgs),
    /// Verify and time what `choose` gives for each spec, as results for the gate
    #[command(
        after_help = "Examples:\n  hwid bench kernels/*.toml --output results.json\n  hwid gate --baselines baselines -- hwid bench kernels/*.toml"
    )]
    Bench(BenchArgs),
    /// Survey, tune or run once on each kind of GPU in a Slurm or Kubernetes cluster
    #[command(
        subcommand,
        after_help = "Examples:\n  hwid fleet survey --on slurm --output survey.json\n  hwid fleet tune gemm.toml --on slurm --survey survey.json --output tuned.toml\n  hwid fleet run --on slurm --survey survey.json -- hwid bench gemm.toml --output bench.json"
    )]
    Fleet(Box<fleet::FleetCommand>),
    /// Print the JSON Schema of a spec, for an editor
    #[command(
        after_help = "Example:\n  hwid schema > hwid.schema.json\n\nThen start each spec with the line `#:schema hwid.schema.json`."
    )]
    Schema,
    /// Print a completion script for a shell
    #[command(
        after_help = "Example:\n  hwid completions bash > ~/.local/share/bash-completion/completions/hwid"
    )]
    Completions { shell: clap_complete::Shell },
    /// Answer one source of a probe, in a process of its own
    #[command(hide = true)]
    Helper { source: DriverSource },
}
