//! Tuning specs: a kernel, its parameters, its data and its checks, in a TOML file.

mod argument;
mod checks;
mod constants;
mod data;
mod element;
mod indexing;
mod mentions;
mod options;
mod outline;
mod parse;
mod raw;
mod reference;
mod source;
mod tokens;

use std::fmt::Display;
use std::fs::File;
use std::path::Path;
use std::sync::Arc;

pub(crate) use argument::{Argument, Contents};
pub(crate) use checks::RULES;
use constants::Constant;
pub(crate) use constants::{Setting, as_code};
pub(crate) use element::{Element, Number, Tolerance};
use gpu_tuner::{Error, ErrorKind, L2Cache, Outcome, Standard};
use hwid_core::{Configuration, text};
pub(crate) use options::check_reads_no_file;
pub use outline::Outline;
pub(crate) use reference::{Extent, Reference};
pub use source::Language;
pub(crate) use source::{Snapshot, Source};
use tuner_cache::Program;
use tuner_space::{Formula, Space};

const MAX_SPEC_BYTES: u64 = 1 << 20;

/// A kernel, its parameters, its data and its checks, as `hwid tune` reads them.
///
/// The crate's front page has an example, and the manual's page on specs lists every key.
#[derive(Clone, Debug)]
pub struct Spec {
    pub(crate) snapshot: Arc<Snapshot>,
    outline: Outline,
    pub(crate) source: Source,
    pub(crate) reference: Option<Reference>,
    pub(crate) is_guarded: bool,
    pub(crate) verifies: bool,
    pub(crate) l2: L2Cache,
    constants: Vec<Constant>,
    /// As they were written, for the key.
    build_options: String,
    /// Less the folders and headers, for the compiler.
    pub(crate) compiler_options: String,
    pub(crate) size_defines: Vec<String>,
    pub(crate) arguments: Vec<Argument>,
}

fn read_spec(path: &Path) -> Result<String, Error> {
    let text = File::open(path).and_then(|file| text::read(file, MAX_SPEC_BYTES));
    text.map_err(|error| Error::caused_by(ErrorKind::Input, path.display(), error))
}

impl Spec {
    /// Reads a spec and its sources. Its data is neither read nor allocated until it is needed.
    ///
    /// # Errors
    ///
    /// A message with the file, the line and the cause. A spec is limited to 1 MiB, and a source to
    /// 16 MiB.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        let path = path.as_ref();
        Self::from_snapshot(Snapshot {
            name: path.display().to_string(),
            folder: path.parent().unwrap_or(Path::new("")).into(),
            text: read_spec(path)?,
            ..Snapshot::default()
        })
    }

    /// Makes a spec from its text. Errors start with `name`, which also counts as the spec's path
    /// for finding any file that is not among `sources`.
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
        let without_mark = |text: &str| text.trim_start_matches('\u{feff}').to_owned();
        Self::from_snapshot(Snapshot {
            name: name.into(),
            folder: Path::new(name).parent().unwrap_or(Path::new("")).into(),
            text: without_mark(text),
            given: sources
                .iter()
                .map(|(file, text)| ((*file).into(), without_mark(text)))
                .collect(),
            ..Snapshot::default()
        })
    }

    pub(crate) fn from_snapshot(snapshot: Snapshot) -> Result<Self, Error> {
        parse::parse(snapshot)
    }

    /// Which API runs it.
    pub fn language(&self) -> Language {
        self.source.language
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
        let has_expect = self.arguments.iter().any(|argument| argument.expect.is_some());
        let computed = match (outcome.standard?, &outcome.default) {
            (Standard::Given, _) if self.reference.is_some() => "the reference",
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

    pub(crate) fn check_language(&self, wanted: Language) -> Result<(), String> {
        if self.language() == wanted {
            return Ok(());
        }
        Err(format!("its source is {:?}, not {wanted:?}", self.language()))
    }

    /// The kernel as a key has it.
    pub(crate) fn program(&self, entry: &str) -> Program {
        let mut program = self.source.program(entry);
        for constant in &self.constants {
            program = program.with_constant(&constant.name, constant.in_key());
        }
        let name = format!("{}:{entry}", self.source.name());
        program.with_build_options(&self.build_options).with_name(name)
    }

    /// The entry point to tune, of those that its source declares. The reference's is not one.
    pub(crate) fn choose_entry(&self, mut declared: Vec<String>) -> Result<String, String> {
        if let Some(reference) = self.reference.as_ref().map(|reference| &reference.source)
            && reference.path == self.source.path
        {
            declared.retain(|entry| Some(entry) != reference.entry.as_ref());
        }
        self.source.choose_entry(&declared)
    }

    /// What the source is given in `configuration`: its parameters, and then the constants.
    pub(crate) fn settings(&self, configuration: &Configuration) -> Result<Vec<Setting>, String> {
        let mut settings = Vec::new();
        for (name, value) in configuration.params.iter() {
            settings.push(Setting { name: name.into(), value: value.clone(), is_param: true });
        }
        for constant in &self.constants {
            settings.push(constant.setting(configuration)?);
        }
        Ok(settings)
    }

    /// The constants that are the same in every configuration.
    pub(crate) fn fixed_settings(&self) -> Result<Vec<Setting>, String> {
        let any = Configuration::from(hwid_core::WorkgroupSize::ONE);
        let fixed =
            self.constants.iter().filter(|each| each.formula().is_none_or(Formula::is_fixed));
        fixed.map(|constant| constant.setting(&any)).collect()
    }

    /// Whether a constant's value depends on the searched size.
    pub(crate) fn has_size_in_constants(&self) -> bool {
        self.constants.iter().filter_map(Constant::formula).any(Formula::uses_size)
    }

    /// The arguments with the values that they have in `configuration`.
    pub(crate) fn arguments_at(
        &self,
        configuration: &Configuration,
    ) -> Result<Vec<Argument>, String> {
        let resolve = |(index, argument): (usize, &Argument)| {
            argument.at(configuration).map_err(|cause| format!("argument {}: {cause}", index + 1))
        };
        self.arguments.iter().enumerate().map(resolve).collect()
    }
}
