//! The keys that only a program's spec has, as they were written.

use gpu_tuner::plan::Element;
use serde::Deserialize;
use toml::Value;

/// `verify`.
#[derive(Clone, Copy, Debug, Default, PartialEq, Deserialize)]
#[serde(try_from = "Value")]
pub(crate) enum Verify {
    #[default]
    Results,
    /// The program checks itself.
    Exit,
    Nothing,
}

impl TryFrom<Value> for Verify {
    type Error = &'static str;

    fn try_from(value: Value) -> Result<Self, Self::Error> {
        match value {
            Value::Boolean(true) => Ok(Self::Results),
            Value::Boolean(false) => Ok(Self::Nothing),
            Value::String(text) if text == "exit" => Ok(Self::Exit),
            _ => Err("`verify` must be a boolean, or \"exit\" for a program that checks itself"),
        }
    }
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { file = \"{dir}/y.bin\", type = \"f32\" }"
)]
pub(super) struct RawOutput {
    pub file: String,
    #[serde(rename = "type")]
    pub element: Option<Element>,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
}

#[derive(Deserialize)]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { pattern = 'took (\\S+) ms', unit = \"ms\" }"
)]
pub(super) struct RawMetric {
    pub pattern: String,
    pub unit: Option<String>,
    #[serde(default)]
    pub better: Better,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Better {
    #[default]
    Lower,
    Higher,
}
