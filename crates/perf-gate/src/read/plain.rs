//! A JSON array of measurements.

use std::collections::BTreeMap;

use hwid_core::text::excerpt;
use hwid_core::{DeviceKind, identify};
use serde::Deserialize;
use serde_json::Value;

use super::Reading;
use crate::Measurement;
use crate::notes::{MOST_UNKNOWN_KEYS, some_of};

/// `extra` is for whatever else a harness wants to keep with a result.
const KEYS: [&str; 7] =
    ["name", "value", "unit", "better", "relative_stddev", "exit_code", "extra"];

pub(super) fn read(entries: &[Value]) -> Result<Reading, String> {
    let mut measurements = Vec::new();
    for (index, entry) in entries.iter().enumerate() {
        measurements.push(measurement(index, entry)?);
    }

    let mut holders: BTreeMap<&str, Vec<&String>> = BTreeMap::new();
    for (entry, measurement) in entries.iter().zip(&measurements) {
        let keys = entry.as_object().into_iter().flat_map(|fields| fields.keys());
        for key in keys.filter(|key| !KEYS.contains(&key.as_str())) {
            holders.entry(key).or_default().push(&measurement.name);
        }
    }
    let mut notes = Vec::new();
    for (key, names) in holders.into_iter().take(MOST_UNKNOWN_KEYS) {
        let (names, key) = (some_of(names).unwrap_or_default(), excerpt(key, 200));
        notes.push(format!("the result of {names} has a key `{key}`, which means nothing here"));
    }
    notes.extend(notes_on_kernels(entries, &measurements));
    Ok(Reading { measurements, notes })
}

/// What `hwid bench` said of its results on stderr belongs in the gate's report too.
fn notes_on_kernels(entries: &[Value], measurements: &[Measurement]) -> Vec<String> {
    let names_where = |is_so: fn(&Value) -> bool| {
        let pairs = entries.iter().zip(measurements);
        some_of(pairs.filter(|(entry, _)| is_so(&entry["extra"])).map(|(_, own)| &own.name))
    };
    let is_on_the_cpu = |extra: &Value| {
        extra["device"].as_str().is_some_and(|name| identify(name).kind == DeviceKind::Software)
    };
    let mut notes = Vec::new();
    if let Some(names) = names_where(is_on_the_cpu) {
        notes.push(format!("{names} ran on a software device, and not on a GPU"));
    }
    if let Some(names) = names_where(|extra| extra["tuned"] == false) {
        notes.push(format!("{names} had no stored winner, so the default was timed; an edited kernel needs tuning again"));
    }
    if let Some(names) = names_where(|extra| extra["verified"] == false) {
        notes.push(format!("the output of {names} was not verified"));
    }
    notes
}

fn measurement(index: usize, entry: &Value) -> Result<Measurement, String> {
    Measurement::deserialize(entry).map_err(|error| {
        let which = match entry["name"].as_str() {
            Some(name) => format!("benchmark `{name}`"),
            None => format!("entry {}", index + 1),
        };
        match entry.get("value") {
            Some(Value::Null) => {
                format!("{which}: its value is null, NaN or infinite, and so not a finite number")
            }
            Some(value) if !value.is_number() => {
                format!("{which}: its value {value} is not a finite number")
            }
            _ => format!("{which}: {error}"),
        }
    })
}
