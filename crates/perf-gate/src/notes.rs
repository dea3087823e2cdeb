//! What a report tells a person beside the verdicts.

use std::collections::HashSet;

use hwid_core::text::{count, excerpt};
use hwid_core::{DeviceKind, Machine, identify};

use crate::baseline::{Baseline, BaselineEntry};
use crate::compare::{DEFAULT_TOLERANCE, MOST_EXCUSED, ROUNDING, Sampling, pooled_noise};
use crate::report::{BenchmarkRow, Report, Verdict};
use crate::results::Results;
use crate::unit::MeasuredUnit;
use crate::words::{MOST_UNKNOWN_KEYS, some_of};

/// How the machine differs from the one that the baseline was recorded on.
pub(crate) fn on_hardware(baseline: &Baseline, now: &Machine, key: &str) -> Vec<String> {
    let then = baseline.hardware.clone().unwrap_or_default();
    let mut notes = Vec::new();
    for (what, then, now) in
        [("model", &then.model, &now.model), ("driver", &then.driver, &now.driver)]
    {
        if let (Some(then), Some(now)) = (then, now)
            && then != now
        {
            notes.push(format!("the baseline was recorded with {what} {then}, and this is {now}"));
        }
    }
    if let (Some(count), None) = (then.gpu_count, now.gpu_count) {
        notes.push(format!(
            "the baseline's GPU count of {count} was not checked, as this job's is unknown"
        ));
    }
    let is_software = identify(&now.gpu).kind == DeviceKind::Software;
    if now.model.is_none() && !is_software && now.keys().iter().any(|own| own == key) {
        notes.push(format!(
            "the GPU's product is not known, so other products may share the baseline {key}"
        ));
    }
    notes
}

/// What is odd in the baseline's file, and may still be meant.
pub(crate) fn on_oddities(baseline: &Baseline) -> Vec<String> {
    let mut notes = Vec::new();
    let is_reversed = |entry: &BaselineEntry| {
        MeasuredUnit::new(&entry.unit)
            .better()
            .is_some_and(|by_unit| entry.better() != Some(by_unit))
    };
    if let Some(names) = entries_where(baseline, is_reversed) {
        notes.push(format!(
            "the baseline of {names} has a `better` that is the opposite of its unit's"
        ));
    }
    let is_wild = |entry: &BaselineEntry| entry.noise().is_some_and(|noise| noise.deviation >= 1.0);
    if let Some(names) = entries_where(baseline, is_wild) {
        notes.push(format!("{names} has a noise of 100% or more; 3% is written 0.03"));
    }
    for key in baseline.unknown_keys.iter().take(MOST_UNKNOWN_KEYS) {
        let key = excerpt(key, 200);
        notes.push(format!("the baseline has a key `{key}`, which means nothing here"));
    }
    notes
}

/// Where the chosen tolerance overrides one that was set on purpose.
pub(crate) fn on_own_tolerances(baseline: &Baseline, chosen: f64) -> Option<String> {
    let has_its_own = |entry: &BaselineEntry| {
        entry.tolerance.is_some_and(|own| own != chosen && own != DEFAULT_TOLERANCE)
    };
    let names = entries_where(baseline, has_its_own)?;
    Some(format!("the tolerance of {chosen} replaces the one that the baseline has for {names}"))
}

fn entries_where(baseline: &Baseline, is_so: impl Fn(&BaselineEntry) -> bool) -> Option<String> {
    some_of(baseline.benchmarks.iter().filter(|(_, entry)| is_so(entry)).map(|(name, _)| name))
}

fn benchmarks_where(report: &Report, is_so: impl Fn(&BenchmarkRow) -> bool) -> Option<String> {
    some_of(report.benchmarks.iter().filter(|each| is_so(each)).map(|each| &each.name))
}

pub(crate) fn on_inconclusive(report: &Report, is_strict: bool) -> Option<String> {
    let names = benchmarks_where(report, |each| each.verdict == Verdict::Inconclusive)?;
    let outcome = if is_strict { "which fails a strict check" } else { "so this does not fail" };
    Some(format!("noise could explain the change in {names}, {outcome}"))
}

