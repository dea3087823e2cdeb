//! hyperfine's `--export-json`, of versions 1 and 2.

use std::collections::HashMap;

use super::json::JsonObject;
use crate::measurement::Measurement;
use crate::unit::Better;
use crate::words::about_benchmark;

const WALL_TIME: &str = "time_wall_clock";
/// A shell gives this status or a higher one to a command that did not start or was killed.
const FIRST_STATUS_OF_A_CRASH: u64 = 126;

pub(super) fn read(export: &JsonObject) -> Result<Vec<Measurement>, String> {
    let version = export.get("schema_version").to().unwrap_or(1u64);
    if version > 2 {
        return Err(format!(
            "hyperfine's schema version {version} is newer than this release reads"
        ));
    }
    let metric = export.get("primary_metric").text().unwrap_or(WALL_TIME.into());
    let results = export.get("results").elements()?;
    let mut uses: HashMap<String, usize> = HashMap::new();
    for result in &results {
        *uses.entry(name_of(&result.object())?).or_default() += 1;
    }

    let mut measurements = Vec::new();
    for json in results {
        let result = json.object();
        let mut name = name_of(&result)?;
        // A parameter is usually part of the command, and so of the name already.
        if uses[&name] > 1 {
            name += &result.get("parameters").object().as_suffix();
        }
        let exit_code = exit_code(&result).map_err(|cause| about_benchmark(&name, cause))?;
        let summary = if version == 2 { result.get("summary").get(&metric) } else { json }.object();
        let mean = summary.get("mean").figure();
        let measurement = if metric == WALL_TIME {
            Measurement::new(name, mean, "s")
        } else {
            let unit = summary.get("unit").text().unwrap_or("count".into());
            Measurement::new(format!("{name} ({metric})"), mean, unit)
        };
        measurements.push(Measurement {
            exit_code,
            ..measurement.better(Better::Lower).with_stddev(summary.get("stddev").number())
        });
    }
    Ok(measurements)
}

fn name_of(result: &JsonObject) -> Result<String, String> {
    let name = result.get("name").text().or(result.get("command").text());
    name.ok_or_else(|| "a result has no `command`".into())
}

/// The status that all runs exited with. With `--ignore-failure`, hyperfine times failures too.
fn exit_code(result: &JsonObject) -> Result<Option<i32>, String> {
    let of_version_1 = result.get("exit_codes").elements()?.into_iter();
    let runs = result.get("measurements").elements()?.into_iter();
    let mut codes = Vec::new();
    for code in of_version_1.chain(runs.map(|run| run.get("exit_code"))) {
        match code.to() {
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
