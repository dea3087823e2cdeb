use std::collections::HashSet;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::about;
use crate::unit::Unit;
use crate::{GateError, read};

/// Which way a benchmark should move. Spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Better {
    /// As for a time.
    Lower,
    /// As for a throughput.
    Higher,
}

hwid_core::display_as_serialized!(Better);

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
}

impl Measurement {
    /// A figure with no stated direction.
    pub fn new(name: impl Into<String>, value: f64, unit: impl Into<String>) -> Self {
        Self { name: name.into(), value, unit: unit.into(), better: None }
    }

    /// States which way it should move.
    #[must_use]
    pub fn better(self, better: Better) -> Self {
        Self { better: Some(better), ..self }
    }
}

/// Measurements with distinct names and usable values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results(Vec<Measurement>);

impl Results {
    /// # Errors
    ///
    /// If a name is empty or repeated, or a value is not finite, or is a negative size or rate,
    /// or a time that is not above 0.
    pub fn new(measurements: impl IntoIterator<Item = Measurement>) -> Result<Self, GateError> {
        let measurements: Vec<_> = measurements.into_iter().collect();
        let mut names = HashSet::new();
        for Measurement { name, value, unit, .. } in &measurements {
            let checked = match names.insert(name) {
                true if name.is_empty() => Err("it has no name".into()),
                true => check_value(*value, unit),
                false => Err("it appears twice".into()),
            };
            checked.map_err(|cause| GateError::Results(format!("benchmark `{name}`: {cause}")))?;
        }
        Ok(Self(measurements))
    }

    /// Reads criterion's folder, hyperfine's `--export-json`, or a JSON array of [`Measurement`]s,
    /// from each path. The figure taken is the one that the tool prints.
    ///
    /// # Errors
    ///
    /// If a path is none of those, a file is past 64 MiB, or as for [`Self::new`].
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, GateError> {
        let mut all = Vec::new();
        for path in paths {
            let path = path.as_ref();
            let results = Self::new(read::any(path).map_err(GateError::Results)?);
            all.extend(results.map_err(|error| GateError::Results(about(path, error)))?.0);
        }
        Self::new(all)
    }

    /// In the order in which they were read.
    pub fn measurements(&self) -> &[Measurement] {
        &self.0
    }
}

pub(crate) fn check_value(value: f64, unit: &str) -> Result<(), String> {
    if !value.is_finite() {
        Err("its value is NaN, infinite or null".into())
    } else if value < 0.0 && Unit::new(unit).better().is_some() {
        Err(format!("{value} {unit} is negative"))
    } else if value == 0.0 && Unit::new(unit).convert(value, &Unit::new("s")).is_some() {
        Err("a time of 0 is no measurement".into())
    } else {
        Ok(())
    }
}
