//! The formats that results come in, each of which is known by its contents.

mod bencher;
mod cargo_bench;
mod criterion;
mod divan;
mod file;
mod google_benchmark;
mod hyperfine;
mod json;
mod nvbench;
mod plain;
mod pytest_benchmark;
mod reading;

use std::collections::HashMap;
use std::path::{Path, PathBuf};

pub(crate) use file::MAX_BYTES;
use file::{Stamp, read_text};
use json::Json;
pub(crate) use reading::ToolReading;

use crate::error::GateError;
use crate::words::{Cause, about};

const UNKNOWN_FORMAT: &str = r#"it has no results in a known format; those are criterion's folder, the text of `cargo bench` (libtest, divan, criterion or its bencher format), the JSON of hyperfine, Google Benchmark, pytest-benchmark, nvbench or Bencher, and an array such as [{"name": "a", "value": 1.2, "unit": "ms"}]"#;

pub(crate) fn any(path: &Path) -> Result<ToolReading, GateError> {
    if path.is_dir() {
        return criterion::read_latest(path).map_err(GateError::Results);
    }
    let mut text = read_text(path).map_err(GateError::Results)?;
    match Json::parse(&mut text) {
        Ok(document) => from_json(document),
        Err(error) => from_text(&text, &error),
    }
    .map_err(|cause| GateError::Results(about(path, cause)))
}

/// Reads what a command printed.
pub(crate) fn stdout(mut text: String) -> Result<ToolReading, Cause> {
    match Json::parse(&mut text) {
        Ok(document) => from_json(document),
        // Cargo names each program on stderr, so nothing here tells two crates' benchmarks apart.
        Err(error) => from_text(&text, &error).map(ToolReading::with_repeats_numbered),
    }
    .map_err(Cause::from)
}

/// A file or a folder as it is before a run, so that only what the run writes there is read.
pub(crate) struct Watch<'a> {
    path: &'a Path,
    stamps: HashMap<PathBuf, Option<Stamp>>,
}

impl<'a> Watch<'a> {
    pub(crate) fn new(path: &'a Path) -> Self {
        let files = criterion::estimates_in(path).unwrap_or_else(|_| vec![path.into()]);
        let stamps = files.into_iter().map(|file| (file.clone(), Stamp::of(&file))).collect();
        Self { path, stamps }
    }

    /// `None` if nothing has been written.
    pub(crate) fn read_new(&self) -> Result<Option<ToolReading>, GateError> {
        let is_new = |file: &Path| Stamp::of(file) != self.stamps.get(file).copied().flatten();
        if !self.path.is_dir() {
            let is_written = self.path.exists() && is_new(self.path);
            return is_written.then(|| any(self.path)).transpose();
        }
        let mut files = criterion::estimates_in(self.path).map_err(GateError::Results)?;
        files.retain(|file| is_new(file));
        (!files.is_empty()).then(|| criterion::read(&files).map_err(GateError::Results)).transpose()
    }
}

fn from_json(document: Json) -> Result<ToolReading, String> {
    if document.is_array() {
        return plain::read(&document.elements()?);
    }
    let document = document.object();
    if document.get("benchmarks").is_array() {
        let benchmarks = document.get("benchmarks").elements()?;
        let first = benchmarks.first().map(|first| first.object()).unwrap_or_default();
        if document.has("context") || first.has("real_time") {
            return google_benchmark::read(&benchmarks);
        }
        if document.has("machine_info") || first.has("stats") {
            return pytest_benchmark::read(&benchmarks).map(ToolReading::of);
        }
        if document.has("devices") || first.has("states") {
            return nvbench::read(&benchmarks, &document.get("devices").elements()?);
        }
    }
    if bencher::is_format(&document) {
        return bencher::read(&document).map(ToolReading::of);
    }
    if document.get("results").is_array() {
        return hyperfine::read(&document).map(ToolReading::of);
    }
    Err(UNKNOWN_FORMAT.into())
}

fn from_text(text: &str, json_error: &serde_json::Error) -> Result<ToolReading, String> {
    if let Some(reading) = cargo_bench::read(text)? {
        return Ok(reading);
    }
    match text.trim_start().chars().next() {
        None => Err("it is empty, so the benchmarks may not have run".into()),
        Some('{' | '[') => Err(format!("not JSON: {json_error}")),
        Some(_) => Err(UNKNOWN_FORMAT.into()),
    }
}
