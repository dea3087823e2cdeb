//! A kernel's source text, read once so that what is hashed is what gets compiled.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use gpu_tuner::plan::{Language, Source};
use gpu_tuner::{Error, ErrorKind};
use hwid_core::{Params, text};
use tuner_cache::{inline_cuda_includes, inline_includes};

use super::options::BuildOptions;
use super::raw::Document;

const MAX_SPEC_BYTES: u64 = 1 << 20;
pub(super) const MAX_SOURCE_BYTES: u64 = 16 << 20;
/// A token takes some sixty bytes of memory, and may have only one of text.
const MAX_TOKENS: usize = 8_000_000;

/// All the text that a spec was made from. A worker gets this in place of a path, so a file that
/// is edited during a search cannot change what is measured.
#[derive(Clone, Debug, Default)]
#[cfg_attr(feature = "run", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Snapshot {
    pub name: String,
    /// What the spec's paths are relative to.
    pub folder: OsString,
    pub text: String,
    /// The values that are chosen for any figures of `[problem]`.
    pub problem: Params,
    /// Sources that the caller gave as text, by the name that the spec uses.
    pub given: BTreeMap<String, String>,
    /// Each source that has been read, with its headers inlined.
    pub prepared: BTreeMap<String, String>,
    /// Whether a missing data file is an error only once the spec is tuned. A program that ships a
    /// spec for its key has none of them.
    pub may_lack_data: bool,
    /// Set where the problem is one that nobody tunes, and so has no data files of its own. It is a
    /// problem that has them.
    pub tuned_problem: Option<Params>,
    /// The sources that were read from files. A worker has no use for them.
    #[cfg_attr(feature = "run", serde(skip))]
    pub source_files: Vec<SourceFile>,
}

/// A source's file, and where its headers come from.
#[derive(Clone, Debug)]
pub(crate) struct SourceFile {
    pub path: PathBuf,
    pub language: Language,
    pub folders: Vec<PathBuf>,
    /// Those that `-include` names.
    pub forced_headers: Vec<String>,
}

impl Snapshot {
    pub(super) fn load(path: &Path) -> Result<Self, Error> {
        let text = File::open(path).and_then(|file| text::read(file, MAX_SPEC_BYTES));
        Ok(Self {
            name: path.display().to_string(),
            folder: path.parent().unwrap_or(Path::new("")).into(),
            text: text
                .map_err(|error| Error::caused_by(ErrorKind::Input, path.display(), error))?,
            ..Self::default()
        })
    }

    pub(super) fn of_text(text: &str, name: &str, sources: &[(&str, &str)]) -> Self {
        let without_mark = |text: &str| text.trim_start_matches('\u{feff}').to_owned();
        Self {
            name: name.into(),
            folder: Path::new(name).parent().unwrap_or(Path::new("")).into(),
            text: without_mark(text),
            given: sources
                .iter()
                .map(|(file, text)| ((*file).into(), without_mark(text)))
                .collect(),
            may_lack_data: true,
            ..Self::default()
        }
    }

    pub(super) fn document(&self) -> Document<'_> {
        Document { name: &self.name, text: &self.text }
    }

    /// The folders of `options` are relative to the source.
    pub(super) fn source(
        &mut self,
        file: &str,
        language: Language,
        options: &BuildOptions,
    ) -> Result<Source, String> {
        let path = Path::new(&self.folder).join(file);
        let mut source = Source { path, text: String::new(), language };
        if let Some(prepared) = self.prepared.get(file) {
            source.text.clone_from(prepared);
            return Ok(source);
        }
        source.text = match self.given.get(file) {
            Some(given) => given.clone(),
            None => File::open(&source.path)
                .and_then(|opened| text::read_source(opened, MAX_SOURCE_BYTES))
                .map_err(|error| format!("{}: {error}", source.path.display()))?,
        };
        let beside = source.path.parent().unwrap_or(Path::new(""));
        let mut folders = vec![beside.to_owned()];
        folders.extend(options.folders.iter().map(|folder| beside.join(folder)));
        if language != Language::Wgsl {
            let inline = |text: &str, name: &str| {
                let inline =
                    if language == Language::Cuda { inline_cuda_includes } else { inline_includes };
                inline(text, name, &folders).map_err(|error| error.to_string())
            };
            let mut text = String::new();
            for header in &options.headers {
                text += &inline(&format!("#include \"{header}\""), "build_options")?;
                if text.len() as u64 > MAX_SOURCE_BYTES {
                    return Err("the headers of `-include` are past 16 MiB".into());
                }
            }
            source.text = text + &inline(&source.text, &source.name())?;
        }
        if source.text.len() > MAX_TOKENS && language.tokens(&source.text).len() > MAX_TOKENS {
            return Err(format!("{} has more than {MAX_TOKENS} tokens", source.path.display()));
        }
        if !self.given.contains_key(file) {
            let (path, forced_headers) = (source.path.clone(), options.headers.clone());
            self.source_files.push(SourceFile { path, language, folders, forced_headers });
        }
        self.prepared.insert(file.into(), source.text.clone());
        Ok(source)
    }
}

pub(super) fn language_of(file: &str) -> Option<Language> {
    match Path::new(file).extension()?.to_ascii_lowercase().to_str()? {
        "wgsl" => Some(Language::Wgsl),
        "cl" => Some(Language::OpenCL),
        "cu" => Some(Language::Cuda),
        _ => None,
    }
}
