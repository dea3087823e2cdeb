//! Reads a cache file of Kernel Tuner.

use std::borrow::Cow;
use std::collections::BTreeMap;

use gpu_tuner::{Recorded, Status};
use hwid_core::{ParamValue, Params};
use serde::Deserialize;
use serde_json::{Map, Value};

use super::{Row, not_built, timed};

#[derive(Deserialize)]
struct Cache {
    tune_params_keys: Vec<String>,
    cache: BTreeMap<String, Map<String, Value>>,
}

/// Kernel Tuner ends each entry with a comma, and closes its brackets only when it has finished.
pub(super) fn with_closed_brackets(text: &str) -> Cow<'_, str> {
    match text.trim_end().strip_suffix(',') {
        Some(entries) => format!("{entries}}}}}").into(),
        None => text.into(),
    }
}

pub(super) fn rows(json: &str) -> Result<Vec<Row>, String> {
    let file: Cache = serde_json::from_str(json).map_err(|error| error.to_string())?;
    let mut rows = Vec::new();
    for (key, entry) in &file.cache {
        let place = format!("the entry `{key}`");
        let mut values = Params::new();
        for name in &file.tune_params_keys {
            // A parameter that is a list or null can match nothing in a spec.
            if let Some(Ok(value)) = entry.get(name).map(ParamValue::deserialize) {
                values = values.with(name, value);
            }
        }
        let result = result(entry).map_err(|cause| format!("{place}: {cause}"))?;
        rows.push(Row { place, values, result });
    }
    Ok(rows)
}

fn result(entry: &Map<String, Value>) -> Result<Recorded, String> {
    // Version 1.5 names a failure under `__error__`. Older ones put its name in place of the time.
    let mut recorded = match entry.get("__error__").or(entry.get("time")) {
        Some(Value::String(error)) if error == "CompilationFailedConfig" => not_built(),
        Some(Value::String(_)) => Recorded::ended(Status::Failed),
        Some(Value::Number(time)) => {
            let runs = entry.get("times").map(Vec::<f64>::deserialize).and_then(Result::ok);
            timed(time.as_f64().unwrap_or_default(), &runs.unwrap_or_default())?
        }
        _ => return Err("it has no `time`".into()),
    };
    recorded.compile_ms = entry.get("compile_time").and_then(Value::as_f64);
    Ok(recorded)
}
