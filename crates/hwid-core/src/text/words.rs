//! The parts of messages that every crate spells alike.

use super::printable;

/// `message` on one line, after the line and column of byte `offset` in `text` if there is one.
///
/// ```
/// let message = hwid_core::text::locate("a = 1\nb = ?", Some(10), "no value");
/// assert_eq!(message, "line 2, column 5: no value");
/// ```
pub fn locate(text: &str, offset: Option<usize>, message: &str) -> String {
    let message = excerpt(&message.trim().replace('\n', "; "), 500);
    let Some(before) = offset.and_then(|offset| text.get(..offset)) else { return message };
    let column = before.chars().rev().take_while(|&c| c != '\n').count() + 1;
    format!("line {}, column {column}: {message}", before.matches('\n').count() + 1)
}

/// The first `limit` characters of `text`, made [`printable`], with `…` if there were more.
pub fn excerpt(text: &str, limit: usize) -> String {
    match text.char_indices().nth(limit) {
        Some((end, _)) => printable(&text[..end]) + "…",
        None => printable(text),
    }
}

/// The words of compiler options: split at white space, except within double quotes.
pub fn options(options: &str) -> impl Iterator<Item = &str> {
    let mut is_quoted = false;
    let words = options.split(move |c: char| {
        is_quoted ^= c == '"';
        c.is_ascii_whitespace() && !is_quoted
    });
    words.filter(|word| !word.is_empty())
}

/// A size in GiB, or in a smaller binary unit below one GiB.
///
/// ```
/// assert_eq!(hwid_core::text::memory(81559 << 20), "79.6 GiB");
/// ```
pub fn memory(bytes: u64) -> String {
    const KIB: u64 = 1 << 10;
    const MIB: u64 = 1 << 20;
    const GIB: u64 = 1 << 30;
    match bytes {
        ..KIB => format!("{bytes} bytes"),
        KIB..MIB => format!("{} KiB", bytes / KIB),
        MIB..GIB => format!("{} MiB", bytes / MIB),
        GIB.. => format!("{:.1} GiB", bytes as f64 / GIB as f64),
    }
}

/// A number and its noun, such as `1 GPU` or `2 GPUs`. The plural only adds an `s`.
pub fn count(number: usize, noun: &str) -> String {
    format!("{number} {noun}{}", if number == 1 { "" } else { "s" })
}
