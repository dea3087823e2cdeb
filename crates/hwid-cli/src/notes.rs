//! Notes that would otherwise be repeated for each spec and problem.

use std::collections::HashSet;

use hwid_core::{Params, Target};

use crate::output::{self, Output};

/// Prints each note and error only the first time.
pub(crate) struct Notes {
    output: Output,
    devices: HashSet<Target>,
    notes: HashSet<String>,
    errors: HashSet<String>,
}

impl Notes {
    pub(crate) fn new(output: Output) -> Self {
        Self { output, devices: HashSet::new(), notes: HashSet::new(), errors: HashSet::new() }
    }

    /// Says that the work runs on the CPU, if it does.
    pub(crate) fn device(&mut self, target: &Target) {
        if self.devices.insert(target.clone()) {
            self.output.note_software(target);
        }
    }

    pub(crate) fn about(&mut self, subject: &str, notes: &[impl AsRef<str>]) {
        for note in notes {
            let line = format!("note: {subject}: {}", note.as_ref());
            if self.notes.insert(line.clone()) {
                self.output.note(&line);
            }
        }
    }

    /// `problem` is the one of a sweep's problems at which the error came up.
    pub(crate) fn error(&mut self, problem: Option<&Params>, error: &anyhow::Error) {
        if self.errors.insert(output::describe(error)) {
            self.output.error(&place(problem), error);
        }
    }

    pub(crate) fn has_errors(&self) -> bool {
        !self.errors.is_empty()
    }
}

/// What goes before an error to name its problem, such as `at M=512: `.
pub(crate) fn place(problem: Option<&Params>) -> String {
    match problem {
        Some(problem) => format!("at {problem}: "),
        None => String::new(),
    }
}
