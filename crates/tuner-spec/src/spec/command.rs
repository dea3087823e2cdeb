//! A command line with `{NAME}` placeholders. It is checked when the spec is read, and filled in for
//! each configuration. There is no shell, so a value stays within its argument.

use std::ffi::OsString;
use std::path::Path;

use gpu_tuner::Error;
use hwid_core::{Configuration, ParamValue};
use toml::{Spanned, Value};
use tuner_space::{Formula, Space};

use super::raw::{Document, RawSpec};

/// The placeholder for a build's own folder.
const DIR: &str = "dir";
/// A text with more spellings than this is taken to name no file.
const MOST_SPELLINGS: usize = 4096;

/// What the placeholders of a spec may name.
pub(super) struct Placeholders<'a> {
    pub document: Document<'a>,
    pub raw: &'a RawSpec,
    /// It learns which names are used, so that they do not count as idle.
    pub space: &'a mut Space,
    /// Whether `{dir}` has a meaning.
    pub has_dir: bool,
}

/// A program and its arguments.
#[derive(Clone, Debug)]
pub(crate) struct CommandLine {
    /// There is at least one.
    pub words: Vec<Template>,
}

/// One text. Only a name in braces is a placeholder, and `{{NAME}}` stands for `{NAME}` itself.
#[derive(Clone, Debug)]
pub(crate) struct Template {
    pub written: String,
    pieces: Vec<Piece>,
}

#[derive(Clone, Debug)]
enum Piece {
    Text(String),
    Dir,
    Value { name: String, formula: Formula, follows_problem: bool },
}

impl Placeholders<'_> {
    /// Reads the list of texts under `key`.
    pub(super) fn command_line(
        &mut self,
        key: &str,
        written: &Spanned<Value>,
    ) -> Result<CommandLine, Error> {
        let texts: Option<Vec<_>> =
            written.get_ref().as_array().and_then(|list| list.iter().map(Value::as_str).collect());
        let Some(texts) = texts.filter(|texts| texts.first().is_some_and(|name| !name.is_empty()))
        else {
            let cause = format!(
                "`{key}` must be a list of texts: a program, and then each of its arguments; no \
                 shell splits them"
            );
            return Err(self.document.error_at(written, cause));
        };
        let place = format!("{}: `{key}`", self.document.location(written));
        let words = texts.into_iter().map(|text| self.template(&place, text));
        Ok(CommandLine { words: words.collect::<Result<_, _>>()? })
    }

    /// Errors start with `place`.
    pub(super) fn template(&mut self, place: &str, written: &str) -> Result<Template, Error> {
        if written.contains('\0') {
            return Err(self.document.error(format!("{place}: a text cannot hold a NUL")));
        }
        let (mut pieces, mut text, mut rest) = (Vec::new(), String::new(), written);
        while let Some((before, after)) = rest.split_once('{') {
            text += before;
            if let Some((name, after)) =
                after.strip_prefix('{').and_then(|at| name_before(at, "}}"))
            {
                text += &format!("{{{name}}}");
                rest = after;
            } else if let Some((name, after)) = name_before(after, "}") {
                pieces.push(Piece::Text(std::mem::take(&mut text)));
                pieces.push(self.placeholder(place, name)?);
                rest = after;
            } else {
                text.push('{');
                rest = after;
            }
        }
        pieces.push(Piece::Text(text + rest));
        Ok(Template { written: written.into(), pieces })
    }

    fn placeholder(&mut self, place: &str, name: &str) -> Result<Piece, Error> {
        let refuse = |cause: String| self.document.error(format!("{place}: `{{{name}}}` {cause}"));
        let constant = self.raw.constants.get(name).map(Spanned::get_ref);
        let is_figure = self.raw.problem.figures.contains_key(name);
        let is_param = self.space.params().any(|(param, _)| param == name);
        let is_declared = is_figure || is_param || constant.is_some();
        if self.has_dir && name == DIR {
            if is_declared {
                return Err(refuse(
                    "is the build's folder, so give the spec's `dir` another name".into(),
                ));
            }
            return Ok(Piece::Dir);
        }
        if !is_declared {
            return Err(refuse(format!(
                "is no parameter, figure or constant; write `{{{{{name}}}}}` to keep the braces"
            )));
        }
        if let Some(text) = constant.and_then(Value::as_str) {
            return Ok(Piece::Text(text.into()));
        }
        let formula = self.space.add_formula(place, name);
        let formula = formula.map_err(|error| self.document.space_error(error))?;
        let follows_problem = is_figure || constant.is_some_and(Value::is_table);
        Ok(Piece::Value { name: name.into(), formula, follows_problem })
    }
}

