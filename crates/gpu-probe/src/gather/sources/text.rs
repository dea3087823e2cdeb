//! Reads values out of what files and tools print.

use hwid_core::text;
use serde_json::Value;

use crate::gather::host::HostReply;

/// A cell's text, unless it is one of the tools' many ways to say that there is no value.
pub(super) fn present(cell: &str) -> Option<&str> {
    let cell = cell.trim();
    let is_placeholder = cell.starts_with('[')
        || matches!(cell, "" | "N/A" | "Insufficient Permissions" | "Not Supported");
    if is_placeholder { None } else { Some(cell) }
}

pub(super) fn text_of(value: &Value) -> Option<&str> {
    present(value.as_str()?)
}

pub(super) fn hex<T: TryFrom<u64>>(text: &str) -> Option<T> {
    u64::from_str_radix(text.trim_start_matches("0x"), 16).ok()?.try_into().ok()
}

/// The value on the line that starts with `key` and then `separator`.
pub(super) fn field<'a>(text: &'a str, key: &str, separator: char) -> Option<&'a str> {
    let mut pairs = text.lines().filter_map(|line| line.split_once(separator));
    pairs.find(|(name, _)| name.trim() == key).and_then(|(_, value)| present(value))
}

/// Bytes in `amount` of `unit`. Tools write `MB` and `GB` for MiB and GiB. Never 0.
pub(super) fn bytes(amount: f64, unit: &str) -> Option<u64> {
    let shift = match unit.trim() {
        "B" => 0,
        "kB" | "KB" => 10,
        "MB" | "MiB" => 20,
        "GB" | "GiB" => 30,
        _ => return None,
    };
    let bytes = amount * f64::from(1 << shift);
    if (1.0..1e18).contains(&bytes) { Some(bytes as u64) } else { None }
}

/// The first JSON document that starts a line. Tools print warnings before and after it.
pub(crate) fn find_json(text: &str) -> Option<Value> {
    // Each attempt may read to the end, so without a bound the time could be quadratic.
    const MOST_ATTEMPTS: usize = 16;

    let brackets = text.match_indices(['{', '[']).map(|(at, _)| at);
    let line_starts = brackets.filter(|&at| at == 0 || text[..at].ends_with('\n'));
    for start in line_starts.take(MOST_ATTEMPTS) {
        let mut documents = serde_json::Deserializer::from_str(&text[start..]).into_iter();
        if let Some(Ok(json)) = documents.next() {
            return Some(json);
        }
    }
    None
}

pub(crate) fn to_json(value: &impl serde::Serialize) -> String {
    // Should this ever fail, the empty text is reported as an unreadable reply.
    serde_json::to_string(value).unwrap_or_default()
}

/// What a tool said when it should have answered.
pub(crate) fn describe_failure(reply: &HostReply) -> String {
    let words: Vec<_> =
        reply.text.split_whitespace().chain(reply.stderr.split_whitespace()).take(100).collect();
    let said =
        if words.is_empty() { "no output".into() } else { text::excerpt(&words.join(" "), 200) };
    format!("exit {}: {said}", reply.exit)
}
