//! Gives each benchmark its verdict.
//!
//! A benchmark is decided once it is past both its tolerance and the noise margin, or once it is within
//! its tolerance and surely not worse by twice as much. After the last run, the tolerance alone decides.
//!
//! Nothing is decided before three runs count, or while more than a quarter are left out as odd. If
//! several are left out, and they are more than a quarter, the mean of all the runs must pass too. A
//! stored baseline keeps no odd runs.

use std::collections::HashSet;

use crate::baseline::{Baseline, BaselineEntry};
use crate::error::GateError;
use crate::measurement::Measurement;
use crate::noise::{NoiseTest, PooledNoise};
use crate::report::{BenchmarkRow, Verdict};
use crate::results::Results;
use crate::unit::{Better, MeasuredUnit};
use crate::words::about_benchmark;

pub(crate) const DEFAULT_TOLERANCE: f64 = 0.05;
/// No noise lets a result pass that is this much further than its tolerance.
pub(crate) const MOST_EXCUSED: f64 = 0.2;
/// Keeps rounding from deciding a change of exactly the tolerance.
pub(crate) const ROUNDING: f64 = 1e-9;
/// With fewer runs, it cannot be told which of them is the odd one.
const LEAST_RUNS: u32 = 3;

/// Whether more runs can be had.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Sampling {
    /// These are all. A change that noise explains passes, so there are limits to that excuse.
    Fixed,
    /// The check is made again after each run, until all is decided or this many are done. A change
    /// that noise explains fails in the end, so all noise counts.
    Sequential { max_runs: u32 },
}

pub(crate) struct Comparisons {
    /// The results in their order, and then the baselines that they lack.
    pub all: Vec<BenchmarkRow>,
    /// The benchmarks that need another run. There are none if the sampling is fixed.
    pub undecided: Vec<String>,
}

/// A `tolerance` replaces those of the baseline.
pub(crate) fn all(
    results: &Results,
    baseline: &Baseline,
    tolerance: Option<f64>,
    sampling: Sampling,
) -> Result<Comparisons, GateError> {
    let noisy = baseline.pairs(results).filter_map(|pair| pooled_noise(pair, sampling)).count();
    let looks = match sampling {
        Sampling::Fixed => 1,
        Sampling::Sequential { max_runs } => max_runs.saturating_sub(LEAST_RUNS) + 1,
    };
    let test = NoiseTest::new(noisy as f64 * f64::from(looks));
    let mut judge = RowJudge { tolerance, sampling, test, undecided: Vec::new() };

    let mut all = Vec::new();
    for result in results.measurements() {
        all.push(match baseline.benchmarks.get(&result.name) {
            Some(entry) => judge
                .compare(result, entry)
                .map_err(|cause| GateError::Results(about_benchmark(&result.name, cause)))?,
            None => new(result),
        });
    }
    let measured: HashSet<_> = results.measurements().iter().map(|result| &result.name).collect();
    for (name, entry) in &baseline.benchmarks {
        if !measured.contains(name) {
            all.push(judge.missing(name, entry));
        }
    }
    Ok(Comparisons { all, undecided: judge.undecided })
}

/// `None` if the tolerance alone decides.
pub(crate) fn pooled_noise(
    (result, entry): (&Measurement, &BaselineEntry),
    sampling: Sampling,
) -> Option<PooledNoise> {
    let (own, runs) = (result.noise(), result.run_count());
    match (entry.noise(), sampling) {
        (Some(recorded), Sampling::Fixed) => {
            Some(PooledNoise::new(recorded, own.map(|own| own.limited_by(recorded)), runs))
        }
        (Some(recorded), Sampling::Sequential { .. }) => {
            Some(PooledNoise::new(recorded, own, runs))
        }
        (None, Sampling::Fixed) => None,
        (None, Sampling::Sequential { .. }) => own.map(PooledNoise::of_result),
    }
}

fn new(result: &Measurement) -> BenchmarkRow {
    BenchmarkRow {
        name: result.name.clone(),
        verdict: Verdict::New,
        value: Some(result.value),
        baseline: None,
        unit: result.unit.clone(),
        better: result.better.or(MeasuredUnit::new(&result.unit).better()),
        change: None,
        tolerance: None,
        noise_margin: None,
        runs_needed: None,
    }
}

/// A result and its baseline, in one unit.
#[derive(Clone, Copy)]
struct Figures {
    value: f64,
    baseline: f64,
    better: Better,
}

impl Figures {
    /// As a fraction of the baseline. It is NaN if both are 0.
    fn worse_by(self) -> f64 {
        let difference = match self.better {
            Better::Lower => self.value - self.baseline,
            Better::Higher => self.baseline - self.value,
        };
        difference / self.baseline.abs()
    }

    /// By the tolerance alone.
    fn verdict(self, tolerance: f64) -> Verdict {
        let allowed = tolerance + ROUNDING;
        if self.worse_by() > allowed {
            Verdict::Regressed
        } else if self.worse_by() < -allowed {
            Verdict::Improved
        } else {
            Verdict::Ok
        }
    }
}

/// How far a result is from its baseline.
struct Change {
    ratio: f64,
    grows_when_worse: bool,
}

impl Change {
    /// The logarithm of the ratio, above 0 if it is worse. It is not finite for a figure that
    /// reaches or crosses zero, and no noise explains that.
    fn distance(&self) -> f64 {
        if self.grows_when_worse { self.ratio.ln() } else { -self.ratio.ln() }
    }

