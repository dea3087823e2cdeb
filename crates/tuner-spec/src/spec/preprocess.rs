//! A spec's `preprocess` as it was written. Nothing here runs it.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use gpu_tuner::Error;
use gpu_tuner::plan::{Language, Origin, Preprocessor, Source};
use hwid_core::{Configuration, FieldHasher};
use toml::{Spanned, Value};
use tuner_space::Space;

use super::Snapshot;
use super::command::{CommandLine, Placeholders};
use super::language::{files_of, language_of};
use super::options::BuildOptions;
use super::raw::RawSpec;
use super::source::SourceFile;

#[derive(Clone, Debug)]
pub(crate) struct Preprocess {
    pub command: CommandLine,
    /// The file that its output stands for. Headers are sought from there.
    pub file: SourceFile,
    /// Where its output is kept, once it has run.
    folder: Option<PathBuf>,
}

impl Preprocess {
    /// `written` is the `preprocess` of `raw`.
    pub(super) fn read(
        snapshot: &Snapshot,
        raw: &RawSpec,
        written: &Spanned<Value>,
        space: &mut Space,
        language: Language,
        options: &BuildOptions,
    ) -> Result<Arc<Self>, Error> {
        let document = snapshot.document();
        let command = Placeholders { document, raw, space, has_dir: false }
            .command_line("preprocess", written)?;
        let mut known_by = None;
        if let Some(source) = &raw.source {
            for file in files_of(document, source)? {
                snapshot.read(file).map_err(|cause| document.error_at(source, cause))?;
                known_by = Some(file);
            }
        }
        let mut words = command.words.iter().map(|word| word.written.as_str());
        let path = match known_by.or_else(|| words.rfind(|word| language_of(word).is_some())) {
            Some(file) => snapshot.path_of(file),
            None => Path::new(&snapshot.name).with_extension(""),
        };
        let file = SourceFile::new(path, language, options);
        let folder = snapshot.printed.as_ref().map(|printed| printed.folder.clone().into());
        Ok(Arc::new(Self { command, file, folder }))
    }

    /// It has a text only if the command has run.
    pub(super) fn source(self: &Arc<Self>, snapshot: &Snapshot) -> Result<Source, String> {
        let source = Source { preprocessor: Some(self.clone()), ..self.source_of(String::new()) };
        match &snapshot.printed {
            Some(printed) => source.with_text_of(Path::new(&printed.first)),
            None => Ok(source),
        }
    }

    pub(crate) fn source_of(&self, text: String) -> Source {
        let plain = Source::new(self.file.path.clone(), text, self.file.language);
        Source { origin: Origin::Printed, ..plain }
    }

    /// What the file with the output for `configuration` is called. Configurations with the same
    /// command line share it.
    pub(crate) fn file_name(&self, configuration: &Configuration) -> Result<String, String> {
        let mut hasher = FieldHasher::new("hwid/printed");
        for word in self.command.fill(configuration, Path::new(""))? {
            hasher.bytes(word.as_encoded_bytes());
        }
        Ok(hasher.finish().to_string())
    }
}

impl Preprocessor for Preprocess {
    fn takes(&self, name: &str) -> bool {
        let (placeholder, escaped) = (format!("{{{name}}}"), format!("{{{{{name}}}}}"));
        let mut words = self.command.words.iter();
        words.any(|word| word.written.split(&escaped).any(|part| part.contains(&placeholder)))
    }

    fn file_of(&self, configuration: &Configuration) -> Result<PathBuf, String> {
        let folder = self.folder.as_ref().ok_or("`preprocess` has not run")?;
        Ok(folder.join(self.file_name(configuration)?))
    }
}
