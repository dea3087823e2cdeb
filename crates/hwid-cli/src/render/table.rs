//! Aligned columns. Every cell passes through `printable`.

use comfy_table::{ContentArrangement, Table, presets};
use console::style;
use hwid_core::text::{excerpt, printable};

const WIDTH: u16 = 100;
const LONGEST_WIDE_CELL: usize = 60;

/// Aligned columns, whose cells wrap to keep within 100. An empty header is left out.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    arranged(ContentArrangement::Dynamic, header, rows)
}

/// Like [`table`], but as wide as it has to be. With a column for each parameter, wrapping would break
/// their names.
pub(super) fn wide_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    let shorten =
        |row: Vec<String>| row.iter().map(|cell| excerpt(cell, LONGEST_WIDE_CELL)).collect();
    arranged(ContentArrangement::Disabled, header, rows.into_iter().map(shorten))
}

fn arranged(
    arrangement: ContentArrangement,
    header: &[&str],
    rows: impl IntoIterator<Item = Vec<String>>,
) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).set_content_arrangement(arrangement).set_width(WIDTH + 2);
    if !header.is_empty() {
        table.set_header(header.iter().copied());
    }
    table.add_rows(
        rows.into_iter().map(|row| row.iter().map(|cell| printable(cell)).collect::<Vec<_>>()),
    );
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    let text = table.trim_fmt();
    match text.split_once('\n') {
        Some((first, rest)) if !header.is_empty() => format!("{}\n{rest}", style(first).bold()),
        _ => text,
    }
}

/// Two columns: a label, and its value.
pub(super) fn pairs<const N: usize>(pairs: [(&str, String); N]) -> String {
    table(&[], pairs.map(|(label, value)| vec![label.into(), value]))
}
