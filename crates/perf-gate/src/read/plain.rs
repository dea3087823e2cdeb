//! A JSON array of measurements.

use std::collections::BTreeMap;

use hwid_core::text::excerpt;
use hwid_core::{DeviceKind, identify};

use super::json::{Json, JsonObject};
use super::reading::ToolReading;
use crate::measurement::Measurement;
use crate::words::{MOST_UNKNOWN_KEYS, about_benchmark, some_of};

/// `extra` is for whatever else a harness wants to keep with a result.
const KEYS: [&str; 7] =
    ["name", "value", "unit", "better", "relative_stddev", "exit_code", "extra"];

/// The benchmarks of which each note is true.
#[derive(Default)]
struct Remarks {
    by_unknown_key: BTreeMap<String, Vec<String>>,
    on_the_cpu: Vec<String>,
    untuned: Vec<String>,
    unverified: Vec<String>,
}

pub(super) fn read(entries: &[Json]) -> Result<ToolReading, String> {
    let (mut measurements, mut remarks) = (Vec::new(), Remarks::default());
    for (index, &entry) in entries.iter().enumerate() {
        let fields = entry.object();
        let extra = fields.get("extra").object();
        let measurement = measurement(entry).map_err(|cause| match fields.get("name").text() {
            Some(name) => about_benchmark(&name, cause),
            None => format!("entry {}: {cause}", index + 1),
        })?;
        let measurement = Measurement { device: device(&extra), ..measurement };
        remarks.add(&measurement, &fields, &extra);
        measurements.push(measurement);
    }
    Ok(ToolReading { measurements, notes: remarks.notes() })
}

fn measurement(entry: Json) -> Result<Measurement, String> {
    entry.try_to().map_err(|error| {
        let fields = entry.object();
        match fields.get("value") {
            value if !fields.has("value") || value.number().is_some() => {
                // The place is within the entry, and would mislead as a place in the file.
                let place = format!(" at line {} column {}", error.line(), error.column());
                error.to_string().replace(&place, "")
            }
            value if value.is_null() => {
                "its value is null, NaN or infinite, and so not a finite number".into()
            }
            value if value.text().is_some() => {
                format!("its value \"{value}\" is text, and not a finite number")
            }
            value => format!("its value {value} is not a finite number"),
        }
    })
}

/// `hwid bench` gives a device's name beside its API. In another harness, `device` may be anything,
/// such as `cuda:0` or `cpu`, and counts only if it is a product's name.
fn device(extra: &JsonObject) -> Option<String> {
    let name = extra.get("device").text()?;
    let identity = identify(&name);
    let is_product = identity.model.is_some()
        || (identity.kind == DeviceKind::Software && !name.eq_ignore_ascii_case("cpu"));
    (is_product || (extra.has("api") && extra.has("spec"))).then_some(name)
}

impl Remarks {
    fn add(&mut self, measurement: &Measurement, fields: &JsonObject, extra: &JsonObject) {
        let name = &measurement.name;
        for (key, _) in fields.members().filter(|(key, _)| !KEYS.contains(&key.as_str())) {
            let holders = &mut self.by_unknown_key;
            if holders.len() < MOST_UNKNOWN_KEYS || holders.contains_key(key) {
                holders.entry(key.clone()).or_default().push(name.clone());
            }
        }
        let device = measurement.device.as_deref();
        if device.is_some_and(|device| identify(device).kind == DeviceKind::Software) {
            self.on_the_cpu.push(name.clone());
        }
        if extra.get("tuned").to() == Some(false) {
            self.untuned.push(name.clone());
        }
        if extra.get("verified").to() == Some(false) {
            self.unverified.push(name.clone());
        }
    }

    fn notes(&self) -> Vec<String> {
        let mut notes = Vec::new();
        for (key, names) in &self.by_unknown_key {
            let (names, key) = (some_of(names).unwrap_or_default(), excerpt(key, 200));
            notes
                .push(format!("the result of {names} has a key `{key}`, which means nothing here"));
        }
        // What `hwid bench` said of its results on stderr belongs in the gate's report too.
        if let Some(names) = some_of(&self.on_the_cpu) {
            notes.push(format!("{names} ran on a software device, and not on a GPU"));
        }
        if let Some(names) = some_of(&self.untuned) {
            notes.push(format!("{names} had no stored winner, so the default was timed; an edited kernel needs tuning again"));
        }
        if let Some(names) = some_of(&self.unverified) {
            notes.push(format!("the output of {names} was not verified"));
        }
        notes
    }
}
