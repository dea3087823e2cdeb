//! Reads a recording in CSV.

use gpu_tuner::{Recorded, Status};
use hwid_core::Params;

use super::{RESULT_COLUMNS, Row, not_built, timed};

/// A spreadsheet saves with whichever of these its language uses.
const SEPARATORS: [u8; 3] = *b",;\t";

/// A reader for `text`, and its header with the result columns in lower case.
fn open(text: &str) -> Result<(csv::Reader<&[u8]>, csv::StringRecord), String> {
    for separator in SEPARATORS {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).trim(csv::Trim::All).flexible(true);
        let mut reader = builder.from_reader(text.as_bytes());
        let known_spelling = |name| {
            RESULT_COLUMNS
                .into_iter()
                .find(|known| known.eq_ignore_ascii_case(name))
                .unwrap_or(name)
        };
        let header = reader.headers().map_err(|error| error.to_string())?;
        let header: csv::StringRecord = header.iter().map(known_spelling).collect();
        if header.iter().any(|name| name == "time_ms") {
            return Ok((reader, header));
        }
    }
    Err("its first line has no column `time_ms`, and it is no Kernel Tuner cache or T4 result either".into())
}

pub(super) fn rows(text: &str) -> Result<Vec<Row>, String> {
    let (mut reader, header) = open(text)?;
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
        if record.len() != header.len() {
            let (found, wanted) = (record.len(), header.len());
            return Err(format!("{place} has {found} cells, but the first line has {wanted}"));
        }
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
            _ => Err(format!(
                "`{column}` is `{text}`, which is no plain number of milliseconds such as 1.25"
            )),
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
