//! The error rates of the gate, on seeded synthetic suites. docs/benchmarks.md has the figures.

use super::{record, until_decided};
use crate::{GateError, Measurement, Policy, Report, Results, Verdict};

const BENCHMARKS: usize = 20;
const GATES: usize = 1000;
const MAX_RUNS: u32 = 20;

/// Where the results of a check come from.
#[derive(Clone, Copy, Debug)]
enum Workflow {
    /// Ten runs are recorded, and the check runs until it has decided.
    Command,
    /// Both sides run in turns until it has decided.
    Revision,
    /// Ten runs are recorded, and three are given.
    Files,
}

#[derive(Clone)]
struct SimulatedMachine {
    random: fastrand::Rng,
    /// The least and the greatest noise. Each benchmark's is between them, on a log scale.
    noise: [f64; 2],
    /// The share of results that take three times as long.
    outliers: f64,
    /// The share of the variance that all benchmarks of one run have in common.
    correlation: f64,
}

#[derive(Debug)]
struct Rates {
    false_alarms: f64,
    caught: f64,
    /// When nothing has changed.
    mean_runs: f64,
}

impl SimulatedMachine {
    fn new(noise: [f64; 2], outliers: f64) -> Self {
        Self { random: fastrand::Rng::with_seed(14), noise, outliers, correlation: 0.0 }
    }

    /// By the Box-Muller transform.
    fn normal(&mut self) -> f64 {
        let radius = (-2.0 * (1.0 - self.random.f64()).ln()).sqrt();
        radius * (std::f64::consts::TAU * self.random.f64()).cos()
    }

    /// The benchmark `slow` takes `slowdown` times as long as it should.
    fn run(&mut self, slow: usize, slowdown: f64) -> Result<Results, GateError> {
        let [least, greatest] = self.noise;
        let common = self.correlation.sqrt() * self.normal();
        Results::new((0..BENCHMARKS).map(|index| {
            let noise = least * (greatest / least).powf(index as f64 / (BENCHMARKS - 1) as f64);
            let mut time = 1.0 + noise * (common + (1.0 - self.correlation).sqrt() * self.normal());
            if self.outliers > 0.0 && self.random.f64() < self.outliers {
                time *= 3.0;
            }
            if index == slow {
                time *= slowdown;
            }
            Measurement::new(format!("b{index}"), time, "ms")
        }))
    }

    fn gate(
        &mut self,
        workflow: Workflow,
        slow: usize,
        slowdown: f64,
    ) -> Result<Report, GateError> {
        let policy = Policy::new();
        if let Workflow::Revision = workflow {
            let mut other = Self { random: self.random.fork(), ..self.clone() };
            let mut base = Vec::new();
            return until_decided(
                MAX_RUNS,
                |_| self.run(slow, slowdown),
                |head, sampling| {
                    base.push(other.run(slow, 1.0)?);
                    policy.judge_against(&Results::of_numbered(&base)?, head, sampling)
                },
            );
        }
        let base = record(MAX_RUNS, |_| self.run(slow, 1.0))?;
        if let Workflow::Files = workflow {
            return policy.compare(&base, &record(3, |_| self.run(slow, slowdown))?);
        }
        until_decided(
            MAX_RUNS,
            |_| self.run(slow, slowdown),
            |head, sampling| policy.judge_against(&base, head, sampling),
        )
    }

    /// Each benchmark takes its turn at being the slow one.
    fn rates(&self, workflow: Workflow, slowdown: f64) -> Rates {
        let (mut unchanged, mut changed) = (self.clone(), self.clone());
        let (mut false_alarms, mut caught, mut runs) = (0, 0, 0);
        for slow in (0..BENCHMARKS).cycle().take(GATES) {
            let report = unchanged.gate(workflow, slow, 1.0).unwrap();
            false_alarms += u32::from(!report.passed);
            runs += report.runs;

            let report = changed.gate(workflow, slow, slowdown).unwrap();
            caught += u32::from(match report.benchmarks[slow].verdict {
                Verdict::Inconclusive => !matches!(workflow, Workflow::Files),
                verdict => verdict == Verdict::Regressed,
            });
        }
        let [false_alarms, caught, mean_runs] =
            [false_alarms, caught, runs].map(|sum| f64::from(sum) / GATES as f64);
        let rates = Rates { false_alarms, caught, mean_runs };
        let Self { noise, outliers, correlation, .. } = self;
        println!(
            "{workflow:?}, noise {noise:?}, outliers {outliers}, correlation {correlation}, slowdown {slowdown}: {rates:?}"
        );
        rates
    }
}

#[test]
fn a_command_at_3_percent_noise_meets_the_targets() {
    let rates = SimulatedMachine::new([0.03, 0.03], 0.02).rates(Workflow::Command, 1.1);
    assert!(rates.false_alarms <= 0.02 && rates.caught >= 0.95 && rates.mean_runs <= 5.0);
}

#[test]
fn a_command_at_unequal_noise_keeps_its_error_rates() {
    let rates = SimulatedMachine::new([0.005, 0.05], 0.02).rates(Workflow::Command, 1.1);
    assert!(rates.false_alarms <= 0.02 && rates.caught >= 0.95 && rates.mean_runs <= 6.0);
}

#[test]
fn noise_above_the_tolerance_costs_runs_and_false_alarms_but_hides_little() {
    let rates = SimulatedMachine::new([0.01, 0.1], 0.02).rates(Workflow::Command, 1.1);
    assert!(rates.false_alarms <= 0.3 && rates.caught >= 0.95);
}

#[test]
fn a_revision_is_judged_as_surely_in_a_few_more_runs() {
    let rates = SimulatedMachine::new([0.03, 0.03], 0.02).rates(Workflow::Revision, 1.1);
    assert!(rates.false_alarms <= 0.02 && rates.caught >= 0.95 && rates.mean_runs <= 6.0);
}

#[test]
fn files_at_3_percent_noise_raise_few_false_alarms_and_show_15_percent() {
    let rates = SimulatedMachine::new([0.03, 0.03], 0.0).rates(Workflow::Files, 1.15);
    assert!(rates.false_alarms <= 0.007 && rates.caught >= 0.97);
}

#[test]
fn files_at_a_tenth_of_that_noise_show_6_percent() {
    assert!(SimulatedMachine::new([0.003, 0.003], 0.0).rates(Workflow::Files, 1.06).caught >= 0.95);
}

#[test]
fn a_machine_that_is_slow_for_whole_runs_raises_no_more_false_alarms() {
    let machine = SimulatedMachine { correlation: 0.8, ..SimulatedMachine::new([0.05, 0.05], 0.0) };
    assert!(machine.rates(Workflow::Files, 1.15).false_alarms <= 0.02);
}

#[test]
fn a_command_that_is_slow_in_every_third_run_fails() {
    let mut machine = SimulatedMachine::new([0.01, 0.01], 0.0);
    let base = record(MAX_RUNS, |_| machine.run(0, 1.0)).unwrap();
    let report = until_decided(
        MAX_RUNS,
        |progress| machine.run(0, if progress.run % 3 == 1 { 10.0 } else { 1.0 }),
        |head, sampling| Policy::new().judge_against(&base, head, sampling),
    )
    .unwrap();
    let slow = &report.benchmarks[0];
    assert!(!report.passed && slow.verdict == Verdict::Inconclusive, "{report}");
    assert!(slow.change > Some(1.0), "{report}");
}
