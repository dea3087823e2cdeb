//! The command line of `hwid gate`.

use std::ffi::OsString;
use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::machine::MachineArgs;
use super::values::fraction;

#[derive(Args)]
pub(crate) struct GateArgs {
    /// The folder with one baseline file for each kind of machine
    #[arg(long, value_name = "DIR", required_unless_present_any = ["against", "against_rev"])]
    pub baselines: Option<PathBuf>,
    /// In place of a command: criterion's folder, the text of `cargo bench`, or the JSON of `hwid bench`, hyperfine, Google Benchmark, pytest-benchmark, nvbench or Bencher
    #[arg(value_name = "RESULTS", required_unless_present_any = ["against", "command"])]
    pub files: Vec<PathBuf>,
    /// The command that runs the benchmarks once, such as `cargo bench`; no shell reads it
    #[arg(last = true, conflicts_with = "files")]
    pub command: Vec<OsString>,
    /// Take the command's results from this file, or from criterion's folder, and not from its stdout
    #[arg(long, value_name = "PATH", requires = "command", conflicts_with = "files")]
    pub results: Option<PathBuf>,
    /// Run the command at most this often; what is still worse than its tolerance then fails [default: 20]
    #[arg(
        long,
        value_name = "N",
        requires = "command",
        conflicts_with = "files",
        value_parser = clap::value_parser!(u32).range(1..)
    )]
    pub max_runs: Option<u32>,
    /// Compare with this git revision, which is run in turns in a temporary worktree
    #[arg(
        long,
        value_name = "REV",
        requires = "command",
        conflicts_with_all = ["baselines", "against", "update", "url", "files", "repeated"]
    )]
    pub against_rev: Option<String>,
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
    /// How far each benchmark may move, such as 0.1 or 10% [default: what its baseline says, else 5%]
    #[arg(long, value_name = "FRACTION", value_parser = fraction)]
    pub tolerance: Option<f64>,
    /// Fail RESULTS too on a change past the tolerance that cannot be told from noise
    #[arg(long)]
    pub strict: bool,
    /// Record the results as the baseline; a command is run ten times
    #[arg(long)]
    pub update: bool,
    /// Use the baseline of this name, whichever hardware this is or the results name
    #[arg(long, value_name = "NAME")]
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
