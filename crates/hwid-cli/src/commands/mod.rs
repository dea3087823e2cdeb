//! One module for each group of commands.

mod arch;
mod bench;
mod bundles;
mod cache;
mod choose;
mod completions;
pub(crate) mod drivers;
mod explain;
mod fleet;
mod gate;
mod identify;
mod machine;
mod require;
mod schema;
mod selftest;
mod ship;
mod tune;

use anyhow::Result;
use tuner_cache::TunerCache;

use crate::args::{CacheCommand, Cli, Command};
use crate::output::{Exit, Output};
use crate::probing;

pub(crate) fn run(cli: &Cli, output: Output) -> Result<Exit> {
    let cache = || open_cache(cli, output);
    match &cli.command {
        Command::Require(args) => return require::run(args, output),
        Command::Gate(args) => return gate::run(args, output),
        Command::Bench(args) => return bench::run(args, &cache(), output),
        Command::Tune(args) => return tune::run(args, &cache(), output),
        Command::Ship(args) if args.check => return ship::check(args, &cache(), output),
        Command::Ship(args) => return ship::run(args, cache(), output),
        Command::Selftest(args) => return selftest::run(args, output),
        Command::Fleet(command) => return fleet::run(command, output),
        Command::Choose(args) => choose::run(args, cache(), output),
        Command::Probe(args) => machine::probe(args, output),
        Command::Hardware { key, machine } => machine::hardware(*key, machine, output),
        Command::Arch(args) => arch::run(args, output),
        Command::Capture(args) => machine::capture(args, output),
        Command::Helper { source } => probing::answer_as_helper(*source, output),
        Command::Identify { names } => identify::run(names, output),
        Command::Profile { device, wait } => drivers::profile(device, wait, output),
        Command::Opencl(wait) => drivers::opencl(wait, output),
        Command::Cache(command) => cache::run(command, &cache(), output),
        Command::Schema => schema::run(output),
        Command::Completions { shell } => completions::run(*shell, output),
    }?;
    Ok(Exit::Success)
}

/// A folder that the user has named, and that is no cache yet, may be mistyped.
fn open_cache(cli: &Cli, output: Output) -> TunerCache {
    let cache = cli.global.cache_dir.as_ref().map_or_else(TunerCache::for_user, TunerCache::open);
    let is_named = cli.global.cache_dir.is_some() || std::env::var_os("HWID_CACHE_DIR").is_some();
    if !is_named {
        return cache;
    }
    let Some(dir) = cache.dir() else { return cache };
    let creates_it = match &cli.command {
        Command::Ship(args) if args.check => return cache,
        Command::Tune(args) if !args.stores_winners() => return cache,
        Command::Tune(_) | Command::Cache(CacheCommand::Import { .. }) => true,
        _ => false,
    };
    let shown = dir.display();
    if !dir.exists() && creates_it {
        output.note(&format!("note: there is no cache in {shown} yet, so a new one is started"));
    } else if !dir.exists() {
        output.note(&format!("warning: the cache folder {shown} does not exist"));
    } else if cache.is_foreign_folder() {
        output.note(&format!(
            "warning: {shown} has other files and no records; is it the right folder?"
        ));
    }
    cache
}