/// What the last run has left open.
pub(crate) fn on_undecided(report: &Report, undecided: &[String]) -> Vec<String> {
    let runs = count(report.runs as usize, "run");
    let mut notes = Vec::new();
    if let Some(names) = benchmarks_where(report, |each| each.verdict == Verdict::Inconclusive) {
        notes.push(format!(
            "after {runs} it could not tell the change in {names} from noise; what is still worse than its tolerance fails"
        ));
    }
    let undecided: HashSet<_> = undecided.iter().collect();
    let passes_unproven = |each: &BenchmarkRow| {
        each.verdict != Verdict::Inconclusive && undecided.contains(&each.name)
    };
    if let Some(names) = benchmarks_where(report, passes_unproven) {
        notes.push(format!(
            "after {runs} noise could still hide a slowdown in {names}; what is within its tolerance passes"
        ));
    }
    notes
}

pub(crate) fn on_too_few_recorded_runs(report: &Report, baseline: &Baseline) -> Option<String> {
    let names = benchmarks_where(report, |each| {
        let noise = baseline.benchmarks.get(&each.name).and_then(BaselineEntry::noise);
        noise.is_some_and(|noise| Some(noise.runs) < each.runs_needed)
    })?;
    Some(format!("to settle {names}, the baseline needs that many runs too"))
}

/// Where several runs were given, and still the noise is not known well or at all.
pub(crate) fn on_unknown_noise(baseline: &Baseline, results: &Results) -> Vec<String> {
    let (mut without_noise, mut with_few_runs) = (Vec::new(), Vec::new());
    for (result, entry) in baseline.pairs(results) {
        match pooled_noise((result, entry), Sampling::Fixed) {
            Some(noise) if noise.is_from_too_few_runs() => with_few_runs.push(&result.name),
            None if result.noise().is_some_and(|noise| noise.is_between_runs()) => {
                without_noise.push(&result.name);
            }
            _ => {}
        }
    }
    let mut notes = Vec::new();
    if let Some(names) = some_of(without_noise) {
        notes.push(format!(
            "the baseline has no noise for {names}, so the tolerance alone decides; give it several runs too"
        ));
    }
    if let Some(names) = some_of(with_few_runs) {
        notes.push(format!(
            "so few runs say little of the noise of {names}, and false alarms are likelier; give the baseline at least 5"
        ));
    }
    notes
}

pub(crate) fn on_unchecked_exit_codes(baseline: &Baseline, results: &Results) -> Option<String> {
    let unchecked = results.measurements().iter().filter(|result| {
        let recorded = baseline.benchmarks.get(&result.name).and_then(|entry| entry.exit_code);
        result.exit_code.is_some_and(|code| code != 0) && recorded.is_none()
    });
    Some(format!(
        "{} exited with a status other than 0, and the baseline has none to compare; check that it did its work",
        some_of(unchecked.map(|result| &result.name))?
    ))
}

/// Where an update replaces the noise between runs with something that says less.
pub(crate) fn on_lost_noise(old: &Baseline, results: &Results) -> Option<String> {
    let lost = old.pairs(results).filter(|(result, entry)| {
        entry.noise().is_some_and(|noise| noise.is_between_runs()) && result.run_count() == 1
    });
    Some(format!(
        "a single run has replaced the noise between runs of {}; to keep that, record several",
        some_of(lost.map(|(result, _)| &result.name))?
    ))
}

/// Where noise excuses as much as it ever can.
pub(crate) fn on_wide_noise(comparisons: &[BenchmarkRow]) -> Option<String> {
    let is_wide = |each: &&BenchmarkRow| {
        each.noise_margin >= Some(each.tolerance.unwrap_or(0.0) + MOST_EXCUSED - ROUNDING)
    };
    let wide: Vec<&BenchmarkRow> = comparisons.iter().filter(is_wide).collect();
    let widest = wide.iter().filter_map(|each| each.noise_margin).max_by(f64::total_cmp)?;
    Some(format!(
        "noise could hide a regression of up to {:.0}% in {}; more runs or a quieter machine would narrow that",
        widest * 100.0,
        some_of(wide.iter().map(|each| &each.name))?
    ))
}
