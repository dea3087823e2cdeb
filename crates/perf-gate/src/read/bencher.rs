//! The Bencher Metric Format.
//!
//! It maps each benchmark's name to its measures, or, in its second form, to a list of sets of
//! parameters that each have measures. Its bounds mean something different for each harness, so
//! they are not taken for a spread.

use super::json::{Json, JsonObject};
use crate::measurement::Measurement;
use crate::unit::Better;
use crate::words::about_benchmark;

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

pub(super) fn is_format(document: &JsonObject) -> bool {
    document.members().any(|(_, benchmark)| {
        let sets = benchmark.elements().unwrap_or_default();
        sets.first().is_some_and(|set| set.object().has("measures"))
            || benchmark.object().members().any(|(_, measure)| measure.object().has("value"))
    })
}

pub(super) fn read(document: &JsonObject) -> Result<Vec<Measurement>, String> {
    let mut measurements = Vec::new();
    for (name, benchmark) in document.members() {
        if !benchmark.is_array() {
            measurements.extend(measures(name, benchmark)?);
        }
        for set in benchmark.elements()? {
            let name = format!("{name}{}", set.get("parameters").object().as_suffix());
            measurements.extend(measures(&name, set.get("measures"))?);
        }
    }
    Ok(measurements)
}

fn measures(name: &str, measures: Json) -> Result<Vec<Measurement>, String> {
    let mut measurements = Vec::new();
    for (measure, metrics) in measures.object().members() {
        let metrics = metrics.object();
        let Some(typical) = TYPICAL_METRICS.iter().find(|metric| metrics.has(metric)) else {
            return Err(about_benchmark(name, format!("its measure `{measure}` has no `value`")));
        };
        let value = metrics.get(typical).figure();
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
    if measurements.is_empty() {
        return Err(about_benchmark(name, "it has no measures"));
    }
    Ok(measurements)
}
