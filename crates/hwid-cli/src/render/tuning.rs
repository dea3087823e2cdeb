//! `hwid tune`.

use std::borrow::Borrow;

use console::style;
use gpu_tuner::{Configuration, Gain, L2Cache, Outcome, Provenance, Space, Status, Timer, Trial};
use hwid_core::text::{count, excerpt, printable};
use tuner_cache::SearchEnd;
use tuner_spec::{Report, ReportedGain, group_failures};

use super::phrases::{median, or_dash, time};
use super::table::{table, wide_table};

/// The winner and the default are shown beside so many of the fastest finalists.
const MOST_ROWS: usize = 8;
const MOST_CAUSES: usize = 5;

/// The lines below the title. `standard` is what results were compared with.
pub(crate) fn outcome(
    space: &Space,
    outcome: &Outcome,
    report: &Report,
    standard: Option<&str>,
) -> String {
    let best = style(format!("best: {}", outcome.configuration)).green().bold();
    let mut lines = Vec::new();
    if outcome.from == Provenance::Cache {
        lines.push(format!("{best}, from the cache, with no launch"));
        lines.extend(speed(report));
    } else {
        lines.push(finalists(space, outcome));
        lines.push(coverage(outcome));
        lines.extend(failures(outcome));
        lines.extend(failed_default(outcome));
        lines.push(best.to_string());
        lines.extend(speed(report).map(|speed| speed + &against_default(outcome, report)));
        lines.extend(method(outcome, standard));
    }
    if outcome.provisional {
        lines.push(
            "provisional: the timings were noisy, disturbed or cut short; --force or a larger --budget measures again"
                .into(),
        );
    }
    lines.join("\n")
}

fn finalists(space: &Space, outcome: &Outcome) -> String {
    let mut shown = Vec::new();
    for (rank, trial) in outcome.finalists.iter().enumerate() {
        if rank < MOST_ROWS || !role(trial, outcome).is_empty() {
            shown.push(trial);
        }
    }
    let varying = space.params().filter(|(_, values)| values.len() > 1);
    let names: Vec<_> = varying.map(|(name, _)| name).collect();
    let has_samples = outcome.from != Provenance::Replayed;

    let mut header = names.clone();
    if space.searches_size() {
        header.push("size");
    }
    header.extend(["median", "spread"]);
    if has_samples {
        header.push("samples");
    }
    header.push("");

    let bar_width = if names.is_empty() { 36.0 } else { 12.0 };
    let metric = outcome.metric.as_ref();
    let median_of = |trial: &Trial| match metric.zip(trial.metric) {
        Some((metric, score)) => metric.value(score),
        None => trial.median_ns.unwrap_or(0) as f64,
    };
    let largest = shown.iter().map(|trial| median_of(trial)).fold(f64::MIN_POSITIVE, f64::max);
    let hidden = outcome.finalists.len() - shown.len();
    let mut rows = Vec::new();
    for trial in shown {
        let Configuration { workgroup_size, params } = &trial.configuration;
        let own = median_of(trial);
        let mut cells: Vec<_> = names.iter().map(|name| or_dash(params.get(name))).collect();
        if space.searches_size() {
            cells.push(workgroup_size.to_string());
        }
        cells.extend([median(metric, own), or_dash(spread(trial))]);
        if has_samples {
            cells.push(trial.samples.to_string());
        }
        let bar = "█".repeat((own / largest * bar_width).ceil() as usize);
        cells.push(bar + role(trial, outcome));
        rows.push(cells);
    }
    let mut lines = vec![wide_table(&header, rows)];
    if hidden > 0 {
        lines.push(format!("… and {}", count(hidden, "slower finalist")));
    }
    let winner = outcome.finalists.iter().find(|each| each.configuration == outcome.configuration);
    let lowest = outcome.finalists.iter().filter_map(|each| each.median_ns).min();
    if is_shown_as_slower(winner.and_then(|winner| winner.median_ns), lowest) {
        lines.push(
            "the first row has a lower median than the best, but was not clearly faster".into(),
        );
    }
    lines.join("\n")
}