/// The name at the start of `text` and what follows `end`, if `end` comes right after the name.
fn name_before<'a>(text: &'a str, end: &str) -> Option<(&'a str, &'a str)> {
    let length = text.find(|c: char| !c.is_alphanumeric() && c != '_')?;
    let (name, rest) = text.split_at(length);
    let is_name = name.starts_with(|first: char| !first.is_numeric());
    Some((name, rest.strip_prefix(end).filter(|_| is_name)?))
}

impl CommandLine {
    /// The program and its arguments in `configuration`. `dir` stands for `{dir}`.
    #[cfg_attr(not(feature = "run"), allow(dead_code))]
    pub(crate) fn fill(
        &self,
        configuration: &Configuration,
        dir: &Path,
    ) -> Result<Vec<OsString>, String> {
        self.words.iter().map(|word| word.fill(configuration, dir)).collect()
    }

    pub(super) fn uses_dir(&self) -> bool {
        self.words.iter().any(Template::uses_dir)
    }

    /// Adds it as it was written.
    pub(super) fn add_to(&self, hasher: &mut hwid_core::FieldHasher) {
        hasher.number(self.words.len() as u64);
        for word in &self.words {
            hasher.bytes(&word.written);
        }
    }
}

impl Template {
    pub(crate) fn fill(
        &self,
        configuration: &Configuration,
        dir: &Path,
    ) -> Result<OsString, String> {
        let mut filled = OsString::new();
        for piece in &self.pieces {
            match piece {
                Piece::Text(text) => filled.push(text),
                Piece::Dir => filled.push(dir),
                Piece::Value { formula, .. } => {
                    let value = formula.value(configuration).map_err(|error| error.to_string())?;
                    filled.push(value.to_string());
                }
            }
        }
        Ok(filled)
    }

    pub(super) fn uses_dir(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Dir))
    }

    /// Whether it may be another text at another problem.
    pub(super) fn follows_problem(&self) -> bool {
        self.pieces.iter().any(|piece| matches!(piece, Piece::Value { follows_problem: true, .. }))
    }

    /// Every text that it can be at this problem. `{dir}`, and a constant that follows the
    /// parameters, stay as they are written.
    pub(super) fn spellings(&self, space: &Space) -> Vec<String> {
        let mut spellings = vec![String::new()];
        for piece in &self.pieces {
            let endings = match piece {
                Piece::Text(text) => vec![text.clone()],
                Piece::Dir => vec![format!("{{{DIR}}}")],
                Piece::Value { name, formula, .. } => {
                    match (formula.fixed_value(), space.params().find(|(own, _)| own == name)) {
                        (Ok(value), _) => vec![value.to_string()],
                        (_, Some((_, values))) => {
                            values.iter().map(ParamValue::to_string).collect()
                        }
                        _ => vec![format!("{{{name}}}")],
                    }
                }
            };
            if spellings.len().saturating_mul(endings.len()) > MOST_SPELLINGS {
                return Vec::new();
            }
            let continued = |start| endings.iter().map(move |ending| format!("{start}{ending}"));
            spellings = spellings.iter().flat_map(continued).collect();
        }
        spellings
    }
}
