//! A spec's TOML as it was written, with the place of each value.

use std::collections::BTreeMap;
use std::fmt::{self, Display};

use gpu_tuner::{Error, ErrorKind, L2Cache};
use hwid_core::text;
#[cfg(test)]
use schemars::JsonSchema;
use serde::de::value::{MapAccessDeserializer, SeqAccessDeserializer};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use toml::{Spanned, Value};
use tuner_space::SpaceError;

use super::language::language_of;
use super::raw_argument::RawArgument;
use super::raw_program::{RawMetric, RawOutput, Verify};
#[cfg(test)]
use super::schema::*;
use super::t1;

pub(super) type Table = BTreeMap<String, Spanned<Value>>;

/// The keys that belong above the first table, and that could be taken for figures below it.
#[rustfmt::skip]
pub(super) const TOP_LEVEL_KEYS: [&str; 15] = [
    "entry", "size", "groups", "workgroup", "per_item", "guarded", "default", "candidates",
    "restrictions", "flops", "bytes", "build_options", "size_defines", "verify", "l2",
];

/// A kernel or a program, its parameters, its data and its checks.
#[derive(Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "hwid spec"))]
#[serde(deny_unknown_fields)]
pub(super) struct RawSpec {
    /// The kernel's file, or files that are joined in order.
    #[cfg_attr(test, schemars(with = "Option<Texts>"))]
    pub source: Option<Spanned<Value>>,
    /// The kernel's language, where its file's suffix does not tell.
    #[cfg_attr(test, schemars(with = "Option<Language>"))]
    pub language: Option<Spanned<String>>,
    /// A command that prints the source of one configuration.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub preprocess: Option<Spanned<Value>>,
    /// The entry point, or several that do the same job.
    #[cfg_attr(test, schemars(with = "Option<Texts>"))]
    pub entry: Option<Spanned<Value>>,
    /// The work items to cover.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    pub size: Option<Spanned<Value>>,
    /// The number of workgroups, in place of `size`.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    pub groups: Option<Spanned<Value>>,
    /// The workgroup's size. Without it, the size is searched.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    pub workgroup: Option<Spanned<Value>>,
    /// The work items that one invocation covers.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    pub per_item: Option<Spanned<Value>>,
    /// Whether the kernel checks its bounds, so that it may have invocations to spare.
    #[serde(default)]
    pub guarded: bool,
    /// The configuration that you use today, or only its size.
    #[cfg_attr(test, schemars(with = "Option<Either<Named<Scalar>, Axes>>"))]
    pub default: Option<Spanned<Value>>,
    /// The sizes to try, if the size is searched.
    #[cfg_attr(test, schemars(with = "Option<Vec<Axes>>"))]
    pub candidates: Option<Spanned<Vec<Spanned<Value>>>>,
    /// Expressions that every configuration must meet.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<String>"))]
    pub restrictions: Vec<Spanned<String>>,
    /// The floating-point operations of one launch.
    #[cfg_attr(test, schemars(with = "Option<Either<f64, String>>"))]
    pub flops: Option<Spanned<Value>>,
    /// The bytes that one launch moves.
    #[cfg_attr(test, schemars(with = "Option<Either<f64, String>>"))]
    pub bytes: Option<Spanned<Value>>,
    /// Options for the compiler of OpenCL or CUDA.
    #[cfg_attr(test, schemars(with = "Option<Texts>"))]
    pub build_options: Option<Spanned<Value>>,
    /// Macros that receive the workgroup's size.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub size_defines: Option<Spanned<Vec<String>>>,
    /// Whether results are compared.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Either<bool, SelfChecking>"))]
    pub verify: Verify,
    /// Further files or patterns that the key covers.
    #[cfg_attr(test, schemars(with = "Option<Texts>"))]
    pub inputs: Option<Spanned<Value>>,
    /// The program to run, and its arguments.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub command: Option<Spanned<Value>>,
    /// The command that builds the program.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
    pub build: Option<Spanned<Value>>,
    /// Variables for the program.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Named<Scalar>"))]
    pub env: Table,
    /// The file that the program writes, which is compared with the default's.
    #[cfg_attr(test, schemars(with = "Option<RawOutput>"))]
    pub output: Option<Spanned<RawOutput>>,
    /// The figure that the program prints, in place of its wall time.
    #[cfg_attr(test, schemars(with = "Option<RawMetric>"))]
    pub metric: Option<Spanned<RawMetric>>,
    /// What the L2 cache holds when a timed launch begins.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "WordOf<L2Cache>"))]
    pub l2: L2Cache,
    /// The figures of the problem, each a value, a list or a range; or a list of problems.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Problem"))]
    pub problem: RawProblem,
    /// The values to try for each parameter, or a text that is a list as Python writes it.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Named<OneOrMore<Scalar>>"))]
    pub params: Table,
    /// Macros, overrides or consts that are not tuned.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Named<Either<Scalar, Computed>>"))]
    pub constants: Table,
    /// A plain kernel whose output is the right result.
    #[cfg_attr(test, schemars(with = "Option<RawReference>"))]
    pub reference: Option<Spanned<RawReference>>,
    /// The kernel's arguments, in their order.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<RawArgument>"))]
    pub arg: Vec<Spanned<RawArgument>>,
    /// The kernel's arguments, by its own names for them.
    #[cfg_attr(test, schemars(with = "Option<Named<RawArgument>>"))]
    pub args: Option<BTreeMap<String, Spanned<RawArgument>>>,
    /// The launches of one run, if there are several.
    #[serde(default)]
    #[cfg_attr(test, schemars(with = "Vec<RawStep>"))]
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
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "Step"))]
#[serde(deny_unknown_fields)]
pub(super) struct RawStep {
    /// The entry point, or several that do the same job.
    #[cfg_attr(test, schemars(with = "Option<Texts>"))]
    pub entry: Option<Spanned<Value>>,
    /// The work items to cover.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    size: Option<Spanned<Value>>,
    /// The number of workgroups, in place of `size`.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    groups: Option<Spanned<Value>>,
    /// The workgroup's size.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    pub workgroup: Option<Spanned<Value>>,
    /// The work items that one invocation covers.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    per_item: Option<Spanned<Value>>,
    /// The names of the arguments that it takes, in its order.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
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
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "Reference"))]
#[serde(deny_unknown_fields)]
pub(super) struct RawReference {
    /// Its file, if that is not the spec's.
    #[cfg_attr(test, schemars(with = "Option<Texts>"))]
    pub source: Option<Spanned<Value>>,
    /// Its entry point.
    pub entry: Option<String>,
    /// The work items to cover.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    pub size: Option<Spanned<Value>>,
    /// The number of workgroups, in place of `size`.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    pub groups: Option<Spanned<Value>>,
    /// The workgroup's size.
    #[cfg_attr(test, schemars(with = "Option<Axes>"))]
    pub workgroup: Option<Spanned<Value>>,
    /// The names of the arguments that it takes, in its order.
    #[cfg_attr(test, schemars(with = "Option<Vec<String>>"))]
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
            if language_of(self.name).is_some() {
                return self.error(
                    "it is a kernel, but a spec is wanted: a TOML file that names it as its `source`",
                );
            }
            let guess = guess_at_key(error.message());
            let message = guess.as_deref().unwrap_or(error.message());
            self.error(self.locate(error.span().map(|span| span.start), message))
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

/// What to say in place of serde's `message`, if that is about a mistyped key and lists all known ones.
fn guess_at_key(message: &str) -> Option<String> {
    let (key, expected) = message.strip_prefix("unknown field `")?.rsplit_once("`, expected ")?;
    let known = expected.split('`').skip(1).step_by(2);
    let (errors, meant) = known.map(|known| (strsim::osa_distance(key, known), known)).min()?;
    let most_errors = 1 + meant.len() / 7;
    (errors <= most_errors).then(|| format!("unknown field `{key}`; did you mean `{meant}`?"))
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
