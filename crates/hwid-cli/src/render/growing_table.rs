//! A table that is printed before all of its rows are known.

use console::{measure_text_width, style};
use hwid_core::text::printable;

/// A longer cell pushes its own row out of line, and no other.
const WIDEST_COLUMN: usize = 120;

/// Each column is as wide as its widest cell so far.
pub(crate) struct GrowingTable {
    /// `None` once it has been printed.
    header: Option<Vec<String>>,
    widths: Vec<usize>,
}

impl GrowingTable {
    pub(crate) fn new(header: &[&str]) -> Self {
        Self {
            header: Some(header.iter().map(|&heading| heading.into()).collect()),
            widths: header.iter().map(|heading| heading.len()).collect(),
        }
    }

    /// A line for each of `rows`, after the header the first time.
    pub(crate) fn lines(&mut self, rows: impl IntoIterator<Item = Vec<String>>) -> String {
        let escape = |row: Vec<String>| row.iter().map(|cell| printable(cell)).collect();
        let rows: Vec<Vec<String>> = rows.into_iter().map(escape).collect();
        for row in &rows {
            for (width, cell) in self.widths.iter_mut().zip(row) {
                *width = measure_text_width(cell).min(WIDEST_COLUMN).max(*width);
            }
        }
        let mut text = String::new();
        if let Some(header) = self.header.take() {
            text += &format!("{}\n", style(self.line(&header)).bold());
        }
        for row in &rows {
            text += &self.line(row);
            text.push('\n');
        }
        text
    }

    fn line(&self, cells: &[String]) -> String {
        let mut line = String::new();
        for (cell, width) in cells.iter().zip(&self.widths) {
            line += cell;
            line += &" ".repeat(width.saturating_sub(measure_text_width(cell)) + 2);
        }
        line.trim_end().into()
    }
}
