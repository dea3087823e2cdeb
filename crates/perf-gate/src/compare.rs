//! Gives each benchmark its verdict.

use std::collections::HashSet;

use crate::baseline::{Baseline, Entry};
use crate::error::about_benchmark;
use crate::noise::{NoiseTest, PooledNoise};
use crate::unit::Unit;
use crate::{Better, Comparison, GateError, Measurement, Results, Verdict};

/// Keeps rounding from deciding a change of exactly the tolerance.
const ROUNDING: f64 = 1e-9;

/// The results in their order, and then the baselines that they lack.
pub(crate) fn all(
    results: &Results,
    baseline: &Baseline,
    default_tolerance: f64,
) -> Result<Vec<Comparison>, GateError> {
    let noisy = pairs(results, baseline).filter(|(_, entry)| entry.noise.is_some()).count();
    let mut judge = Judge { default_tolerance, test: NoiseTest::new(noisy) };

    let mut comparisons = Vec::new();
    for result in results.measurements() {
        comparisons.push(match baseline.benchmarks.get(&result.name) {
            Some(entry) => judge
                .compare(result, entry)
                .map_err(|cause| GateError::Results(about_benchmark(&result.name, cause)))?,
            None => new(result),
        });
    }
    let measured: HashSet<_> = results.measurements().iter().map(|result| &result.name).collect();
    for (name, entry) in &baseline.benchmarks {
        if !measured.contains(name) {
            comparisons.push(judge.missing(name, entry));
        }
    }
    Ok(comparisons)
}

/// Each result that has a baseline, with that baseline.
pub(crate) fn pairs<'a>(
    results: &'a Results,
    baseline: &'a Baseline,
) -> impl Iterator<Item = (&'a Measurement, &'a Entry)> {
    let paired = |result: &'a Measurement| Some((result, baseline.benchmarks.get(&result.name)?));
    results.measurements().iter().filter_map(paired)
}

/// `None` if the baseline has no noise recorded, as the tolerance alone then decides.
pub(crate) fn pooled_noise(result: &Measurement, entry: &Entry) -> Option<PooledNoise> {
    Some(PooledNoise::new(entry.noise?, result.noise(), result.run_count()))
}

fn noise_of_baseline(result: &Measurement, entry: &Entry) -> Option<PooledNoise> {
    Some(PooledNoise::new(entry.noise?, None, result.run_count()))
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
        noise_margin: None,
        runs_needed: None,
    }
}

struct Judge {
    default_tolerance: f64,
    test: NoiseTest,
}

impl Judge {
    fn tolerance(&self, entry: &Entry) -> f64 {
        entry.tolerance.unwrap_or(self.default_tolerance)
    }

    fn missing(&self, name: &str, entry: &Entry) -> Comparison {
        Comparison {
            name: name.into(),
            verdict: Verdict::Missing,
            value: None,
            baseline: Some(entry.value),
            unit: entry.unit.clone(),
            better: entry.better(),
            change: None,
            tolerance: Some(self.tolerance(entry)),
            noise_margin: None,
            runs_needed: None,
        }
    }

    fn compare(&mut self, result: &Measurement, entry: &Entry) -> Result<Comparison, String> {
        let value = in_unit_of(entry, result)?;
        let better = direction(result, entry)?;
        let worse_by = match better {
            Better::Lower => value - entry.value,
            Better::Higher => entry.value - value,
        };
        let allowed = (self.tolerance(entry) + ROUNDING) * entry.value.abs();
        let verdict = if worse_by > allowed {
            Verdict::Regressed
        } else if worse_by < -allowed {
            Verdict::Improved
        } else {
            Verdict::Ok
        };
        check_exit_code(result, entry, verdict)?;

        let change = (value - entry.value) / entry.value.abs();
        let mut comparison = Comparison {
            verdict,
            value: Some(value),
            better: Some(better),
            change: change.is_finite().then_some(change),
            ..self.missing(&result.name, entry)
        };
        if let Some(noise) = pooled_noise(result, entry) {
            let grows_when_worse = (better == Better::Lower) == (entry.value > 0.0);
            let ratio = value / entry.value;
            self.allow_for_noise(&mut comparison, noise, ratio, grows_when_worse);
            if comparison.verdict == Verdict::Inconclusive
                && let Some(own_noise) = noise_of_baseline(result, entry)
                && self.is_every_run_worse(result, own_noise, ratio, grows_when_worse)
            {
                comparison.verdict = Verdict::Regressed;
                comparison.runs_needed = None;
                self.allow_for_noise(&mut comparison, own_noise, ratio, grows_when_worse);
            }
        }
        Ok(comparison)
    }

