//! Writes results into a baseline file, and leaves all else in it as it is.

use hwid_core::Machine;
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use crate::baseline::{Baseline, MAX_BYTES};
use crate::compare::{DEFAULT_TOLERANCE, needs_direction};
use crate::measurement::Measurement;
use crate::report::{BenchmarkRow, Verdict};
use crate::results::Results;
use crate::unit::to_digits;
use crate::words::{Cause, about_benchmark};

/// What is to be recorded.
pub(crate) struct Update<'a> {
    pub machine: &'a Machine,
    pub results: &'a Results,
    /// Those of the results come first, in the same order, and have the baseline's units.
    pub comparisons: &'a [BenchmarkRow],
    /// The tolerance that the user chose for every benchmark, if any.
    pub tolerance: Option<f64>,
    /// Whether the user asked for the file to serve a whole class.
    pub shares_file: bool,
}

impl Update<'_> {
    /// The new baseline, read back from its own text. That of `old` is empty if it has no file yet.
    pub(crate) fn apply(&self, old: &Baseline) -> Result<Baseline, Cause> {
        let text = self.edit(&old.text)?;
        if text.len() as u64 > MAX_BYTES {
            return Err(format!(
                "it would have {} bytes, and more than {MAX_BYTES} cannot be read back; gate each part of the suite in a folder of its own",
                text.len()
            ).into());
        }
        Baseline::parse(text).map_err(|cause| format!("it could not be read back: {cause}").into())
    }

    fn edit(&self, old: &str) -> Result<String, String> {
        let start = if old.is_empty() { "version = 1\n" } else { old };
        let mut document = start.parse::<DocumentMut>().map_err(|error| error.to_string())?;
        if self.shares_file {
            set(document.as_table_mut(), "shared", Some(true));
        }
        if !self.machine.gpu.is_empty() {
            record_machine(child(document.as_table_mut(), "hardware")?, self.machine);
        }
        let benchmarks = child(document.as_table_mut(), "benchmarks")?;
        for (result, comparison) in self.results.measurements().iter().zip(self.comparisons) {
            self.record_result(child(benchmarks, &result.name)?, result, comparison)
                .map_err(|cause| about_benchmark(&result.name, cause))?;
        }
        let text = document.to_string();
        if old.contains("\r\n") {
            return Ok(text.replace("\r\n", "\n").replace('\n', "\r\n"));
        }
        Ok(text)
    }

    fn record_result(
        &self,
        entry: &mut dyn TableLike,
        result: &Measurement,
        comparison: &BenchmarkRow,
    ) -> Result<(), String> {
        // Converting units leaves rounding errors in the last digits.
        set(entry, "value", comparison.value.map(|value| to_digits(value, 12)));
        if comparison.verdict == Verdict::New {
            let better = comparison.better.ok_or_else(|| needs_direction(&comparison.unit))?;
            set(entry, "unit", Some(&comparison.unit));
            set(entry, "better", Some(better.to_string()));
            set(entry, "tolerance", Some(DEFAULT_TOLERANCE));
        }
        if self.tolerance.is_some() {
            set(entry, "tolerance", self.tolerance);
        }
        // The old noise goes with the old value, since it says how many runs that was the mean of.
        let noise = result.noise();
        set(entry, "noise", noise.map(|noise| to_digits(noise.deviation, 3)));
        let runs = noise.filter(|noise| noise.is_between_runs()).map(|noise| noise.runs);
        set(entry, "runs", runs.map(i64::from));
        // A result that has no exit code must not lift the guard on it.
        if let Some(code) = result.exit_code {
            set(entry, "exit_code", Some(i64::from(code)));
        }
        Ok(())
    }
}

fn record_machine(hardware: &mut dyn TableLike, machine: &Machine) {
    set(hardware, "gpu", Some(&machine.gpu));
    set(hardware, "model", machine.model.as_ref());
    set(hardware, "driver", machine.driver.as_ref());
    // An uncounted machine must not lift the guard on the count.
    if let Some(count) = machine.gpu_count {
        set(hardware, "gpu_count", Some(i64::from(count)));
    }
}

fn child<'a>(parent: &'a mut dyn TableLike, key: &str) -> Result<&'a mut dyn TableLike, String> {
    if !parent.contains_key(key) {
        let mut table = Table::new();
        table.set_implicit(true);
        parent.insert(key, Item::Table(table));
    }
    parent.get_mut(key).and_then(Item::as_table_like_mut).ok_or(format!("`{key}` is not a table"))
}

/// Keeps the comments around a value that is there. `None` removes it.
fn set(table: &mut dyn TableLike, key: &str, value: Option<impl Into<Value>>) {
    match (value.map(Into::into), table.get_mut(key).and_then(Item::as_value_mut)) {
        (Some(mut new), Some(old)) => {
            *new.decor_mut() = old.decor().clone();
            *old = new;
        }
        (Some(new), None) => drop(table.insert(key, Item::Value(new))),
        (None, _) => drop(table.remove(key)),
    }
}
