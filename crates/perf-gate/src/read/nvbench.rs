//! nvbench's `--json`.
//!
//! A benchmark has a state for each device and each point on its axes. A state has summaries, which
//! are known by their tags.

use serde_json::Value;

use super::Reading;
use crate::Measurement;
use crate::error::about_benchmark;

/// The start of the tags of each kind of timing, best first. A state has only those that it ran.
const TIMINGS: [&str; 3] = ["nv/cold/time/gpu", "nv/batch/time/gpu", "nv/cpu_only/time/cpu"];
/// nvbench catches an exception from a benchmark, and records the state as skipped for this reason.
const REASON_FOR_AN_ERROR: &str = "Unexpected error";

pub(super) fn read(benchmarks: &[Value]) -> Result<Reading, String> {
    let (mut measurements, mut skipped) = (Vec::new(), Vec::new());
    for benchmark in benchmarks {
        let family = benchmark["name"].as_str().ok_or("a benchmark has no `name`")?;
        let states = benchmark["states"].as_array();
        for state in states.ok_or_else(|| about_benchmark(family, "it has no `states`"))? {
            let name = match state["name"].as_str().unwrap_or_default() {
                "" => family.to_owned(),
                point => format!("{family} [{point}]"),
            };
            let reason = state["skip_reason"].as_str().unwrap_or_default();
            if reason.starts_with(REASON_FOR_AN_ERROR) {
                return Err(about_benchmark(&name, format!("it failed: {reason}")));
            }
            if state["is_skipped"] == true {
                skipped.push(name);
            } else {
                measurements.push(measurement(name, state)?);
            }
        }
    }
    Ok(Reading::with_skipped(measurements, &skipped))
}

fn measurement(name: String, state: &Value) -> Result<Measurement, String> {
    for timing in TIMINGS {
        if let Some(mean) = summary(state, &format!("{timing}/mean")) {
            let noise = summary(state, &format!("{timing}/stdev/relative"));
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

fn summary(state: &Value, tag: &str) -> Option<f64> {
    let summary = state["summaries"].as_array()?.iter().find(|summary| summary["tag"] == tag)?;
    let datum = summary["data"].as_array()?.iter().find(|datum| datum["name"] == "value")?;
    // nvbench writes numbers as strings, so that no parser rounds them.
    match &datum["value"] {
        Value::String(digits) => digits.parse().ok(),
        other => other.as_f64(),
    }
}
