//! Which files a spec's `source` lists, and what language they are in.

use std::path::Path;

use gpu_tuner::Error;
use gpu_tuner::plan::Language;
use toml::{Spanned, Value};

use super::raw::{Document, RawSpec, as_list};

const LANGUAGES: &str = "\"wgsl\", \"opencl\" or \"cuda\"";

/// The files of a `source`, of which there is at least one.
pub(super) fn files_of<'a>(
    document: Document,
    written: &'a Spanned<Value>,
) -> Result<Vec<&'a str>, Error> {
    let files: Option<Vec<_>> = as_list(written.get_ref()).iter().map(Value::as_str).collect();
    files
        .filter(|files| !files.is_empty())
        .ok_or_else(|| document.error_at(written, "`source` must be a file, or a list of files"))
}

/// The spec's `language`, or else the one that the suffixes tell. `written` is its `source`, or else
/// its `preprocess`.
pub(super) fn language(
    document: Document,
    raw: &RawSpec,
    written: &Spanned<Value>,
) -> Result<Language, Error> {
    if let Some(name) = &raw.language {
        return match name.get_ref().to_ascii_lowercase().as_str() {
            "wgsl" => Ok(Language::Wgsl),
            "opencl" => Ok(Language::OpenCL),
            "cuda" => Ok(Language::Cuda),
            _ => Err(document.error_at(
                name,
                format!("`language` must be {LANGUAGES}; for any other, give a `command` that runs the kernel"),
            )),
        };
    }
    if raw.source.is_some() {
        files_of(document, written)?;
    }
    let cause = match languages_in(written)[..] {
        [only] => return Ok(only),
        [] if raw.preprocess.is_some() => {
            format!("no suffix tells what `preprocess` prints, so set `language` to {LANGUAGES}")
        }
        [] => format!(
            "`source` does not end in .wgsl, .cl or .cu; if it is in one of those languages, set \
             `language` to {LANGUAGES}; if a tool makes one of it, also give that as `preprocess`; \
             for any other language, give a `command` that runs it in place of `source`"
        ),
        _ => "these files have the suffixes of several languages, so set `language`".into(),
    };
    Err(document.error_at(written, cause))
}

/// The languages that the suffixes in this list stand for.
pub(super) fn languages_in(written: &Spanned<Value>) -> Vec<Language> {
    let mut languages = Vec::new();
    for file in as_list(written.get_ref()).iter().filter_map(Value::as_str) {
        languages.extend(language_of(file).filter(|language| !languages.contains(language)));
    }
    languages
}

pub(super) fn language_of(file: &str) -> Option<Language> {
    match Path::new(file).extension()?.to_ascii_lowercase().to_str()? {
        "wgsl" => Some(Language::Wgsl),
        "cl" => Some(Language::OpenCL),
        "cu" => Some(Language::Cuda),
        _ => None,
    }
}
