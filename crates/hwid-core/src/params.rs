//! Named values: the parameters of a configuration, and the figures of a problem.

use std::cmp::Ordering;
use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};

use serde::{Deserialize, Serialize};

use crate::FieldHasher;
use crate::text::printable;

/// The value of one parameter.
///
/// Values of different kinds are never equal, so `2` and `2.0` are two values, as they are to a
/// compiler.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(untagged, expecting = "expected an integer, a float, a boolean or a string")]
pub enum ParamValue {
    /// `true` or `false`.
    Bool(bool),
    /// A whole number.
    Integer(i64),
    /// A number with a point.
    Float(f64),
    /// A string, such as the name of a type or of an algorithm.
    Text(String),
}

impl ParamValue {
    /// The value as a number, in which `true` is 1. `None` for a string.
    pub fn as_f64(&self) -> Option<f64> {
        match self {
            Self::Bool(is_true) => Some(f64::from(*is_true)),
            Self::Integer(integer) => Some(*integer as f64),
            Self::Float(float) => Some(*float),
            Self::Text(_) => None,
        }
    }

    /// Adds the value to a hash as two fields: the name of its kind, and then its bytes.
    #[doc(hidden)]
    pub fn add_to(&self, hasher: &mut FieldHasher) {
        match self {
            Self::Bool(is_true) => hasher.bytes("bool").number(*is_true),
            Self::Integer(integer) => hasher.bytes("integer").bytes(integer.to_le_bytes()),
            Self::Float(float) => hasher.bytes("float").number(float.to_bits()),
            Self::Text(text) => hasher.bytes("text").bytes(text),
        };
    }

    fn kind_order(&self) -> u8 {
        match self {
            Self::Bool(_) => 0,
            Self::Integer(_) => 1,
            Self::Float(_) => 2,
            Self::Text(_) => 3,
        }
    }
}

impl Ord for ParamValue {
    fn cmp(&self, other: &Self) -> Ordering {
        match (self, other) {
            (Self::Bool(left), Self::Bool(right)) => left.cmp(right),
            (Self::Integer(left), Self::Integer(right)) => left.cmp(right),
            (Self::Float(left), Self::Float(right)) => left.total_cmp(right),
            (Self::Text(left), Self::Text(right)) => left.cmp(right),
            _ => self.kind_order().cmp(&other.kind_order()),
        }
    }
}

impl PartialOrd for ParamValue {
    fn partial_cmp(&self, other: &Self) -> Option<Ordering> {
        Some(self.cmp(other))
    }
}

impl PartialEq for ParamValue {
    fn eq(&self, other: &Self) -> bool {
        self.cmp(other).is_eq()
    }
}

impl Eq for ParamValue {}

impl Hash for ParamValue {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.kind_order().hash(state);
        match self {
            Self::Bool(is_true) => is_true.hash(state),
            Self::Integer(integer) => integer.hash(state),
            Self::Float(float) => float.to_bits().hash(state),
            Self::Text(text) => text.hash(state),
        }
    }
}

/// A float keeps its point, and a string has no quotes.
impl fmt::Display for ParamValue {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Bool(is_true) => write!(f, "{is_true}"),
            Self::Integer(integer) => write!(f, "{integer}"),
            Self::Float(float) => write!(f, "{float:?}"),
            Self::Text(text) => f.write_str(text),
        }
    }
}

macro_rules! param_value_from {
    ($($type:ty => $variant:ident),+) => {$(
        impl From<$type> for ParamValue {
            fn from(value: $type) -> Self {
                Self::$variant(value.into())
            }
        }
    )+};
}

param_value_from!(bool => Bool, f64 => Float, &str => Text, String => Text);
param_value_from!(u8 => Integer, u16 => Integer, u32 => Integer, i32 => Integer, i64 => Integer);

/// A count past `i64::MAX`, which nothing in memory can have, becomes `i64::MAX`.
impl From<usize> for ParamValue {
    fn from(count: usize) -> Self {
        Self::Integer(i64::try_from(count).unwrap_or(i64::MAX))
    }
}

/// Values by name, in the order of their names. It displays as `BX=16 BY=8`.
///
/// ```
/// use hwid_core::Params;
///
/// let params = Params::new().with("TILE", 16).with("SHARED", true);
/// assert_eq!(params.integer::<usize>("TILE"), Some(16));
/// assert_eq!(params.to_string(), "SHARED=true TILE=16");
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(transparent)]
#[doc(alias = "tune_params", alias = "knobs")]
pub struct Params(BTreeMap<String, ParamValue>);

impl Params {
    /// No values.
    pub const fn new() -> Self {
        Self(BTreeMap::new())
    }

    /// Adds a value, in place of any other of that name.
    #[must_use]
    pub fn with(mut self, name: impl Into<String>, value: impl Into<ParamValue>) -> Self {
        self.0.insert(name.into(), value.into());
        self
    }

    /// The value called `name`.
    pub fn get(&self, name: &str) -> Option<&ParamValue> {
        self.0.get(name)
    }

    /// The integer called `name`. `None` if there is none, or if it does not fit `T`.
    pub fn integer<T: TryFrom<i64>>(&self, name: &str) -> Option<T> {
        match self.get(name)? {
            ParamValue::Integer(integer) => T::try_from(*integer).ok(),
            _ => None,
        }
    }

    /// The number called `name`, of whichever kind. `None` if there is none.
    pub fn float(&self, name: &str) -> Option<f64> {
        self.get(name)?.as_f64()
    }

    /// The boolean called `name`. `None` if there is none.
    pub fn boolean(&self, name: &str) -> Option<bool> {
        match self.get(name)? {
            ParamValue::Bool(is_true) => Some(*is_true),
            _ => None,
        }
    }

    /// The string called `name`. `None` if there is none.
    pub fn text(&self, name: &str) -> Option<&str> {
        match self.get(name)? {
            ParamValue::Text(text) => Some(text),
            _ => None,
        }
    }

    /// Each name with its value.
    pub fn iter(&self) -> impl ExactSizeIterator<Item = (&str, &ParamValue)> {
        self.0.iter().map(|(name, value)| (name.as_str(), value))
    }

    /// The names.
    pub fn names(&self) -> impl ExactSizeIterator<Item = &str> {
        self.0.keys().map(String::as_str)
    }

    /// Whether there are no values.
    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }
}

impl<N: Into<String>, V: Into<ParamValue>> FromIterator<(N, V)> for Params {
    fn from_iter<I: IntoIterator<Item = (N, V)>>(pairs: I) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name.into(), value.into())).collect())
    }
}

impl fmt::Display for Params {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let pairs: Vec<_> = self.iter().map(|(name, value)| format!("{name}={value}")).collect();
        f.pad(&printable(&pairs.join(" ")))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_kind_survives_json_and_differs_from_the_others() {
        let values: [ParamValue; 4] = [true.into(), 1.into(), 1.0.into(), "1".into()];
        let json = serde_json::to_string(&values).unwrap();
        assert_eq!(json, r#"[true,1,1.0,"1"]"#);
        assert_eq!(serde_json::from_str::<[ParamValue; 4]>(&json).unwrap(), values);
        assert!(values.windows(2).all(|pair| pair[0] < pair[1]));
    }

    #[test]
    fn a_value_of_another_kind_or_range_is_absent() {
        let params = Params::new().with("big", 300).with("name", "\x1b[2J");
        assert_eq!(params.integer::<u8>("big"), None);
        assert_eq!(params.boolean("big"), None);
        assert_eq!(params.float("big"), Some(300.0));
        assert_eq!(params.to_string(), r"big=300 name=\u{1b}[2J");
    }
}
