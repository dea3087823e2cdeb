//! Keeps the TOML that is written safe to print. TOML lets a string hold many control characters raw.

use std::ops::Range;

use hwid_core::text::is_unprintable;
use toml::Spanned;
use toml::de::{DeTable, DeValue};

type Edits = Vec<(Range<usize>, String)>;

/// `document` with every string and key that has such a character on one line, in escapes.
pub(crate) fn escape_controls(mut document: String) -> String {
    let has_long_string = document.contains("\"\"\"") || document.contains("'''");
    if !has_long_string && !document.contains(|c| c != '\n' && is_unprintable(c)) {
        return document;
    }
    let mut edits = Edits::new();
    if let Ok(table) = DeTable::parse(&document) {
        visit_table(table.get_ref(), &mut edits);
    }
    edits.sort_by_key(|(span, _)| span.start);
    for (span, escaped) in edits.into_iter().rev() {
        document.replace_range(span, &escaped);
    }
    document
}

fn visit_table(table: &DeTable, edits: &mut Edits) {
    for (key, value) in table {
        visit_text(key.get_ref(), key.span(), edits);
        visit_value(value, edits);
    }
}

fn visit_value(value: &Spanned<DeValue>, edits: &mut Edits) {
    match value.get_ref() {
        DeValue::String(text) => visit_text(text, value.span(), edits),
        DeValue::Table(table) => visit_table(table, edits),
        DeValue::Array(items) => items.iter().for_each(|item| visit_value(item, edits)),
        _ => {}
    }
}

fn visit_text(text: &str, span: Range<usize>, edits: &mut Edits) {
    if !text.contains(is_unprintable) {
        return;
    }
    let mut escaped = String::new();
    for c in text.chars() {
        if is_unprintable(c) || c == '"' || c == '\\' {
            escaped += &format!("\\u{:04X}", u32::from(c));
        } else {
            escaped.push(c);
        }
    }
    edits.push((span, format!("\"{escaped}\"")));
}
