//! The command line of `hwid cache`.

use std::path::PathBuf;
use std::time::Duration;

use clap::builder::NonEmptyStringValueParser;
use clap::{ArgGroup, Args, Subcommand};

use super::kernels::{DeviceArgs, LimitsArgs, ProblemArgs};
use super::machine::WaitArgs;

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
    /// Add the records of bundles, keeping any better ones that are here
    Import {
        #[arg(value_name = "FILE", required = true)]
        files: Vec<PathBuf>,
    },
    /// Remove the records that meet every condition
    Prune(PruneArgs),
}

#[derive(Args)]
pub(crate) struct ExplainArgs {
    pub spec: PathBuf,
    #[command(flatten)]
    pub problems: ProblemArgs,
    #[command(flatten)]
    pub device: DeviceArgs,
    #[command(flatten)]
    pub limits: LimitsArgs,
    #[command(flatten)]
    pub wait: WaitArgs,
}

#[derive(Args)]
pub(crate) struct ExportArgs {
    /// Merge it into this file, and do not print it
    #[arg(long, value_name = "FILE")]
    pub output: Option<PathBuf>,
    /// Only kernels with this in their name, such as blur.wgsl; may be repeated
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub kernel: Vec<String>,
    /// Only devices with this in their name, or a topology hash that starts with it; may be repeated
    #[arg(long, value_name = "NAME", value_parser = NonEmptyStringValueParser::new())]
    pub device: Vec<String>,
    /// Leave out records that are not verified
    #[arg(long)]
    pub verified: bool,
    /// Leave out provisional records
    #[arg(long)]
    pub settled: bool,
}

#[derive(Args)]
#[command(group = ArgGroup::new("which").required(true).multiple(true))]
pub(crate) struct PruneArgs {
    /// Measured longer ago than this, such as 90d or 12h
    #[arg(long, value_name = "AGE", value_parser = humantime::parse_duration, group = "which")]
    pub older_than: Option<Duration>,
    /// Part of the device's name, or the first eight or more digits of its topology hash
    #[arg(long, value_name = "NAME", group = "which", value_parser = NonEmptyStringValueParser::new())]
    pub device: Option<String>,
    /// Every record
    #[arg(long, group = "which", conflicts_with_all = ["older_than", "device"])]
    all: bool,
    /// Only list what would be removed
    #[arg(long)]
    pub dry_run: bool,
}
