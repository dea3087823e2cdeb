//! The folder that criterion writes, usually `target/criterion`.
//!
//! It keeps the last result of every benchmark that ever ran, and no list of those in the last run.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use super::file::{Stamp, read_text};
use super::json::Json;
use super::reading::ToolReading;
use crate::measurement::Measurement;
use crate::words::about;

/// A benchmark is at most a group, a function and a parameter below criterion's own folder.
const MAX_DEPTH: usize = 4;
/// Within one run, a benchmark starts no later than this after the one before.
const LONGEST_PAUSE: Duration = Duration::from_secs(600);

/// The benchmarks of the last run, which began after the last long pause.
pub(super) fn read_latest(folder: &Path) -> Result<ToolReading, String> {
    let mut dated = Vec::new();
    for file in estimates_in(folder)? {
        let written = Stamp::of(&file).map(|stamp| stamp.modified);
        dated.push((Measurement { written, ..benchmark(&file)? }, file));
    }
    if dated.is_empty() {
        return Err(about(folder, "it holds no criterion results (new/benchmark.json)"));
    }
    dated.sort_by_key(|(measurement, _)| measurement.written);
    let end_of_earlier_run = dated.windows(2).rev().find_map(|pair| {
        let [(earlier, _), (later, file)] = pair else { return None };
        is_after_a_pause(earlier.written?, later.written?, file).then_some(earlier.written?)
    });

    let mut reading = by_name(dated.into_iter().map(|(measurement, _)| measurement).collect());
    if let Some(time) = end_of_earlier_run {
        reading.drop_leftovers(time);
    }
    Ok(reading)
}

/// The benchmarks of these files of estimates.
pub(super) fn read(files: &[PathBuf]) -> Result<ToolReading, String> {
    Ok(by_name(files.iter().map(|file| benchmark(file)).collect::<Result<_, _>>()?))
}

/// The file that has the last estimates of each benchmark.
pub(super) fn estimates_in(folder: &Path) -> Result<Vec<PathBuf>, String> {
    let mut found = Vec::new();
    visit(folder, 0, &mut found)?;
    Ok(found)
}

fn visit(folder: &Path, depth: usize, found: &mut Vec<PathBuf>) -> Result<(), String> {
    // `new` is the latest run. Its siblings are earlier runs and saved baselines.
    let latest = folder.join("new");
    if latest.join("benchmark.json").is_file() {
        found.push(latest.join("estimates.json"));
    }
    for entry in fs::read_dir(folder).map_err(|error| about(folder, error))? {
        let entry = entry.map_err(|error| about(folder, error))?;
        if depth < MAX_DEPTH && entry.file_type().is_ok_and(|kind| kind.is_dir()) {
            visit(&entry.path(), depth + 1, found)?;
        }
    }
    Ok(())
}

fn by_name(mut measurements: Vec<Measurement>) -> ToolReading {
    measurements.sort_by(|a, b| a.name.cmp(&b.name));
    ToolReading::of(measurements)
}

/// `estimates` was written `later`, when its benchmark had run for as long as its samples say.
fn is_after_a_pause(earlier: SystemTime, later: SystemTime, estimates: &Path) -> bool {
    let gap = later.duration_since(earlier).unwrap_or_default();
    let Some(unexplained) = gap.checked_sub(LONGEST_PAUSE) else { return false };
    let mut text = read_text(&estimates.with_file_name("sample.json")).unwrap_or_default();
    let samples = Json::parse(&mut text).ok().and_then(|json| json.get("times").to::<Vec<f64>>());
    let measured_ns: f64 = samples.iter().flatten().sum();
    // The warm-up and the setting up of each sample are not in those times.
    unexplained.as_nanos() as f64 > 2.0 * measured_ns
}

fn benchmark(estimates: &Path) -> Result<Measurement, String> {
    let description = estimates.with_file_name("benchmark.json");
    let name = with_json(&description, |json| json.get("full_id").text())?;
    let name = name.ok_or_else(|| about(&description, "it has no `full_id`"))?;
    with_json(estimates, |json| {
        let estimate = |statistic| json.get(statistic).get("point_estimate");
        // Criterion prints the slope, except under flat sampling, which has none.
        let typical = if json.get("slope").is_null() { "mean" } else { "slope" };
        // Criterion scales this deviation to match a standard one, and outliers do not inflate it.
        let stddev = estimate("median_abs_dev").number();
        Measurement::new(name, estimate(typical).figure(), "ns").with_stddev(stddev)
    })
}

fn with_json<T>(path: &Path, take: impl FnOnce(Json) -> T) -> Result<T, String> {
    let mut text = read_text(path)?;
    Json::parse(&mut text).map(take).map_err(|error| about(path, format!("not JSON: {error}")))
}
