//! Figures and configurations, as the page spells them.

use hwid_core::text::printable;
use hwid_core::{Params, WorkgroupSize};
use tuner_spec::Report;

/// `value` to three significant digits.
pub(crate) fn figure(value: f64) -> String {
    let decimals = (2.0 - value.abs().log10().floor()).clamp(0.0, 6.0) as usize;
    let text = format!("{value:.decimals$}");
    if text.contains('.') { text.trim_end_matches('0').trim_end_matches('.').into() } else { text }
}

pub(crate) fn time(nanoseconds: f64) -> String {
    let units = [(1e9, "s"), (1e6, "ms"), (1e3, "µs")];
    let (scale, unit) =
        units.into_iter().find(|(scale, _)| nanoseconds >= *scale).unwrap_or((1.0, "ns"));
    format!("{} {unit}", figure(nanoseconds / scale))
}

/// Any median of `report`, with its unit.
pub(crate) fn median(report: &Report, median: f64) -> String {
    report.metric.as_ref().map_or_else(|| time(median), |metric| metric.show(median))
}

/// What the medians of `report` are.
pub(crate) fn quantity(report: &Report) -> &'static str {
    if report.metric.is_some() { "value" } else { "time" }
}

/// "Fast", unless `report` has a metric, which may be no speed.
pub(crate) fn good(report: &Report) -> &'static str {
    if report.metric.is_some() { "good" } else { "fast" }
}

/// The winner's speed and its unit, if the spec counts its work.
pub(crate) fn rates(report: &Report) -> impl Iterator<Item = (f64, &'static str)> {
    let rates = [(report.gflops, "GFLOP/s"), (report.gb_per_s, "GB/s")];
    rates.into_iter().filter_map(|(rate, unit)| Some((rate?, unit)))
}

pub(crate) fn configuration(params: &Params, size: Option<WorkgroupSize>) -> String {
    printable(&match size {
        Some(size) if params.is_empty() => size.to_string(),
        Some(size) => format!("{params} ({size})"),
        None => params.to_string(),
    })
}
