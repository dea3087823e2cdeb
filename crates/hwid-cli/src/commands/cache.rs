//! `cache` and its subcommands.

use std::fs::File;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use gpu_tuner::Tuner;
use hwid_core::text::{self, count};
use serde_json::json;
use tuner_cache::{Bundle, Prune, TunerCache};
use tuner_spec::Spec;

use crate::args::{CacheCommand, DeviceArgs, WaitArgs};
use crate::output::Output;
use crate::{devices, render};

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
        CacheCommand::Explain { spec, device, wait } => explain(spec, device, wait, cache, output),
        CacheCommand::Export => {
            let bundle = cache.export()?.to_toml()?;
            output.result(&json!({ "bundle": bundle }), || bundle.trim_end().into())
        }
        CacheCommand::Import { files } => import(files, cache, output),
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

fn explain(
    spec: &Path,
    device: &DeviceArgs,
    wait: &WaitArgs,
    cache: &TunerCache,
    output: Output,
) -> Result<()> {
    let (workers, _) = devices::workers(device, wait.timeout(), output)?;
    let job = workers.job(&Spec::load(spec)?)?;
    let (query, tuner) = (job.query(), Tuner::new(cache));
    output.note_software(query.target());
    let explanation = tuner.explain(&job)?;
    let would_measure = tuner.would_measure(&job);
    let reasons = explanation.reasons.iter().map(|reason| {
        let mut json = serde_json::to_value(reason)?;
        json["message"] = reason.to_string().into();
        Ok(json)
    });
    let json = json!({
        "hit": explanation.record.is_some(),
        "would_measure": would_measure,
        "key": query.key(),
        "topology_hash": query.target().topology_hash,
        "record": explanation.record,
        "reasons": reasons.collect::<Result<Vec<_>>>()?,
    });
    output.result(&json, || render::explanation(query, job.space(), &explanation, would_measure))
}

fn import(files: &[PathBuf], cache: &TunerCache, output: Output) -> Result<()> {
    let read =
        |path: &PathBuf| Ok(text::read(File::open(path)?, Bundle::MAX_BYTES)?.parse::<Bundle>()?);
    let named =
        |path: &PathBuf| Result::<_>::with_context(read(path), || path.display().to_string());
    // Every file is read before anything is written.
    let bundles = files.iter().map(named).collect::<Result<Vec<_>>>()?;
    let imported = cache.import(&bundles.iter().flat_map(Bundle::records).cloned().collect())?;
    if imported.refuted > 0 {
        let records = count(imported.refuted, "record");
        output.note(&format!("warning: left out {records} that a tuning here has found wrong"));
    }
    output.result(&imported, || {
        format!(
            "imported {}, and kept {} already here",
            count(imported.written, "record"),
            imported.kept
        )
    })
}
