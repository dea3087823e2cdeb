//! The formats that results come in, each of which is known by its contents.

mod bencher;
mod cargo_bench;
mod criterion;
mod google_benchmark;
mod hyperfine;
mod json;
mod nvbench;
mod plain;
mod pytest_benchmark;

use std::fs::File;
use std::path::Path;

use hwid_core::text;
use serde_json::Value;

use crate::Measurement;
use crate::error::about;
use crate::notes::some_of;

const MAX_BYTES: u64 = 64 << 20;

const UNKNOWN_FORMAT: &str = r#"it has no results in a known format; those are criterion's folder, the text of `cargo bench` (libtest, criterion or its bencher format), the JSON of hyperfine, Google Benchmark, pytest-benchmark, nvbench or Bencher, and an array such as [{"name": "a", "value": 1.2, "unit": "ms"}]"#;

/// What one file or folder holds.
#[derive(Default)]
pub(crate) struct Reading {
    pub measurements: Vec<Measurement>,
    pub notes: Vec<String>,
}

impl Reading {
    fn of(measurements: Vec<Measurement>) -> Self {
        Self { measurements, notes: Vec::new() }
    }

    /// With a note on the benchmarks that the tool lists but did not run.
    fn with_skipped(measurements: Vec<Measurement>, skipped: &[String]) -> Self {
        let note = some_of(skipped).map(|names| format!("the benchmark tool skipped {names}"));
        Self { measurements, notes: note.into_iter().collect() }
    }
}

pub(crate) fn any(path: &Path) -> Result<Reading, String> {
    if path.is_dir() {
        return criterion::read(path).map(Reading::of);
    }
    let text = read_text(path)?;
    match json::parse(&text) {
        Ok(document) => from_json(&document),
        Err(error) => from_text(&text, &error),
    }
    .map_err(|cause| about(path, cause))
}

fn read_text(path: &Path) -> Result<String, String> {
    File::open(path)
        .and_then(|file| text::read(file, MAX_BYTES))
        .map_err(|error| about(path, error))
}

fn from_json(document: &Value) -> Result<Reading, String> {
    if let Some(entries) = document.as_array() {
        return plain::read(entries);
    }
    if let Some(benchmarks) = document["benchmarks"].as_array() {
        let has = |key: &str| document.get(key).is_some();
        let each_has = |key: &str| benchmarks.first().is_some_and(|first| first.get(key).is_some());
        if has("context") || each_has("real_time") {
            return google_benchmark::read(benchmarks);
        }
        if has("machine_info") || each_has("stats") {
            return pytest_benchmark::read(benchmarks).map(Reading::of);
        }
        if has("devices") || each_has("states") {
            return nvbench::read(benchmarks);
        }
    }
    if let Some(benchmarks) = document.as_object().filter(|each| bencher::is_format(each)) {
        return bencher::read(benchmarks).map(Reading::of);
    }
    if document.get("results").is_some() {
        return hyperfine::read(document).map(Reading::of);
    }
    Err(UNKNOWN_FORMAT.into())
}

fn from_text(text: &str, json_error: &serde_json::Error) -> Result<Reading, String> {
    if let Some(reading) = cargo_bench::read(text)? {
        return Ok(reading);
    }
    match text.trim_start().chars().next() {
        None => Err("it is empty, so the benchmarks may not have run".into()),
        Some('{' | '[') => Err(format!("not JSON: {json_error}")),
        Some(_) => Err(UNKNOWN_FORMAT.into()),
    }
}
