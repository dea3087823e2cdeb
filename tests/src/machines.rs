//! Replays the machines in `tests/fixtures/machines` against their expected results.

use std::fs;
use std::path::PathBuf;

use anyhow::Result;
use gpu_probe::{Capture, Probe};
use serde_json::json;

use crate::in_repository;

/// The folder of one machine, which holds `capture.json` and `expected.json`.
pub fn folder(name: &str) -> PathBuf {
    in_repository("tests/fixtures/machines").join(name)
}

/// Every machine's name, in order.
pub fn names() -> Result<Vec<String>> {
    let entries = fs::read_dir(folder(""))?
        .map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = entries.collect::<Result<Vec<_>>>()?;
    names.sort();
    Ok(names)
}

/// A probe that replays the machine.
pub fn replay(name: &str) -> Result<Probe> {
    Ok(Probe::new().replay(Capture::load(folder(name).join("capture.json"))?))
}

/// The diff from what is expected of the machine to what it gives, if there is one. With `bless`,
/// what it gives is written as the new expectation.
pub fn check(name: &str, bless: bool) -> Result<Option<String>> {
    let probe = replay(name)?;
    let mut found = json!({ "hardware": probe.hardware(), "inventory": probe.detect() });
    without_nulls(&mut found);
    let found = serde_json::to_string_pretty(&found)? + "\n";
    let path = folder(name).join("expected.json");
    let expected = fs::read_to_string(&path).unwrap_or_default();
    if found == expected {
        return Ok(None);
    }
    if bless {
        fs::write(path, &found)?;
    }
    Ok(Some(
        similar::TextDiff::from_lines(&expected, &found)
            .unified_diff()
            .header(name, "replayed")
            .to_string(),
    ))
}

/// Keeps the expectations short enough to review.
fn without_nulls(value: &mut serde_json::Value) {
    if let Some(fields) = value.as_object_mut() {
        fields.retain(|_, field| !field.is_null() && *field != json!([]));
        fields.values_mut().for_each(without_nulls);
    }
    value.as_array_mut().into_iter().flatten().for_each(without_nulls);
}
