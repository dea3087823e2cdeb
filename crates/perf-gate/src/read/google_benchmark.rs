//! Google Benchmark's `--benchmark_out`, or its `--benchmark_format=json`.
//!
//! It has a row for each repetition of a benchmark. Several repetitions are followed by rows of
//! aggregates, which a flag can leave as the only ones.

use std::collections::HashMap;

use serde_json::Value;

use super::Reading;
use super::json::figure;
use crate::Measurement;
use crate::error::about_benchmark;

pub(super) fn read(rows: &[Value]) -> Result<Reading, String> {
    let mut aggregates = HashMap::new();
    for row in rows {
        if let Some(aggregate) = row["aggregate_name"].as_str() {
            aggregates.insert((name_of(row)?, aggregate), row);
        }
    }

    let (mut measurements, mut skipped) = (Vec::new(), Vec::new());
    for row in rows {
        let name = name_of(row)?;
        if row["error_occurred"] == true {
            let message = row["error_message"].as_str().unwrap_or("no reason is given");
            return Err(about_benchmark(name, format!("it failed: {message}")));
        }
        if row["skipped"] == true {
            skipped.push(name.to_owned());
            continue;
        }
        let stands_for_the_benchmark = match row["aggregate_name"].as_str() {
            Some(aggregate) => aggregate == "median",
            None => !aggregates.contains_key(&(name, "median")),
        };
        if stands_for_the_benchmark {
            let unit = row["time_unit"].as_str();
            let unit = unit.ok_or_else(|| about_benchmark(name, "it has no `time_unit`"))?;
            let stddev =
                aggregates.get(&(name, "stddev")).and_then(|row| row["real_time"].as_f64());
            // A GPU's work shows in the real time alone, which is also where a manual time goes.
            let time = figure(&row["real_time"]);
            measurements.push(Measurement::new(name, time, unit).with_stddev(stddev));
        }
    }
    skipped.dedup();
    Ok(Reading::with_skipped(measurements, &skipped))
}

/// `run_name` is the name without an aggregate's suffix.
fn name_of(row: &Value) -> Result<&str, String> {
    let name = row["run_name"].as_str().or(row["name"].as_str());
    name.ok_or_else(|| "a benchmark has no `name`".into())
}
