//! A part of the JSON with its path, and the TOML that is written for it.

use std::fmt::Display;

use hwid_core::ParamValue;
use hwid_core::text::excerpt;
use serde_json::Value;

use crate::spec::t1::BEFORE_FIELD;

/// Its errors start with its path, such as `KernelSpecification.Arguments[2].Size`.
#[derive(Clone)]
pub(super) struct Field<'a> {
    pub path: String,
    pub value: &'a Value,
}

impl<'a> Field<'a> {
    pub(super) fn fault(&self, cause: impl Display) -> String {
        match self.path.as_str() {
            "" => cause.to_string(),
            path => format!("{path}: {cause}"),
        }
    }

    /// The error for a value that is none of those `known`.
    pub(super) fn unsupported(&self, known: &str) -> String {
        let value = excerpt(&self.value.to_string(), 100);
        self.fault(format!("{value} is not supported; it may be {known}"))
    }

    /// `None` if it is absent or null.
    pub(super) fn get(&self, key: &str) -> Option<Self> {
        let value = self.value.get(key).filter(|value| !value.is_null())?;
        let dot = if self.path.is_empty() { "" } else { "." };
        Some(Self { path: format!("{}{dot}{key}", self.path), value })
    }

    pub(super) fn need(&self, key: &str) -> Result<Self, String> {
        self.get(key).ok_or_else(|| self.fault(format!("it has no `{key}`")))
    }

    /// The keys of an object that are not among those `known`, and not null.
    pub(super) fn other_keys(&self, known: &[&str]) -> Result<Vec<String>, String> {
        let object = self.value.as_object().ok_or_else(|| self.fault("it must be an object"))?;
        let others =
            object.iter().filter(|(key, value)| !known.contains(&&***key) && !value.is_null());
        Ok(others.map(|(key, _)| excerpt(key, 100)).collect())
    }

    /// Refuses anything but an object with some of these keys.
    pub(super) fn check_keys(&self, known: &[&str]) -> Result<(), String> {
        match self.other_keys(known)?.first() {
            Some(key) => Err(self.fault(format!("its field `{key}` is not supported"))),
            None => Ok(()),
        }
    }

    /// The items of a list, or else itself alone.
    pub(super) fn items(&self) -> Vec<Self> {
        let Some(list) = self.value.as_array() else { return vec![self.clone()] };
        let item = |(index, value)| Self { path: format!("{}[{index}]", self.path), value };
        list.iter().enumerate().map(item).collect()
    }

    /// The items of its list `key`, which may be absent.
    pub(super) fn list(&self, key: &str) -> Vec<Self> {
        self.get(key).map(|list| list.items()).unwrap_or_default()
    }

    pub(super) fn text(&self) -> Result<&'a str, String> {
        self.value.as_str().ok_or_else(|| self.fault("it must be a string"))
    }

    pub(super) fn number(&self) -> Result<f64, String> {
        self.value.as_f64().ok_or_else(|| self.fault("it must be a number"))
    }

    pub(super) fn scalar(&self) -> Result<ParamValue, String> {
        match self.value {
            Value::Bool(is_true) => Ok((*is_true).into()),
            Value::String(text) => Ok(text.as_str().into()),
            Value::Number(number) if !number.is_f64() => {
                number.as_i64().map(Into::into).ok_or_else(|| self.fault("it is past 63 bits"))
            }
            _ => self.number().map(Into::into),
        }
    }

    /// A number, or an expression in a string.
    pub(super) fn expression(&self) -> Result<String, String> {
        match self.value {
            Value::String(text) => Ok(text.trim().into()),
            Value::Number(number) => Ok(number.to_string()),
            _ => Err(self.fault("it must be a number, or an expression in a string")),
        }
    }
}

/// One line of TOML, which came from the field at `path`.
pub(super) fn line(toml: impl Display, path: &str) -> String {
    format!("{toml}{BEFORE_FIELD}{path}\n")
}

/// A string of TOML on one line. It has JSON's escapes, and needs one more.
pub(super) fn quoted(text: &str) -> String {
    Value::from(text).to_string().replace('\u{7f}', "\\u007f")
}

pub(super) fn literal(value: &ParamValue) -> String {
    match value {
        ParamValue::Text(text) => quoted(text),
        ParamValue::Bool(is_true) => is_true.to_string(),
        ParamValue::Integer(integer) => integer.to_string(),
        ParamValue::Float(float) => format!("{float:?}"),
    }
}

pub(super) fn list_of(items: impl IntoIterator<Item = String>) -> String {
    format!("[{}]", items.into_iter().collect::<Vec<_>>().join(", "))
}
