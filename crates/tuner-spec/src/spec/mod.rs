//! Tuning specs: a kernel, its parameters, its data and its checks, in a TOML file.

mod argument_checks;
mod asking;
mod checks;
mod constants;
mod data_file;
mod family;
mod figures;
mod files;
mod inputs;
#[cfg(feature = "run")]
mod job;
mod key;
mod mentions;
mod npy;
mod options;
mod outline;
mod parse;
mod placement;
mod posed;
mod preprocessor;
mod raw;
mod raw_argument;
mod reference;
mod scopes;
mod source;
mod steps;
mod sweep;
mod tokens;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use gpu_tuner::plan::{Language, Plan};
use gpu_tuner::{Error, ErrorKind, Outcome, Standard};
pub use outline::Outline;
pub(crate) use parse::parse;
pub(crate) use posed::Posed;
pub(crate) use source::Snapshot;
pub use sweep::Sweep;
use tuner_space::Space;

/// A kernel, its parameters, its data and its checks, as `hwid tune` reads them.
///
/// The crate's front page has an example, and the manual's page on specs lists every key.
#[derive(Clone, Debug)]
pub struct Spec {
    pub(crate) snapshot: Arc<Snapshot>,
    outline: Outline,
    pub(crate) plan: Arc<Plan>,
    /// As they were written, for the key.
    build_options: String,
}

impl Spec {
    /// Reads a spec and its sources. Its data is neither read nor allocated until it is needed.
    ///
    /// # Errors
    ///
    /// A message with the file, and the line and the cause of each problem. A spec is limited to
    /// 1 MiB, and a source to 16 MiB. One with a list in `[problem]` must be read as a [`Sweep`].
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::from_snapshot(Snapshot::load(path.as_ref())?)
    }

    /// Makes a spec from its text. Errors start with `name`, which also counts as the spec's path
    /// for finding any file that is not among `sources`. A data file need not exist until the spec is
    /// tuned.
    ///
    /// ```
    /// use tuner_spec::Spec;
    ///
    /// let kernel = "kernel void fill(global int *y) { y[get_global_id(0)] = VALUE; }";
    /// let text = r#"
    ///     source = "fill.cl"
    ///     size = [4096]
    ///     params = { VALUE = [1, 2] }
    ///     arg = [{ type = "i32", len = 4096 }]
    /// "#;
    /// let spec = Spec::parse(text, "fill.toml", &[("fill.cl", kernel)])?;
    /// assert!(spec.space().has_params());
    /// # Ok::<(), tuner_spec::tuner::Error>(())
    /// ```
    ///
    /// # Errors
    ///
    /// As for [`Self::load`].
    pub fn parse(text: &str, name: &str, sources: &[(&str, &str)]) -> Result<Self, Error> {
        Self::from_snapshot(Snapshot::of_text(text, name, sources))
    }

    pub(crate) fn from_snapshot(snapshot: Snapshot) -> Result<Self, Error> {
        let (spec, problems) = parse(snapshot)?;
        if problems.is_empty() { Ok(spec) } else { Err(problems.into_error(spec.outline().name())) }
    }

    /// Which API runs it.
    pub fn language(&self) -> Language {
        self.plan.source.language
    }

    /// Its name, its space and its amounts of work.
    pub fn outline(&self) -> &Outline {
        &self.outline
    }

    /// What is to be searched.
    pub fn space(&self) -> &Space {
        &self.outline.space
    }

    /// What the configurations of `outcome` were compared with, in words such as `the default`.
    /// `None` if they were not, or if it is from the cache.
    pub fn describe_standard(&self, outcome: &Outcome) -> Option<String> {
        let standard = self.name_standard(outcome)?;
        let summed = self.plan.arguments.iter().position(|argument| argument.compares_sum);
        Some(match summed {
            Some(index) => format!("{standard}, with argument {} by its sum alone", index + 1),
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
        Error::new(ErrorKind::Input, &self.outline.name, cause)
    }
}
