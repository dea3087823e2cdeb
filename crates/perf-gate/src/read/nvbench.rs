//! nvbench's `--json`.
//!
//! A benchmark has a state for each device and each point on its axes. A state has summaries, which
//! are known by their tags.

use std::collections::BTreeMap;

use super::json::{Json, JsonObject};
use super::reading::ToolReading;
use crate::measurement::Measurement;
use crate::words::about_benchmark;

/// The start of the tags of each kind of timing, best first. A state has only those that it ran.
const TIMINGS: [&str; 3] = ["nv/cold/time/gpu", "nv/batch/time/gpu", "nv/cpu_only/time/cpu"];
/// nvbench catches an exception from a benchmark, and records the state as skipped for this reason.
const REASON_FOR_AN_ERROR: &str = "Unexpected error";

pub(super) fn read(benchmarks: &[Json], devices: &[Json]) -> Result<ToolReading, String> {
    let devices: BTreeMap<u64, String> = devices
        .iter()
        .filter_map(|device| device.get("id").to().zip(device.get("name").text()))
        .collect();
    let (mut measurements, mut skipped) = (Vec::new(), Vec::new());
    for benchmark in benchmarks {
        let benchmark = benchmark.object();
        let family = benchmark.get("name").text().ok_or("a benchmark has no `name`")?;
        if !benchmark.get("states").is_array() {
            return Err(about_benchmark(&family, "it has no `states`"));
        }
        for state in benchmark.get("states").elements()? {
            let state = state.object();
            let name = match state.get("name").text().unwrap_or_default().as_str() {
                "" => family.clone(),
                point => format!("{family} [{point}]"),
            };
            let reason = state.get("skip_reason").text().unwrap_or_default();
            if reason.starts_with(REASON_FOR_AN_ERROR) {
                return Err(about_benchmark(&name, format!("it failed: {reason}")));
            }
            if state.get("is_skipped").is_true() {
                skipped.push(name);
                continue;
            }
            // A state that ran on the CPU has no device, and goes with the machine's first.
            let device = state.get("device").to().and_then(|id| devices.get(&id));
            let device = device.or(devices.values().next()).cloned();
            measurements.push(Measurement { device, ..measurement(name, &state)? });
        }
    }
    Ok(ToolReading::with_skipped(measurements, &skipped))
}

fn measurement(name: String, state: &JsonObject) -> Result<Measurement, String> {
    let summaries = state.get("summaries").elements()?;
    for timing in TIMINGS {
        if let Some(mean) = summary(&summaries, &format!("{timing}/mean")) {
            let noise = summary(&summaries, &format!("{timing}/stdev/relative"));
            // The noise is infinite when there were too few samples to tell it.
            let relative_stddev = noise.filter(|noise| noise.is_finite());
            return Ok(Measurement { relative_stddev, ..Measurement::new(name, mean, "s") });
        }
    }
    Err(about_benchmark(
        &name,
        format!("it has no summary of its time, such as {}/mean", TIMINGS[0]),
    ))
}

fn summary(summaries: &[Json], tag: &str) -> Option<f64> {
    let summary =
        summaries.iter().find(|summary| summary.get("tag").to() == Some(tag.to_owned()))?;
    let data = summary.get("data").elements().ok()?;
    let datum = data.iter().find(|datum| datum.get("name").to() == Some("value"))?;
    // nvbench writes numbers as strings, so that no parser rounds them.
    datum.get("value").to_string().parse().ok()
}
