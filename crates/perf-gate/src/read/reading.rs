use std::collections::HashMap;
use std::time::SystemTime;

use crate::measurement::Measurement;
use crate::words::some_of;

/// What one file, folder or output holds.
#[derive(Default)]
pub(crate) struct ToolReading {
    pub measurements: Vec<Measurement>,
    pub notes: Vec<String>,
}

impl ToolReading {
    pub(crate) fn of(measurements: Vec<Measurement>) -> Self {
        Self { measurements, notes: Vec::new() }
    }

    /// With a note on the benchmarks that the tool lists but did not run.
    pub(super) fn with_skipped(measurements: Vec<Measurement>, skipped: &[String]) -> Self {
        let note = some_of(skipped).map(|names| format!("the benchmark tool skipped {names}"));
        Self { measurements, notes: note.into_iter().collect() }
    }

    /// Calls the second benchmark of one name `name #2`, where only their order tells them apart.
    pub(super) fn with_repeats_numbered(mut self) -> Self {
        let mut uses: HashMap<String, usize> = HashMap::new();
        for measurement in &mut self.measurements {
            let number = uses.entry(measurement.name.clone()).or_default();
            *number += 1;
            if *number > 1 {
                measurement.name += &format!(" #{number}");
            }
        }
        self
    }

    /// Leaves out what was written until `time`, if anything was written after it.
    pub(crate) fn drop_leftovers(&mut self, time: SystemTime) {
        if !self.measurements.iter().any(|each| each.written > Some(time)) {
            return;
        }
        let is_left_over = |each: &mut Measurement| each.written.is_some_and(|own| own <= time);
        let leftovers: Vec<_> = self.measurements.extract_if(.., is_left_over).collect();
        if let Some(names) = some_of(leftovers.iter().map(|each| &each.name)) {
            self.notes.push(format!("criterion's folder has {names} only from an earlier run"));
        }
    }
}
