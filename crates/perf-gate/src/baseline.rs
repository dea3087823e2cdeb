//! Reads a baseline file, of format version 1.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::ErrorKind;
use std::path::Path;

use hwid_core::{Machine, text};
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::error::about;
use crate::results::check_value;
use crate::unit::Unit;
use crate::{Better, GateError};

const MAX_BYTES: u64 = 16 << 20;
pub(crate) const DEFAULT_TOLERANCE: f64 = 0.05;

#[derive(Default, Deserialize)]
pub(crate) struct Baseline {
    pub hardware: Option<Machine>,
    #[serde(default)]
    pub benchmarks: BTreeMap<String, Entry>,
    #[serde(skip)]
    pub text: String,
}

#[derive(Deserialize)]
pub(crate) struct Entry {
    pub value: f64,
    pub unit: String,
    better: Option<Better>,
    tolerance: Option<f64>,
    /// Kept so that a misspelt `tolerance` does not pass without a word.
    #[serde(flatten)]
    pub unknown: BTreeMap<String, IgnoredAny>,
}

impl Entry {
    pub(crate) fn better(&self) -> Option<Better> {
        self.better.or(Unit::new(&self.unit).better())
    }

    pub(crate) fn tolerance(&self) -> f64 {
        self.tolerance.unwrap_or(DEFAULT_TOLERANCE)
    }

    fn check(&self) -> Result<(), String> {
        // Where higher is better, a whole tolerance could never fail.
        let most = if self.better() == Some(Better::Higher) { 1.0 } else { f64::INFINITY };
        if !(0.0..most).contains(&self.tolerance()) {
            return Err(format!(
                "its tolerance {} is not a fraction such as 0.05",
                self.tolerance()
            ));
        }
        check_value(self.value, &self.unit)
    }
}

impl Baseline {
    /// `None` if there is no such file.
    pub(crate) fn read(path: &Path) -> Result<Option<Self>, GateError> {
        match File::open(path).and_then(|file| text::read(file, MAX_BYTES)) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            read => read.map_err(|error| error.to_string()).and_then(Self::parse).map(Some),
        }
        .map_err(|cause| GateError::Baseline(about(path, cause)))
    }

    fn parse(text: String) -> Result<Self, String> {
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
        let baseline: Self = toml::from_str(&text).map_err(located)?;
        for (name, entry) in &baseline.benchmarks {
            entry.check().map_err(|cause| format!("benchmark `{name}`: {cause}"))?;
        }
        Ok(Self { text, ..baseline })
    }
}