    /// The fraction of the baseline by which a result at `distance` is worse.
    fn fraction_at(&self, distance: f64) -> f64 {
        let fraction =
            if self.grows_when_worse { distance.exp_m1() } else { -(-distance).exp_m1() };
        fraction.min(f64::MAX)
    }
}

struct RowJudge {
    tolerance: Option<f64>,
    sampling: Sampling,
    test: NoiseTest,
    undecided: Vec<String>,
}

impl RowJudge {
    fn tolerance(&self, entry: &BaselineEntry) -> f64 {
        self.tolerance.or(entry.tolerance).unwrap_or(DEFAULT_TOLERANCE)
    }

    fn missing(&self, name: &str, entry: &BaselineEntry) -> BenchmarkRow {
        BenchmarkRow {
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

    fn compare(
        &mut self,
        result: &Measurement,
        entry: &BaselineEntry,
    ) -> Result<BenchmarkRow, String> {
        let mut figures = Figures {
            value: in_unit_of(entry, result.value, &result.unit)?,
            baseline: entry.value,
            better: direction(result, entry)?,
        };
        let tolerance = self.tolerance(entry);
        check_exit_code(result, entry, figures.verdict(tolerance))?;
        // A change can make only some runs slow, and those must not be left out as odd.
        if let Some(mean) = result.mean_of_all.filter(|_| result.has_recurring_odd_runs()) {
            let of_all = Figures {
                value: in_unit_of(entry, mean, &result.unit)?,
                baseline: entry.mean_of_all.unwrap_or(entry.value),
                ..figures
            };
            if of_all.worse_by() > figures.worse_by() {
                figures = of_all;
            }
        }

        let Figures { value, baseline, better } = figures;
        let mut comparison = BenchmarkRow {
            verdict: figures.verdict(tolerance),
            value: Some(value),
            baseline: Some(baseline),
            better: Some(better),
            change: Some((value - baseline) / baseline.abs()).filter(|own| own.is_finite()),
            ..self.missing(&result.name, entry)
        };
        let change = Change {
            ratio: value / baseline,
            grows_when_worse: (better == Better::Lower) == (baseline > 0.0),
        };
        let noise = pooled_noise((result, entry), self.sampling);
        if let Some(noise) = noise {
            self.allow_for_noise(&mut comparison, &change, noise, tolerance);
        }
        if self.sampling != Sampling::Fixed {
            let has_enough_runs =
                result.run_count() >= LEAST_RUNS && !result.is_erratic() && !entry.is_erratic;
            if comparison.verdict == Verdict::Regressed && !has_enough_runs {
                comparison.verdict = Verdict::Inconclusive;
            }
            if !has_enough_runs || !self.is_sure(comparison.verdict, &change, noise, tolerance) {
                self.undecided.push(result.name.clone());
            }
        }
        Ok(comparison)
    }

    /// Takes back a verdict that rests on a change which noise can explain.
    fn allow_for_noise(
        &mut self,
        comparison: &mut BenchmarkRow,
        change: &Change,
        noise: PooledNoise,
        tolerance: f64,
    ) {
        let (distance, margin) = (change.distance(), self.test.margin(noise));
        let mut excused = change.fraction_at(margin);
        if self.sampling == Sampling::Fixed {
            excused = excused.min(tolerance + MOST_EXCUSED);
        }
        comparison.noise_margin = Some(excused);
        if !distance.is_finite() {
            return;
        }
        match comparison.verdict {
            Verdict::Regressed if change.fraction_at(distance) <= excused => {
                comparison.verdict = Verdict::Inconclusive;
                comparison.runs_needed = Some(self.test.runs_needed(noise, distance));
            }
            Verdict::Improved if -distance <= margin => comparison.verdict = Verdict::Ok,
            _ => {}
        }
    }

    /// A pass is sure once noise cannot be hiding twice the tolerance. To ask that of the tolerance
    /// itself would take several times as many runs.
    fn is_sure(
        &mut self,
        verdict: Verdict,
        change: &Change,
        noise: Option<PooledNoise>,
        tolerance: f64,
    ) -> bool {
        match (verdict, noise) {
            (Verdict::Inconclusive, _) => false,
            (Verdict::Ok, Some(noise)) if change.distance().is_finite() => {
                let worst = change.fraction_at(change.distance() + self.test.doubt(noise));
                worst <= 2.0 * tolerance + ROUNDING
            }
            _ => true,
        }
    }
}

fn in_unit_of(entry: &BaselineEntry, value: f64, unit: &str) -> Result<f64, String> {
    match MeasuredUnit::new(unit).convert(value, &MeasuredUnit::new(&entry.unit)) {
        Some(value) if value.is_finite() => Ok(value),
        _ => Err(format!("its unit `{unit}` does not convert to the baseline's `{}`", entry.unit)),
    }
}

fn direction(result: &Measurement, entry: &BaselineEntry) -> Result<Better, String> {
    match (result.better, entry.better()) {
        (Some(stated), Some(recorded)) if stated != recorded => Err(format!(
            "the result says that {stated} is better, but the baseline says {recorded}"
        )),
        (stated, recorded) => stated.or(recorded).ok_or_else(|| needs_direction(&entry.unit)),
    }
}

/// A command that fails usually fails early, and would pass as an improvement.
fn check_exit_code(
    result: &Measurement,
    entry: &BaselineEntry,
    verdict: Verdict,
) -> Result<(), String> {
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
