//! JSON as benchmark tools write it.
//!
//! A tree of a whole document takes up to forty times the memory of its text. So a value stays
//! text until a reader asks for it, and is then taken apart by one level.

use std::collections::BTreeMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::value::RawValue;

/// Python and Google Benchmark write these words as numbers, although JSON has no such numbers.
const NON_FINITE_WORDS: [&str; 4] = ["-Infinity", "Infinity", "-NaN", "NaN"];
/// The most elements or members of one value. A baseline could not hold so many benchmarks.
const MOST_PARTS: usize = 500_000;

/// The text of one well-formed value.
#[derive(Clone, Copy)]
pub(super) struct Json<'a>(&'a str);

/// The members of an object.
#[derive(Default)]
pub(super) struct JsonObject<'a>(BTreeMap<String, Json<'a>>);

impl<'a> Json<'a> {
    /// Reads a number that is not finite as null, for which it rewrites `text`. One in a figure
    /// that the gate does not use then does no harm, and one in a result is refused by name.
    pub(super) fn parse(text: &'a mut String) -> serde_json::Result<Self> {
        if let Err(error) = serde_json::from_str::<&RawValue>(text) {
            if !text.trim_start().starts_with(['{', '[']) {
                return Err(error);
            }
            let nulled = with_nulls(text);
            serde_json::from_str::<&RawValue>(&nulled)?;
            *text = nulled;
        }
        Ok(Self(text.trim()))
    }

    pub(super) fn try_to<T: Deserialize<'a>>(self) -> serde_json::Result<T> {
        serde_json::from_str(self.0)
    }

    pub(super) fn to<T: Deserialize<'a>>(self) -> Option<T> {
        self.try_to().ok()
    }

    pub(super) fn text(self) -> Option<String> {
        self.to()
    }

    pub(super) fn number(self) -> Option<f64> {
        self.to()
    }

    /// A figure that is absent, null or no number is NaN, which the check of results refuses.
    pub(super) fn figure(self) -> f64 {
        self.number().unwrap_or(f64::NAN)
    }

    pub(super) fn is_true(self) -> bool {
        self.0 == "true"
    }

    pub(super) fn is_null(self) -> bool {
        self.0 == "null"
    }

    pub(super) fn is_array(self) -> bool {
        self.0.starts_with('[')
    }

    /// Anything but an array has none.
    pub(super) fn elements(self) -> Result<Vec<Self>, String> {
        if !self.is_array() {
            return Ok(Vec::new());
        }
        let elements = serde_json::Deserializer::from_str(self.0).deserialize_seq(Elements);
        elements.map_err(|_| format!("it has an array of more than {MOST_PARTS} entries"))
    }

    /// Anything but an object has no members. Nor has one that is too large to be part of results.
    pub(super) fn object(self) -> JsonObject<'a> {
        serde_json::Deserializer::from_str(self.0).deserialize_map(Members).unwrap_or_default()
    }

    /// Null if there is no such member.
    pub(super) fn get(self, key: &str) -> Self {
        self.object().get(key)
    }
}

/// A string displays without its quotes.
impl fmt::Display for Json<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.text().as_deref().unwrap_or(self.0))
    }
}

impl<'a> JsonObject<'a> {
    /// Null if there is no such member.
    pub(super) fn get(&self, key: &str) -> Json<'a> {
        self.0.get(key).copied().unwrap_or(Json("null"))
    }

    pub(super) fn has(&self, key: &str) -> bool {
        self.0.contains_key(key)
    }

    /// In the order of their keys.
    pub(super) fn members(&self) -> impl Iterator<Item = (&String, Json<'a>)> {
        self.0.iter().map(|(key, &value)| (key, value))
    }

    /// For an object of parameters, such as `/n=1024/type=f16`.
    pub(super) fn as_suffix(&self) -> String {
        self.members().map(|(parameter, value)| format!("/{parameter}={value}")).collect()
    }
}

struct Elements;

impl<'a> Visitor<'a> for Elements {
    type Value = Vec<Json<'a>>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an array")
    }

    fn visit_seq<A: SeqAccess<'a>>(self, mut array: A) -> Result<Self::Value, A::Error> {
        let mut elements = Vec::new();
        while let Some(element) = array.next_element::<&RawValue>()? {
            if elements.len() == MOST_PARTS {
                return Err(A::Error::custom("too many elements"));
            }
            elements.push(Json(element.get()));
        }
        Ok(elements)
    }
}

struct Members;

impl<'a> Visitor<'a> for Members {
    type Value = JsonObject<'a>;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("an object")
    }

    fn visit_map<A: MapAccess<'a>>(self, mut object: A) -> Result<Self::Value, A::Error> {
        let mut members = BTreeMap::new();
        while let Some((key, value)) = object.next_entry::<String, &RawValue>()? {
            if members.len() == MOST_PARTS {
                return Err(A::Error::custom("too many members"));
            }
            members.insert(key, Json(value.get()));
        }
        Ok(JsonObject(members))
    }
}

fn with_nulls(text: &str) -> String {
    let mut nulled = String::with_capacity(text.len());
    let mut rest = text;
    let (mut is_in_string, mut is_escaped) = (false, false);
    while let Some(next) = rest.chars().next() {
        if !is_in_string
            && let Some(after) = NON_FINITE_WORDS.iter().find_map(|word| rest.strip_prefix(word))
        {
            nulled.push_str("null");
            rest = after;
            continue;
        }
        if next == '"' && !is_escaped {
            is_in_string = !is_in_string;
        }
        is_escaped = next == '\\' && !is_escaped;
        nulled.push(next);
        rest = &rest[next.len_utf8()..];
    }
    nulled
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_numbers_become_null() {
        let mut text = r#"{"is \"NaN\" \\": [NaN, -Infinity, "Infinity"]}"#.to_owned();
        let array = Json::parse(&mut text).unwrap().get(r#"is "NaN" \"#);
        assert_eq!(array.to_string(), r#"[null, null, "Infinity"]"#);
    }
}
