//! Combines several runs of one suite into a mean and a noise for each benchmark.

use std::collections::HashMap;

use statrs::statistics::Statistics;

use crate::error::about_benchmark;
use crate::unit::Unit;
use crate::{GateError, Measurement, Results};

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
    for name in names {
        let measurement = check_is_in_every_run(&figures[name], &runs)
            .and_then(|()| mean_of(&figures[name]))
            .map_err(|cause| GateError::Results(about_benchmark(name, cause)))?;
        combined.push(measurement);
    }
    let mut results = Results::new(combined)?;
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

fn mean_of(figures: &[Figure]) -> Result<Measurement, String> {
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

    // Noise multiplies a time, so it is measured on a log scale. There, a time and the rate that
    // is its inverse have the same noise.
    let logarithms: Vec<f64> = values.iter().map(|value| (value / first.value).ln()).collect();
    let (value, relative_stddev) = if logarithms.iter().all(|logarithm| logarithm.is_finite()) {
        (first.value * logarithms.iter().mean().exp(), Some(logarithms.iter().std_dev()))
    } else {
        // A count that reaches or crosses zero has no relative noise.
        (values.iter().mean(), None)
    };
    let multiples = || values.iter().map(|own| own / value);
    let extremes =
        relative_stddev.map(|_| [Statistics::min(multiples()), Statistics::max(multiples())]);
    let runs = figures.len().try_into().ok();
    Ok(Measurement { value, relative_stddev, runs, extremes, ..first.clone() })
}
