//! Results against a baseline.

use std::collections::HashSet;

use crate::baseline::{Baseline, Entry};
use crate::unit::Unit;
use crate::{Better, Comparison, GateError, Measurement, Results, Verdict};

/// Keeps rounding from deciding a change of exactly the tolerance.
const ROUNDING: f64 = 1e-9;

pub(crate) fn all(results: &Results, baseline: &Baseline) -> Result<Vec<Comparison>, GateError> {
    let measured =
        results.measurements().iter().map(|result| match baseline.benchmarks.get(&result.name) {
            Some(entry) => one(result, entry).map_err(|cause| {
                GateError::Results(format!("benchmark `{}`: {cause}", result.name))
            }),
            None => Ok(new(result)),
        });
    let names: HashSet<_> = results.measurements().iter().map(|result| &result.name).collect();
    let absent = baseline.benchmarks.iter().filter(|(name, _)| !names.contains(name));
    measured.chain(absent.map(|(name, entry)| Ok(missing(name, entry)))).collect()
}

fn new(result: &Measurement) -> Comparison {
    Comparison {
        name: result.name.clone(),
        verdict: Verdict::New,
        value: Some(result.value),
        baseline: None,
        unit: result.unit.clone(),
        better: result.better.or(Unit::new(&result.unit).better()),
        change: None,
        tolerance: None,
    }
}

fn missing(name: &str, entry: &Entry) -> Comparison {
    Comparison {
        name: name.into(),
        verdict: Verdict::Missing,
        value: None,
        baseline: Some(entry.value),
        unit: entry.unit.clone(),
        better: entry.better(),
        change: None,
        tolerance: Some(entry.tolerance()),
    }
}

fn one(result: &Measurement, entry: &Entry) -> Result<Comparison, String> {
    let value = Unit::new(&result.unit)
        .convert(result.value, &Unit::new(&entry.unit))
        .filter(|value| value.is_finite());
    let value = value.ok_or_else(|| {
        format!("its unit `{}` does not convert to the baseline's `{}`", result.unit, entry.unit)
    })?;
    let better = match (result.better, entry.better()) {
        (Some(stated), Some(recorded)) if stated != recorded => {
            return Err(format!(
                "the result says that {stated} is better, but the baseline says {recorded}"
            ));
        }
        (stated, recorded) => stated.or(recorded).ok_or_else(|| needs_direction(&entry.unit))?,
    };
    let worse_by = if better == Better::Lower { value - entry.value } else { entry.value - value };
    let allowed = (entry.tolerance() + ROUNDING) * entry.value.abs();
    let verdict = match worse_by {
        _ if worse_by > allowed => Verdict::Regressed,
        _ if worse_by < -allowed => Verdict::Improved,
        _ => Verdict::Ok,
    };
    let change =
        Some((value - entry.value) / entry.value.abs()).filter(|change| change.is_finite());
    Ok(Comparison {
        verdict,
        value: Some(value),
        better: Some(better),
        change,
        ..missing(&result.name, entry)
    })
}

pub(crate) fn needs_direction(unit: &str) -> String {
    format!(
        "its unit `{unit}` does not tell which way is better; set `better` to \"lower\" or \"higher\""
    )
}
