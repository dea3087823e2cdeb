//! Combines several runs of one suite into a mean and a noise for each benchmark.

use std::collections::{BTreeMap, HashMap};

use statrs::statistics::{Data, Median, Statistics};

use crate::error::about_benchmark;
use crate::notes::some_of;
use crate::unit::Unit;
use crate::{GateError, Measurement, Results};

/// With fewer runs, it cannot be told which of them is the odd one.
const LEAST_RUNS_FOR_AN_OUTLIER: usize = 5;
/// An outlier is at least this factor away from the median of the other runs.
const OUTLIER_FACTOR: f64 = 1.25;
/// It is also this many of their standard deviations away, which noise alone almost never is.
const OUTLIER_DEVIATIONS: f64 = 10.0;

/// One benchmark's figure in the run of this label.
type Figure<'a> = (&'a str, &'a Measurement);

/// Each run has a label, by which errors name it.
pub(crate) fn combine(mut runs: Vec<(String, Results)>) -> Result<Results, GateError> {
    if runs.len() <= 1 {
        return Ok(runs.pop().map(|(_, only)| only).unwrap_or_default());
    }
    let mut names = Vec::new();
    let mut figures: HashMap<&str, Vec<Figure>> = HashMap::new();
    for (label, run) in &runs {
        for measurement in run.measurements() {
            let own = figures.entry(&measurement.name).or_default();
            if own.is_empty() {
                names.push(measurement.name.as_str());
            }
            own.push((label, measurement));
        }
    }

    let mut combined = Vec::new();
    let mut odd_benchmarks: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    for name in names {
        let own = &figures[name];
        let mut values = check_is_in_every_run(own, &runs)
            .and_then(|()| in_first_unit(own))
            .map_err(|cause| GateError::Results(about_benchmark(name, cause)))?;
        if let Some(position) = outlier(&values) {
            values.remove(position);
            odd_benchmarks.entry(own[position].0).or_default().push(name.into());
        }
        combined.push(mean_of(&values, own[0].1));
    }
    let mut results = Results::new(combined)?;
    for (label, names) in odd_benchmarks {
        let names = some_of(&names).unwrap_or_default();
        results
            .notes
            .push(format!("{label} is far from all other runs in {names}, and is left out there"));
    }
    results.notes.extend(on_copies(&results));
    for note in runs.iter().flat_map(|(_, run)| &run.notes) {
        if !results.notes.contains(note) {
            results.notes.push(note.clone());
        }
    }
    Ok(results)
}

fn check_is_in_every_run(figures: &[Figure], runs: &[(String, Results)]) -> Result<(), String> {
    if figures.len() == runs.len() {
        return Ok(());
    }
    let has_it = |label: &str| figures.iter().any(|&(own, _)| own == label);
    let lacking = runs.iter().map(|(label, _)| label.as_str()).find(|label| !has_it(label));
    Err(format!(
        "it is in {} but not in {}, and each must be a whole run of the same suite",
        figures[0].0,
        lacking.unwrap_or("every run")
    ))
}

fn in_first_unit(figures: &[Figure]) -> Result<Vec<f64>, String> {
    let (first_label, first) = figures[0];
    let mut values = Vec::new();
    for &(label, figure) in figures {
        let differs = |what: &str| format!("its {what} in {label} is not that in {first_label}");
        if figure.better != first.better {
            return Err(differs("direction"));
        }
        if figure.exit_code != first.exit_code {
            return Err(differs("exit code"));
        }
        let value = Unit::new(&figure.unit).convert(figure.value, &Unit::new(&first.unit));
        values.push(value.ok_or_else(|| differs("kind of unit"))?);
    }
    Ok(values)
}

/// The position of the one run, if there is one, that stands far apart from the others, as a cold first
/// run can. It would otherwise widen the noise until that hid any regression.
fn outlier(values: &[f64]) -> Option<usize> {
    let mut logarithms: Vec<f64> = values.iter().map(|value| (value / values[0]).ln()).collect();
    if values.len() < LEAST_RUNS_FOR_AN_OUTLIER || !logarithms.iter().all(|own| own.is_finite()) {
        return None;
    }
    let median = Data::new(logarithms.clone()).median();
    let distance_at = |position: &usize| (logarithms[*position] - median).abs();
    let farthest = (0..values.len()).max_by(|a, b| distance_at(a).total_cmp(&distance_at(b)))?;
    let distance = (logarithms.remove(farthest) - median).abs();
    let least_distance = OUTLIER_FACTOR.ln().max(OUTLIER_DEVIATIONS * logarithms.std_dev());
    (distance > least_distance).then_some(farthest)
}

/// Counts can repeat exactly, but times do not.
fn on_copies(results: &Results) -> Option<String> {
    let is_time = |own: &&Measurement| Unit::new(&own.unit).convert(1.0, &Unit::new("s")).is_some();
    let mut times = results.measurements().iter().filter(is_time).peekable();
    let are_copies = times.peek().is_some() && times.all(|own| own.relative_stddev == Some(0.0));
    if !are_copies {
        return None;
    }
    Some("every run has exactly the same times; are they copies of one run?".into())
}

/// `values` are in the unit of `first`.
fn mean_of(values: &[f64], first: &Measurement) -> Measurement {
    // Noise multiplies a time, so it is measured on a log scale. There, a time and the rate that
    // is its inverse have the same noise.
    let logarithms: Vec<f64> = values.iter().map(|value| (value / values[0]).ln()).collect();
    let (value, relative_stddev) = if logarithms.iter().all(|logarithm| logarithm.is_finite()) {
        (values[0] * logarithms.iter().mean().exp(), Some(logarithms.iter().std_dev()))
    } else {
        // A count that reaches or crosses zero has no relative noise.
        (values.iter().mean(), None)
    };
    let multiples = || values.iter().map(|own| own / value);
    let extremes =
        relative_stddev.map(|_| [Statistics::min(multiples()), Statistics::max(multiples())]);
    let runs = values.len().try_into().ok();
    Measurement { value, relative_stddev, runs, extremes, ..first.clone() }
}
