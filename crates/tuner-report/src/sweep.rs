//! The part of the page about all problems of one spec.

use std::borrow::Borrow;

use hwid_core::text::{count, printable};
use hwid_core::{ParamValue, Params};
use maud::{Markup, html};
use tuner_spec::Report;

use crate::charts::{self, Curve, MOST_CURVES};
use crate::section::section;
use crate::travellers::travellers;
use crate::words::{configuration, figure, good, median, quantity, rates};

/// What tuning has gained over a whole sweep, as the page and the terminal both say it.
pub fn headline(reports: &[impl Borrow<Report>]) -> Option<String> {
    let speedups: Vec<f64> = reports.iter().filter_map(|each| each.borrow().speedup()).collect();
    let least = speedups.iter().copied().reduce(f64::min)?;
    let most = speedups.iter().copied().reduce(f64::max)?;
    let mean = (speedups.iter().map(|each| each.ln()).sum::<f64>() / speedups.len() as f64).exp();
    Some(format!(
        "The winners are {mean:.2}× as {} as the default, as the geometric mean of {} \
         ({least:.2}× to {most:.2}×).",
        good(reports[0].borrow()),
        count(speedups.len(), "problem")
    ))
}

/// There are at least two `reports`.
pub(crate) fn sweep(reports: &[Report]) -> Markup {
    let cell =
        |own: Option<f64>| html! { td { @if let Some(own) = own { (median(&reports[0], own)) } } };
    let has_rates = reports.iter().any(|report| rates(report).next().is_some());
    html! {
        @if let Some(headline) = headline(reports) { p.headline { (headline) } }
        (curves(reports))
        table {
            tr {
                th { "problem" } th { "winner" } th { (quantity(&reports[0])) } th { "default" } th { "gain" }
                th { @if has_rates { "speed" } } th {}
            }
            @for report in reports {
                tr {
                    td { (printable(&report.problem.to_string())) }
                    td { code { (configuration(&report.params, report.workgroup_size)) } }
                    (cell(report.median()))
                    (cell(report.median_of_default()))
                    td { @if let Some(speedup) = report.speedup() { (format!("{speedup:.2}×")) } }
                    td { @for (rate, unit) in rates(report) { (figure(rate)) " " (unit) " " } }
                    td { @if report.provisional { span.badge.bad { "provisional" } } }
                }
            }
        }
        (travellers(reports))
        @for report in reports {
            details {
                summary { "The search at " (printable(&report.problem.to_string())) }
                (section(report))
            }
        }
    }
}

/// The values that the figure `name` has, in the order in which they first come.
fn values_of<'a>(reports: &'a [Report], name: &str) -> Vec<&'a ParamValue> {
    let mut values = Vec::new();
    for value in reports.iter().filter_map(|report| report.problem.get(name)) {
        if !values.contains(&value) {
            values.push(value);
        }
    }
    values
}

/// The figure with the most values goes along x, and each combination of the others gets a curve.
fn curves(reports: &[Report]) -> Markup {
    let mut swept: Vec<_> = reports[0].problem.names().collect();
    swept.retain(|name| values_of(reports, name).len() > 1);
    let Some(&along) = swept.iter().max_by_key(|name| values_of(reports, name).len()) else {
        return html! {};
    };
    swept.retain(|&name| name != along);
    let axes = Axes::new(reports, along);

    let mut curves: Vec<Curve> = Vec::new();
    for report in reports {
        let Some(point) = axes.point_of(report) else { continue };
        let name = name_of_curve(report, &swept);
        match curves.iter_mut().find(|curve| curve.name == name) {
            Some(curve) => curve.points.push(point),
            None => curves.push(Curve { name, points: vec![point] }),
        }
    }
    for curve in &mut curves {
        curve.points.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    html! {
        @for some in curves.chunks(MOST_CURVES) {
            figure {
                h3 { "The sweep" }
                figcaption { "Each point is the winner at that problem." }
                (charts::sweep(&reports[0], along, axes.categories().as_deref(), axes.unit, some))
            }
        }
    }
}

/// The values that `report` has for the figures that tell the curves apart.
fn name_of_curve(report: &Report, figures: &[&str]) -> String {
    let mut values = Params::new();
    for (name, value) in report.problem.iter() {
        if figures.contains(&name) {
            values = values.with(name, value.clone());
        }
    }
    values.to_string()
}

/// What a sweep's chart has along x and y.
struct Axes<'a> {
    /// The figure along x.
    figure: &'a str,
    values: Vec<&'a ParamValue>,
    /// Whether x is the value itself. Otherwise it is the value's position among the others.
    is_numeric: bool,
    /// The unit of the rate along y. Without one, y is the time.
    unit: Option<&'static str>,
}

impl<'a> Axes<'a> {
    fn new(reports: &'a [Report], figure: &'a str) -> Self {
        let values = values_of(reports, figure);
        let is_numeric =
            values.iter().all(|value| value.as_f64().is_some_and(|number| number > 0.0));
        let unit = rates(&reports[0]).next().map(|(_, unit)| unit);
        Self { figure, values, is_numeric, unit }
    }

    fn point_of(&self, report: &Report) -> Option<(f64, f64)> {
        let value = report.problem.get(self.figure)?;
        let x = if self.is_numeric {
            value.as_f64()?
        } else {
            self.values.iter().position(|each| *each == value)? as f64
        };
        let y = match self.unit {
            Some(_) => rates(report).next()?.0,
            None => report.median()?,
        };
        Some((x, y))
    }

    /// The labels along x, unless that is numeric.
    fn categories(&self) -> Option<Vec<String>> {
        if self.is_numeric {
            return None;
        }
        Some(self.values.iter().map(ToString::to_string).collect())
    }
}
