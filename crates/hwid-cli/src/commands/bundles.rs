//! `cache export` and `cache import`.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use anyhow::{Result, anyhow, bail};
use hwid_core::text::{count, printable};
use serde::Serialize;
use tuner_cache::{Bundle, CacheError, Export, Record, TunerCache};

use crate::args::ExportArgs;
use crate::output::Output;

/// A warning names so many kernels.
const MOST_NAMED: usize = 5;

/// The JSON of an export to stdout.
#[derive(Serialize)]
struct Printed<'a> {
    bundle: &'a str,
}

/// The JSON of an export to a file.
#[derive(Serialize)]
struct Written<'a> {
    output: &'a str,
    records: usize,
}

pub(super) fn export(args: &ExportArgs, cache: &TunerCache, output: Output) -> Result<()> {
    let export = Export::all()
        .kernels(&args.kernel)
        .devices(&args.device)
        .verified_only(args.verified)
        .settled_only(args.settled);
    let exported = cache.export_some(&export).map_err(|error| match error {
        CacheError::NoSuchKernel(_) | CacheError::NoSuchDevice(_) => {
            anyhow!("{error}; `hwid cache list` shows them")
        }
        _ => anyhow!(error),
    })?;
    if exported.refuted > 0 {
        let records = count(exported.refuted, "record");
        output.note(&format!("warning: left out {records} that a later tuning has refuted"));
    }
    let Some(path) = &args.output else {
        warn_of_doubtful_records(&exported.bundle, output);
        if exported.bundle.records().len() == 0 {
            output.note("warning: the bundle has no records");
        }
        let text = exported.bundle.to_toml()?;
        return output.result(&Printed { bundle: &text }, || text.trim_end().into());
    };

    let written = exported.merge_into(path).map_err(|error| match error {
        CacheError::NothingToExport { .. } => anyhow!(error),
        _ => anyhow!("--output {error}"),
    })?;
    warn_of_doubtful_records(&written, output);
    let (shown, total) = (printable(&path.to_string_lossy()), written.records().len());
    output.result(&Written { output: &shown, records: total }, || {
        format!("wrote {} to {shown}", count(total, "record"))
    })
}

fn warn_of_doubtful_records(bundle: &Bundle, output: Output) {
    let advice = |flag| format!("tune again, or export to a new file with {flag}");
    warn_of(bundle, "provisional", &advice("--settled"), |record| record.provisional, output);
    warn_of(bundle, "unverified", &advice("--verified"), |record| !record.verified, output);
}

/// The same warnings, for a command that has no flags to leave such records out.
pub(super) fn warn_of_doubts_in(bundle: &Bundle, output: Output) {
    warn_of(bundle, "provisional", "tune again", |record| record.provisional, output);
    warn_of(bundle, "unverified", "tune again", |record| !record.verified, output);
}

fn warn_of(
    bundle: &Bundle,
    kind: &str,
    advice: &str,
    is_such: fn(&Record) -> bool,
    output: Output,
) {
    let such: Vec<_> = bundle.records().filter(|record| is_such(record)).collect();
    if such.is_empty() {
        return;
    }
    let kernels: BTreeSet<_> = such.iter().map(|record| record.kernel.as_str()).collect();
    let mut names: Vec<_> = kernels.iter().copied().take(MOST_NAMED).collect();
    if kernels.len() > MOST_NAMED {
        names.push("…");
    }
    let (records, names) = (count(such.len(), &format!("{kind} record")), names.join(", "));
    output.note(&format!("warning: the bundle has {records} ({names}); {advice}"));
}

/// Every error names the file.
pub(super) fn load(path: &Path) -> Result<Bundle> {
    match Bundle::load(path) {
        Err(error @ CacheError::NewerVersion(_)) => bail!("{}: {error}", path.display()),
        other => Ok(other?),
    }
}

pub(super) fn import(files: &[PathBuf], cache: &TunerCache, output: Output) -> Result<()> {
    // Every file is read before anything is written.
    let mut bundle = Bundle::default();
    for path in files {
        bundle.merge(load(path)?);
    }
    let imported = cache.import(&bundle)?;
    if imported.refuted > 0 {
        let records = count(imported.refuted, "record");
        output.note(&format!("warning: left out {records} that a tuning here has refuted"));
    }
    output.result(&imported, || {
        let written = count(imported.written, "record");
        format!("imported {written}, and kept {} already here", imported.kept)
    })
}
