//! hyperfine's `--export-json`, of versions 1 and 2.

use serde_json::Value;

use crate::{Better, Measurement};

const WALL_TIME: &str = "time_wall_clock";

pub(super) fn read(export: &Value) -> Result<Vec<Measurement>, String> {
    let version = export["schema_version"].as_u64().unwrap_or(1);
    if version > 2 {
        return Err(format!(
            "hyperfine's schema version {version} is newer than this release reads"
        ));
    }
    let metric = export["primary_metric"].as_str().unwrap_or(WALL_TIME);
    let measurement = |result: &Value| {
        let name = result["name"]
            .as_str()
            .or(result["command"].as_str())
            .ok_or("a result has no `command`")?;
        // With --ignore-failure, hyperfine times a crash too. It records a signal as 128 or more,
        // or null.
        let runs =
            result["measurements"].as_array().into_iter().flatten().map(|run| &run["exit_code"]);
        let mut codes = result["exit_codes"].as_array().into_iter().flatten().chain(runs);
        if let Some(code) = codes.find(|code| !matches!(code.as_u64(), Some(..126))) {
            return Err(format!(
                "benchmark `{name}`: it crashed or did not start (exit code {code})"
            ));
        }
        let summary = if version == 2 { &result["summary"][metric] } else { result };
        let (name, unit) = match (metric, summary["unit"].as_str()) {
            (WALL_TIME, _) => (name.into(), "s"),
            (_, unit) => (format!("{name} ({metric})"), unit.unwrap_or("count")),
        };
        Ok(Measurement::new(name, summary["mean"].as_f64().unwrap_or(f64::NAN), unit)
            .better(Better::Lower))
    };
    export["results"]
        .as_array()
        .ok_or("`results` is not an array")?
        .iter()
        .map(measurement)
        .collect()
}
