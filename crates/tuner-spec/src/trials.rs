//! Trials as CSV, in the columns that a replay reads.

use std::io::{self, Write};

use gpu_tuner::{Status, Trial};
use hwid_core::ParamValue;
use tuner_cache::Metric;
use tuner_space::Space;

use crate::replay::{RESULT_COLUMNS, SIZE_COLUMNS};

/// A spreadsheet runs a cell that starts with one of these, even in quotes.
const FORMULA_STARTS: [char; 8] = ['=', '+', '-', '@', '＝', '＋', '－', '＠'];

/// Writes one row for each trial, after a header.
///
/// There is a column for each parameter of `space`, and `wg_x`, `wg_y` and `wg_z` if it searches
/// the size. Then come `time_ms`, `status`, `compile_ms` and `std_ms`, each empty where it is
/// unknown. The status is `ok`, `compile` for a failed build, or `runtime` for any other failure.
/// Text that a spreadsheet would take for a formula gets an apostrophe in front.
///
/// # Errors
///
/// The writer's own.
pub fn write_trials(writer: impl Write, space: &Space, trials: &[Trial]) -> io::Result<()> {
    write_sweep_trials(writer, &[], &[(space, trials)], None)
}

/// Like [`write_trials`], for the searches of a [`Sweep`](crate::Sweep). The first columns are the
/// [`swept`](crate::Sweep::swept) figures of each one's problem. Trials that have a `metric` have no
/// time, and get a column `value` in its unit.
///
/// # Errors
///
/// The writer's own.
pub fn write_sweep_trials(
    writer: impl Write,
    swept: &[String],
    searches: &[(&Space, &[Trial])],
    metric: Option<&Metric>,
) -> io::Result<()> {
    let Some((first, _)) = searches.first() else { return Ok(()) };
    let mut table = csv::Writer::from_writer(writer);
    let size_columns = if first.searches_size() { &SIZE_COLUMNS[..] } else { &[] };
    let names = || first.params().map(|(name, _)| name);
    let header = swept.iter().map(String::as_str).chain(names());
    let header = header.chain(size_columns.iter().copied()).chain(metric.map(|_| "value"));
    table.write_record(header.chain(RESULT_COLUMNS))?;

    let milliseconds =
        |ns: Option<u64>| ns.map(|ns| (ns as f64 / 1e6).to_string()).unwrap_or_default();
    let rows =
        searches.iter().flat_map(|(space, trials)| trials.iter().map(move |trial| (space, trial)));
    for (space, trial) in rows {
        let configuration = &trial.configuration;
        let mut row = Vec::new();
        for name in swept {
            row.push(space.problem().get(name).map(as_cell).unwrap_or_default());
        }
        for name in names() {
            row.push(configuration.params.get(name).map(as_cell).unwrap_or_default());
        }
        let lengths = configuration.workgroup_size.get();
        row.extend(lengths[..size_columns.len()].iter().map(u32::to_string));
        if let Some(metric) = metric {
            row.push(trial.metric.map(|score| metric.value(score).to_string()).unwrap_or_default());
        }
        let status = match trial.status {
            Status::Ok => "ok",
            _ if trial.failed_to_build => "compile",
            _ => "runtime",
        };
        row.push(milliseconds(trial.median_ns));
        row.push(status.into());
        row.push(milliseconds(trial.build_ns));
        row.push(milliseconds(trial.spread_ns));
        table.write_record(row)?;
    }
    table.flush()
}

/// Whether a file that begins with `start` is one that [`write_trials`] wrote.
#[doc(hidden)]
pub fn is_table_of_trials(start: &str) -> bool {
    start.lines().next().is_some_and(|header| header.ends_with(&RESULT_COLUMNS.join(",")))
}

/// Text that has apostrophes before a formula gets one more, so that no two values share a cell.
pub(crate) fn as_cell(value: &ParamValue) -> String {
    let is_padding = |c: char| c == '\'' || c.is_whitespace();
    match value {
        ParamValue::Text(text)
            if text.trim_start_matches(is_padding).starts_with(FORMULA_STARTS) =>
        {
            format!("'{text}")
        }
        _ => value.to_string(),
    }
}
