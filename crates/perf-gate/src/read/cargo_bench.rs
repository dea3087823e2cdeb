//! The text that `cargo bench` prints, amid whatever else is in the log.
//!
//! libtest and criterion's bencher format print the first of these lines, and criterion by default
//! the second. Divan prints a table.
//!
//! ```text
//! test scan ... bench:       8,000.25 ns/iter (+/- 40.25)
//! scan                    time:   [7.9120 µs 8.0003 µs 8.1042 µs]
//! ```

use std::collections::HashMap;

use super::divan;
use super::reading::ToolReading;
use crate::measurement::Measurement;
use crate::unit::{Better, MeasuredUnit};
use crate::words::{about_benchmark, some_of};

/// libtest's `+/-` is the range of its samples without the outer 5% at each end. For a normal
/// distribution, that is so many standard deviations.
const LIBTEST_RANGE: f64 = 3.29;
/// The width of criterion's 95% confidence interval, in standard deviations of its estimate.
const CRITERION_INTERVAL: f64 = 3.92;

/// `None` if the text has no results.
pub(super) fn read(text: &str) -> Result<Option<ToolReading>, String> {
    let text = console::strip_ansi_codes(text);
    let mut log = BenchLog::default();
    let mut table = divan::DivanTable::default();
    for line in text.lines() {
        if let Some(measurement) = table.add(line)? {
            log.measurements.push((log.program, measurement));
        }
        let line = line.trim();
        if !line.is_empty() {
            log.add(line)?;
            log.previous_line = line;
        }
    }
    table.check_is_not_waiting()?;
    log.check_is_not_waiting()?;
    if log.is_in_libtest {
        return Err("it ends before libtest's `test result:`, so the run was cut short".into());
    }
    Ok(if log.measurements.is_empty() { None } else { Some(log.finish()) })
}

#[derive(Default)]
struct BenchLog<'a> {
    /// Each with the program that it is from.
    measurements: Vec<(&'a str, Measurement)>,
    /// Empty unless the log has cargo's own lines, which go to stderr.
    program: &'a str,
    /// Whether the line is between libtest's `running 3 tests` and its `test result:`.
    is_in_libtest: bool,
    /// The benchmark that has been announced, if its own output has come before its result.
    waiting: Option<&'a str>,
    /// Criterion gives a long name a line of its own.
    previous_line: &'a str,
}

impl<'a> BenchLog<'a> {
    fn add(&mut self, line: &'a str) -> Result<(), String> {
        if line.starts_with("error: bench failed") {
            return Err(format!("the benchmarks did not finish: {line}"));
        }
        if let Some(program) = program_of(line) {
            self.program = program;
        } else if line.starts_with("running ")
            && (line.ends_with(" tests") || line.ends_with(" test"))
        {
            self.is_in_libtest = true;
        } else if line.starts_with("test result: ") {
            self.is_in_libtest = false;
        } else if let Some((name, outcome)) = announcement(line) {
            self.check_is_not_waiting()?;
            self.waiting = Some(name);
            self.add_outcome(outcome)?;
        } else if self.waiting.is_some() {
            self.add_outcome(line)?;
        } else if let Some((name, interval)) = line.rsplit_once("time:   [") {
            let name = if name.is_empty() { self.previous_line } else { name.trim_end() };
            // The change since criterion's last run has the same form, in percent.
            if !interval.contains('%') {
                let measurement = criterion_interval(name, interval);
                let measurement = measurement.ok_or_else(|| unreadable(name, line))?;
                self.measurements.push((self.program, measurement));
            }
        }
        Ok(())
    }

    fn add_outcome(&mut self, outcome: &str) -> Result<(), String> {
        let Some(name) = self.waiting else { return Ok(()) };
        if outcome.starts_with("FAILED") {
            return Err(about_benchmark(name, "it failed"));
        }
        if let Some((_, figures)) = outcome.rsplit_once("bench: ") {
            let spread_in_stddevs = if self.is_in_libtest { LIBTEST_RANGE } else { 1.0 };
            let measurement = bencher_figures(name, figures, spread_in_stddevs);
            let measurement = measurement.ok_or_else(|| unreadable(name, outcome))?;
            self.measurements.push((self.program, measurement));
            self.waiting = None;
        } else if matches!(outcome.split([' ', ',']).next(), Some("ok" | "ignored")) {
            self.waiting = None;
        }
        Ok(())
    }

