//! The keys that only a program's spec has, as they were written.

use gpu_tuner::plan::Element;
#[cfg(test)]
use schemars::JsonSchema;
use serde::Deserialize;
use toml::Value;

#[cfg(test)]
use super::schema::WordOf;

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
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "Output"))]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { file = \"{dir}/y.bin\", type = \"f32\" }"
)]
pub(super) struct RawOutput {
    /// Its path, such as `{dir}/y.bin`.
    pub file: String,
    /// The type of its numbers. Without it, the bytes must be equal.
    #[serde(rename = "type")]
    #[cfg_attr(test, schemars(with = "Option<WordOf<Element>>"))]
    pub element: Option<Element>,
    /// The relative error that a float may have.
    pub rtol: Option<f64>,
    /// The absolute error that a float may have.
    pub atol: Option<f64>,
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "Metric"))]
#[serde(
    deny_unknown_fields,
    expecting = "a table such as { pattern = 'took (\\S+) ms', unit = \"ms\" }"
)]
pub(super) struct RawMetric {
    /// A regular expression whose group is the figure.
    pub pattern: String,
    /// The figure's unit, such as `ms`.
    pub unit: Option<String>,
    /// Which way is better.
    #[serde(default)]
    pub better: Better,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[cfg_attr(test, derive(JsonSchema))]
#[serde(rename_all = "lowercase")]
pub(super) enum Better {
    #[default]
    Lower,
    Higher,
}
