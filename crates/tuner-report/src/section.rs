//! The part of the page about one search.

use std::collections::BTreeMap;

use hwid_core::text::{count, printable};
use maud::{Markup, html};
use tuner_spec::tuner::{Provenance, Status};
use tuner_spec::{Candidate, Report, ReportedTrial, group_failures};

use crate::factors::{Factor, timed};
use crate::words::{configuration, figure, good, median, quantity, rates};
use crate::{charts, importance};

const MOST_ROWS: usize = 12;

pub(crate) fn section(report: &Report) -> Markup {
    let (factors, shares) = (Factor::all_of(report), importance(report));
    html! {
        (summary(report))
        div.panels {
            (progress(report))
            (parameters(report, &factors, &shares))
            (heat_map(report, &factors, &shares))
            (failures(report))
            (finalists(report, &factors))
        }
    }
}

fn panel(title: &str, explanation: &str, body: Markup) -> Markup {
    html! { figure { h3 { (title) } figcaption { (printable(explanation)) } (body) } }
}

fn summary(report: &Report) -> Markup {
    let tile = |value: String, label: &str| html! { div { strong { (value) } span { (label) } } };
    let is_measured = report.from != Provenance::Replayed;
    let origin = match report.from {
        Provenance::Cache => "from the cache",
        Provenance::Replayed => "replayed from a recording",
        _ => "measured",
    };
    let is_against_driver = report.workgroup_size.is_some()
        && report.gain.as_ref().is_some_and(|gain| gain.over.is_none());
    let rival = if is_against_driver { "the driver's choice" } else { "the default" };
    html! {
        p.winner {
            code { (configuration(&report.params, report.workgroup_size)) }
            span.badge { (origin) }
            @if report.verified { span.badge.good { "verified" } }
            @else if is_measured { span.badge.bad { "not verified" } }
            @if report.provisional { span.badge.bad { "provisional" } }
        }
        div.tiles {
            @if let Some(own) = report.median() { (tile(median(report, own), "for one launch")) }
            @for (rate, unit) in rates(report) { (tile(figure(rate), unit)) }
            @match &report.gain {
                Some(gain) if gain.is_real => (tile(gain.to_string(), &format!("as {} as {rival}", good(report)))),
                Some(gain) => (tile("no gain".into(), &format!("over {rival} ({gain})"))),
                None => {}
            }
            @if !report.trials.is_empty() {
                @if let Some(space) = report.space {
                    (tile(format!("{} of {space}", report.trials.len()), "configurations tried"))
                }
            }
        }
        @for note in &report.notes { p.note { (printable(note)) } }
        @if report.trials.is_empty() {
            p.note { "This answer is from the cache, so only its finalists are known." }
        }
    }
}

fn progress(report: &Report) -> Markup {
    if timed(report).next().is_none() {
        return html! {};
    }
    let explanation = "Each dot is a trial, and the line is the best so far. A cross is a failure.";
    html! { div.wide { (panel("The search", explanation, charts::progress(report))) } }
}

fn parameters(report: &Report, factors: &[Factor], shares: &[(String, f64)]) -> Markup {
    let title = "How much each parameter matters";
    if factors.is_empty() || report.trials.is_empty() {
        return html! {};
    }
    if shares.is_empty() {
        return panel(title, "There were too few trials to tell the parameters apart.", html! {});
    }
    let explanation =
        format!("Its share of the differences between the trials' {}s.", quantity(report));
    panel(title, &explanation, charts::shares(shares))
}

fn heat_map(report: &Report, factors: &[Factor], shares: &[(String, f64)]) -> Markup {
    let mut ranked: Vec<_> = factors.iter().collect();
    ranked.sort_by_key(|factor| shares.iter().position(|(name, _)| *name == factor.name));
    // Without shares, it is not known which two of more matter most.
    let [first, second, ..] = ranked[..] else { return html! {} };
    if shares.is_empty() && ranked.len() > 2 {
        return html! {};
    }
    let mut best = BTreeMap::new();
    for (trial, time) in timed(report) {
        if let (Some(column), Some(row)) = (first.level_of(trial), second.level_of(trial)) {
            let known = best.entry((column, row)).or_insert(time);
            *known = time.min(*known);
        }
    }
    let Some(fastest) = best.values().copied().reduce(f64::min) else { return html! {} };
    let cells: Vec<_> =
        best.iter().map(|(&(column, row), time)| (column, row, time / fastest)).collect();
    let [columns, rows] = [first, second].map(|factor| {
        (factor.name.as_str(), factor.values.iter().map(ToString::to_string).collect())
    });
    let explanation = format!(
        "How many times worse than the best of all each pair is at its best. Yellow is {}, and a gap \
         was not tried or failed.",
        good(report)
    );
    panel("The two that matter most", &explanation, charts::heat_map(&columns, &rows, &cells))
}

fn failures(report: &Report) -> Markup {
    let groups =
        group_failures(&report.trials, |trial| Some((trial.status, trial.detail.as_deref()?)));
    if groups.is_empty() {
        return html! {};
    }
    let shown = &groups[..groups.len().min(MOST_ROWS)];
    let row = |(number, group): (usize, &Vec<&ReportedTrial>)| {
        (format!("{number}. {}", group[0].status), group.len() as f64)
    };
    let rows: Vec<_> = (1..).zip(shown).map(row).collect();
    let failed = count(groups.iter().map(Vec::len).sum(), "configuration");
    let body = html! {
        (charts::failures(&rows))
        ol.causes {
            @for example in shown.iter().map(|group| group[0]) {
                li {
                    (printable(example.detail.as_deref().unwrap_or_default())) " "
                    code { (configuration(&example.params, example.workgroup_size)) }
                }
            }
        }
    };
    let explanation = format!("{failed} failed, for {}.", count(groups.len(), "cause"));
    panel("Failures by cause", &explanation, body)
}

fn finalists(report: &Report, factors: &[Factor]) -> Markup {
    let is_winner =
        |each: &Candidate| (each.size, &each.params) == (report.workgroup_size, &report.params);
    let mut rows = Vec::new();
    for (rank, each) in
        report.candidates.iter().filter(|each| each.status == Status::Ok).enumerate()
    {
        if rank >= MOST_ROWS && !is_winner(each) && !each.is_default {
            continue;
        }
        let role = match (is_winner(each), each.is_default) {
            (true, _) => Some("best:".into()),
            (false, true) => Some("default:".into()),
            (false, false) => None,
        };
        let setting = |factor: &Factor| {
            Some(format!("{}={}", factor.name, factor.value_in(&each.params, each.size)?))
        };
        let words: Vec<_> = role.into_iter().chain(factors.iter().filter_map(setting)).collect();
        rows.push(charts::FinalistBar {
            name: words.join(" "),
            median: each.median().unwrap_or(1.0),
            spread: each.spread().unwrap_or(0.0),
            is_winner: is_winner(each),
        });
    }
    if rows.is_empty() {
        return html! {};
    }
    // A chart has little room for a name, so long ones are numbered there, and listed in full below it.
    let mut listed = Vec::new();
    if rows.iter().any(|row| row.name.chars().count() > charts::LONGEST_LABEL) {
        for (index, row) in rows.iter_mut().enumerate() {
            listed.push(std::mem::replace(&mut row.name, (index + 1).to_string()));
        }
    }
    let body = html! {
        (charts::finalists(report, &rows))
        @if !listed.is_empty() { ol.names { @for name in &listed { li { code { (printable(name)) } } } } }
    };
    let explanation = "The median of each, with one robust standard deviation on either side.";
    html! { div.wide { (panel("The finalists", explanation, body)) } }
}
