//! pytest-benchmark's `--benchmark-json`, or a run that it saved.

use serde_json::Value;

use super::json::figure;
use crate::Measurement;

/// The interquartile range of a normal distribution, in standard deviations.
const INTERQUARTILE_RANGE: f64 = 1.349;

pub(super) fn read(benchmarks: &[Value]) -> Result<Vec<Measurement>, String> {
    let mut measurements = Vec::new();
    for benchmark in benchmarks {
        // Tests in different files may have one `name`.
        let name = benchmark["fullname"].as_str().or(benchmark["name"].as_str());
        let name = name.ok_or("a benchmark has no `fullname`")?;
        let stats = &benchmark["stats"];
        // One pause of the garbage collector moves the mean and the deviation, but not these.
        let robust_stddev = stats["iqr"].as_f64().map(|range| range / INTERQUARTILE_RANGE);
        let stddev =
            if stats["rounds"] == 1 { None } else { robust_stddev.or(stats["stddev"].as_f64()) };
        let time = figure(stats.get("median").unwrap_or(&stats["mean"]));
        measurements.push(Measurement::new(name, time, "s").with_stddev(stddev));
    }
    Ok(measurements)
}
