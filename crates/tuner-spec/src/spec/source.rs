//! A kernel's source text, read once so that what is hashed is what gets compiled.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::fs::File;
use std::path::{Path, PathBuf};

use gpu_tuner::plan::{Element, Language, Origin, Source, about};
use gpu_tuner::{Error, ErrorKind};
use hwid_core::{Params, text};
use tuner_cache::internal::{included_cuda_files, included_files};
use tuner_cache::{inline_cuda_includes, inline_includes};

use super::options::BuildOptions;
use super::raw::Document;

const MAX_SPEC_BYTES: u64 = 1 << 20;
pub(crate) const MAX_SOURCE_BYTES: u64 = 16 << 20;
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
    /// For each list of sources that has been read, the text of each file with its headers inlined.
    pub prepared: BTreeMap<String, Vec<String>>,
    /// Set once `preprocess` has run.
    pub printed: Option<Printed>,
    /// The type that the kernel gives each of `args`, once it has been asked.
    pub types: Option<Vec<Option<Element>>>,
    /// Whether a missing data file is an error only once the spec is tuned. A program that ships a
    /// spec for its key has none of them.
    pub may_lack_data: bool,
    /// Set where the problem is one that nobody tunes, and so has no data files of its own. It is a
    /// problem that has them.
    pub tuned_problem: Option<Params>,
    /// The sources that were read from files. A worker has no use for them.
    #[cfg_attr(feature = "run", serde(skip))]
    pub source_files: Vec<SourceFile>,
    /// What a T1 file says beyond its TOML. A worker has no use for that either.
    #[cfg_attr(feature = "run", serde(skip))]
    pub requests: super::t1::Requests,
}

/// Where the output of `preprocess` is kept.
#[derive(Clone, Debug)]
#[cfg_attr(feature = "run", derive(serde::Serialize, serde::Deserialize))]
pub(crate) struct Printed {
    pub folder: OsString,
    /// The file in it from which the entry points and the arguments are learnt.
    pub first: OsString,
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
        let snapshot = Self {
            name: path.display().to_string(),
            folder: path.parent().unwrap_or(Path::new("")).into(),
            text: text
                .map_err(|error| Error::caused_by(ErrorKind::Input, path.display(), error))?,
            ..Self::default()
        };
        snapshot.in_toml()
    }

    pub(super) fn of_text(text: &str, name: &str, sources: &[(&str, &str)]) -> Result<Self, Error> {
        let without_mark = |text: &str| text.trim_start_matches('\u{feff}').to_owned();
        let snapshot = Self {
            name: name.into(),
            folder: Path::new(name).parent().unwrap_or(Path::new("")).into(),
            text: without_mark(text),
            given: sources
                .iter()
                .map(|(file, text)| ((*file).into(), without_mark(text)))
                .collect(),
            may_lack_data: true,
            ..Self::default()
        };
        snapshot.in_toml()
    }

    pub(super) fn document(&self) -> Document<'_> {
        Document { name: &self.name, text: &self.text }
    }

    /// The `files` joined in order. It is known by the last, to which the folders of `options` are
    /// relative.
    pub(super) fn source(
        &mut self,
        files: &[&str],
        language: Language,
        options: &BuildOptions,
    ) -> Result<Source, String> {
        let key = format!("{files:?}");
        let texts = match self.prepared.get(&key) {
            Some(texts) => texts.clone(),
            None => self.prepare(files, language, options)?,
        };
        let (mut text, mut starts, mut lines) = (String::new(), Vec::new(), 0);
        for (file, own) in files.iter().zip(&texts) {
            if !text.is_empty() && !text.ends_with('\n') {
                text.push('\n');
                lines += 1;
            }
            starts.push((lines, self.path_of(file).display().to_string()));
            lines += own.matches('\n').count();
            text += own;
        }
        let path = self.path_of(files[files.len() - 1]);
        let source = Source { origin: Origin::Files(starts), ..Source::new(path, text, language) };
        check_tokens(&source)?;
        self.prepared.insert(key, texts);
        Ok(source)
    }

    pub(super) fn path_of(&self, file: &str) -> PathBuf {
        Path::new(&self.folder).join(file)
    }

    pub(super) fn read(&self, file: &str) -> Result<String, String> {
        if let Some(given) = self.given.get(file) {
            return Ok(given.clone());
        }
        let path = self.path_of(file);
        File::open(&path)
            .and_then(|opened| text::read_source(opened, MAX_SOURCE_BYTES))
            .map_err(about(&path))
    }

    /// The text of each file, with its headers inlined.
    fn prepare(
        &mut self,
        files: &[&str],
        language: Language,
        options: &BuildOptions,
    ) -> Result<Vec<String>, String> {
        let last = self.path_of(files[files.len() - 1]);
        let (mut texts, mut bytes) = (Vec::new(), 0);
        for (index, &file) in files.iter().enumerate() {
            let mut own = SourceFile::new(last.clone(), language, options);
            own.path = self.path_of(file);
            own.folders[0] = own.path.parent().unwrap_or(Path::new("")).into();
            if index > 0 {
                own.forced_headers.clear();
            }
            // In a list, two files may differ only in their folders.
            let bare_name = own.path.file_name().unwrap_or_default().to_string_lossy();
            let name = if files.len() == 1 { &bare_name } else { file };
            let text = own.with_headers(self.read(file)?, name)?;
            bytes += text.len() as u64;
            if index > 0 && bytes > MAX_SOURCE_BYTES {
                return Err("the files of `source` are past 16 MiB together".into());
            }
            texts.push(text);
            if !self.given.contains_key(file) {
                self.source_files.push(own);
            }
        }
        Ok(texts)
    }
}

