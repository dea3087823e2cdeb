//! Makes text that comes from devices, tools and clusters safe to show.

mod reading;
mod words;

// The other hwid crates read their files and write their messages with these.
#[doc(hidden)]
pub use crate::naming::without_versions;
#[doc(hidden)]
pub use reading::{check_few_values, decoded, read, read_source};
#[doc(hidden)]
pub use words::{count, excerpt, locate, memory, options};

/// `text` with control characters, line breaks and direction overrides escaped, so that it stays
/// one line of text in a terminal or a report.
///
/// ```
/// assert_eq!(hwid_core::text::printable("GPU\x1b[2J\n"), r"GPU\u{1b}[2J\n");
/// ```
pub fn printable(text: &str) -> String {
    // Nearly all text is plain ASCII, which is far quicker to copy whole.
    if text.bytes().all(|byte| matches!(byte, b' '..=b'~')) {
        return text.into();
    }
    let mut safe = String::with_capacity(text.len());
    for c in text.chars() {
        if is_unprintable(c) {
            safe.extend(c.escape_default());
        } else {
            safe.push(c);
        }
    }
    safe
}

/// Whether [`printable`] escapes `c`.
#[doc(hidden)]
pub fn is_unprintable(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}
