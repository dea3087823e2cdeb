//! A report as text and as Markdown.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use hwid_core::text::printable;

use crate::{Comparison, Report, Verdict};

const HEADER: [&str; 6] = ["benchmark", "baseline", "result", "change", "tolerance", "verdict"];

impl Report {
    /// The report for a pull request's summary. Names cannot add links, mentions, HTML or columns.
    pub fn to_markdown(&self) -> String {
        let mut text = format!(
            "**{}**\n\n| {} |\n| --- | ---: | ---: | ---: | ---: | --- |\n",
            literal(&self.summary()),
            HEADER.join(" | ")
        );
        for comparison in &self.benchmarks {
            text += &format!("| {} |\n", cells(comparison).map(|cell| literal(&cell)).join(" | "));
        }
        for note in &self.notes {
            text += &format!("\n- {}", literal(&printable(note)));
        }
        text.trim_end().into()
    }

    fn summary(&self) -> String {
        use Verdict::{Improved, Missing, New, Ok, Regressed};
        let counts = [Regressed, Missing, Improved, Ok, New].into_iter().filter_map(|verdict| {
            let count =
                self.benchmarks.iter().filter(|benchmark| benchmark.verdict == verdict).count();
            (count > 0).then(|| format!(", {count} {verdict}"))
        });
        let outcome = match (self.updated, self.passed) {
            (true, _) => "recorded",
            (false, true) => "passed",
            (false, false) => "failed",
        };
        format!("{}: {outcome}{}", printable(&self.key), counts.collect::<String>())
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut table = Table::new();
        table
            .load_style(presets::NOTHING)
            .set_header(HEADER)
            .add_rows(self.benchmarks.iter().map(cells));
        for (index, column) in table.column_iter_mut().enumerate() {
            column.set_padding((0, 2)).set_cell_alignment(if (1..5).contains(&index) {
                CellAlignment::Right
            } else {
                CellAlignment::Left
            });
        }
        write!(f, "{}\n\n{}", table.trim_fmt(), self.summary())?;
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {}", printable(note)))
    }
}

fn cells(comparison: &Comparison) -> [String; 6] {
    let figure = |value: Option<f64>| {
        value.map(|value| format!("{} {}", four_digits(value), comparison.unit))
    };
    [
        Some(comparison.name.clone()),
        figure(comparison.baseline),
        figure(comparison.value),
        comparison.change.map(|change| format!("{:+.1}%", change * 100.0)),
        comparison.tolerance.map(|tolerance| format!("{}%", four_digits(tolerance * 100.0))),
        Some(comparison.verdict.to_string()),
    ]
    .map(|cell| printable(cell.as_deref().unwrap_or("-")))
}

fn four_digits(value: f64) -> f64 {
    format!("{value:.3e}").parse().unwrap_or(value)
}

fn literal(text: &str) -> String {
    let escape = |c: char| match c {
        '<' => "&lt;".into(),
        '>' => "&gt;".into(),
        '&' => "&amp;".into(),
        '\\' | '`' | '*' | '_' | '[' | ']' | '|' | '~' | '$' | '!' => format!("\\{c}"),
        // GitHub finds mentions and issue numbers after unescaping, so part them with a zero-width
        // space.
        '@' | '#' => format!("{c}&#8203;"),
        c => c.to_string(),
    };
    text.chars()
        .map(escape)
        .collect::<String>()
        .replace("://", ":&#8203;//")
        .replace("www.", "www&#8203;.")
}
