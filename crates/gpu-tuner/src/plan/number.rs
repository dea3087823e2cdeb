//! The numbers that a plan gives its arguments.

use hwid_core::ParamValue;
use serde::Deserialize;

use super::Element;

/// Integers of 64 bits do not all fit a float.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize)]
#[serde(untagged, expecting = "expected a number")]
pub enum Number {
    Integer(i64),
    Float(f64),
}

impl Number {
    pub fn as_f64(self) -> f64 {
        match self {
            Self::Integer(integer) => integer as f64,
            Self::Float(float) => float,
        }
    }

    pub fn of(value: &ParamValue) -> Result<Self, String> {
        match value {
            ParamValue::Bool(is_true) => Ok(Self::Integer((*is_true).into())),
            ParamValue::Integer(integer) => Ok(Self::Integer(*integer)),
            ParamValue::Float(float) => Ok(Self::Float(*float)),
            ParamValue::Text(text) => Err(format!("`{text}` is a string, and not a number")),
        }
    }

    pub fn check_fits(self, element: Element) -> Result<(), String> {
        let fits = match (self, element.integers()) {
            (Self::Integer(integer), Some(range)) => range.contains(&integer.into()),
            (Self::Float(float), Some(range)) => {
                float.fract() == 0.0 && range.contains(&(float as i128))
            }
            (_, None) => !self.as_f64().is_finite() || self.as_f64().abs() < overflow_of(element),
        };
        if fits { Ok(()) } else { Err(format!("{self} does not fit the type {element}")) }
    }
}

/// The least magnitude that rounds to infinity, which is half a step past the greatest float.
fn overflow_of(element: Element) -> f64 {
    let (exponent, digits) = match element {
        Element::F16 => (16, 11),
        Element::Bf16 => (128, 8),
        Element::F32 => (128, 24),
        _ => return f64::INFINITY,
    };
    2f64.powi(exponent) - 2f64.powi(exponent - digits - 1)
}

impl std::fmt::Display for Number {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Integer(integer) => write!(f, "{integer}"),
            // Keeps the point, which makes it a float to a compiler too.
            Self::Float(float) => write!(f, "{float:?}"),
        }
    }
}
