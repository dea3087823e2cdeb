//! What a report tells a person beside the verdicts. A note names the first benchmark that it is
//! about and counts the others, so that a large suite does not bury its verdict.

use std::collections::BTreeMap;

use hwid_core::Machine;
use hwid_core::text::{count, excerpt};

use crate::baseline::{Baseline, Entry, UnknownKeys};
use crate::compare::{pairs, pooled_noise};
use crate::unit::Unit;
use crate::{Comparison, Report, Results, Verdict};

/// So many unknown keys of one kind of table get a note each.
pub(crate) const MOST_UNKNOWN_KEYS: usize = 10;
/// Noise that could hide a larger change than this deserves a word.
const WIDE_MARGIN: f64 = 0.25;

/// Such as "`a` and 2 other benchmarks". `None` if there are no names.
pub(crate) fn some_of<'a>(names: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let mut names = names.into_iter();
    let first = excerpt(names.next()?, 200);
    Some(match names.count() {
        0 => format!("`{first}`"),
        others => format!("`{first}` and {}", count(others, "other benchmark")),
    })
}

/// How the machine differs from the one that the baseline was recorded on.
pub(crate) fn on_hardware(baseline: &Baseline, now: &Machine, key: &str) -> Vec<String> {
    let then = baseline.machine().cloned().unwrap_or_default();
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
    if now.model.is_none() && now.keys().iter().any(|own| own == key) {
        notes.push(format!(
            "the GPU's product is not known, so other products may share the key {key}"
        ));
    }
    notes
}

/// What looks like a slip of the hand in the baseline's file.
pub(crate) fn on_slips(baseline: &Baseline) -> Vec<String> {
    let mut notes = Vec::new();
    let is_lax = |entry: &Entry| entry.tolerance.is_some_and(|tolerance| tolerance >= 1.0);
    if let Some((name, _)) = baseline.benchmarks.iter().find(|(_, entry)| is_lax(entry)) {
        notes.push(format!("`{name}` has a tolerance of 100% or more; 5% is written 0.05"));
    }
    let is_reversed = |(_, entry): &(&String, &Entry)| {
        Unit::new(&entry.unit).better().is_some_and(|by_unit| entry.better() != Some(by_unit))
    };
    if let Some(names) =
        some_of(baseline.benchmarks.iter().filter(is_reversed).map(|(name, _)| name))
    {
        notes.push(format!(
            "the baseline of {names} has a `better` that is the opposite of its unit's"
        ));
    }
    notes.extend(on_unknown_keys("the baseline", &baseline.unknown));
    if let Some(hardware) = &baseline.hardware {
        notes.extend(on_unknown_keys("the baseline's `[hardware]`", &hardware.unknown));
    }

    let mut holders: BTreeMap<&String, Vec<&String>> = BTreeMap::new();
    for (name, entry) in &baseline.benchmarks {
        for key in entry.unknown.keys() {
            holders.entry(key).or_default().push(name);
        }
    }
    for (key, names) in holders.into_iter().take(MOST_UNKNOWN_KEYS) {
        let wanted = match key.as_str() {
            "noise" => " unless it is a fraction such as 0.03",
            "runs" | "exit_code" => " unless it is a whole number such as 1",
            _ => "",
        };
        let (names, key) = (some_of(names).unwrap_or_default(), excerpt(key, 200));
        notes.push(format!(
            "the baseline of {names} has a key `{key}`, which means nothing here{wanted}"
        ));
    }
    notes
}

fn on_unknown_keys(place: &str, keys: &UnknownKeys) -> Vec<String> {
    let mut notes = Vec::new();
    for (key, value) in keys.iter().take(MOST_UNKNOWN_KEYS) {
        let kind = if value.is_table() { "table" } else { "key" };
        let advice = match key.as_str() {
            "tolerance" => "; set it in each benchmark's table, or as the default (--tolerance)",
            "shared" => "; `shared = true` belongs at the top of the file",
            _ => "",
        };
        let key = excerpt(key, 200);
        notes.push(format!("{place} has a {kind} `{key}`, which means nothing here{advice}"));
    }
    notes
}

pub(crate) fn on_own_tolerances(baseline: &Baseline, default: f64) -> Option<String> {
    let entries = baseline.benchmarks.iter();
    let differing = entries.filter(|(_, entry)| entry.tolerance.is_some_and(|own| own != default));
    Some(format!(
        "the default tolerance of {default} does not apply to {}, for which the baseline has a `tolerance` already",
        some_of(differing.map(|(name, _)| name))?
    ))
}

pub(crate) fn on_inconclusive(
    report: &Report,
    baseline: &Baseline,
    is_strict: bool,
) -> Vec<String> {
    let inconclusive: Vec<&Comparison> =
        report.benchmarks.iter().filter(|each| each.verdict == Verdict::Inconclusive).collect();
    let Some(names) = some_of(inconclusive.iter().map(|each| &each.name)) else {
        return Vec::new();
    };
    let outcome = if is_strict { "which fails a strict check" } else { "so this does not fail" };
    let mut notes =
        vec![format!("noise could explain the change in {names}, {outcome} (--strict)")];

    let has_too_few_runs = |comparison: &&&Comparison| {
        let recorded = baseline.benchmarks[&comparison.name].noise.map(|noise| noise.runs);
        recorded < comparison.runs_needed
    };
    if let Some(names) =
        some_of(inconclusive.iter().filter(has_too_few_runs).map(|each| &each.name))
    {
        notes
            .push(format!("to settle {names}, the baseline needs that many runs too (--repeated)"));
    }
    notes
}

/// Where several runs were given, and still the noise is not known well or at all.
pub(crate) fn on_unknown_noise(baseline: &Baseline, results: &Results) -> Vec<String> {
    let (mut without_noise, mut with_few_runs) = (Vec::new(), Vec::new());
    for (result, entry) in pairs(results, baseline) {
        match pooled_noise(result, entry) {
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
            "the baseline has no noise for {names}, so the tolerance alone decides; give it several runs too (--repeated)"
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
    let lost = pairs(results, old).filter(|(result, entry)| {
        entry.noise.is_some_and(|noise| noise.is_between_runs()) && result.run_count() == 1
    });
    Some(format!(
        "a single run has replaced the noise between runs of {}; to keep that, record several (--repeated)",
        some_of(lost.map(|(result, _)| &result.name))?
    ))
}

pub(crate) fn on_wide_noise(comparisons: &[Comparison]) -> Option<String> {
    let margin = |comparison: &Comparison| comparison.noise_margin.unwrap_or(0.0);
    let is_wide =
        |each: &&Comparison| margin(each) > WIDE_MARGIN.max(each.tolerance.unwrap_or(0.0));
    let mut wide: Vec<&Comparison> = comparisons.iter().filter(is_wide).collect();
    wide.sort_by(|a, b| margin(b).total_cmp(&margin(a)));
    let widest = margin(wide.first()?);
    Some(format!(
        "noise could hide a regression of up to {:.0}% in {}; more runs (--repeated) or a quieter machine would narrow that",
        widest * 100.0,
        some_of(wide.iter().map(|each| &each.name))?
    ))
}
