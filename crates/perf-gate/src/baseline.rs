//! Reads a baseline file, of format version 1.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::ErrorKind;
use std::num::NonZeroU32;
use std::path::Path;
use std::time::SystemTime;

use hwid_core::{Machine, text};
use serde::Deserialize;
use toml::{Table, Value};

use crate::error::GateError;
use crate::measurement::{Measurement, check_value};
use crate::noise::Noise;
use crate::results::Results;
use crate::spelling;
use crate::unit::{Better, MeasuredUnit};
use crate::words::{Cause, about, about_benchmark};

pub(crate) const MAX_BYTES: u64 = 16 << 20;

#[derive(Default, Deserialize)]
pub(crate) struct Baseline {
    /// Whether the user asked for it to serve every product of its class.
    #[serde(default, rename = "shared")]
    pub is_shared: bool,
    /// The machine that it was last recorded on, if it says.
    pub hardware: Option<Machine>,
    #[serde(default)]
    pub benchmarks: BTreeMap<String, BaselineEntry>,
    /// The keys, of any table, that mean nothing here and are no misspelling.
    #[serde(skip)]
    pub unknown_keys: Vec<String>,
    #[serde(skip)]
    pub text: String,
    /// When its file was last written, by an update or a checkout.
    #[serde(skip)]
    pub written: Option<SystemTime>,
}

#[derive(Deserialize)]
pub(crate) struct BaselineEntry {
    pub value: f64,
    pub unit: String,
    better: Option<Better>,
    pub tolerance: Option<f64>,
    noise: Option<f64>,
    runs: Option<NonZeroU32>,
    pub exit_code: Option<i32>,
    /// Whether it comes from runs that are still going on, and do not agree yet.
    #[serde(skip)]
    pub is_erratic: bool,
    /// The mean with the runs that `value` leaves out. A file does not have it.
    #[serde(skip)]
    pub mean_of_all: Option<f64>,
}

impl BaselineEntry {
    pub(crate) fn better(&self) -> Option<Better> {
        self.better.or_else(|| MeasuredUnit::new(&self.unit).better())
    }

    pub(crate) fn noise(&self) -> Option<Noise> {
        Some(Noise { deviation: self.noise?, runs: self.runs.map_or(1, NonZeroU32::get) })
    }

    fn of(result: &Measurement) -> Self {
        Self {
            value: result.value,
            unit: result.unit.clone(),
            better: result.better,
            tolerance: None,
            noise: result.relative_stddev,
            runs: NonZeroU32::new(result.run_count()),
            exit_code: result.exit_code,
            is_erratic: result.is_erratic(),
            mean_of_all: result.mean_of_all,
        }
    }

    fn check(&self) -> Result<(), Cause> {
        if let Some(tolerance) = self.tolerance.filter(|own| !(0.0..1.0).contains(own)) {
            return Err(format!("its tolerance {tolerance} is not a fraction such as 0.05").into());
        }
        if let Some(noise) = self.noise.filter(|&own| !Noise::is_deviation(own)) {
            return Err(format!("its noise {noise} is not a fraction such as 0.03").into());
        }
        check_value(self.value, &self.unit)
    }
}

impl Baseline {
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, GateError> {
        let refuse = |cause: Cause| GateError::Baseline(about(path, cause));
        let baseline = match File::open(path).and_then(|file| text::read(file, MAX_BYTES)) {
            Ok(text) => Self::parse(text).map_err(refuse)?,
            Err(error) if error.kind() == ErrorKind::NotFound => return Ok(None),
            Err(error) => return Err(refuse(error.to_string().into())),
        };
        let written = fs::metadata(path).and_then(|metadata| metadata.modified()).ok();
        Ok(Some(Self { written, ..baseline }))
    }

    pub(crate) fn parse(text: String) -> Result<Self, Cause> {
        let located = |error: toml::de::Error| {
            text::locate(&text, error.span().map(|span| span.start), error.message())
        };
        let unknown_keys = check_form(&toml::from_str(&text).map_err(located)?)?;
        let baseline: Self = toml::from_str(&text).map_err(located)?;
        for (name, entry) in &baseline.benchmarks {
            entry.check().map_err(|cause| about_benchmark(name, cause))?;
        }
        Ok(Self { unknown_keys, text, ..baseline })
    }

    /// The baseline that recording `results` would give, with no tolerances of its own.
    pub(crate) fn of(results: &Results) -> Self {
        let entries =
            results.measurements().iter().map(|own| (own.name.clone(), BaselineEntry::of(own)));
        Self { benchmarks: entries.collect(), ..Self::default() }
    }

    /// Each result that has a baseline here, with that baseline.
    pub(crate) fn pairs<'a>(
        &'a self,
        results: &'a Results,
    ) -> impl Iterator<Item = (&'a Measurement, &'a BaselineEntry)> {
        let paired = |result: &'a Measurement| Some((result, self.benchmarks.get(&result.name)?));
        results.measurements().iter().filter_map(paired)
    }
}

/// Returns the keys that mean nothing here.
fn check_form(file: &Table) -> Result<Vec<String>, Cause> {
    match file.get("version") {
        Some(Value::Integer(1)) => spelling::check(file),
        Some(Value::Integer(version)) => {
            Err(format!("written in format version {version}; this release reads version 1").into())
        }
        _ => spelling::check(file).and(Err("it lacks `version = 1` at its top".into())),
    }
}
