//! A spec's TOML as it was written, with the place of each value.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use gpu_tuner::{Error, ErrorKind, L2Cache};
use hwid_core::text;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};
use tuner_space::SpaceError;

use super::raw_argument::RawArgument;
use super::raw_program::{RawMetric, RawOutput, Verify};
use super::t1;

pub(super) type Table = BTreeMap<String, Spanned<Value>>;

/// The keys that belong above the first table, and that could be taken for figures below it.
#[rustfmt::skip]
pub(super) const TOP_LEVEL_KEYS: [&str; 15] = [
    "entry", "size", "groups", "workgroup", "per_item", "guarded", "default", "candidates",
    "restrictions", "flops", "bytes", "build_options", "size_defines", "verify", "l2",
];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RawSpec {
    pub source: Option<Spanned<Value>>,
    pub language: Option<Spanned<String>>,
    pub preprocess: Option<Spanned<Value>>,
    pub entry: Option<Spanned<Value>>,
    pub size: Option<Spanned<Value>>,
    pub groups: Option<Spanned<Value>>,
    pub workgroup: Option<Spanned<Value>>,
    pub per_item: Option<Spanned<Value>>,
    #[serde(default)]
    pub guarded: bool,
    pub default: Option<Spanned<Value>>,
    pub candidates: Option<Spanned<Vec<Spanned<Value>>>>,
    #[serde(default)]
    pub restrictions: Vec<Spanned<String>>,
    pub flops: Option<Spanned<Value>>,
    pub bytes: Option<Spanned<Value>>,
    pub build_options: Option<Spanned<Value>>,
    pub size_defines: Option<Spanned<Vec<String>>>,
    #[serde(default)]
    pub verify: Verify,
    pub inputs: Option<Spanned<Value>>,
    pub command: Option<Spanned<Value>>,
    pub build: Option<Spanned<Value>>,
    #[serde(default)]
    pub env: Table,
    pub output: Option<Spanned<RawOutput>>,
    pub metric: Option<Spanned<RawMetric>>,
    #[serde(default)]
    pub l2: L2Cache,
    #[serde(default)]
    pub problem: RawProblem,
    #[serde(default)]
    pub params: Table,
    #[serde(default)]
    pub constants: Table,
    pub reference: Option<Spanned<RawReference>>,
    #[serde(default)]
    pub arg: Vec<Spanned<RawArgument>>,
    pub args: Option<BTreeMap<String, Spanned<RawArgument>>>,
    #[serde(default)]
    pub step: Vec<Spanned<RawStep>>,
}

/// `[problem]`, or a list of shapes in its place.
#[derive(Default)]
pub(super) struct RawProblem {
    /// The table, or else the first shape.
    pub figures: Table,
    pub shapes: Option<Vec<Spanned<Table>>>,
}

/// An untagged enum would lose the places of the values.
impl<'de> Deserialize<'de> for RawProblem {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ProblemVisitor)
    }
}

struct ProblemVisitor;

impl<'de> Visitor<'de> for ProblemVisitor {
    type Value = RawProblem;

    fn expecting(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a table of figures, or a list of such tables")
    }

    fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<RawProblem, A::Error> {
        let figures = Table::deserialize(MapAccessDeserializer::new(map))?;
        Ok(RawProblem { figures, shapes: None })
    }

    fn visit_seq<A: SeqAccess<'de>>(self, list: A) -> Result<RawProblem, A::Error> {
        let shapes = Vec::<Spanned<Table>>::deserialize(SeqAccessDeserializer::new(list))?;
        let figures = shapes.first().map(|first| first.get_ref().clone()).unwrap_or_default();
        Ok(RawProblem { figures, shapes: Some(shapes) })
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RawStep {
    pub entry: Option<Spanned<Value>>,
    size: Option<Spanned<Value>>,
    groups: Option<Spanned<Value>>,
    pub workgroup: Option<Spanned<Value>>,
    per_item: Option<Spanned<Value>>,
    pub args: Option<Spanned<Vec<String>>>,
}

/// The keys that describe one launch.
pub(super) struct RawLaunch<'a> {
    pub size: Option<&'a Spanned<Value>>,
    pub groups: Option<&'a Spanned<Value>>,
    pub workgroup: Option<&'a Spanned<Value>>,
    pub per_item: Option<&'a Spanned<Value>>,
}

impl RawSpec {
    /// Whether it has a kernel or a program. One with neither can only be replayed.
    pub(super) fn can_run(&self) -> bool {
        self.source.is_some() || self.preprocess.is_some() || self.command.is_some()
    }

