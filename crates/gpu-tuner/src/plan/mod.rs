//! A plan: a kernel with its launches, its data and its checks, as plain data.
//!
//! `tuner-plan` makes one from a spec, and the module `run` runs it. Its fields have the names of a
//! spec's keys, so messages about them serve a spec's author.

mod argument;
mod constants;
mod data_file;
mod element;
mod naming;
mod number;
mod origin;
mod reference;
mod source;
mod steps;
mod texture;
pub mod tokens;

pub use argument::{Argument, Contents};
pub use constants::{Constant, ConstantValue, words};
pub(crate) use constants::{Setting, as_code};
pub use data_file::{DataFile, Stated, about};
pub use element::Element;
use hwid_core::{Configuration, Launch, WorkgroupSize};
pub use naming::is_alike;
pub(crate) use naming::{Declared, Interface};
pub use number::Number;
pub use origin::Origin;
pub use reference::{Extent, Reference};
pub use source::{Language, Preprocessor, Source, check_reads_no_file};
pub use steps::{ENTRY, Entry, Step};
pub use texture::{Filter, Format, Texture};
use tuner_cache::L2Cache;
use tuner_space::{Formula, Space, SpaceError};

#[derive(Clone, Debug)]
pub struct Plan {
    /// What errors are about.
    pub name: String,
    pub space: Space,
    pub source: Source,
    /// There is at least one.
    pub steps: Vec<Step>,
    /// The entry point that is meant where a step names none, or why that is unclear.
    pub only_entry: Result<String, String>,
    pub reference: Option<Reference>,
    pub is_guarded: bool,
    pub verifies: bool,
    pub l2: L2Cache,
    pub constants: Vec<Constant>,
    /// They name no folders or headers, as those are inlined.
    pub compiler_options: String,
    pub size_defines: Vec<String>,
    pub arguments: Vec<Argument>,
    /// Whether the arguments have the kernels' own names, and not their order.
    pub is_by_name: bool,
    /// Whether the kernels have yet to be asked what they take. The types of
    /// the arguments may then be stand-ins, and nothing can be launched.
    pub awaits_types: bool,
}

impl Plan {
    /// One work item of the only kernel in `text`, which has no arguments and is not verified.
    pub(crate) fn of_kernel(language: Language, text: &str) -> Result<Self, SpaceError> {
        let space = Space::builder().launch(Launch::over(["1"])).build()?;
        let source = Source::new("the kernel".into(), text.into(), language);
        let step = Step {
            entry: Entry::Only,
            launch: space.bound_launch(),
            written: space.launch().clone(),
            has_main_size: true,
            arguments: Vec::new(),
            names_arguments: false,
        };
        Ok(Self {
            name: source.name(),
            steps: vec![step],
            only_entry: source.only_of(&source.entries()),
            reference: None,
            is_guarded: false,
            verifies: false,
            l2: L2Cache::Warm,
            constants: Vec::new(),
            compiler_options: String::new(),
            size_defines: Vec::new(),
            arguments: Vec::new(),
            is_by_name: false,
            awaits_types: false,
            space,
            source,
        })
    }

    pub fn language(&self) -> Language {
        self.source.language
    }

    pub(crate) fn check_language(&self, wanted: Language) -> Result<(), String> {
        if self.language() == wanted {
            return Ok(());
        }
        Err(format!("its source is {:?}, not {wanted:?}", self.language()))
    }

    /// Whether the parameter or constant `name` is a macro, an override or a const.
    pub fn reaches_source(&self, name: &str) -> bool {
        let is_variant = name == ENTRY && self.has_variants();
        !is_variant && !self.source.preprocessor.as_ref().is_some_and(|own| own.takes(name))
    }

    /// What the source is given in `configuration`: its parameters, and then the constants.
    pub(crate) fn settings(&self, configuration: &Configuration) -> Result<Vec<Setting>, String> {
        let mut settings = Vec::new();
        for (name, value) in
            configuration.params.iter().filter(|(name, _)| self.reaches_source(name))
        {
            settings.push(Setting { name: name.into(), value: value.clone(), is_param: true });
        }
        for constant in self.constants.iter().filter(|each| self.reaches_source(&each.name)) {
            settings.push(constant.setting(configuration)?);
        }
        Ok(settings)
    }

    /// The constants that are the same in every configuration.
    pub(crate) fn fixed_settings(&self) -> Result<Vec<Setting>, String> {
        let any = Configuration::from(WorkgroupSize::ONE);
        let fixed =
            self.constants.iter().filter(|each| each.formula().is_none_or(Formula::is_fixed));
        let given = fixed.filter(|each| self.reaches_source(&each.name));
        given.map(|constant| constant.setting(&any)).collect()
    }

    /// Whether a parameter, a constant or `size_defines` gives the source a value for `name`.
    pub fn defines(&self, name: &str) -> bool {
        let is_declared = self.space.params().any(|(param, _)| param == name)
            || self.constants.iter().any(|constant| constant.name == name);
        (is_declared && self.reaches_source(name))
            || self.size_defines.iter().any(|own| own == name)
    }

    /// Whether it is a CUDA plan that names the block's size as Kernel Tuner does.
    pub(crate) fn is_for_kernel_tuner(&self) -> bool {
        let names = ["block_size_x", "block_size_y", "block_size_z"];
        self.language() == Language::Cuda && names.iter().any(|name| self.defines(name))
    }

    /// The `symbol` of each argument that `source` mentions.
    pub fn symbols_in(&self, source: &Source) -> Vec<String> {
        let mut symbols: Vec<_> =
            self.arguments.iter().filter_map(|each| each.symbol.clone()).collect();
        if !symbols.is_empty() {
            let tokens = source.language.tokens(&source.text);
            symbols.retain(|symbol| tokens.iter().any(|token| token == tokens::bare_name(symbol)));
        }
        symbols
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
            argument.at(configuration).map_err(|cause| format!("{}: {cause}", self.label_of(index)))
        };
        self.arguments.iter().enumerate().map(resolve).collect()
    }
}