    fn finish(self) -> ToolReading {
        let mut uses: HashMap<String, usize> = HashMap::new();
        for (_, measurement) in &self.measurements {
            *uses.entry(measurement.name.clone()).or_default() += 1;
        }
        let (mut measurements, mut instant) = (Vec::new(), Vec::new());
        for (program, mut measurement) in self.measurements {
            // Two crates of one workspace may each have a `tests::add`.
            if uses[&measurement.name] > 1 && !program.is_empty() {
                measurement.name = format!("{program}::{}", measurement.name);
            }
            // Each figure is the cost of an iteration, whatever it is counted in.
            if MeasuredUnit::new(&measurement.unit).better().is_none() {
                measurement.better = Some(Better::Lower);
            }
            if measurement.value == 0.0 {
                instant.push(measurement.name);
            } else {
                measurements.push(measurement);
            }
        }
        let note = some_of(&instant).map(|names| {
            format!("{names} took no time and is left out, as it was probably optimised away")
        });
        ToolReading { measurements, notes: note.into_iter().collect() }
    }

    /// A benchmark that kills its process leaves its name and nothing more.
    fn check_is_not_waiting(&self) -> Result<(), String> {
        match self.waiting {
            Some(name) => Err(about_benchmark(name, "it started, and gave no result")),
            None => Ok(()),
        }
    }
}

/// `scan` in `Running benches/scan.rs (target/release/deps/scan-0123456789abcdef)`.
fn program_of(line: &str) -> Option<&str> {
    let file = line.strip_prefix("Running ")?.rsplit(['/', '\\']).next()?;
    Some(file.rsplit_once('-')?.0)
}

/// The name in `test NAME ...`, and whatever follows on that line.
fn announcement(line: &str) -> Option<(&str, &str)> {
    let rest = line.strip_prefix("test ")?;
    let (name, outcome) = match rest.rfind(" ... bench: ") {
        Some(end) => (&rest[..end], &rest[end + " ...".len()..]),
        None => rest.split_once(" ...")?,
    };
    Some((name.trim_end(), outcome.trim_start()))
}

/// Reads `8,000.25 ns/iter (+/- 40.25)`, which a throughput may follow.
fn bencher_figures(name: &str, figures: &str, spread_in_stddevs: f64) -> Option<Measurement> {
    let number = |digits: &str| digits.replace(',', "").parse::<f64>().ok();
    let mut words = figures.split_whitespace();
    let value = number(words.next()?)?;
    let unit = words.next()?.strip_suffix("/iter")?;
    let spread = match figures.split_once("(+/-") {
        Some((_, rest)) => Some(number(rest.split_once(')')?.0.trim())?),
        None => None,
    };
    Some(
        Measurement::new(name, value, unit)
            .with_stddev(spread.map(|spread| spread / spread_in_stddevs)),
    )
}

/// Reads `7.9120 µs 8.0003 µs 8.1042 µs]`. Each figure may have another unit, so times are given in
/// nanoseconds, as in criterion's folder.
fn criterion_interval(name: &str, interval: &str) -> Option<Measurement> {
    let words: Vec<_> = interval.strip_suffix(']')?.split_whitespace().collect();
    let [low, low_unit, typical, typical_unit, high, high_unit] = words[..] else { return None };
    let is_time = MeasuredUnit::new(typical_unit).is_time();
    let unit = if is_time { "ns" } else { typical_unit };
    let figure = |digits: &str, own: &str| {
        MeasuredUnit::new(own).convert(digits.parse().ok()?, &MeasuredUnit::new(unit))
    };
    let width = figure(high, high_unit)? - figure(low, low_unit)?;
    Some(
        Measurement::new(name, figure(typical, typical_unit)?, unit)
            .with_stddev(width / CRITERION_INTERVAL),
    )
}

fn unreadable(name: &str, text: &str) -> String {
    about_benchmark(name, format!("its result cannot be read from `{text}`"))
}
