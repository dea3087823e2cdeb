//! JSON as benchmark tools write it.

use serde_json::Value;

/// Python and Google Benchmark write these words as numbers, although JSON has no such numbers.
const NON_FINITE_WORDS: [&str; 4] = ["-Infinity", "Infinity", "-NaN", "NaN"];

/// Reads a number that is not finite as null. One in a figure that the gate does not use then does
/// no harm, and one in a result is refused with its benchmark's name.
pub(super) fn parse(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str(&with_nulls(text))
}

/// A figure that is absent, null or no number is NaN, which the check of results refuses.
pub(super) fn figure(value: &Value) -> f64 {
    value.as_f64().unwrap_or(f64::NAN)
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
        let parsed = parse(r#"{"is \"NaN\" \\": [NaN, -Infinity, "Infinity"]}"#).unwrap();
        assert_eq!(parsed, serde_json::json!({ "is \"NaN\" \\": [null, null, "Infinity"] }));
    }
}
