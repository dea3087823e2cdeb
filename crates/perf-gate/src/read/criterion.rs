//! The folder that criterion writes, usually `target/criterion`.

use std::fs;
use std::path::Path;

use serde_json::Value;

use super::json::{self, figure};
use super::read_text;
use crate::Measurement;
use crate::error::about;

/// A benchmark is at most a group, a function and a parameter below criterion's own folder.
const MAX_DEPTH: usize = 4;

pub(super) fn read(folder: &Path) -> Result<Vec<Measurement>, String> {
    let mut found = Vec::new();
    visit(folder, 0, &mut found)?;
    if found.is_empty() {
        return Err(about(folder, "it holds no criterion results (new/benchmark.json)"));
    }
    found.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(found)
}

fn visit(folder: &Path, depth: usize, found: &mut Vec<Measurement>) -> Result<(), String> {
    // `new` is the latest run. Its siblings are earlier runs and saved baselines.
    let latest = folder.join("new");
    if latest.join("benchmark.json").is_file() {
        found.push(benchmark(&latest)?);
    }
    for entry in fs::read_dir(folder).map_err(|error| about(folder, error))? {
        let entry = entry.map_err(|error| about(folder, error))?;
        if depth < MAX_DEPTH && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            visit(&entry.path(), depth + 1, found)?;
        }
    }
    Ok(())
}

fn benchmark(run: &Path) -> Result<Measurement, String> {
    let description = read_json(&run.join("benchmark.json"))?;
    let estimates = read_json(&run.join("estimates.json"))?;
    let name = description["full_id"]
        .as_str()
        .ok_or_else(|| about(run, "benchmark.json has no `full_id`"))?;
    // Criterion prints the slope, except under flat sampling, which has none.
    let typical = if estimates["slope"].is_null() { "mean" } else { "slope" };
    // Criterion scales this deviation to match a standard one, and outliers do not inflate it.
    let stddev = estimates["median_abs_dev"]["point_estimate"].as_f64();
    Ok(Measurement::new(name, figure(&estimates[typical]["point_estimate"]), "ns")
        .with_stddev(stddev))
}

fn read_json(path: &Path) -> Result<Value, String> {
    json::parse(&read_text(path)?).map_err(|error| about(path, format!("not JSON: {error}")))
}
