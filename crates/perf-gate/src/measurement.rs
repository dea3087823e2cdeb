use std::time::SystemTime;

use serde::{Deserialize, Serialize};

use crate::noise::Noise;
use crate::unit::{Better, MeasuredUnit};
use crate::words::Cause;

/// One benchmark's figure. A JSON array of these is the plain form of results.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Measurement {
    /// Any text that is unique among the results, such as `matmul/1024`.
    pub name: String,
    /// In `unit`.
    pub value: f64,
    /// Such as `ms`, `GiB/s` or `TFLOPS`. Times, sizes and rates convert; any other must match
    /// exactly.
    pub unit: String,
    /// `None` leaves it to the baseline, or else to the unit: times and sizes fall, and rates rise.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub better: Option<Better>,
    /// The standard deviation of its samples as a fraction of `value`, such as `0.03`. After
    /// [`Results::of_runs`](crate::Results::of_runs) it is the deviation between the runs. `None`
    /// if it is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(alias = "spread", alias = "noise")]
    pub relative_stddev: Option<f64>,
    /// The status that the benchmarked command exited with. `None` if no command was timed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// How many runs of the suite `value` is the mean of, if that is more than one.
    #[serde(skip)]
    pub(crate) runs: Option<u32>,
    /// How many more runs there were, too far from those to count.
    #[serde(skip)]
    pub(crate) left_out: u32,
    /// The mean with those too, if there are any.
    #[serde(skip)]
    pub(crate) mean_of_all: Option<f64>,
    /// The name of the device that it was measured on, if its tool says.
    #[serde(skip)]
    pub(crate) device: Option<String>,
    /// When it was written, if it comes from a folder that also keeps earlier runs' results.
    #[serde(skip)]
    pub(crate) written: Option<SystemTime>,
}

impl Measurement {
    /// A figure with no stated direction.
    pub fn new(name: impl Into<String>, value: f64, unit: impl Into<String>) -> Self {
        Self {
            name: name.into(),
            value,
            unit: unit.into(),
            better: None,
            relative_stddev: None,
            exit_code: None,
            runs: None,
            left_out: 0,
            mean_of_all: None,
            device: None,
            written: None,
        }
    }

    /// States which way it should move.
    #[must_use]
    pub fn better(self, better: Better) -> Self {
        Self { better: Some(better), ..self }
    }

    /// States the standard deviation of its samples, in its own unit.
    #[must_use]
    pub fn with_stddev(self, stddev: impl Into<Option<f64>>) -> Self {
        let stddev = if self.value == 0.0 { None } else { stddev.into() };
        Self { relative_stddev: stddev.map(|stddev| stddev / self.value.abs()), ..self }
    }

    /// States the status that the benchmarked command exited with.
    #[must_use]
    pub fn with_exit_code(self, exit_code: i32) -> Self {
        Self { exit_code: Some(exit_code), ..self }
    }

    pub(crate) fn noise(&self) -> Option<Noise> {
        Some(Noise { deviation: self.relative_stddev?, runs: self.run_count() })
    }

    pub(crate) fn run_count(&self) -> u32 {
        self.runs.unwrap_or(1)
    }

    /// Whether too many runs were left out to call them odd.
    pub(crate) fn is_erratic(&self) -> bool {
        self.left_out * 3 > self.run_count()
    }

    /// Whether they are also more than one, which any run may be by accident.
    pub(crate) fn has_recurring_odd_runs(&self) -> bool {
        self.is_erratic() && self.left_out > 1
    }

    pub(crate) fn check(&self) -> Result<(), Cause> {
        if self.name.is_empty() {
            return Err("it has no name".into());
        }
        check_value(self.value, &self.unit)?;
        match self.relative_stddev {
            Some(deviation) if !Noise::is_deviation(deviation) => {
                Err(format!("its relative_stddev {deviation} is not a fraction such as 0.03")
                    .into())
            }
            _ => Ok(()),
        }
    }
}

pub(crate) fn check_value(value: f64, unit: &str) -> Result<(), Cause> {
    if !value.is_finite() {
        Err("its value is NaN, infinite or null".into())
    } else if value < 0.0 && MeasuredUnit::new(unit).better().is_some() {
        Err(format!("{value} {unit} is negative").into())
    } else if value == 0.0 && MeasuredUnit::new(unit).is_time() {
        Err("a time of 0 is no measurement".into())
    } else {
        Ok(())
    }
}
