//! Reads a cache file of Kernel Tuner.

use crate::replay::searching::RecordedTrial;
use std::collections::HashSet;

use gpu_tuner::Status;
use hwid_core::{ParamValue, Params};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Receive, Row, json, not_built, timed};

/// `names` are the file's `tune_params_keys`.
pub(super) fn read(text: &str, names: &HashSet<String>, receive: Receive) -> Result<(), String> {
    let read_entry = |key: String, entry: Map<String, Value>| {
        let place = format!("the entry `{key}`");
        let mut values = Params::new();
        for (name, value) in entry.iter().filter(|(name, _)| names.contains(*name)) {
            // A parameter that is a list or null can match nothing in a spec.
            if let Ok(value) = ParamValue::deserialize(value) {
                values = values.with(name, value);
            }
        }
        let result = result(&entry).map_err(|cause| format!("{place}: {cause}"))?;
        receive(Row { place, values, result, spell: ParamValue::to_string })
    };
    json::for_each_entry(text, json::CACHE, read_entry).map(drop)
}

fn result(entry: &Map<String, Value>) -> Result<RecordedTrial, String> {
    // Version 1.5 names a failure under `__error__`. Older ones put its name in place of the time.
    let mut recorded = match entry.get("__error__").or(entry.get("time")) {
        Some(Value::String(error)) if error == "CompilationFailedConfig" => not_built(),
        Some(Value::String(_)) => RecordedTrial::ended(Status::Failed),
        Some(Value::Number(time)) => {
            let runs = entry.get("times").map(Vec::<f64>::deserialize).and_then(Result::ok);
            timed(time.as_f64().unwrap_or_default(), &runs.unwrap_or_default())?
        }
        _ => return Err("it has no `time`".into()),
    };
    recorded.compile_ms = entry.get("compile_time").and_then(Value::as_f64);
    Ok(recorded)
}