/// Whether a reader of the table sees that `median` is above `other`.
fn is_shown_as_slower(median: Option<u64>, other: Option<u64>) -> bool {
    let (Some(median), Some(other)) = (median, other) else { return false };
    median > other && time(median) != time(other)
}

/// What follows a finalist's bar.
fn role(trial: &Trial, outcome: &Outcome) -> &'static str {
    let is_best = trial.configuration == outcome.configuration;
    let is_default = outcome.default.as_ref() == Some(&trial.configuration);
    match (is_best, is_default) {
        (true, true) => " best, default",
        (true, false) => " best",
        (false, true) => " default",
        (false, false) => "",
    }
}

fn spread(trial: &Trial) -> Option<String> {
    let share = match trial.metric {
        Some(score) => trial.metric_spread? / score,
        None => trial.spread_ns? as f64 / trial.median_ns.unwrap_or(0).max(1) as f64,
    };
    Some(format!("±{:.0}%", share * 100.0))
}

fn coverage(outcome: &Outcome) -> String {
    let Some(coverage) = outcome.coverage else { return String::new() };
    let all = count(coverage.configurations as usize, "configuration");
    let mut line = format!("tried {} of {all}", coverage.tried);
    if coverage.tried < coverage.configurations {
        line += match coverage.end {
            SearchEnd::Complete if outcome.from == Provenance::Replayed => {
                "; the rest are not recorded"
            }
            SearchEnd::Complete => "; the rest do not fit the device or the problem",
            SearchEnd::Evaluations => ", which is the limit of --evaluations",
            _ => " within the budget",
        };
    }
    let reused = outcome.trials.iter().filter(|trial| trial.reused).count();
    if reused > 0 {
        line += &format!("; an earlier search had tried {reused}");
    }
    let worked = outcome.trials.iter().filter(|trial| trial.status == Status::Ok).count();
    if worked > outcome.finalists.len() {
        line += &format!("\n  {} too slow for the final", worked - outcome.finalists.len());
    }
    line
}

/// One line for each of the commonest causes, with an example.
fn failures(outcome: &Outcome) -> Vec<String> {
    let trials = outcome.trials.iter().chain(&outcome.untried);
    let groups = group_failures(trials, |trial| Some((trial.status, trial.detail.as_deref()?)));
    let mut lines = Vec::new();
    for group in groups.iter().take(MOST_CAUSES) {
        let example = group[0];
        let lead = if group.len() == 1 { "" } else { "such as " };
        let detail = excerpt(example.detail.as_deref().unwrap_or_default(), 400);
        lines.push(format!(
            "  {} {}, {lead}{}: {detail}",
            group.len(),
            example.status,
            example.configuration
        ));
    }
    let others: usize = groups.iter().skip(MOST_CAUSES).map(Vec::len).sum();
    if others > 0 {
        lines.push(format!("  {others} more failed for other reasons, which --json lists"));
    }
    lines
}

/// What the user runs today is worth a line of its own if it does not work.
fn failed_default(outcome: &Outcome) -> Option<String> {
    let default = outcome.default.as_ref()?;
    let trial = outcome.trials.iter().find(|trial| trial.configuration == *default)?;
    let verdict = match trial.status {
        Status::Ok => return None,
        Status::WrongResult => "gives a wrong result",
        _ => "does not run",
    };
    Some(style(format!("the default {default} {verdict}")).yellow().to_string())
}

fn speed(report: &Report) -> Option<String> {
    if let Some(metric) = &report.metric {
        return Some(metric.show(report.value?));
    }
    let time = format!("{} a launch", time(report.median_ns?));
    Some([vec![time], rates(report)].concat().join(", "))
}

fn rates(report: &Report) -> Vec<String> {
    let mut rates = Vec::new();
    for (rate, unit) in [(report.gflops, "GFLOP/s"), (report.gb_per_s, "GB/s")] {
        if let Some(rate) = rate {
            let decimals = if rate < 10.0 { 2 } else { 1 };
            rates.push(format!("{rate:.decimals$} {unit}"));
        }
    }
    rates
}

