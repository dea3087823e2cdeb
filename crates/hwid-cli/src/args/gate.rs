//! The command line of `hwid gate`.

use std::path::PathBuf;

use clap::{Args, ValueEnum};

use super::machine::MachineArgs;
use super::values::fraction;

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
