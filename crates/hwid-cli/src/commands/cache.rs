//! `cache` and its subcommands.

use anyhow::{Result, ensure};
use hwid_core::text::{self, count};
use tuner_cache::{Prune, TunerCache};

use super::{bundles, explain};
use crate::args::CacheCommand;
use crate::output::Output;
use crate::render;

pub(super) fn run(command: &CacheCommand, cache: &TunerCache, output: Output) -> Result<()> {
    match command {
        CacheCommand::List => {
            let records = cache.records()?;
            let place = cache
                .dir()
                .map(|dir| format!(" in {}", text::printable(&dir.to_string_lossy())))
                .unwrap_or_default();
            output.result(&records, || {
                format!("{}{}{place}", render::records(&records), count(records.len(), "record"))
            })
        }
        CacheCommand::Explain(args) => explain::run(args, cache, output),
        CacheCommand::Export(args) => bundles::export(args, cache, output),
        CacheCommand::Import { files } => bundles::import(files, cache, output),
        CacheCommand::Prune { older_than, device, dry_run, all: _ } => {
            if let Some(device) = device {
                ensure!(
                    device.parse::<u8>().map_or(true, |index| index >= 100),
                    "records have no device index; give part of a name, or a topology hash"
                );
                let known = cache.prune(&Prune::all().device(device).dry_run(true))?;
                ensure!(
                    !known.is_empty(),
                    "no record's device matches `{device}`; `hwid cache list` shows them"
                );
            }
            let prune =
                older_than.iter().copied().fold(Prune::all().dry_run(*dry_run), Prune::older_than);
            let records = cache.prune(&device.as_deref().into_iter().fold(prune, Prune::device))?;
            let verb = if *dry_run { "would remove" } else { "removed" };
            output.result(&records, || {
                format!("{}{verb} {}", render::records(&records), count(records.len(), "record"))
            })
        }
    }
}
