use std::fmt;
use std::process::ExitCode;

use crate::error::GateError;
use crate::report::Report;

/// How a job ended. It displays as the report's table, or as the error.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[must_use]
pub struct GateOutcome {
    /// The report, or why there is none.
    pub result: Result<Report, GateError>,
}

impl GateOutcome {
    /// 0 if it passed or was recorded, 1 if it did not pass, and 2 for an error.
    pub fn exit_status(&self) -> u8 {
        match &self.result {
            Ok(report) if report.passed => 0,
            Ok(_) => 1,
            Err(_) => 2,
        }
    }
}

impl From<GateOutcome> for ExitCode {
    fn from(outcome: GateOutcome) -> Self {
        outcome.exit_status().into()
    }
}

impl fmt::Display for GateOutcome {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.result {
            Ok(report) => report.fmt(f),
            Err(error) => write!(f, "error: {error}"),
        }
    }
}