impl SourceFile {
    pub(super) fn new(path: PathBuf, language: Language, options: &BuildOptions) -> Self {
        let beside = path.parent().unwrap_or(Path::new(""));
        let mut folders = vec![beside.to_owned()];
        folders.extend(options.folders.iter().map(|folder| beside.join(folder)));
        Self { path, language, folders, forced_headers: options.headers.clone() }
    }

    /// Its `text` with the headers inlined. A compiler's messages call it `name`.
    pub(crate) fn with_headers(&self, text: String, name: &str) -> Result<String, String> {
        let inline = match self.language {
            Language::OpenCL => inline_includes,
            Language::Cuda => inline_cuda_includes,
            _ => return Ok(text),
        };
        let inline = |text: &str, name: &str| {
            inline(text, name, &self.folders).map_err(|error| error.to_string())
        };
        let mut forced = String::new();
        for header in &self.forced_headers {
            forced += &inline(&format!("#include \"{header}\""), "build_options")?;
            if forced.len() as u64 > MAX_SOURCE_BYTES {
                return Err("the headers of `-include` are past 16 MiB".into());
            }
        }
        Ok(forced + &inline(&text, name)?)
    }

    /// The headers that its `text` reaches.
    pub(crate) fn headers_of(&self, text: &str) -> Result<Vec<PathBuf>, String> {
        let list = match self.language {
            Language::OpenCL => included_files,
            Language::Cuda => included_cuda_files,
            _ => return Ok(Vec::new()),
        };
        let mut whole = String::new();
        for header in &self.forced_headers {
            whole += &format!("#include \"{header}\"\n");
        }
        list(&(whole + text), &self.folders).map_err(|error| error.to_string())
    }
}

pub(crate) fn check_tokens(source: &Source) -> Result<(), String> {
    let Source { text, language, origin, .. } = source;
    if text.len() > MAX_TOKENS && language.tokens(text).len() > MAX_TOKENS {
        return Err(format!("{origin} has more than {MAX_TOKENS} tokens"));
    }
    Ok(())
}
