//! hyperfine's `--export-json`, of versions 1 and 2.

use serde_json::Value;

use super::json::figure;
use crate::error::about_benchmark;
use crate::{Better, Measurement};

const WALL_TIME: &str = "time_wall_clock";
/// A shell gives this status or a higher one to a command that did not start or was killed.
const FIRST_STATUS_OF_A_CRASH: u64 = 126;

pub(super) fn read(export: &Value) -> Result<Vec<Measurement>, String> {
    let version = export["schema_version"].as_u64().unwrap_or(1);
    if version > 2 {
        return Err(format!(
            "hyperfine's schema version {version} is newer than this release reads"
        ));
    }
    let metric = export["primary_metric"].as_str().unwrap_or(WALL_TIME);
    let mut measurements = Vec::new();
    for result in export["results"].as_array().ok_or("`results` is not an array")? {
        let name = result["name"].as_str().or(result["command"].as_str());
        let name = name.ok_or("a result has no `command`")?;
        let summary = if version == 2 { &result["summary"][metric] } else { result };
        let mean = figure(&summary["mean"]);
        let measurement = if metric == WALL_TIME {
            Measurement::new(name, mean, "s")
        } else {
            let unit = summary["unit"].as_str().unwrap_or("count");
            Measurement::new(format!("{name} ({metric})"), mean, unit)
        };
        measurements.push(Measurement {
            exit_code: exit_code(result).map_err(|cause| about_benchmark(name, cause))?,
            ..measurement.better(Better::Lower).with_stddev(summary["stddev"].as_f64())
        });
    }
    Ok(measurements)
}

/// The status that all runs exited with. With `--ignore-failure`, hyperfine times failures too.
fn exit_code(result: &Value) -> Result<Option<i32>, String> {
    let of_version_1 = result["exit_codes"].as_array().into_iter().flatten();
    let runs = result["measurements"].as_array().into_iter().flatten();
    let mut codes = Vec::new();
    for code in of_version_1.chain(runs.map(|run| &run["exit_code"])) {
        match code.as_u64() {
            Some(status @ ..FIRST_STATUS_OF_A_CRASH) => codes.push(status as i32),
            _ => return Err(format!("it crashed or did not start (exit code {code})")),
        }
    }
    let Some(&first) = codes.first() else { return Ok(None) };
    match codes.iter().find(|&&code| code != first) {
        Some(other) => Err(format!(
            "some of its runs exited with status {first} and some with {other}, so they did not all do the same work"
        )),
        None => Ok(Some(first)),
    }
}
