use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use crate::error::GateError;
use crate::measurement::Measurement;
use crate::read::{self, ToolReading};
use crate::runs::{self, LabelledRun};
use crate::words::{about, about_benchmark};

/// Measurements with distinct names and usable values.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Results {
    measurements: Vec<Measurement>,
    /// What the report should say of the files that these came from.
    pub(crate) notes: Vec<String>,
    /// How many runs of the suite they stand for.
    pub(crate) runs: u32,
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
        Ok(Self { measurements, notes: Vec::new(), runs: 1 })
    }

    /// Reads one run of a suite, whose parts are at `paths`. Each is known by its contents:
    ///
    /// | tool | what to give | figure taken |
    /// | --- | --- | --- |
    /// | criterion | its folder, or the text that it prints | the typical time that it prints |
    /// | libtest, divan | the text that `cargo bench` prints | the median |
    /// | hyperfine | `--export-json` | the mean |
    /// | Google Benchmark | `--benchmark_out` | the real time, or its median over repetitions |
    /// | pytest-benchmark | `--benchmark-json` | the median |
    /// | nvbench | `--json` | the mean time on the GPU, with a cold cache |
    /// | Bencher | its metric format | the value of each measure |
    /// | your own | a JSON array of [`Measurement`]s | as given |
    ///
    /// # Errors
    ///
    /// If a path is none of those, a file is past 1 GiB, the tool says that a benchmark failed, or
    /// as for [`Self::new`].
    pub fn load(paths: impl IntoIterator<Item = impl AsRef<Path>>) -> Result<Self, GateError> {
        let mut all = Self::new([])?;
        let mut sources: HashMap<String, PathBuf> = HashMap::new();
        for path in paths {
            let path = path.as_ref();
            let part = Self::load_one(path)?;
            for Measurement { name, .. } in &part.measurements {
                if let Some(first) = sources.insert(name.clone(), path.into()) {
                    let (name, second) = (name.clone(), path.into());
                    return Err(GateError::Overlap { name, first, second });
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
        let (mut labels, mut runs) = (Vec::new(), Vec::new());
        let mut seen = HashSet::new();
        for path in paths {
            let path = path.as_ref();
            labels.push(path.display().to_string());
            runs.push(Self::load_one(path)?);
            if !seen.insert(fs::canonicalize(path).unwrap_or_else(|_| path.into())) {
                let cause = "it is given twice, which would hide the noise between runs";
                return Err(GateError::Results(about(path, cause)));
            }
        }
        Self::combine(&runs, labels)
    }

    /// Combines several runs of the same suite. Each benchmark gets its geometric mean, and its
    /// noise between the runs, without those that are far from its median. A single run stays as
    /// it is.
    ///
    /// # Errors
    ///
    /// If a run lacks a benchmark that another has, or they disagree on its kind of unit, its
    /// direction, its exit code or its device.
    pub fn of_runs(runs: impl IntoIterator<Item = Results>) -> Result<Self, GateError> {
        Self::of_numbered(&Vec::from_iter(runs))
    }

    /// In the order in which they were read.
    pub fn measurements(&self) -> &[Measurement] {
        &self.measurements
    }

    pub(crate) fn of_numbered(runs: &[Self]) -> Result<Self, GateError> {
        Self::combine(runs, (1..=runs.len()).map(|number| format!("run {number}")).collect())
    }

    pub(crate) fn of_reading(reading: ToolReading) -> Result<Self, GateError> {
        Ok(Self { notes: reading.notes, ..Self::new(reading.measurements)? })
    }

    /// Without what a run before `time` left in a folder, if another has written there since.
    pub(crate) fn without_leftovers(&self, time: Option<SystemTime>) -> Self {
        let mut reading = ToolReading::of(self.measurements.clone());
        if let Some(time) = time {
            reading.drop_leftovers(time);
        }
        let notes = [self.notes.clone(), reading.notes].concat();
        Self { measurements: reading.measurements, notes, runs: self.runs }
    }

    /// As a baseline has them, where cold runs must never count.
    pub(crate) fn without_odd_runs(mut self) -> Self {
        for measurement in &mut self.measurements {
            measurement.mean_of_all = None;
        }
        self
    }

    fn load_one(path: &Path) -> Result<Self, GateError> {
        Self::of_reading(read::any(path)?).map_err(|error| GateError::Results(about(path, error)))
    }

    /// Errors name each run by its label.
    fn combine(runs: &[Self], labels: Vec<String>) -> Result<Self, GateError> {
        if runs.len() <= 1 {
            return Ok(runs.first().cloned().unwrap_or_default());
        }
        let mut labelled = Vec::new();
        for (run, label) in runs.iter().zip(labels) {
            labelled.push(LabelledRun { label, measurements: &run.measurements });
        }
        let mut results = Self::new(runs::combine(&labelled)?)?;
        results.runs = runs.len().try_into().unwrap_or(u32::MAX);
        results.notes = runs::notes(&results.measurements);
        for note in runs.iter().flat_map(|run| &run.notes) {
            if !results.notes.contains(note) {
                results.notes.push(note.clone());
            }
        }
        Ok(results)
    }
}
