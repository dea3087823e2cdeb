//! A kernel's source text, with its headers inlined.

use std::borrow::Cow;
use std::fmt::Debug;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use hwid_core::{Configuration, text};
use serde::{Deserialize, Serialize};
use tuner_cache::{Program, internal};

use super::{Origin, about};

/// The beginnings of other options that can make a compiler read a file.
#[rustfmt::skip]
const FILE_OPTIONS: [&str; 12] = [
    "@", "-imacros", "-include", "--include", "--imacros", "-Wp,", "-fmodule",
    "--pre-include", "-use-pch", "--use-pch", "-pch", "--pch",
];

/// The language of a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Language {
    /// `.wgsl`, which runs on wgpu.
    Wgsl,
    /// `.cl`.
    OpenCL,
    /// `.cu`.
    Cuda,
}

impl Language {
    /// The name of the API that runs it.
    #[doc(hidden)]
    pub fn api(self) -> &'static str {
        match self {
            Self::Wgsl => "wgpu",
            Self::OpenCL => "OpenCL",
            Self::Cuda => "CUDA",
        }
    }

    #[doc(hidden)]
    pub fn tokens(self, source: &str) -> Vec<String> {
        match self {
            Self::Wgsl => internal::wgsl_tokens(source).into_iter().map(String::from).collect(),
            Self::OpenCL => internal::opencl_tokens(source),
            Self::Cuda => internal::cuda_tokens(source),
        }
    }
}

#[derive(Clone, Debug)]
pub struct Source {
    /// The file that it is known by.
    pub path: PathBuf,
    /// With a preprocessor, this is the text of one configuration. It is empty until there is one.
    pub text: String,
    pub language: Language,
    pub origin: Origin,
    pub preprocessor: Option<Arc<dyn Preprocessor>>,
}

/// A command that prints the source of each configuration. Whoever hands out the errands runs it
/// first, so that it cannot outlive a worker that is killed.
pub trait Preprocessor: Debug + Send + Sync {
    /// Whether the command is given this parameter or constant, which the compiler then is not.
    fn takes(&self, name: &str) -> bool;

    /// The file that holds the source of `configuration`.
    fn file_of(&self, configuration: &Configuration) -> Result<PathBuf, String>;
}

impl Source {
    /// The text of the one file at `path`.
    pub fn new(path: PathBuf, text: String, language: Language) -> Self {
        Self { origin: Origin::of_file(&path), path, text, language, preprocessor: None }
    }

    /// Whether it is yet to be printed, so that nothing is known of its kernels.
    pub fn is_unprinted(&self) -> bool {
        self.preprocessor.is_some() && self.text.is_empty()
    }

    /// The file with the text of `configuration`, unless all have the same text.
    pub(crate) fn file_of(&self, configuration: &Configuration) -> Result<Option<PathBuf>, String> {
        self.preprocessor.as_ref().map(|own| own.file_of(configuration)).transpose()
    }

    /// The same source with the text in `file`.
    pub fn with_text_of(&self, file: &Path) -> Result<Self, String> {
        Ok(Self { text: std::fs::read_to_string(file).map_err(about(file))?, ..self.clone() })
    }

    /// The source as it is in `configuration`.
    pub(crate) fn at(&self, configuration: &Configuration) -> Result<Cow<'_, Self>, String> {
        match self.file_of(configuration)? {
            Some(file) => self.with_text_of(&file).map(Cow::Owned),
            None => Ok(Cow::Borrowed(self)),
        }
    }

    pub fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The entry points that it declares.
    pub fn entries(&self) -> Vec<String> {
        match self.language {
            Language::Wgsl => internal::wgsl_entries(&self.text),
            Language::OpenCL => internal::opencl_entries(&self.text),
            Language::Cuda => internal::cuda_entries(&self.text),
        }
    }

    /// The entry point that is meant where the plan names none.
    pub fn only_of(&self, declared: &[String]) -> Result<String, String> {
        match declared {
            _ if self.is_unprinted() => Ok(String::new()),
            [only] => Ok(only.clone()),
            [] if self.preprocessor.is_some() => {
                Err(format!("found no kernel in {}; if it has one, set `entry`", self.origin))
            }
            [] => Err(format!("found no kernel in {}; if it has one, set `entry`", self.name())),
            _ => Err(format!("set `entry` to one of {}", declared.join(", "))),
        }
    }

    /// What a preprocessor prints is in no key, since choosing never runs it.
    pub fn program(&self, entry: &str) -> Program {
        match self.preprocessor {
            Some(_) => Program::opaque(self.language.api(), entry),
            None => self.program_of_text(entry),
        }
    }

    /// Stands for the tokens of its text.
    pub fn program_of_text(&self, entry: &str) -> Program {
        match self.language {
            Language::Wgsl => Program::wgsl(&self.text, entry),
            Language::OpenCL => Program::opencl(&self.text, entry),
            Language::Cuda => Program::cuda(&self.text, entry),
        }
    }
}

/// Refuses options through which a file that is not in the key could change what is compiled.
pub fn check_reads_no_file(options: &str) -> Result<(), String> {
    let reads_file = |word: &&str| {
        FILE_OPTIONS.iter().any(|option| word.starts_with(option)) || word.contains("__has_include")
    };
    match text::options(options).find(reads_file) {
        Some(word) => Err(format!(
            "`{word}` can read a file that the key would not cover; use an #include in the source, \
             or `-include FILE` in `build_options`"
        )),
        None => Ok(()),
    }
}
