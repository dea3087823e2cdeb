//! The part of the page about all problems of one spec.

use hwid_core::text::printable;
use hwid_core::{ParamValue, Params};
use maud::{Markup, html};
use tuner_spec::Report;

use crate::charts::{self, Curve, MOST_CURVES};
use crate::section::section;
use crate::words::{configuration, figure, rates, time};

/// There are at least two `reports`.
pub(crate) fn sweep(reports: &[Report]) -> Markup {
    html! {
        (curves(reports))
        table {
            tr { th { "problem" } th { "winner" } th { "time" } th { "speed" } th {} }
            @for report in reports {
                tr {
                    td { (printable(&report.problem.to_string())) }
                    td { code { (configuration(&report.params, report.workgroup_size)) } }
                    td { @if let Some(median) = report.median_ns { (time(median as f64)) } }
                    td { @for (rate, unit) in rates(report) { (figure(rate)) " " (unit) " " } }
                    td { @if report.provisional { span.badge.bad { "provisional" } } }
                }
            }
        }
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
    let swept: Vec<_> =
        reports[0].problem.names().filter(|name| values_of(reports, name).len() > 1).collect();
    let Some(&along) = swept.iter().max_by_key(|name| values_of(reports, name).len()) else {
        return html! {};
    };
    let values = values_of(reports, along);
    let are_numbers = values.iter().all(|value| value.as_f64().is_some_and(|number| number > 0.0));
    let unit = rates(&reports[0]).next().map(|(_, unit)| unit);

    let point_of = |report: &Report| {
        let value = report.problem.get(along)?;
        let x = if are_numbers {
            value.as_f64()?
        } else {
            values.iter().position(|each| *each == value)? as f64
        };
        let y =
            if unit.is_some() { rates(report).next()?.0 } else { report.median_ns?.max(1) as f64 };
        Some((x, y))
    };
    let mut curves: Vec<Curve> = Vec::new();
    for report in reports {
        let mut others = Params::new();
        for (name, value) in
            report.problem.iter().filter(|(name, _)| *name != along && swept.contains(name))
        {
            others = others.with(name, value.clone());
        }
        let (name, Some(point)) = (others.to_string(), point_of(report)) else { continue };
        match curves.iter_mut().find(|curve| curve.name == name) {
            Some(curve) => curve.points.push(point),
            None => curves.push(Curve { name, points: vec![point] }),
        }
    }
    for curve in &mut curves {
        curve.points.sort_by(|a, b| a.0.total_cmp(&b.0));
    }
    let categories: Vec<_> = values.iter().map(ToString::to_string).collect();
    let categories = (!are_numbers).then_some(&categories[..]);
    html! {
        @for some in curves.chunks(MOST_CURVES) {
            figure {
                h3 { "The sweep" }
                figcaption { "Each point is the winner at that problem." }
                (charts::sweep(along, categories, unit, some))
            }
        }
    }
}
