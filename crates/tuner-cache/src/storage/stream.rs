//! Reads a file of many records one record at a time. A whole TOML document takes 25 times its size
//! to parse.

use std::io::{BufRead, BufReader, Read};

use hwid_core::text;
use serde::Deserialize;
use serde::de::IgnoredAny;

use crate::storage::format::{self, MAX_RECORD_BYTES, StoredRecord};
use crate::{CacheError, Record};

/// The most text from one `[[record]]` line to the next, with any comments.
const MAX_PART_BYTES: usize = 1 << 20;
/// A character can grow to six when it is written, so a shorter part cannot be too large a record.
const SURELY_SMALL_PART: usize = MAX_RECORD_BYTES / 8;

/// The lines before the first `[[record]]`, or from one to the next. Each is TOML by itself.
#[derive(Deserialize)]
struct Part {
    #[serde(default)]
    record: Vec<StoredRecord>,
    end: Option<IgnoredAny>,
}

/// Gives `receive` each record. If this fails, what it has received must be thrown away.
pub(crate) fn read_records(
    file: impl Read,
    mut receive: impl FnMut(Record),
) -> Result<(), CacheError> {
    let mut lines = BufReader::new(hwid_core::text::decoded(file));
    let (mut part, mut first_line) = (String::new(), 1);
    let (mut is_header, mut header_has_end) = (true, false);
    loop {
        let part_len = part.len();
        let read = lines.by_ref().take(MAX_PART_BYTES as u64).read_line(&mut part);
        let is_at_end = matches!(read, Ok(0));
        let is_broken = read.is_err() || part.len() > MAX_PART_BYTES;
        if !is_broken && !is_at_end && !begins_record(&part[part_len..]) {
            continue;
        }
        let whole = &part[..part_len];
        if is_header && (read.is_ok() || !whole.is_empty()) {
            format::check_version(whole)?;
        }
        if is_broken {
            let cause = match read {
                Ok(_) => format!("a record is limited to {MAX_RECORD_BYTES} bytes"),
                Err(error) => error.to_string(),
            };
            return Err(at_line(first_line, cause));
        }

        let parsed = match toml::from_str::<Part>(whole) {
            Ok(parsed) => parsed,
            // The line that looked like the next record's may be within a string.
            Err(_) if !is_at_end && has_open_string(whole) => continue,
            Err(error) => return Err(locate(whole, first_line, &error)),
        };
        for stored in parsed.record {
            let record = Record::try_from(stored).map_err(|error| at_line(first_line, error))?;
            if whole.len() > SURELY_SMALL_PART {
                format::file(&record).map_err(|error| at_line(first_line, error))?;
            }
            receive(record);
        }
        // A tool that sorts tables puts `[end]` first.
        header_has_end |= is_header && parsed.end.is_some();
        if is_at_end && (header_has_end || parsed.end.is_some()) {
            return Ok(());
        }
        if is_at_end {
            let cause = "it has no `[end]` line, so it is cut short or is no bundle";
            return Err(CacheError::Malformed(cause.into()));
        }
        first_line += whole.matches('\n').count();
        is_header = false;
        part.drain(..part_len);
    }
}

fn begins_record(line: &str) -> bool {
    let before_comment = line.chars().take_while(|&c| c != '#');
    before_comment.filter(|c| !c.is_whitespace()).eq("[[record]]".chars())
}

fn has_open_string(text: &str) -> bool {
    text.len() < MAX_RECORD_BYTES && ["\"\"\"", "'''"].iter().any(|quotes| text.contains(quotes))
}

fn at_line(line: usize, cause: impl std::fmt::Display) -> CacheError {
    CacheError::Malformed(format!("line {line}: {cause}"))
}

/// `part` begins on `first_line` of its file.
fn locate(part: &str, first_line: usize, error: &toml::de::Error) -> CacheError {
    let lines_before = "\n".repeat(first_line - 1);
    let offset = error.span().map(|span| lines_before.len() + span.start);
    CacheError::Malformed(text::locate(&(lines_before + part), offset, error.message()))
}