/// The winner at each problem of one spec.
pub(crate) fn sweep(spec: &str, reports: &[impl Borrow<Report>]) -> String {
    let row = |report: &Report| {
        let winner = match report.workgroup_size {
            Some(size) if report.params.is_empty() => size.to_string(),
            Some(size) => format!("{} ({size})", report.params),
            None => report.params.to_string(),
        };
        let show = |own| median(report.metric.as_ref(), own);
        vec![
            report.problem.to_string(),
            winner,
            or_dash(report.median().map(show)),
            or_dash(report.median_of_default().map(show)),
            or_dash(report.speedup().map(|speedup| format!("{speedup:.2}×"))),
            rates(report).join(", "),
            if report.provisional { "provisional" } else { "" }.into(),
        ]
    };
    let header = ["problem", "winner", "median", "default", "gain", "", ""];
    let title = format!("{} at {}", printable(spec), count(reports.len(), "problem"));
    let mut lines = vec![title, table(&header, reports.iter().map(Borrow::borrow).map(row))];
    lines.extend(tuner_report::headline(reports));
    lines.join("\n")
}

/// What came of checking a sweep's winners at other problems.
pub(crate) fn travellers(reports: &[impl Borrow<Report>]) -> String {
    let winners = match reports.iter().map(|each| each.borrow().travellers.len()).max() {
        None | Some(0) => "No winner".into(),
        Some(serving) => count(serving, "winner"),
    };
    format!("{winners} may serve problems that were not tuned.")
}

/// The end of the line that gives the winner's speed.
fn against_default(outcome: &Outcome, report: &Report) -> String {
    let is_default = outcome.default.as_ref() == Some(&outcome.configuration);
    let has_tried_all =
        outcome.coverage.is_some_and(|coverage| coverage.end == SearchEnd::Complete);
    match outcome.gain.as_ref().zip(report.gain.as_ref()) {
        Some(_) if is_default && has_tried_all => {
            "; it is the default, and nothing shows a gain over it".into()
        }
        Some(_) if is_default => {
            "; it is the default, and nothing that was tried shows a gain over it".into()
        }
        Some((gain, figure)) => gain_text(gain, figure, outcome),
        None if is_default => {
            "; it is the default, as there were too few samples to show a gain".into()
        }
        None => String::new(),
    }
}

fn gain_text(gain: &Gain, figure: &ReportedGain, outcome: &Outcome) -> String {
    let default = match &gain.over {
        Some(default) if default.params.is_empty() => format!("the default {default}"),
        Some(_) => "the default".into(),
        None => "the driver's choice".into(),
    };
    let Gain { speedup, uncertainty, .. } = *gain;
    if gain.is_real {
        let good = if outcome.metric.is_some() { "good" } else { "fast" };
        format!(", {figure} as {good} as {default}")
    } else if gain.over.is_none() && speedup + uncertainty < 1.0 {
        format!(", which is slower than {default} ({figure}), so leave the size to the driver")
    } else {
        format!(", with no real gain over {default} ({figure})")
    }
}

fn method(outcome: &Outcome, standard: Option<&str>) -> Option<String> {
    if outcome.from == Provenance::Replayed {
        return None;
    }
    let verified = match standard {
        Some(standard) => format!("verified against {standard}"),
        None => "not verified".into(),
    };
    let cache = if outcome.l2 == Some(L2Cache::Cold) { " with a cold L2 cache" } else { "" };
    let Outcome { from, launches, timer, .. } = outcome;
    let source = match timer {
        Timer::Unknown => "by what the program prints".into(),
        _ => format!("on the {timer} clock"),
    };
    Some(format!("{from} with {launches} launches {source}{cache}, and {verified}"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_difference_that_the_table_shows_is_explained() {
        assert!(is_shown_as_slower(Some(1_470_000), Some(1_360_000)));
        assert!(!is_shown_as_slower(Some(1_360_001), Some(1_360_000)));
        assert!(!is_shown_as_slower(Some(1_360_000), Some(1_360_000)));
        assert!(!is_shown_as_slower(None, Some(1_360_000)));
    }
}
