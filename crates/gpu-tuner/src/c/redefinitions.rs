//! Refuses a build in which the source overrides a macro of the plan.
//!
//! Only the compiler knows which branches of an `#if` it reads. So each directive that would override
//! a macro becomes an `#error`, which costs no further build and moves no line.

use std::collections::{HashMap, HashSet};
use std::ops::Range;

use hwid_core::text::excerpt;
use tuner_cache::internal::{CLine, CLines};

use super::macros::{self, Macros};
use crate::plan::Source;
use crate::plan::{Language, Plan};

/// The `#error` has this, and then the position of its redefinition.
const MARKER: &str = "HWID_REDEFINITION_";
/// Without it, a message about a macro names the driver's temporary file, and so one fault reads
/// differently in each configuration.
const NAME_OF_MACROS: &str = "#line 1 \"the spec's macros\"\n";

/// A source, and its directives about the macros that the plan gives it.
#[derive(Clone)]
pub(super) struct Redefinitions {
    text: String,
    language: Language,
    of_options: Macros,
    /// In the order of the text.
    all: Vec<Redefinition>,
}

#[derive(Clone)]
struct Redefinition {
    span: Range<usize>,
    /// Such as `k.cl: line 4`.
    place: String,
    name: String,
    overrides: Overrides,
}

/// When a directive overrides its macro, if the compiler reaches it.
#[derive(Clone, PartialEq)]
enum Overrides {
    Always,
    UnlessItIs(String),
    /// An `#undef` that nothing notices, such as one that tidies up at the end.
    Never,
}

/// How many configurations a source is built for.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum BuiltFor {
    Each,
    One,
}

impl Redefinitions {
    pub(super) fn new(plan: &Plan, source: &Source, built_for: BuiltFor) -> Self {
        let language = source.language;
        let lines = match language {
            Language::Cuda => CLines::cuda(&source.text),
            _ => CLines::opencl(&source.text),
        };
        let of_options = Macros::of_options(&plan.compiler_options);
        let mut finder = Finder {
            plan,
            built_for,
            of_options: &of_options,
            file: source.name(),
            line: 1,
            text: String::new(),
            conditions: Vec::new(),
            derived: HashSet::new(),
            undefined: HashMap::new(),
            found: Vec::new(),
        };
        lines.iter().for_each(|line| finder.read(&line));
        let Finder { mut text, found: mut all, .. } = finder;
        all.retain(|each| each.overrides != Overrides::Never);
        if all.is_empty() {
            text.clone_from(&source.text);
        }
        Self { text, language, of_options, all }
    }

    /// `macros`, and then the source.
    pub(super) fn text_with(&self, macros: &Macros) -> String {
        let (mut text, mut copied) = (format!("{NAME_OF_MACROS}{macros}"), 0);
        for (position, Redefinition { span, name, overrides, .. }) in self.all.iter().enumerate() {
            let given = macros.value(name).or_else(|| self.of_options.value(name));
            if let (Overrides::UnlessItIs(own), Some(given)) = (overrides, given)
                && macros::is_same_value(self.language, own, given)
            {
                continue;
            }
            text += &self.text[copied..span.start];
            text += &format!("#error {MARKER}{position}");
            text.extend(self.text[span.clone()].matches('\n'));
            copied = span.end;
        }
        text + &self.text[copied..]
    }

    /// The redefinition that the compiler reached, if its `log` shows one.
    pub(super) fn explain(&self, log: &str) -> Option<String> {
        let (_, rest) = log.split_once(MARKER)?;
        let position: usize = rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok()?;
        let Redefinition { span, place, name, .. } = self.all.get(position)?;
        let directive = excerpt(self.text[span.clone()].trim(), 60);
        Some(format!(
            "{place}: `{directive}` overrides the spec's `{name}`; remove it, or put it inside \
             `#ifndef {name}`"
        ))
    }
}

