//! One module for each group of commands.

mod cache;
mod checks;
pub(crate) mod drivers;
mod identify;
mod machine;
mod selftest;
mod tune;

use anyhow::Result;
use tuner_cache::TunerCache;

use crate::args::{self, Cli, Command};
use crate::output::{Exit, Output};

pub(crate) fn run(cli: &Cli, output: Output) -> Result<Exit> {
    let cache =
        || cli.global.cache_dir.as_ref().map_or_else(TunerCache::for_user, TunerCache::open);
    match &cli.command {
        Command::Require(args) => return checks::require(args, output),
        Command::Gate(args) => return checks::gate(args, output),
        Command::Tune(args) => return tune::run(args, &cache(), output),
        Command::Selftest(args) => return selftest::run(args, output),
        Command::Probe(args) => machine::probe(args, output),
        Command::Hardware { key, machine } => machine::hardware(*key, machine, output),
        Command::Capture(args) => machine::capture(args, output),
        Command::Helper { source } => machine::helper(*source, output),
        Command::Identify { names } => identify::run(names, output),
        Command::Profile { device, wait } => drivers::profile(device, wait, output),
        Command::Opencl(wait) => drivers::opencl(wait, output),
        Command::Cache(command) => cache::run(command, &cache(), output),
        Command::Completions { shell } => {
            let mut script = Vec::new();
            clap_complete::generate(*shell, &mut args::definition(), "hwid", &mut script);
            let script = String::from_utf8(script)?;
            output.result(&serde_json::json!({ "script": script }), || script.trim_end().into())
        }
    }?;
    Ok(Exit::Success)
}
