//! Reads a recording in CSV.

use gpu_tuner::{Recorded, Status};
use hwid_core::Params;

use super::{RESULT_COLUMNS, Row, not_built, timed};

pub(super) fn rows(text: &str) -> Result<Vec<Row>, String> {
    let mut reader = csv::ReaderBuilder::new().trim(csv::Trim::All).from_reader(text.as_bytes());
    let header = reader.headers().map_err(|error| error.to_string())?.clone();
    if !header.iter().any(|name| name == "time_ms") {
        return Err(
            "its first line has no `time_ms` among columns that are separated by commas, and it \
             is no Kernel Tuner cache or T4 result either"
                .into(),
        );
    }
    let mut names = header.iter().enumerate().filter(|(_, name)| !name.is_empty());
    if let Some((_, name)) =
        names.find(|(at, name)| header.iter().take(*at).any(|other| other == *name))
    {
        return Err(format!("it has two columns named `{name}`"));
    }

    let mut rows = Vec::new();
    for record in reader.records() {
        let record = record.map_err(|error| error.to_string())?;
        // A spreadsheet leaves such lines below a table.
        if record.iter().all(str::is_empty) {
            continue;
        }
        let place = format!("line {}", record.position().map_or(0, csv::Position::line));
        let cells = || header.iter().zip(&record);
        let cell =
            |wanted: &str| cells().find(|(name, _)| *name == wanted).map_or("", |(_, cell)| cell);
        let result = result(cell).map_err(|cause| format!("{place}: {cause}"))?;
        let values: Params = cells().filter(|(name, _)| !RESULT_COLUMNS.contains(name)).collect();
        rows.push(Row { place, values, result });
    }
    Ok(rows)
}

/// `cell` gives the text in a column, which is empty if there is no such column.
fn result<'a>(cell: impl Fn(&str) -> &'a str) -> Result<Recorded, String> {
    let number = |column: &str| match cell(column) {
        "" => Ok(None),
        text => match text.parse::<f64>() {
            Ok(number) if number.is_finite() && number >= 0.0 => Ok(Some(number)),
            _ => Err(format!("`{column}` is `{text}`, which is no number of milliseconds")),
        },
    };
    let status = cell("status").to_ascii_lowercase();
    let mut recorded = match status.as_str() {
        "" if cell("time_ms").is_empty() => Recorded::ended(Status::Failed),
        "ok" | "" => timed(number("time_ms")?.ok_or("it is `ok`, but has no `time_ms`")?, &[])?,
        "compile" => not_built(),
        "runtime" => Recorded::ended(Status::Failed),
        _ => return Err(format!("`status` is `{status}`, and not `ok`, `compile` or `runtime`")),
    };
    recorded.compile_ms = number("compile_ms")?;
    recorded.std_ms = number("std_ms")?;
    Ok(recorded)
}
