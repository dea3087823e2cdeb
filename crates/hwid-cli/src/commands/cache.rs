//! `cache` and its subcommands.

use anyhow::{Result, ensure};
use hwid_core::text::{self, count};
use tuner_cache::{Prune, TunerCache};

use super::{bundles, explain};
use crate::args::{CacheCommand, PruneArgs};
use crate::output::Output;
use crate::render;

pub(super) fn run(command: &CacheCommand, cache: &TunerCache, output: Output) -> Result<()> {
    match command {
        CacheCommand::List => list(cache, output),
        CacheCommand::Explain(args) => explain::run(args, cache, output),
        CacheCommand::Export(args) => bundles::export(args, cache, output),
        CacheCommand::Import { files } => bundles::import(files, cache, output),
        CacheCommand::Prune(args) => prune(args, cache, output),
    }
}

fn list(cache: &TunerCache, output: Output) -> Result<()> {
    let records = cache.records()?;
    let mut total = count(records.len(), "record");
    if let Some(dir) = cache.dir() {
        total += &format!(" in {}", text::printable(&dir.to_string_lossy()));
    }
    output.result(&records, || render::records(&records) + &total)
}

fn prune(args: &PruneArgs, cache: &TunerCache, output: Output) -> Result<()> {
    let mut prune = Prune::all().dry_run(args.dry_run);
    if let Some(age) = args.older_than {
        prune = prune.older_than(age);
    }
    if let Some(device) = &args.device {
        check_device_is_known(device, cache)?;
        prune = prune.device(device);
    }

    let records = cache.prune(&prune)?;
    let verb = if args.dry_run { "would remove" } else { "removed" };
    output.result(&records, || {
        format!("{}{verb} {}", render::records(&records), count(records.len(), "record"))
    })
}

fn check_device_is_known(device: &str, cache: &TunerCache) -> Result<()> {
    // Other commands take a small number for an index, whereas here it would match many names.
    let is_an_index = device.parse::<u8>().is_ok_and(|number| number < 100);
    ensure!(!is_an_index, "records have no device index; give part of a name, or a topology hash");

    let matching = cache.prune(&Prune::all().device(device).dry_run(true))?;
    ensure!(
        !matching.is_empty(),
        "no record's device matches `{device}`; `hwid cache list` shows them"
    );
    Ok(())
}
