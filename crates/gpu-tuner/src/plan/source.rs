//! A kernel's source text, with its headers inlined.

use std::path::PathBuf;

use hwid_core::text;
use serde::{Deserialize, Serialize};
use tuner_cache::{Program, internal};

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
    pub path: PathBuf,
    pub text: String,
    pub language: Language,
}

impl Source {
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
            [only] => Ok(only.clone()),
            [] => Err(format!("found no kernel in {}; if it has one, set `entry`", self.name())),
            _ => Err(format!("set `entry` to one of {}", declared.join(", "))),
        }
    }

    pub fn program(&self, entry: &str) -> Program {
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
