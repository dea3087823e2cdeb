use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;

use serde::{Deserialize, Serialize};

use crate::error::{about, about_benchmark};
use crate::noise::Noise;
use crate::unit::Unit;
use crate::{GateError, read, runs};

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
    /// The standard deviation of its samples as a fraction of `value`, such as `0.03`. After
    /// [`Results::of_runs`] it is the deviation between the runs. `None` if it is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    #[doc(alias = "spread", alias = "noise")]
    pub relative_stddev: Option<f64>,
    /// The status that the benchmarked command exited with. `None` if no command was timed.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub exit_code: Option<i32>,
    /// How many runs of the suite `value` is the mean of, if that is more than one.
    #[serde(skip)]
    pub(crate) runs: Option<u32>,
    /// The least and the greatest figure of those runs, each as a multiple of `value`.
    #[serde(skip)]
    pub(crate) extremes: Option<[f64; 2]>,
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
            extremes: None,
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

    fn check(&self) -> Result<(), String> {
        if self.name.is_empty() {
            return Err("it has no name".into());
        }
        check_value(self.value, &self.unit)?;
        match self.relative_stddev {
            Some(deviation) if !Noise::is_deviation(deviation) => {
                Err(format!("its relative_stddev {deviation} is not a fraction such as 0.03"))
            }
            _ => Ok(()),
        }
    }
}

/// Measurements with distinct names and usable values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    measurements: Vec<Measurement>,
    /// What the report should say of the files that these came from.
    pub(crate) notes: Vec<String>,
}

impl Results {
    /// # Errors
    ///
    /// If a name is empty or repeated, or a value is not finite, or is a negative size or rate,
    /// or a time that is not above 0.
    pub fn new(measurements: impl IntoIterator<Item = Measurement>) -> Result<Self, GateError> {
        let measurements: Vec<_> = measurements.into_iter().collect();
        let mut names = HashSet::new();
        for measurement in &measurements {
            let refuse = |cause| GateError::Results(about_benchmark(&measurement.name, cause));
            measurement.check().map_err(refuse)?;
            if !names.insert(&measurement.name) {
                return Err(refuse("it appears twice".into()));
            }
        }
        Ok(Self { measurements, notes: Vec::new() })
    }

    /// Reads one run of a suite, whose parts are at `paths`. Each is known by its contents:
    ///
    /// | tool | what to give | figure taken |
    /// | --- | --- | --- |
    /// | criterion | its folder, or the text that it prints | the typical time that it prints |
    /// | `cargo bench` | the text that it prints | the median |
    /// | hyperfine | `--export-json` | the mean |
    /// | Google Benchmark | `--benchmark_out` | the real time, or its median over repetitions |
    /// | pytest-benchmark | `--benchmark-json` | the median |
    /// | nvbench | `--json` | the mean time on the GPU, with a cold cache |
    /// | Bencher | its metric format | the value of each measure |
    /// | your own | a JSON array of [`Measurement`]s | as given |
    ///
    /// # Errors
    ///
    /// If a path is none of those, a file is past 64 MiB, the tool says that a benchmark failed, or
    /// as for [`Self::new`].
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, GateError> {
        let mut all = Self::default();
        let mut sources = HashMap::new();
        for path in paths {
            let path = path.as_ref();
            let part = Self::load_one(path)?;
            for Measurement { name, .. } in &part.measurements {
                if let Some(earlier) = sources.insert(name.clone(), path.display().to_string()) {
                    let cause = format!(
                        "it appears twice, in {earlier} and in {}; if each is a run of the same suite, say so (--repeated)",
                        path.display()
                    );
                    return Err(GateError::Results(about_benchmark(name, cause)));
                }
            }
            all.measurements.extend(part.measurements);
            all.notes.extend(part.notes);
        }
        Ok(all)
    }

    /// Reads one whole run of the same suite from each path, and combines them as
    /// [`Self::of_runs`] does.
    ///
    /// # Errors
    ///
    /// If a path is given twice, or as for [`Self::load`] and [`Self::of_runs`].
    #[doc(alias = "repeated")]
    pub fn load_runs(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, GateError> {
        let mut labelled = Vec::new();
        let mut seen = HashSet::new();
        for path in paths {
            let path = path.as_ref();
            labelled.push((path.display().to_string(), Self::load_one(path)?));
            if !seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.into())) {
                let cause = "it is given twice, which would hide the noise between runs";
                return Err(GateError::Results(about(path, cause)));
            }
        }
        runs::combine(labelled)
    }

    /// Combines several runs of the same suite. Each benchmark gets its geometric mean, and its
    /// noise between the runs. A single run stays as it is.
    ///
    /// # Errors
    ///
    /// If a run lacks a benchmark that another has, or they disagree on its kind of unit, its
    /// direction or its exit code.
    pub fn of_runs(runs: impl IntoIterator<Item = Results>) -> Result<Self, GateError> {
        let labels = (1..).map(|number: u32| format!("run {number}"));
        runs::combine(labels.zip(runs).collect())
    }

    /// In the order in which they were read.
    pub fn measurements(&self) -> &[Measurement] {
        &self.measurements
    }

    fn load_one(path: &Path) -> Result<Self, GateError> {
        let reading = read::any(path).map_err(GateError::Results)?;
        let results = Self::new(reading.measurements)
            .map_err(|error| GateError::Results(about(path, error)))?;
        Ok(Self { notes: reading.notes, ..results })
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
