//! Results as text for a person. Every cell passes through `printable`.

mod api;
mod cache;
mod compiled;
pub(crate) mod fleet;
mod growing_table;
mod inventory;
mod selftest;
mod tuning;

use std::fmt::Display;
use std::time::Duration;

pub(crate) use api::{platforms, profile};
pub(crate) use cache::{explanation, records};
use comfy_table::{ContentArrangement, Table, presets};
pub(crate) use compiled::compiled;
use console::style;
use gpu_tuner::Space;
pub(crate) use growing_table::GrowingTable;
use hwid_core::text::{excerpt, printable};
pub(crate) use inventory::inventory;
pub(crate) use selftest::selftest;
use tuner_cache::{Query, StaticProgramShape};
pub(crate) use tuning::{outcome, sweep};

const WIDTH: u16 = 100;
const LONGEST_WIDE_CELL: usize = 60;

/// Aligned columns, whose cells wrap to keep within 100. An empty header is left out.
pub(crate) fn table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
    arranged(ContentArrangement::Dynamic, header, rows)
}

/// Like [`table`], but as wide as it has to be. With a column for each parameter, wrapping would break
/// their names.
fn wide_table(header: &[&str], rows: impl IntoIterator<Item = Vec<String>>) -> String {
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

fn pairs<const N: usize>(pairs: [(&str, String); N]) -> String {
    table(&[], pairs.map(|(label, value)| vec![label.into(), value]))
}

pub(crate) fn or_dash(value: Option<impl Display>) -> String {
    value.map_or("-".into(), |value| value.to_string())
}

pub(crate) fn time(nanoseconds: u64) -> String {
    format!("{:.2?}", Duration::from_nanos(nanoseconds))
}

/// Names a kernel, its problem and its device.
pub(crate) fn title(query: &Query, space: &Space) -> String {
    let problem = match space.fixed_size() {
        _ if !space.problem().is_empty() => format!(" at {}", space.problem()),
        Some(size) => format!(" over {}", StaticProgramShape::new(size)),
        None => String::new(),
    };
    let target = query.target();
    printable(&format!("{}{problem} on {} ({})", query.kernel(), target.name, target.api))
}