struct Finder<'a> {
    plan: &'a Plan,
    built_for: BuiltFor,
    of_options: &'a Macros,
    file: String,
    line: usize,
    /// The lines so far.
    text: String,
    /// For each open `#if`, whether it can go another way in another configuration.
    conditions: Vec<bool>,
    /// The source's own macros whose values follow the configuration.
    derived: HashSet<String>,
    /// By name, the position in `found` of each `#undef` that no `#define` has followed yet.
    undefined: HashMap<String, Vec<usize>>,
    found: Vec<Redefinition>,
}

impl Finder<'_> {
    fn read(&mut self, line: &CLine) {
        let mut next_line = self.line.saturating_add(line.text.matches('\n').count());
        match line.directive().unwrap_or_default() {
            ["line", number, rest @ ..] => {
                next_line = number.parse().unwrap_or(next_line);
                if let [file] = rest {
                    self.file = excerpt(file.trim_matches('"'), 200);
                }
            }
            ["define", name, value @ ..] if self.is_given(name) => {
                self.undefined.remove(*name);
                // The first build then tells of it, even if that has the very value of the source.
                let overrides = if self.meets_several_values(name) {
                    Overrides::Always
                } else {
                    Overrides::UnlessItIs(value.join(" "))
                };
                self.add(line, name, overrides);
            }
            ["undef", name, ..] if self.is_given(name) => {
                self.undefined.entry((*name).into()).or_default().push(self.found.len());
                self.add(line, name, Overrides::Never);
            }
            ["pragma", "pop_macro", "(", name, ")"] => {
                self.undefined.remove(name.trim_matches('"'));
                self.forgive_undef(name.trim_matches('"'));
            }
            directive => {
                self.note_dependence(directive);
                self.note_uses(&line.tokens);
            }
        }
        self.line = next_line;
        self.text += line.text;
    }

    fn is_given(&self, name: &str) -> bool {
        self.plan.defines(name) || self.of_options.value(name).is_some()
    }

    fn meets_several_values(&self, name: &str) -> bool {
        self.built_for == BuiltFor::Each
            && macros::varies(self.plan, name)
            && !self.conditions.contains(&true)
    }

    fn add(&mut self, line: &CLine, name: &str, overrides: Overrides) {
        let span = self.text.len()..self.text.len() + line.text.len();
        let place = format!("{}: line {}", self.file, self.line);
        self.found.push(Redefinition { span, place, name: name.into(), overrides });
    }

    /// `pop_macro` undoes the `#undef` before it, however the name was used in between.
    fn forgive_undef(&mut self, name: &str) {
        if let Some(last) = self.found.iter_mut().rfind(|each| each.name == name)
            && self.text[last.span.clone()].contains("undef")
        {
            last.overrides = Overrides::Never;
        }
    }

    fn note_dependence(&mut self, directive: &[&str]) {
        match directive {
            ["if" | "ifdef" | "ifndef", ..] => self.conditions.push(self.varies(directive)),
            ["elif", ..] => {
                let earlier = self.conditions.pop().unwrap_or_default();
                self.conditions.push(earlier || self.varies(directive));
            }
            ["endif", ..] => drop(self.conditions.pop()),
            ["define", name, ..] if self.conditions.contains(&true) || self.varies(directive) => {
                self.derived.insert((*name).into());
            }
            _ => {}
        }
    }

    /// Whether `directive` reads anything that follows the configuration. A macro of the plan is
    /// defined in every one.
    fn varies(&self, directive: &[&str]) -> bool {
        directive.iter().enumerate().any(|(at, name)| match directive[..at] {
            _ if self.derived.contains(*name) => true,
            [.., "defined" | "ifdef" | "ifndef"] | [.., "defined", "("] => false,
            _ => macros::varies(self.plan, name),
        })
    }

    /// An `#undef` overrides its macro once the name is used without it.
    fn note_uses(&mut self, tokens: &[&str]) {
        for token in tokens {
            for position in self.undefined.remove(*token).unwrap_or_default() {
                self.found[position].overrides = Overrides::Always;
            }
        }
    }
}
