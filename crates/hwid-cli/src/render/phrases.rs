//! Values as several commands print them.

use std::fmt::Display;
use std::time::Duration;

use gpu_tuner::Space;
use hwid_core::text::printable;
use hwid_core::{Api, Params};
use tuner_cache::{Metric, Origin, Query, Record, StaticProgramShape};

pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

pub(crate) fn time(nanoseconds: u64) -> String {
    format!("{:.2?}", Duration::from_nanos(nanoseconds))
}

/// A value of `metric`, or else a time in nanoseconds.
pub(crate) fn median(metric: Option<&Metric>, median: f64) -> String {
    metric.map_or_else(|| time(median.round() as u64), |metric| metric.show(median))
}

/// Where a choice came from.
pub(crate) fn origin(origin: Origin) -> &'static str {
    match origin {
        Origin::Cache => "the cache",
        Origin::Bundle => "the bundle",
        Origin::NearbyProblem => "a nearby problem",
        Origin::SimilarGpu => "a similar GPU",
        Origin::Default => "the default",
        _ => "another record",
    }
}

/// Names a kernel, its problem and its device.
pub(crate) fn title(query: &Query, space: &Space) -> String {
    let problem = match space.fixed_size() {
        _ if !space.problem().is_empty() => at_problem(space.problem()),
        Some(size) => format!(" over {}", StaticProgramShape::new(size)),
        None => String::new(),
    };
    let target = query.target();
    let api = if target.api == Api::Other { String::new() } else { format!(" ({})", target.api) };
    printable(&format!("{}{problem} on {}{api}", query.kernel(), target.name))
}

/// Such as ` at M=512`, to follow a kernel's name. It is empty if the problem has no figures.
pub(crate) fn at_problem(problem: &Params) -> String {
    if problem.is_empty() { String::new() } else { format!(" at {problem}") }
}

/// The median of a record's winner. `None` if the record has no timings.
pub(super) fn winning_time(record: &Record) -> Option<String> {
    let winner = record.configuration();
    let (_, timing) = record.timings().find(|(finalist, _)| *finalist == winner)?;
    match &record.metric {
        Some(metric) => Some(metric.show(metric.value(timing.score?))),
        None => Some(time(timing.median_ns)),
    }
}
