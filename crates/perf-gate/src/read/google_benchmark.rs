//! Google Benchmark's `--benchmark_out`, or its `--benchmark_format=json`.
//!
//! It has a row for each repetition of a benchmark. Several repetitions are followed by rows of
//! aggregates, which a flag can leave as the only ones. Several benchmarks may have one name.

use std::collections::HashMap;

use statrs::statistics::{Data, Median, Statistics};

use super::json::{Json, JsonObject};
use super::reading::ToolReading;
use crate::measurement::Measurement;
use crate::words::about_benchmark;

#[derive(Clone, PartialEq, Eq, Hash)]
struct Id {
    /// Its place in the order of registration. Versions before 1.5.5 do not say.
    place: [Option<u64>; 2],
    name: String,
}

/// A GPU's work shows in the real time alone, which is also where a manual time goes.
#[derive(Default)]
struct RealTimes {
    unit: Option<String>,
    repetitions: Vec<f64>,
    median: Option<f64>,
    stddev: Option<f64>,
}

pub(super) fn read(rows: &[Json]) -> Result<ToolReading, String> {
    let (mut benchmarks, mut skipped) = (Vec::<(Id, RealTimes)>::new(), Vec::new());
    let mut positions: HashMap<Id, usize> = HashMap::new();
    for row in rows {
        let row = row.object();
        let id = Id::of(&row)?;
        if row.get("error_occurred").is_true() {
            let message = row.get("error_message").text();
            let message = message.as_deref().unwrap_or("no reason is given");
            return Err(about_benchmark(&id.name, format!("it failed: {message}")));
        }
        if row.get("skipped").is_true() {
            skipped.push(id.name);
            continue;
        }
        let is_first_row = row.get("aggregate_name").is_null()
            && row.get("repetition_index").number().unwrap_or(0.0) == 0.0;
        if is_first_row || !positions.contains_key(&id) {
            positions.insert(id.clone(), benchmarks.len());
            benchmarks.push((id.clone(), RealTimes::default()));
        }
        benchmarks[positions[&id]].1.add(&row);
    }

    // A flag shuffles the rows, which must not change the number that a repeated name gets.
    benchmarks.sort_by_key(|(id, _)| id.place);
    let mut measurements = Vec::new();
    for (id, times) in benchmarks {
        measurements.extend(times.measurement(id.name)?);
    }
    skipped.dedup();
    Ok(ToolReading::with_skipped(measurements, &skipped).with_repeats_numbered())
}

impl Id {
    fn of(row: &JsonObject) -> Result<Self, String> {
        // `run_name` is the name without an aggregate's suffix.
        let name = row.get("run_name").text().or(row.get("name").text());
        Ok(Self {
            place: ["family_index", "per_family_instance_index"].map(|key| row.get(key).to()),
            name: name.ok_or("a benchmark has no `name`")?,
        })
    }
}

impl RealTimes {
    fn add(&mut self, row: &JsonObject) {
        let time = row.get("real_time");
        match row.get("aggregate_name").text().as_deref() {
            None => self.repetitions.push(time.figure()),
            Some("median") => self.median = Some(time.figure()),
            Some("stddev") => self.stddev = time.number(),
            Some(_) => return,
        }
        self.unit = row.get("time_unit").text();
    }

    /// `None` for the rows of a fitted complexity, which have no time.
    fn measurement(self, name: String) -> Result<Option<Measurement>, String> {
        let time = match self.median {
            Some(median) => median,
            None if self.repetitions.is_empty() => return Ok(None),
            None if self.repetitions.iter().any(|time| time.is_nan()) => f64::NAN,
            None => Data::new(self.repetitions.clone()).median(),
        };
        let own_stddev = (self.repetitions.len() > 1).then(|| self.repetitions.iter().std_dev());
        let unit = self.unit.ok_or_else(|| about_benchmark(&name, "it has no `time_unit`"))?;
        Ok(Some(Measurement::new(name, time, unit).with_stddev(self.stddev.or(own_stddev))))
    }
}
