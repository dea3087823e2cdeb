//! Reads a recording in CSV.

use crate::replay::searching::RecordedTrial;
use std::collections::HashSet;
use std::io::Read;

use gpu_tuner::Status;
use hwid_core::Params;

use super::ration::Ration;
use super::{RESULT_COLUMNS, Receive, Row, not_built, timed};
use crate::trials::as_cell;

/// A spreadsheet saves with whichever of these its language uses.
const SEPARATORS: [u8; 3] = *b",;\t";

/// A reader for `text`, and its header with the result columns in lower case.
fn open(
    text: &str,
    ration: &Ration,
) -> Result<(csv::Reader<impl Read>, csv::StringRecord), String> {
    for separator in SEPARATORS {
        let mut builder = csv::ReaderBuilder::new();
        builder.delimiter(separator).trim(csv::Trim::Headers).flexible(true);
        ration.renew();
        let mut reader = builder.from_reader(ration.apply_to(text.as_bytes()));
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

pub(super) fn read(text: &str, receive: Receive) -> Result<(), String> {
    let ration = Ration::new();
    let (mut reader, header) = open(text, &ration)?;
    let mut names = HashSet::new();
    if let Some(name) = header.iter().find(|name| !name.is_empty() && !names.insert(*name)) {
        return Err(format!("it has two columns named `{name}`"));
    }

    let mut record = csv::StringRecord::new();
    while reader.read_record(&mut record).map_err(|error| error.to_string())? {
        ration.renew();
        // A spreadsheet leaves such lines below a table.
        if record.iter().all(|cell| cell.trim().is_empty()) {
            continue;
        }
        let place = format!("line {}", record.position().map_or(0, csv::Position::line));
        if record.len() != header.len() {
            let (found, wanted) = (record.len(), header.len());
            return Err(format!("{place} has {found} cells, but the first line has {wanted}"));
        }
        let cells = || header.iter().zip(&record);
        let cell = |wanted: &str| {
            cells().find(|(name, _)| *name == wanted).map_or("", |(_, cell)| cell.trim())
        };
        let result = result(cell).map_err(|cause| format!("{place}: {cause}"))?;
        let values: Params = cells().filter(|(name, _)| !RESULT_COLUMNS.contains(name)).collect();
        receive(Row { place, values, result, spell: as_cell })?;
    }
    Ok(())
}

/// `cell` gives the text in a column, which is empty if there is no such column.
fn result<'a>(cell: impl Fn(&str) -> &'a str) -> Result<RecordedTrial, String> {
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
        "" if cell("time_ms").is_empty() => RecordedTrial::ended(Status::Failed),
        "ok" if cell("time_ms").is_empty() && !cell("value").is_empty() => {
            return Err(
                "its `value` is a metric that is no time, and only times can be replayed".into()
            );
        }
        "ok" | "" => timed(number("time_ms")?.ok_or("it is `ok`, but has no `time_ms`")?, &[])?,
        "compile" => not_built(),
        "runtime" => RecordedTrial::ended(Status::Failed),
        _ => return Err(format!("`status` is `{status}`, and not `ok`, `compile` or `runtime`")),
    };
    recorded.compile_ms = number("compile_ms")?;
    recorded.std_ms = number("std_ms")?;
    Ok(recorded)
}
