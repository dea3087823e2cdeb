//! The Bencher Metric Format.
//!
//! It maps each benchmark's name to its measures, or, in its second form, to a list of sets of
//! parameters that each have measures. Its bounds mean something different for each harness, so
//! they are not taken for a spread.

use serde_json::{Map, Value};

use super::json::figure;
use crate::error::about_benchmark;
use crate::{Better, Measurement};

/// The measure that is a benchmark's time, and so needs no mention in its name.
const LATENCY: &str = "latency";
/// The format has no units. These are the ones that Bencher gives to its own measures.
const MEASURES: [(&str, &str, Better); 6] = [
    (LATENCY, "ns", Better::Lower),
    ("throughput", "ops/s", Better::Higher),
    ("build-time", "s", Better::Lower),
    ("file-size", "B", Better::Lower),
    ("instructions", "instructions", Better::Lower),
    ("estimated-cycles", "cycles", Better::Lower),
];
/// Counts from Cachegrind. Even a hit is an access to memory, so fewer are better.
const CACHE_COUNTS: [&str; 8] = [
    "l1-accesses",
    "l2-accesses",
    "ram-accesses",
    "l1-hits",
    "l2-hits",
    "ll-hits",
    "ram-hits",
    "total-read-write",
];
/// The metrics that can stand for a measure, best first.
const TYPICAL_METRICS: [&str; 4] = ["value", "typical", "median", "mean"];

pub(super) fn is_format(document: &Map<String, Value>) -> bool {
    let is_benchmark = |benchmark: &Value| match benchmark {
        Value::Object(measures) => measures.values().any(|measure| measure.get("value").is_some()),
        Value::Array(sets) => sets.iter().any(|set| set["measures"].is_object()),
        _ => false,
    };
    document.values().any(is_benchmark)
}

pub(super) fn read(document: &Map<String, Value>) -> Result<Vec<Measurement>, String> {
    let mut measurements = Vec::new();
    for (name, benchmark) in document {
        let Some(sets) = benchmark.as_array() else {
            measurements.extend(measures(name, benchmark)?);
            continue;
        };
        for set in sets {
            let name = with_parameters(name, &set["parameters"]);
            measurements.extend(measures(&name, &set["measures"])?);
        }
    }
    Ok(measurements)
}

/// Such as `gemm/n=1024/type=f16`, in the order of the parameters' names.
fn with_parameters(name: &str, parameters: &Value) -> String {
    let mut parameters: Vec<_> = parameters.as_object().into_iter().flatten().collect();
    parameters.sort_by_key(|&(parameter, _)| parameter);
    let mut whole = name.to_owned();
    for (parameter, value) in parameters {
        let value = value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        whole += &format!("/{parameter}={value}");
    }
    whole
}

fn measures(name: &str, measures: &Value) -> Result<Vec<Measurement>, String> {
    let measures =
        measures.as_object().ok_or_else(|| about_benchmark(name, "it has no measures"))?;
    let mut measurements = Vec::new();
    for (measure, metrics) in measures {
        let typical = TYPICAL_METRICS.iter().find_map(|metric| metrics.get(metric));
        let value = figure(typical.ok_or_else(|| {
            about_benchmark(name, format!("its measure `{measure}` has no `value`"))
        })?);
        // Bencher takes a measure by its name as well as by its slug.
        let slug = measure.to_lowercase().replace(' ', "-");
        let name = if slug == LATENCY { name.to_owned() } else { format!("{name} ({slug})") };
        measurements.push(match MEASURES.iter().find(|known| known.0 == slug) {
            Some(&(_, unit, better)) => Measurement::new(name, value, unit).better(better),
            None if CACHE_COUNTS.contains(&&*slug) => {
                Measurement::new(name, value, slug).better(Better::Lower)
            }
            None => Measurement::new(name, value, slug),
        });
    }
    Ok(measurements)
}
