//! A report as text and as Markdown.

use std::fmt;

use comfy_table::{CellAlignment, Table, presets};
use hwid_core::text::count;

use crate::report::{BenchmarkRow, Report, Verdict};
use crate::unit::to_digits;
use crate::words::inert;

/// The verdicts that are news, the gravest first. Markdown folds the others away.
const CHANGES: [Verdict; 4] =
    [Verdict::Regressed, Verdict::Missing, Verdict::Inconclusive, Verdict::Improved];
const OTHERS: [Verdict; 2] = [Verdict::Ok, Verdict::New];

#[derive(Clone, Copy, PartialEq)]
enum ReportColumn {
    Benchmark,
    Baseline,
    Result,
    Change,
    Tolerance,
    Noise,
    Verdict,
}

impl ReportColumn {
    fn heading(self) -> &'static str {
        match self {
            Self::Benchmark => "benchmark",
            Self::Baseline => "baseline",
            Self::Result => "result",
            Self::Change => "change",
            Self::Tolerance => "tolerance",
            Self::Noise => "noise margin",
            Self::Verdict => "verdict",
        }
    }

    fn is_numeric(self) -> bool {
        !matches!(self, Self::Benchmark | Self::Verdict)
    }

    fn cell(self, comparison: &BenchmarkRow) -> String {
        let figure = |value: f64| format!("{} {}", to_digits(value, 4), comparison.unit);
        let percent = |fraction: f64, digits| format!("{}%", to_digits(fraction * 100.0, digits));
        let text = match self {
            Self::Benchmark => Some(comparison.name.clone()),
            Self::Baseline => comparison.baseline.map(figure),
            Self::Result => comparison.value.map(figure),
            Self::Change => comparison.change.map(|change| format!("{:+.1}%", change * 100.0)),
            Self::Tolerance => comparison.tolerance.map(|tolerance| percent(tolerance, 4)),
            Self::Noise => comparison.noise_margin.map(|margin| format!("{:.1}%", margin * 100.0)),
            Self::Verdict => Some(match comparison.runs_needed {
                Some(runs) => format!("{}: {runs} runs would settle it", comparison.verdict),
                None => comparison.verdict.to_string(),
            }),
        };
        inert(text.as_deref().unwrap_or("-"))
    }
}

impl Report {
    /// The report for a pull request's summary: the outcome, the benchmarks that changed, and the
    /// notes, with all other benchmarks folded away. Names cannot add links, mentions, HTML or
    /// columns.
    pub fn to_markdown(&self) -> String {
        let mut paragraphs = vec![format!("**{}**", literal(&self.summary()))];
        let changes = self.with_verdicts(&CHANGES);
        if !changes.is_empty() {
            paragraphs.push(self.markdown_table(&changes));
        }
        if !self.notes.is_empty() {
            let items: Vec<_> =
                self.notes.iter().map(|note| format!("- {}", literal(&inert(note)))).collect();
            paragraphs.push(items.join("\n"));
        }
        let others = self.with_verdicts(&OTHERS);
        if !others.is_empty() {
            let noun = if changes.is_empty() { "benchmark" } else { "other benchmark" };
            paragraphs.push(format!("<details><summary>{}</summary>", count(others.len(), noun)));
            paragraphs.push(self.markdown_table(&others));
            paragraphs.push("</details>".into());
        }
        paragraphs.join("\n\n")
    }

    /// In the order of `verdicts`.
    fn with_verdicts(&self, verdicts: &[Verdict]) -> Vec<&BenchmarkRow> {
        let mut chosen = Vec::new();
        for &verdict in verdicts {
            chosen.extend(self.benchmarks.iter().filter(|each| each.verdict == verdict));
        }
        chosen
    }

    fn markdown_table(&self, comparisons: &[&BenchmarkRow]) -> String {
        let columns = self.columns();
        let row = |cell: &dyn Fn(ReportColumn) -> String| {
            let cells: Vec<_> = columns.iter().map(|&column| cell(column)).collect();
            format!("| {} |", cells.join(" | "))
        };
        let mut rows = vec![
            row(&|column| column.heading().into()),
            row(&|column| if column.is_numeric() { "---:" } else { "---" }.into()),
        ];
        for comparison in comparisons {
            rows.push(row(&|column| literal(&column.cell(comparison))));
        }
        rows.join("\n")
    }

    fn columns(&self) -> Vec<ReportColumn> {
        use ReportColumn::{Baseline, Benchmark, Change, Noise, Result, Tolerance, Verdict};
        let mut columns = vec![Benchmark, Baseline, Result, Change, Tolerance, Noise, Verdict];
        if self.benchmarks.iter().all(|benchmark| benchmark.noise_margin.is_none()) {
            columns.retain(|&column| column != Noise);
        }
        columns
    }

    fn summary(&self) -> String {
        let subject = if self.key.is_empty() { "head against base" } else { &self.key };
        let outcome = match (self.updated, self.passed) {
            (true, _) => "recorded",
            (false, true) => "passed",
            (false, false) => "failed",
        };
        let mut summary = format!("{}: {outcome}", inert(subject));
        for verdict in CHANGES.into_iter().chain(OTHERS) {
            let count = self.count(verdict);
            if count > 0 {
                summary += &format!(", {count} {verdict}");
            }
        }
        if self.runs > 1 {
            summary += &format!(", in {} runs", self.runs);
        }
        summary
    }
}

impl fmt::Display for Report {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let columns = self.columns();
        let mut table = Table::new();
        table.load_style(presets::NOTHING);
        table.set_header(columns.iter().map(|column| column.heading()));
        for comparison in &self.benchmarks {
            table.add_row(columns.iter().map(|column| column.cell(comparison)));
        }
        for (drawn, column) in table.column_iter_mut().zip(&columns) {
            let side = if column.is_numeric() { CellAlignment::Right } else { CellAlignment::Left };
            drawn.set_padding((0, 2)).set_cell_alignment(side);
        }
        write!(f, "{}\n\n{}", table.trim_fmt(), self.summary())?;
        self.notes.iter().try_for_each(|note| write!(f, "\nnote: {}", inert(note)))
    }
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