    /// Whether even the best of the result's runs is worse than the baseline's own noise explains.
    /// One very slow run then makes the result noisy, but does not put the regression in doubt.
    fn is_every_run_worse(
        &mut self,
        result: &Measurement,
        noise: PooledNoise,
        ratio: f64,
        grows_when_worse: bool,
    ) -> bool {
        let Some([least, greatest]) = result.extremes else { return false };
        let worse_by =
            if grows_when_worse { (ratio * least).ln() } else { -(ratio * greatest).ln() };
        worse_by > self.test.margin(noise)
    }

    /// Takes back a verdict that rests on a `ratio` to the baseline which noise can explain.
    fn allow_for_noise(
        &mut self,
        comparison: &mut Comparison,
        noise: PooledNoise,
        ratio: f64,
        grows_when_worse: bool,
    ) {
        let margin = self.test.margin(noise);
        let as_fraction = if grows_when_worse { margin.exp_m1() } else { -(-margin).exp_m1() };
        comparison.noise_margin = Some(as_fraction.min(f64::MAX));

        // A figure that reaches or crosses zero has no finite distance, and no noise explains that.
        let distance = ratio.ln().abs();
        let is_within_noise = distance.is_finite() && distance <= margin;
        match comparison.verdict {
            Verdict::Regressed if is_within_noise => {
                comparison.verdict = Verdict::Inconclusive;
                comparison.runs_needed = Some(self.test.runs_needed(noise, distance));
            }
            Verdict::Improved if is_within_noise => comparison.verdict = Verdict::Ok,
            _ => {}
        }
    }
}

fn in_unit_of(entry: &Entry, result: &Measurement) -> Result<f64, String> {
    match Unit::new(&result.unit).convert(result.value, &Unit::new(&entry.unit)) {
        Some(value) if value.is_finite() => Ok(value),
        _ => Err(format!(
            "its unit `{}` does not convert to the baseline's `{}`",
            result.unit, entry.unit
        )),
    }
}

fn direction(result: &Measurement, entry: &Entry) -> Result<Better, String> {
    match (result.better, entry.better()) {
        (Some(stated), Some(recorded)) if stated != recorded => Err(format!(
            "the result says that {stated} is better, but the baseline says {recorded}"
        )),
        (stated, recorded) => stated.or(recorded).ok_or_else(|| needs_direction(&entry.unit)),
    }
}

/// A command that fails usually fails early, and would pass as an improvement.
fn check_exit_code(result: &Measurement, entry: &Entry, verdict: Verdict) -> Result<(), String> {
    match (result.exit_code, entry.exit_code) {
        (Some(now), Some(then)) if now != then => Err(format!(
            "it exited with status {now} and its baseline with {then}, so they did not do the same work; if {now} is right, set `exit_code = {now}` in a stored baseline"
        )),
        (Some(now), None) if now != 0 && verdict == Verdict::Improved => Err(format!(
            "it exited with status {now} and got faster, so it may have failed early; if {now} is right, set `exit_code = {now}` in a stored baseline"
        )),
        _ => Ok(()),
    }
}

pub(crate) fn needs_direction(unit: &str) -> String {
    format!(
        "its unit `{unit}` does not tell which way is better; set `better` to \"lower\" or \"higher\" in the result, or beside a `value` and this `unit` in the baseline"
    )
}
