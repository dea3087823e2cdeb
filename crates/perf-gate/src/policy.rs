use crate::baseline::Baseline;
use crate::compare::{self, Comparisons, Sampling};
use crate::error::GateError;
use crate::report::{Report, Verdict};
use crate::results::Results;
use crate::{device, notes};

/// What a comparison lets pass. Give it to [`Gate::with_policy`](crate::Gate::with_policy), or use
/// [`Self::compare`] where there is no stored baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Policy {
    /// `None` unless the user chose one.
    pub(crate) tolerance: Option<f64>,
    is_strict: bool,
    mixes_devices: bool,
}

/// A report on the runs so far.
pub(crate) struct InterimReport {
    pub report: Report,
    /// How many benchmarks need another run.
    pub undecided: usize,
}

impl Policy {
    /// The tolerances of the baseline, else 5%.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the tolerance of every benchmark, in place of those in the baseline, as a fraction such
    /// as `0.1`. An update writes it.
    ///
    /// # Errors
    ///
    /// Unless it is at least 0 and below 1.
    #[doc(alias = "threshold")]
    pub fn with_tolerance(self, tolerance: f64) -> Result<Self, GateError> {
        if !(0.0..1.0).contains(&tolerance) {
            return Err(GateError::Policy(format!(
                "the tolerance {tolerance} is not a fraction below 1, such as 0.05 for 5%"
            )));
        }
        Ok(Self { tolerance: Some(tolerance), ..self })
    }

    /// Sets whether an [inconclusive](Verdict::Inconclusive) benchmark fails a check of results that
    /// were given. Where the gate runs the benchmarks itself, it always does.
    pub fn strict(self, is_strict: bool) -> Self {
        Self { is_strict, ..self }
    }

    /// Sets whether a base and a head may name different kinds of device.
    pub fn across_devices(self, mixes_devices: bool) -> Self {
        Self { mixes_devices, ..self }
    }

    /// Compares `head` with `base`, which should both have been measured on this machine just now.
    /// Nothing is read or written, and the report's key is empty.
    ///
    /// # Errors
    ///
    /// If a benchmark's unit, direction, exit code or device in `head` does not fit that in `base`.
    #[doc(alias = "against")]
    pub fn compare(&self, base: &Results, head: &Results) -> Result<Report, GateError> {
        Ok(self.judge_against(base, head, Sampling::Fixed)?.report)
    }

    pub(crate) fn judge_against(
        &self,
        base: &Results,
        head: &Results,
        sampling: Sampling,
    ) -> Result<InterimReport, GateError> {
        if !self.mixes_devices {
            device::check_are_alike(base.measurements(), head.measurements())?;
        }
        let mut judgement = self.judge(&Baseline::of(base), head, sampling)?;
        let report = &mut judgement.report;
        for note in &base.notes {
            if !report.notes.contains(note) {
                report.notes.push(note.clone());
            }
        }
        if sampling == Sampling::Fixed {
            report.notes.extend(notes::on_wide_noise(&report.benchmarks));
        }
        if !report.has_compared() {
            report.notes.push("nothing was compared: base and head share no benchmark".into());
        }
        Ok(judgement)
    }

    /// Its report has no key, and only the notes that do not depend on a file or a machine.
    pub(crate) fn judge(
        &self,
        baseline: &Baseline,
        results: &Results,
        sampling: Sampling,
    ) -> Result<InterimReport, GateError> {
        let Comparisons { all, undecided } =
            compare::all(results, baseline, self.tolerance, sampling)?;
        let mut report = Report {
            key: String::new(),
            passed: false,
            updated: false,
            runs: results.runs,
            benchmarks: all,
            notes: results.notes.clone(),
        };
        let mut failures = report.count(Verdict::Regressed) + report.count(Verdict::Missing);
        if self.is_strict || sampling != Sampling::Fixed {
            failures += report.count(Verdict::Inconclusive);
        }
        report.passed = report.has_compared() && failures == 0;

        if sampling == Sampling::Fixed {
            report.notes.extend(notes::on_inconclusive(&report, self.is_strict));
            report.notes.extend(notes::on_unknown_noise(baseline, results));
        } else {
            report.notes.extend(notes::on_undecided(&report, &undecided));
        }
        report.notes.extend(notes::on_too_few_recorded_runs(&report, baseline));
        report.notes.extend(notes::on_unchecked_exit_codes(baseline, results));
        Ok(InterimReport { report, undecided: undecided.len() })
    }
}
