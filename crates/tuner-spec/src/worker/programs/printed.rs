//! What a command has printed: its metric, and its last words.

use std::fs::File;
use std::io::{self, Read, Seek};

use hwid_core::text::excerpt;
use regex_lite::{Captures, Match};
use serde::{Deserialize, Serialize};

use super::errand::MOST_PRINTED;
use crate::spec::commands::{PrintedMetric, metric_pattern};

/// So many bytes are kept from either end of a stream, to tell of a failure.
const KEPT_BYTES: u64 = 1 << 20;
/// A trial's `detail` has room for so many characters of output.
const SHOWN: usize = 280;
/// No number has more characters, and a careless pattern may pick the whole stream.
const LONGEST_FIGURE: usize = 2000;

#[derive(Serialize, Deserialize)]
pub(crate) struct Printed {
    stdout: String,
    stderr: String,
    figure: Option<Figure>,
}

/// The text that a metric's pattern has picked.
#[derive(Serialize, Deserialize)]
struct Figure {
    text: String,
    is_part_of_number: bool,
}

impl Printed {
    /// The figure is the last match of `pattern` on the standard output, or else on the standard error.
    pub(super) fn read(stdout: &File, stderr: &File, pattern: Option<&str>) -> io::Result<Self> {
        let mut figure = None;
        if let Some(pattern) = pattern {
            let pattern = metric_pattern(pattern).map_err(io::Error::other)?;
            for stream in [stdout, stderr] {
                let text = hwid_process::tail(stream, MOST_PRINTED)?;
                if let Some(groups) = pattern.captures_iter(&text).last() {
                    figure = Figure::of(&text, &groups);
                    break;
                }
            }
        }
        Ok(Self { stdout: both_ends(stdout)?, stderr: both_ends(stderr)?, figure })
    }

    /// Spells the path of a build's folder as the spec does, so that one fault reads alike in all.
    pub(super) fn with_name_for(self, dir: &str) -> Self {
        Self {
            stdout: self.stdout.replace(dir, "{dir}"),
            stderr: self.stderr.replace(dir, "{dir}"),
            ..self
        }
    }

    pub(super) fn score(&self, metric: &PrintedMetric) -> Result<f64, String> {
        let Some(figure) = &self.figure else {
            return Err(self.after("the `pattern` of `metric` matches nothing"));
        };
        let fault = match figure.text.parse::<f64>() {
            _ if figure.is_part_of_number => "only a part of a number",
            Ok(value) if value <= 0.0 && value.is_finite() => "not above zero",
            Ok(value) if metric.score(value).is_normal() => return Ok(metric.score(value)),
            _ => "no finite number",
        };
        Err(self.after(&format!("the metric `{}` is {fault}", excerpt(&figure.text, 30))))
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

impl Figure {
    /// The first of the `groups` that took part in a match in `stream`.
    fn of(stream: &str, groups: &Captures) -> Option<Self> {
        let (whole, found) = (groups.get(0)?, groups.iter().skip(1).flatten().next()?);
        Some(Self {
            text: excerpt(found.as_str().trim(), LONGEST_FIGURE),
            is_part_of_number: is_part_of_number(stream, whole, found),
        })
    }
}

fn both_ends(mut file: &File) -> io::Result<String> {
    if file.metadata()?.len() <= 2 * KEPT_BYTES {
        return hwid_process::tail(file, 2 * KEPT_BYTES);
    }
    let mut start = Vec::new();
    file.rewind()?;
    file.take(KEPT_BYTES).read_to_end(&mut start)?;
    let (start, end) = (String::from_utf8_lossy(&start), hwid_process::tail(file, KEPT_BYTES)?);
    Ok(format!("{start} … {end}"))
}

/// Whether a number goes on beside `found`, as `1,234.5e-05` does beside `234` or `05`. A comma
/// within the pattern's `whole` match parts two numbers, as in a table.
fn is_part_of_number(text: &str, whole: Match, found: Match) -> bool {
    const JOINTS: [&str; 9] = ["", ".", ",", "e", "e+", "e-", "E", "E+", "E-"];
    let number = found.as_str().trim();
    let start = found.end() - found.as_str().trim_start().len();
    let (before, after) = (&text[..start], &text[start + number.len()..]);
    let is_digit = |c: char| c.is_ascii_digit();
    JOINTS.into_iter().any(|joint| {
        let goes_back = before.strip_suffix(joint).is_some_and(|rest| rest.ends_with(is_digit));
        let goes_on = after.strip_prefix(joint).is_some_and(|rest| rest.starts_with(is_digit));
        (goes_back && (joint != "," || whole.start() == start))
            || (goes_on && (joint != "," || whole.end() == found.end()))
    })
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
