//! `identify`. It answers for the lines of stdin as they come, and keeps none of them.

use std::io::{self, BufRead, BufReader, Read};

use anyhow::{Context, Result, ensure};
use hwid_core::{Identity, ids, text};
use serde::Serialize;

use crate::output::{Output, to_json};
use crate::render::{self, GrowingTable};

const HEADER: [&str; 6] = ["name", "kind", "vendor", "model", "arch", "class"];
const MAX_LINE_BYTES: u64 = 16 << 20;
/// A batch ends here at the latest, and else when the input has no more lines ready.
const MAX_BATCH_BYTES: usize = 64 << 10;

#[derive(Serialize)]
struct Row<'a> {
    name: &'a str,
    #[serde(flatten)]
    identity: Identity,
    gate_key: String,
}

impl<'a> Row<'a> {
    fn all(names: &'a [String]) -> Vec<Self> {
        let row = |name: &'a String| Self {
            name,
            identity: hwid_core::identify(name),
            gate_key: ids::gate_key(name),
        };
        names.iter().map(row).collect()
    }

    fn cells(&self) -> Vec<String> {
        let Identity { kind, vendor, model, arch, .. } = &self.identity;
        vec![
            self.name.into(),
            kind.to_string(),
            render::or_dash(*vendor),
            render::or_dash(model.as_ref()),
            render::or_dash(*arch),
            self.gate_key.clone(),
        ]
    }
}

pub(super) fn run(names: &[String], output: Output) -> Result<()> {
    if names.is_empty() {
        return stream(output);
    }
    let rows = Row::all(names);
    output.result(&rows, || {
        GrowingTable::new(&HEADER).lines(rows.iter().map(Row::cells)).trim_end().into()
    })
}

fn stream(output: Output) -> Result<()> {
    let decoded = text::decoded(io::stdin());
    let mut lines = Lines { reader: BufReader::with_capacity(MAX_BATCH_BYTES, decoded), count: 0 };
    let mut table = GrowingTable::new(&HEADER);
    let mut is_first = true;
    while let Some(names) = lines.next_batch().context("stdin")? {
        let rows = Row::all(&names);
        let text = if output.is_json {
            json_elements(&rows, is_first)?
        } else {
            table.lines(rows.iter().map(Row::cells))
        };
        is_first = false;
        if !output.part(&text)? {
            return Ok(());
        }
    }
    let end = if !output.is_json {
        table.lines([])
    } else if is_first {
        "[]\n".into()
    } else {
        "\n]\n".into()
    };
    output.part(&end).map(drop)
}

/// The next elements of an array that is left open.
fn json_elements(rows: &[Row], is_first: bool) -> Result<String> {
    let array = to_json(&rows)?;
    let elements = array.trim_start_matches('[').trim_end_matches(']').trim_end();
    Ok(format!("{}{elements}", if is_first { '[' } else { ',' }))
}

struct Lines<R> {
    reader: BufReader<R>,
    count: u64,
}

impl<R: Read> Lines<R> {
    /// At least one line that is not blank, or `None` at the end.
    fn next_batch(&mut self) -> Result<Option<Vec<String>>> {
        let (mut batch, mut bytes) = (Vec::new(), 0);
        while let Some(line) = self.next_line()? {
            if !line.trim().is_empty() {
                bytes += line.len();
                batch.push(line);
            }
            let is_more_ready = self.reader.buffer().contains(&b'\n');
            if !batch.is_empty() && (!is_more_ready || bytes >= MAX_BATCH_BYTES) {
                break;
            }
        }
        Ok(if batch.is_empty() { None } else { Some(batch) })
    }

    fn next_line(&mut self) -> Result<Option<String>> {
        self.count += 1;
        let mut bytes = Vec::new();
        self.reader.by_ref().take(MAX_LINE_BYTES + 1).read_until(b'\n', &mut bytes)?;
        let number = self.count;
        ensure!(bytes.len() as u64 <= MAX_LINE_BYTES, "line {number} is past the limit of 16 MiB");
        let text = String::from_utf8(bytes)
            .ok()
            .with_context(|| format!("line {number} is not UTF-8 text, so save it as UTF-8"))?;
        Ok(text.lines().next().map(Into::into))
    }
}