    pub(super) fn verifies(&self) -> bool {
        self.verify != Verify::Nothing
    }

    /// The step whose workgroup size is the configuration's. It is the first that has none of its
    /// own, or else the very first.
    pub(super) fn main_step(&self) -> usize {
        self.step.iter().position(|step| step.get_ref().workgroup.is_none()).unwrap_or(0)
    }

    /// The launch of the step at `index`. What that leaves out comes from the top of the spec.
    pub(super) fn launch_of(&self, index: usize) -> RawLaunch<'_> {
        let mut launch = RawLaunch {
            size: self.size.as_ref(),
            groups: self.groups.as_ref(),
            workgroup: self.workgroup.as_ref(),
            per_item: self.per_item.as_ref(),
        };
        let Some(own) = self.step.get(index).map(Spanned::get_ref) else { return launch };
        if own.size.is_some() || own.groups.is_some() {
            (launch.size, launch.groups) = (own.size.as_ref(), own.groups.as_ref());
            launch.per_item = None;
        }
        launch.workgroup = own.workgroup.as_ref().or(launch.workgroup);
        launch.per_item = own.per_item.as_ref().or(launch.per_item);
        launch
    }

    /// Each `entry` that is a list.
    pub(super) fn lists_of_entries(&self) -> impl Iterator<Item = &Spanned<Value>> {
        let of_steps = self.step.iter().flat_map(|step| &step.get_ref().entry);
        self.entry.iter().chain(of_steps).filter(|entry| entry.get_ref().is_array())
    }
}

impl<'a> RawLaunch<'a> {
    pub(super) fn parts(&self) -> [(&'static str, Option<&'a Spanned<Value>>); 4] {
        [
            ("size", self.size),
            ("groups", self.groups),
            ("workgroup", self.workgroup),
            ("per_item", self.per_item),
        ]
    }
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RawReference {
    pub source: Option<Spanned<Value>>,
    pub entry: Option<String>,
    pub size: Option<Spanned<Value>>,
    pub groups: Option<Spanned<Value>>,
    pub workgroup: Option<Spanned<Value>>,
    pub args: Option<Spanned<Vec<String>>>,
}

/// A spec's name and text, for making errors that point into it.
#[derive(Clone, Copy)]
pub(super) struct Document<'a> {
    pub name: &'a str,
    pub text: &'a str,
}

impl Document<'_> {
    pub(super) fn parse(self) -> Result<RawSpec, Error> {
        toml::from_str(self.text).map_err(|error| {
            self.error(self.locate(error.span().map(|span| span.start), error.message()))
        })
    }

    fn locate(self, offset: Option<usize>, message: &str) -> String {
        match offset.filter(|_| t1::is_t1(self.name)) {
            Some(offset) => format!("{}: {message}", t1::field_at(self.text, offset)),
            None => text::locate(self.text, offset, message),
        }
    }

    /// Where `value` stands, as `line 7, column 3` or as a field of a T1 file.
    pub(super) fn location<T>(self, value: &Spanned<T>) -> String {
        let located = self.locate(Some(value.span().start), "");
        located.trim_end_matches([':', ' ']).into()
    }

    pub(super) fn error(self, cause: impl Display) -> Error {
        Error::new(ErrorKind::Input, self.name, cause)
    }

    pub(super) fn error_at<T>(self, value: &Spanned<T>, cause: impl Display) -> Error {
        self.error(format!("{}: {cause}", self.location(value)))
    }

    /// The space's errors have their locations already.
    pub(super) fn space_error(self, error: SpaceError) -> Error {
        Error::caused_by(ErrorKind::Space, self.name, error)
    }
}

/// A list, or a lone value as a list of one.
pub(super) fn as_list(value: &Value) -> &[Value] {
    value.as_array().map_or(std::slice::from_ref(value), Vec::as_slice)
}

/// The entries of a table in the order in which they were written.
pub(super) fn in_written_order(table: &Table) -> Vec<(&String, &Spanned<Value>)> {
    let mut entries: Vec<_> = table.iter().collect();
    entries.sort_by_key(|(_, value)| value.span().start);
    entries
}

/// The expression in `{ expr = "…" }`.
pub(super) fn as_expression(value: &Value) -> Option<&str> {
    let table = value.as_table().filter(|table| table.len() == 1)?;
    table.get("expr")?.as_str()
}
