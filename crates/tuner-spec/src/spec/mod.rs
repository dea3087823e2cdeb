//! Tuning specs: a kernel or a program, its parameters, its data and its checks, in a TOML file.

mod argument_checks;
mod asking;
mod checks;
mod command;
pub(crate) mod commands;
mod constants;
mod data_file;
mod directives;
mod family;
mod figures;
mod files;
mod input_files;
mod inputs;
#[cfg(feature = "run")]
mod job;
mod kernel;
mod key;
mod language;
mod mentions;
mod named_arguments;
mod npy;
mod options;
mod outline;
mod parse;
mod placement;
mod posed;
mod preprocess;
mod raw;
mod raw_argument;
mod raw_program;
mod reference;
#[cfg(test)]
mod schema;
mod scopes;
mod source;
mod steps;
mod sweep;
mod t1;
mod tokens;
pub(crate) mod wgsl;

use std::fmt::Display;
use std::path::Path;
use std::sync::Arc;

use checks::Digests;
use commands::Commands;
use gpu_tuner::plan::{Language, Plan};
use gpu_tuner::{Error, ErrorKind, Outcome};
pub(crate) use kernel::Kernel;
pub use outline::Outline;
pub(crate) use parse::parse;
pub(crate) use posed::Posed;
pub(crate) use raw_program::Verify;
pub(crate) use source::Snapshot;
pub use sweep::Sweep;
use tuner_cache::internal::Inputs;
use tuner_space::Space;
#[cfg(feature = "run")]
pub(crate) use {
    directives::find_directives,
    preprocess::Preprocess,
    source::{MAX_SOURCE_BYTES, Printed, check_tokens},
};

/// A kernel or a program, its parameters, its data and its checks, as `hwid tune` reads them.
///
/// The crate's front page has an example, and [`keys`](crate::keys) lists every key.
#[derive(Clone, Debug)]
pub struct Spec {
    pub(crate) snapshot: Arc<Snapshot>,
    outline: Outline,
    pub(crate) tuned: Tuned,
}

#[derive(Clone, Debug)]
pub(crate) enum Tuned {
    Kernel(Kernel),
    Program(Arc<Commands>),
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
        Self::from_snapshot(Snapshot::of_text(text, name, sources)?)
    }

    pub(crate) fn from_snapshot(snapshot: Snapshot) -> Result<Self, Error> {
        let (spec, problems) = parse(snapshot)?;
        if problems.is_empty() { Ok(spec) } else { Err(problems.into_error(spec.outline().name())) }
    }

    /// Which API runs its kernel. `None` for a program.
    pub fn language(&self) -> Option<Language> {
        self.plan().map(|plan| plan.language())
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
        match &self.tuned {
            Tuned::Kernel(kernel) => kernel.describe_standard(outcome),
            Tuned::Program(commands) => Some(commands.name_standard(outcome.standard?).into()),
        }
    }

    /// What its author should know before tuning it, as printable sentences.
    pub fn notes(&self) -> Vec<String> {
        match &self.tuned {
            Tuned::Kernel(kernel) => kernel.notes(),
            Tuned::Program(commands) => commands.notes(),
        }
    }

    pub(crate) fn kernel(&self) -> Result<&Kernel, Error> {
        match &self.tuned {
            Tuned::Kernel(kernel) => Ok(kernel),
            Tuned::Program(_) => {
                Err(self.error("it has a `command`, and no kernel for an API to run"))
            }
        }
    }

    pub(crate) fn plan(&self) -> Option<&Arc<Plan>> {
        match &self.tuned {
            Tuned::Kernel(kernel) => Some(&kernel.plan),
            Tuned::Program(_) => None,
        }
    }

    #[cfg(feature = "run")]
    pub(crate) fn reference(&self) -> Option<&gpu_tuner::plan::Reference> {
        self.plan()?.reference.as_ref()
    }

    fn verifies(&self) -> bool {
        match &self.tuned {
            Tuned::Kernel(kernel) => kernel.plan.verifies,
            Tuned::Program(commands) => commands.verify != Verify::Nothing,
        }
    }

    fn inputs(&self) -> Result<Inputs, String> {
        match &self.tuned {
            Tuned::Kernel(kernel) => kernel.inputs(),
            Tuned::Program(commands) => Ok(commands.inputs()),
        }
    }

    fn digests(&self) -> Result<Digests, String> {
        match &self.tuned {
            Tuned::Kernel(kernel) => kernel.digests(),
            Tuned::Program(commands) => Ok(commands.digests(self.space())),
        }
    }

    pub(crate) fn error(&self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Input, &self.outline.name, cause)
    }
}
