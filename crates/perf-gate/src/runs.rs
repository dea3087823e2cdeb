//! Combines several runs of one suite into a mean and a noise for each benchmark.

use std::collections::HashMap;

use statrs::statistics::{Data, Median, Statistics};

use crate::device;
use crate::error::GateError;
use crate::measurement::Measurement;
use crate::unit::MeasuredUnit;
use crate::words::{about_benchmark, some_of};

/// A run is left out only if it is this factor away from the median. The deviation of a few runs
/// is often far too small by chance, and would alone leave out ordinary ones.
const OUTLIER_FACTOR: f64 = 1.12;
/// It is also this many times as far as the median run, which is about four standard deviations.
const OUTLIER_DISTANCES: f64 = 6.0;

pub(crate) struct LabelledRun<'a> {
    /// What errors call it.
    pub label: String,
    pub measurements: &'a [Measurement],
}

/// One benchmark's figure in the run of this label.
type Figure<'a> = (&'a str, &'a Measurement);

pub(crate) fn combine(runs: &[LabelledRun]) -> Result<Vec<Measurement>, GateError> {
    let mut names = Vec::new();
    let mut figures: HashMap<&str, Vec<Figure>> = HashMap::new();
    for run in runs {
        for measurement in run.measurements {
            let own = figures.entry(&measurement.name).or_default();
            if own.is_empty() {
                names.push(measurement.name.as_str());
            }
            own.push((&run.label, measurement));
        }
    }

    let mut combined = Vec::new();
    for name in names {
        let own = &figures[name];
        let values = check_is_in_every_run(own, runs)
            .and_then(|()| in_first_unit(own))
            .map_err(|cause| GateError::Results(about_benchmark(name, cause)))?;
        combined.push(mean_of(&values, own[0].1));
    }
    Ok(combined)
}

/// What a report should say of combined runs.
pub(crate) fn notes(combined: &[Measurement]) -> Vec<String> {
    let mut notes = Vec::new();
    let odd = combined.iter().filter(|each| each.left_out > 0);
    let (recurring, rare): (Vec<_>, Vec<_>) = odd.partition(|each| each.has_recurring_odd_runs());
    if let Some(names) = some_of(rare.iter().map(|each| &each.name)) {
        notes.push(format!("a run that is far from most others is left out of {names}"));
    }
    if let Some(names) = some_of(recurring.iter().map(|each| &each.name)) {
        notes.push(format!(
            "more than a quarter of the runs of {names} are far from the others; a check with so many must pass both with and without them"
        ));
    }
    // Counts can repeat exactly, but times do not.
    let mut times =
        combined.iter().filter(|each| MeasuredUnit::new(&each.unit).is_time()).peekable();
    let is_constant = |each: &Measurement| each.relative_stddev == Some(0.0) && each.left_out == 0;
    if times.peek().is_some() && times.all(is_constant) {
        notes.push("every run has exactly the same times; are they copies of one run?".into());
    }
    notes
}

fn check_is_in_every_run(figures: &[Figure], runs: &[LabelledRun]) -> Result<(), String> {
    if figures.len() == runs.len() {
        return Ok(());
    }
    let has_it = |label: &str| figures.iter().any(|&(own, _)| own == label);
    let lacking = runs.iter().map(|run| run.label.as_str()).find(|label| !has_it(label));
    Err(format!(
        "it is in {} but not in {}, and each must be a whole run of the same suite",
        figures[0].0,
        lacking.unwrap_or("every run")
    ))
}

fn in_first_unit(figures: &[Figure]) -> Result<Vec<f64>, String> {
    let (first_label, first) = figures[0];
    let first_unit = MeasuredUnit::new(&first.unit);
    let mut values = Vec::new();
    for &(label, figure) in figures {
        let differs = |what: &str| format!("its {what} in {label} is not that in {first_label}");
        if figure.better != first.better {
            return Err(differs("direction"));
        }
        if figure.exit_code != first.exit_code {
            return Err(differs("exit code"));
        }
        if let Some((_, other)) = device::mismatch(first, figure) {
            return Err(differs(&format!("device, {other},")));
        }
        if figure.unit == first.unit {
            values.push(figure.value);
        } else {
            let value = MeasuredUnit::new(&figure.unit).convert(figure.value, &first_unit);
            values.push(value.ok_or_else(|| differs("kind of unit"))?);
        }
    }
    Ok(values)
}

/// `values` are in the unit of `first`.
fn mean_of(values: &[f64], first: &Measurement) -> Measurement {
    // Noise multiplies a time, so it is measured on a log scale. There, a time and the rate that
    // is its inverse have the same noise.
    let logarithms: Vec<f64> = values.iter().map(|value| (value / values[0]).ln()).collect();
    let mean = |logarithms: &[f64]| values[0] * logarithms.mean().exp();
    let (value, relative_stddev, runs) = if logarithms.iter().all(|each| each.is_finite()) {
        let kept = without_outliers(logarithms.clone());
        (mean(&kept), Some(kept.iter().std_dev()), kept.len())
    } else {
        // A count that reaches or crosses zero has no relative noise.
        (values.iter().mean(), None, values.len())
    };
    Measurement {
        value,
        relative_stddev,
        runs: Some(runs as u32),
        left_out: (values.len() - runs) as u32,
        mean_of_all: (runs < values.len()).then(|| mean(&logarithms)),
        written: None,
        ..first.clone()
    }
}

/// Hampel's filter. Cold or disturbed runs would otherwise move the mean, and widen the noise until
/// that hid any regression. More than half of the runs always stay.
fn without_outliers(mut logarithms: Vec<f64>) -> Vec<f64> {
    let median = Data::new(logarithms.clone()).median();
    let distance = |logarithm: &f64| (logarithm - median).abs();
    let usual = Data::new(Vec::from_iter(logarithms.iter().map(distance))).median();
    let most = OUTLIER_FACTOR.ln().max(OUTLIER_DISTANCES * usual);
    logarithms.retain(|logarithm| distance(logarithm) <= most);
    logarithms
}
