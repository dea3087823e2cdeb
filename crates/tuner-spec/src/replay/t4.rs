//! Reads results in the T4 format, which several autotuners share.

use crate::replay::searching::RecordedTrial;
use gpu_tuner::Status;
use hwid_core::{ParamValue, Params};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Receive, Row, json, not_built, timed};

#[derive(Deserialize)]
struct Entry {
    configuration: Map<String, Value>,
    invalidity: String,
    correctness: Option<f64>,
    #[serde(default)]
    times: Times,
    #[serde(default)]
    measurements: Vec<Figure>,
}

#[derive(Default, Deserialize)]
struct Times {
    #[serde(alias = "compilation_time")]
    compilation: Option<f64>,
    #[serde(default)]
    runtimes: Vec<f64>,
}

#[derive(Deserialize)]
struct Figure {
    name: String,
    value: Value,
    #[serde(default)]
    unit: String,
}

pub(super) fn read(text: &str, time_unit: Option<&str>, receive: Receive) -> Result<(), String> {
    let unit = milliseconds_in(time_unit.unwrap_or("ms"))?;
    let read_entry = |number: String, entry: Entry| {
        let place = format!("result {number}");
        let mut values = Params::new();
        for (name, value) in &entry.configuration {
            if let Ok(value) = ParamValue::deserialize(value) {
                values = values.with(name, value);
            }
        }
        let result = result(&entry, unit).map_err(|cause| format!("{place}: {cause}"))?;
        receive(Row { place, values, result, spell: ParamValue::to_string })
    };
    json::for_each_entry(text, json::RESULTS, read_entry).map(drop)
}

/// `unit` is the file's unit of time, in milliseconds.
fn result(entry: &Entry, unit: f64) -> Result<RecordedTrial, String> {
    let mut recorded = match entry.invalidity.as_str() {
        "correct" if entry.correctness == Some(0.0) => RecordedTrial::ended(Status::WrongResult),
        "correct" => time(entry, unit)?,
        "correctness" => RecordedTrial::ended(Status::WrongResult),
        "compile" => not_built(),
        "timeout" => RecordedTrial::ended(Status::TimedOut),
        "runtime" | "constraints" => RecordedTrial::ended(Status::Failed),
        other => return Err(format!("`{other}` is no known `invalidity`")),
    };
    recorded.compile_ms = entry.times.compilation.map(|time| time * unit);
    Ok(recorded)
}

/// The measurement called `time`, or else the mean of the runs.
fn time(entry: &Entry, unit: f64) -> Result<RecordedTrial, String> {
    let runs: Vec<_> = entry.times.runtimes.iter().map(|run| run * unit).collect();
    match entry.measurements.iter().find(|measurement| measurement.name == "time") {
        Some(measurement) => {
            let unit = if measurement.unit.is_empty() {
                unit
            } else {
                milliseconds_in(&measurement.unit)?
            };
            timed(measurement.value.as_f64().ok_or("its `time` is no number")? * unit, &runs)
        }
        None if runs.is_empty() => Err("it has neither a `time` nor `runtimes`".into()),
        None => timed(runs.iter().sum::<f64>() / runs.len() as f64, &runs),
    }
}

fn milliseconds_in(unit: &str) -> Result<f64, String> {
    match unit.to_ascii_lowercase().as_str() {
        "s" | "seconds" => Ok(1e3),
        "ms" | "milliseconds" | "miliseconds" => Ok(1.0),
        "us" | "microseconds" => Ok(1e-3),
        "ns" | "nanoseconds" => Ok(1e-6),
        _ => Err(format!("`{unit}` is no known unit of time")),
    }
}
