//! What a command has printed: its metric, and its last words.

use std::fs::File;
use std::io::{self, Read, Seek};

use hwid_core::text::excerpt;
use regex_lite::Match;
use serde::{Deserialize, Serialize};

use crate::spec::commands::PrintedMetric;

/// So many bytes are read from either end of a stream.
const KEPT_BYTES: u64 = 1 << 20;
/// A trial's `detail` has room for so many characters of output.
const SHOWN: usize = 280;

#[derive(Serialize, Deserialize)]
pub(crate) struct Printed {
    stdout: String,
    stderr: String,
}

impl Printed {
    pub(super) fn read(stdout: &File, stderr: &File) -> io::Result<Self> {
        Ok(Self { stdout: both_ends(stdout)?, stderr: both_ends(stderr)? })
    }

    /// Spells the path of a build's folder as the spec does, so that one fault reads alike in all.
    pub(super) fn with_name_for(self, dir: &str) -> Self {
        Self {
            stdout: self.stdout.replace(dir, "{dir}"),
            stderr: self.stderr.replace(dir, "{dir}"),
        }
    }

    /// The score of the last match on the standard output, or else on the standard error.
    pub(super) fn score(&self, metric: &PrintedMetric) -> Result<f64, String> {
        let last_in = |text| {
            let groups = metric.pattern.captures_iter(text).last()?;
            Some((text, groups.iter().skip(1).flatten().next()))
        };
        let Some((text, Some(found))) = last_in(&self.stdout[..]).or_else(|| last_in(&self.stderr))
        else {
            return Err(self.after("the `pattern` of `metric` matches nothing"));
        };
        let fault = match found.as_str().trim().parse::<f64>() {
            _ if is_beside_exponent(text, found) => "only a part of a number with an exponent",
            Ok(value) if value <= 0.0 && value.is_finite() => "not above zero",
            Ok(value) if metric.score(value).is_normal() => return Ok(metric.score(value)),
            _ => "no finite number",
        };
        Err(self.after(&format!("the metric `{}` is {fault}", excerpt(found.as_str(), 30))))
    }

    /// `cause`, and then the end of what was printed.
    pub(crate) fn after(&self, cause: &str) -> String {
        let streams = [&self.stdout, &self.stderr].map(|text| text.trim());
        let streams: Vec<_> = streams.into_iter().filter(|text| !text.is_empty()).collect();
        if streams.is_empty() {
            return format!("{cause}; it printed nothing");
        }
        let ends = |room: usize| -> String {
            let each: Vec<_> =
                streams.iter().map(|text| end_of(text, room / streams.len())).collect();
            each.join(" | ")
        };
        // A compiler's first error says more than its last lines do.
        let mut lines = streams.iter().flat_map(|text| text.lines());
        let shown = match lines.find(|line| line.contains("error")).map(one_line) {
            Some(error) if !ends(SHOWN).contains(&error) => {
                format!("{} | {}", excerpt(&error, SHOWN / 2), ends(SHOWN / 2))
            }
            _ => ends(SHOWN),
        };
        format!("{cause}; it printed: {shown}")
    }
}

/// A line that is cut is left out, as it may hold a part of a number.
fn both_ends(mut file: &File) -> io::Result<String> {
    if file.metadata()?.len() <= 2 * KEPT_BYTES {
        return hwid_process::tail(file, 2 * KEPT_BYTES);
    }
    let mut start = Vec::new();
    file.rewind()?;
    file.take(KEPT_BYTES).read_to_end(&mut start)?;
    let (start, end) = (String::from_utf8_lossy(&start), hwid_process::tail(file, KEPT_BYTES)?);
    let start = start.rsplit_once('\n').map_or("", |(whole, _)| whole);
    let end = end.split_once('\n').map_or(&end[..], |(_, whole)| whole);
    Ok(format!("{start}\n…\n{end}"))
}

/// Whether `found` is the `1.5` or the `05` of `1.5e-05`.
fn is_beside_exponent(text: &str, found: Match) -> bool {
    let (before, after) = (&text[..found.start()], &text[found.end()..]);
    let is_digit = |c: char| c.is_ascii_digit();
    let exponent = after.strip_prefix(['e', 'E']).map(|rest| rest.trim_start_matches(['+', '-']));
    let mantissa = before.trim_end_matches(['+', '-']).strip_suffix(['e', 'E']);
    exponent.is_some_and(|rest| rest.starts_with(is_digit))
        || mantissa.is_some_and(|rest| rest.ends_with(is_digit))
}

fn one_line(text: &str) -> String {
    text.split_whitespace().collect::<Vec<_>>().join(" ")
}

/// About the last `room` characters of `text`, on one line.
fn end_of(text: &str, room: usize) -> String {
    let text = one_line(text);
    match text.char_indices().nth_back(room) {
        Some((start, _)) => format!("…{}", &text[start..]),
        None => text,
    }
}
