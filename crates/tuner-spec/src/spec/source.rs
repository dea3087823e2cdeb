//! A kernel's source text, read once so that what is hashed is what gets compiled.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use hwid_core::text;
use serde::{Deserialize, Serialize};
use tuner_cache::{Program, inline_includes};

use super::options::Options;

const MAX_SOURCE_BYTES: u64 = 16 << 20;

/// The language of a [`Spec`](crate::Spec)'s source, by its extension.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub enum Language {
    /// `.wgsl`, which runs on wgpu.
    Wgsl,
    /// `.cl`.
    OpenCL,
}

impl Language {
    /// The name of the API that runs it.
    pub(crate) fn api(self) -> &'static str {
        match self {
            Self::Wgsl => "wgpu",
            Self::OpenCL => "OpenCL",
        }
    }

    pub(crate) fn tokens(self, source: &str) -> Vec<String> {
        match self {
            Self::Wgsl => Program::wgsl_tokens(source).into_iter().map(String::from).collect(),
            Self::OpenCL => Program::opencl_tokens(source),
        }
    }

    pub(super) fn of(file: &str) -> Option<Self> {
        match Path::new(file).extension()?.to_ascii_lowercase().to_str()? {
            "wgsl" => Some(Self::Wgsl),
            "cl" => Some(Self::OpenCL),
            _ => None,
        }
    }
}

/// All the text that a spec was made from. A worker gets this in place of a path, so a file that
/// is edited during a search cannot change what is measured.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Snapshot {
    pub name: String,
    /// What the spec's paths are relative to.
    pub folder: OsString,
    pub text: String,
    /// Sources that the caller gave as text, by the name that the spec uses.
    pub given: BTreeMap<String, String>,
    /// Each source that has been read, with its headers inlined.
    pub prepared: BTreeMap<String, String>,
}

#[derive(Clone, Debug)]
pub(crate) struct Source {
    pub path: PathBuf,
    pub text: String,
    pub language: Language,
    /// The entry point, if the spec names it.
    pub entry: Option<String>,
}

impl Snapshot {
    /// The folders of `options` are relative to the source.
    pub(super) fn source(
        &mut self,
        file: &str,
        entry: Option<String>,
        language: Language,
        options: &Options,
    ) -> Result<Source, String> {
        let path = Path::new(&self.folder).join(file);
        let mut source = Source { path, text: String::new(), language, entry };
        if let Some(prepared) = self.prepared.get(file) {
            source.text.clone_from(prepared);
            return Ok(source);
        }
        source.text = match self.given.get(file) {
            Some(given) => given.clone(),
            None => File::open(&source.path)
                .and_then(|opened| text::read(opened, MAX_SOURCE_BYTES))
                .map_err(|error| format!("{}: {error}", source.path.display()))?,
        };
        if language == Language::OpenCL {
            let beside = source.path.parent().unwrap_or(Path::new(""));
            let mut folders = vec![beside.to_owned()];
            folders.extend(options.folders.iter().map(|folder| beside.join(folder)));
            let inline = |text: &str, name: &str| {
                inline_includes(text, name, &folders).map_err(|error| error.to_string())
            };
            let mut text = String::new();
            for header in &options.headers {
                text += &inline(&format!("#include \"{header}\""), "build_options")?;
            }
            source.text = text + &inline(&source.text, &source.name())?;
        }
        self.prepared.insert(file.into(), source.text.clone());
        Ok(source)
    }
}

impl Source {
    pub(crate) fn name(&self) -> String {
        self.path.file_name().unwrap_or_default().to_string_lossy().into_owned()
    }

    /// The named entry point, or the only one that the source declares.
    pub(crate) fn choose_entry(&self, declared: &[String]) -> Result<String, String> {
        match (&self.entry, declared) {
            (Some(entry), _) | (None, [entry]) => Ok(entry.clone()),
            (None, []) => {
                Err(format!("found no kernel in {}; if it has one, set `entry`", self.name()))
            }
            (None, _) => Err(format!("set `entry` to one of {}", declared.join(", "))),
        }
    }

    pub(crate) fn program(&self, entry: &str) -> Program {
        match self.language {
            Language::Wgsl => Program::wgsl(&self.text, entry),
            Language::OpenCL => Program::opencl(&self.text, entry),
        }
    }
}
