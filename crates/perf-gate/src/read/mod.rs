//! The formats that results come in.

mod criterion;
mod hyperfine;

use std::fs::File;
use std::path::Path;

use hwid_core::text;
use serde::Deserialize;
use serde_json::Value;

use crate::Measurement;
use crate::error::about;

const MAX_BYTES: u64 = 64 << 20;

pub(crate) fn any(path: &Path) -> Result<Vec<Measurement>, String> {
    if path.is_dir() {
        return criterion::read(path);
    }
    match json(path)? {
        Value::Array(entries) => entries.into_iter().enumerate().map(plain).collect(),
        export if export.get("results").is_some() => hyperfine::read(&export),
        _ => Err(r#"it is neither hyperfine's export nor an array such as [{"name": "a", "value": 1.2, "unit": "ms"}]"#.into()),
    }
    .map_err(|cause| about(path, cause))
}

fn json(path: &Path) -> Result<Value, String> {
    let text = File::open(path)
        .and_then(|file| text::read(file, MAX_BYTES))
        .map_err(|error| about(path, error))?;
    serde_json::from_str(&text).map_err(|error| {
        // Python writes these although JSON lacks them. Read past them only to name the benchmark.
        let nulled = ["-Infinity", "Infinity", "NaN"]
            .iter()
            .fold(text.clone(), |text, word| text.replace(word, "null"));
        let entries: Vec<Value> = serde_json::from_str(&nulled).unwrap_or_default();
        match entries
            .iter()
            .find(|entry| entry["value"].is_null())
            .and_then(|entry| entry["name"].as_str())
        {
            Some(name) => about(path, format!("benchmark `{name}`: its value is NaN or infinite")),
            None => about(path, format!("not JSON: {error}")),
        }
    })
}

fn plain((index, entry): (usize, Value)) -> Result<Measurement, String> {
    let which = entry["name"]
        .as_str()
        .map_or(format!("entry {}", index + 1), |name| format!("benchmark `{name}`"));
    Measurement::deserialize(&entry).map_err(|error| match entry.get("value") {
        Some(value) if !value.is_number() => {
            format!("{which}: its value {value} is not a finite number")
        }
        _ => format!("{which}: {error}"),
    })
}
