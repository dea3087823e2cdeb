//! Reads a baseline file, of format version 1.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use hwid_core::{Machine, text};
use serde::Deserialize;
use toml::Value;

use crate::error::{about, about_benchmark};
use crate::noise::Noise;
use crate::results::check_value;
use crate::unit::Unit;
use crate::{Better, GateError, Results};

pub(crate) const MAX_BYTES: u64 = 16 << 20;

/// The keys of a table that mean nothing here. They are kept so that a misspelling gets a note.
///
/// Version 1 began with fewer keys, and allowed any others. So a newer key starts out here, and is
/// taken out only if its value has the right form. An older file then still opens, whatever it has.
pub(crate) type UnknownKeys = BTreeMap<String, Value>;

#[derive(Default, Deserialize)]
pub(crate) struct Baseline {
    pub hardware: Option<Hardware>,
    #[serde(default)]
    pub benchmarks: BTreeMap<String, Entry>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
    /// Whether the user asked for it to serve every product of its class.
    #[serde(skip)]
    pub is_shared: bool,
    #[serde(skip)]
    pub text: String,
}

#[derive(Deserialize)]
pub(crate) struct Hardware {
    #[serde(flatten)]
    pub machine: Machine,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
}

#[derive(Deserialize)]
pub(crate) struct Entry {
    pub value: f64,
    pub unit: String,
    better: Option<Better>,
    pub tolerance: Option<f64>,
    #[serde(flatten)]
    pub unknown: UnknownKeys,
    #[serde(skip)]
    pub noise: Option<Noise>,
    #[serde(skip)]
    pub exit_code: Option<i32>,
}

impl Entry {
    pub(crate) fn better(&self) -> Option<Better> {
        self.better.or(Unit::new(&self.unit).better())
    }

    fn check(&self) -> Result<(), String> {
        // Where higher is better, a whole tolerance could never fail.
        let most = if self.better() == Some(Better::Higher) { 1.0 } else { f64::INFINITY };
        if let Some(tolerance) = self.tolerance
            && !(0.0..most).contains(&tolerance)
        {
            return Err(format!("its tolerance {tolerance} is not a fraction such as 0.05"));
        }
        check_value(self.value, &self.unit)
    }

    fn take_newer_keys(&mut self) {
        let deviation = take(&mut self.unknown, "noise", |value| {
            let number = value.as_float().or(value.as_integer().map(|whole| whole as f64));
            number.filter(|&number| Noise::is_deviation(number))
        });
        let runs = take(&mut self.unknown, "runs", |value| {
            u32::try_from(value.as_integer()?).ok().filter(|&runs| runs > 0)
        });
        self.noise = deviation.map(|deviation| Noise { deviation, runs: runs.unwrap_or(1) });
        self.exit_code =
            take(&mut self.unknown, "exit_code", |value| value.as_integer()?.try_into().ok());
    }
}

fn take<T>(keys: &mut UnknownKeys, key: &str, read: impl Fn(&Value) -> Option<T>) -> Option<T> {
    let value = read(keys.get(key)?)?;
    keys.remove(key);
    Some(value)
}

impl Baseline {
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, GateError> {
        let refuse = |cause: String| GateError::Baseline(about(path, cause));
        match File::open(path).and_then(|file| text::read(file, MAX_BYTES)) {
            Ok(text) => Self::parse(text).map(Some).map_err(refuse),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(refuse(error.to_string())),
        }
    }

    pub(crate) fn parse(text: String) -> Result<Self, String> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let located = |error: toml::de::Error| {
            text::locate(&text, error.span().map(|span| span.start), error.message())
        };
        let version = toml::from_str::<Header>(&text).map_err(located)?.version;
        if version != 1 {
            return Err(format!(
                "written in format version {version}; this release reads version 1"
            ));
        }
        let mut baseline: Self = toml::from_str(&text).map_err(located)?;
        baseline.unknown.remove("version");
        baseline.is_shared = take(&mut baseline.unknown, "shared", Value::as_bool).unwrap_or(false);
        for (name, entry) in &mut baseline.benchmarks {
            entry.check().map_err(|cause| about_benchmark(name, cause))?;
            entry.take_newer_keys();
        }
        Ok(Self { text, ..baseline })
    }

    /// The baseline that recording `results` would give, with no tolerances of its own.
    pub(crate) fn of(results: &Results) -> Self {
        let mut baseline = Self::default();
        for result in results.measurements() {
            let entry = Entry {
                value: result.value,
                unit: result.unit.clone(),
                better: result.better,
                tolerance: None,
                unknown: UnknownKeys::new(),
                noise: result.noise(),
                exit_code: result.exit_code,
            };
            baseline.benchmarks.insert(result.name.clone(), entry);
        }
        baseline
    }

    /// The machine that it was last recorded on, if it says.
    pub(crate) fn machine(&self) -> Option<&Machine> {
        self.hardware.as_ref().map(|hardware| &hardware.machine)
    }
}
