use crate::baseline::Baseline;
use crate::{GateError, Report, Results, Verdict, compare, notes};

const DEFAULT_TOLERANCE: f64 = 0.05;

/// What a comparison lets pass. Give it to [`Gate::with_policy`](crate::Gate::with_policy), or use
/// [`Self::compare`] where there is no stored baseline.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
#[must_use]
pub struct Policy {
    /// `None` unless the user chose one.
    tolerance: Option<f64>,
    is_strict: bool,
}

impl Policy {
    /// A tolerance of 5%, under which an inconclusive benchmark passes.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the tolerance of every benchmark whose baseline has none of its own, as a fraction such
    /// as `0.1`. An update writes it for each new benchmark.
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

    /// Sets whether an [inconclusive](Verdict::Inconclusive) benchmark fails the check.
    pub fn strict(self, is_strict: bool) -> Self {
        Self { is_strict, ..self }
    }

    /// Compares `head` with `base`, which should both have been measured on this machine just now.
    /// Nothing is read or written, and the report's key is empty.
    ///
    /// # Errors
    ///
    /// If a benchmark's unit, direction or exit code in `head` does not fit that in `base`.
    #[doc(alias = "against")]
    pub fn compare(&self, base: &Results, head: &Results) -> Result<Report, GateError> {
        let mut report = self.judge(&Baseline::of(base), head)?;
        for note in &base.notes {
            if !report.notes.contains(note) {
                report.notes.push(note.clone());
            }
        }
        report.notes.extend(notes::on_wide_noise(&report.benchmarks));
        if !report.has_compared() {
            report.notes.push("nothing was compared: base and head share no benchmark".into());
        }
        Ok(report)
    }

    pub(crate) fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(DEFAULT_TOLERANCE)
    }

    /// A report with no key, and with the notes that do not depend on a file or a machine.
    pub(crate) fn judge(
        &self,
        baseline: &Baseline,
        results: &Results,
    ) -> Result<Report, GateError> {
        let mut report = Report {
            key: String::new(),
            passed: false,
            updated: false,
            benchmarks: compare::all(results, baseline, self.tolerance())?,
            notes: results.notes.clone(),
        };
        let mut failures = report.count(Verdict::Regressed) + report.count(Verdict::Missing);
        if self.is_strict {
            failures += report.count(Verdict::Inconclusive);
        }
        report.passed = report.has_compared() && failures == 0;

        report.notes.extend(notes::on_inconclusive(&report, baseline, self.is_strict));
        report.notes.extend(notes::on_unknown_noise(baseline, results));
        report.notes.extend(notes::on_unchecked_exit_codes(baseline, results));
        Ok(report)
    }

    /// Says where the chosen tolerance does not apply, since that is easily overlooked.
    pub(crate) fn note_on_tolerance(&self, baseline: &Baseline) -> Option<String> {
        notes::on_own_tolerances(baseline, self.tolerance?)
    }
}
