//! What a spec with `source` says.

use std::fmt::Display;
use std::sync::Arc;

use gpu_tuner::plan::{Language, Plan};
use gpu_tuner::{Error, ErrorKind, Outcome, Standard};
use tuner_space::Space;

use super::Snapshot;
use super::input_files::InputFiles;
use super::preprocess::Preprocess;

#[derive(Clone, Debug)]
pub(crate) struct Kernel {
    pub snapshot: Arc<Snapshot>,
    pub plan: Arc<Plan>,
    /// As they were written, for the key.
    pub(super) build_options: String,
    pub preprocess: Option<Arc<Preprocess>>,
    /// Those of `inputs`, and those that `preprocess` reads.
    pub files: InputFiles,
}

impl Kernel {
    pub(crate) fn language(&self) -> Language {
        self.plan.language()
    }

    pub(crate) fn space(&self) -> &Space {
        &self.plan.space
    }

    pub(super) fn describe_standard(&self, outcome: &Outcome) -> Option<String> {
        let standard = self.name_standard(outcome)?;
        let summed = self.plan.arguments.iter().position(|argument| argument.compares_sum);
        Some(match summed {
            Some(index) => {
                format!("{standard}, with {} by its sum alone", self.plan.label_of(index))
            }
            None => standard,
        })
    }

    fn name_standard(&self, outcome: &Outcome) -> Option<String> {
        let has_expect = self.plan.arguments.iter().any(|argument| argument.expect.is_some());
        let computed = match (outcome.standard?, &outcome.default) {
            (Standard::Given, _) if self.plan.reference.is_some() => "the reference",
            (Standard::Given, _) if has_expect => return Some("`expect`".into()),
            (Standard::Undeclared, Some(_)) => "the first configuration, with which most agree",
            (Standard::Undeclared, None) => "the driver's choice of size, with which most agree",
            _ => "the default",
        };
        Some(if has_expect { format!("`expect` and {computed}") } else { computed.into() })
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Input, &self.plan.name, cause)
    }
}
