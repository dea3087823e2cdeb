//! The part of a spec that needs no kernel: its space, and how much work one launch does.

use std::path::Path;

use gpu_tuner::{Error, ErrorKind};
use hwid_core::{Configuration, Launch, ParamValue, Params, WorkgroupSize};
use toml::{Spanned, Value};
use tuner_space::{Formula, Place, Space, SpaceBuilder};

use super::Sweep;
use super::figures::ProblemFigures;
use super::raw::{Document, RawLaunch, RawSpec, as_expression, as_list, in_written_order};
use gpu_tuner::plan::ENTRY;

const MAX_CANDIDATES: usize = 256;
const SIZE_NAMES: [&str; 3] = hwid_core::WorkgroupSize::AXIS_NAMES;

/// The parameters, restrictions and launch of a spec, without its kernel or its data.
///
/// That is all that a `Replay` and a [`Report`](crate::Report) need.
#[derive(Clone, Debug)]
pub struct Outline {
    pub(super) name: String,
    pub(super) space: Space,
    flops: Option<Formula>,
    bytes: Option<Formula>,
}

impl Outline {
    /// Reads a spec file, which need have nothing but `[params]`. It opens no other file.
    ///
    /// # Errors
    ///
    /// As for [`Spec::load`](crate::Spec::load).
    pub fn load(path: impl AsRef<Path>) -> Result<Self, Error> {
        Sweep::load(path)?.outline(&Params::new())
    }

    /// Like [`Self::load`], from a spec's text. Errors start with `name`.
    ///
    /// # Errors
    ///
    /// As for [`Spec::load`](crate::Spec::load).
    pub fn parse(text: &str, name: &str) -> Result<Self, Error> {
        let snapshot = super::Snapshot::of_text(text, name, &[])?;
        let document = snapshot.document();
        Self::new(document, &document.parse()?, &Params::new())
    }

    /// The spec's path, or the name that its text was given.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What is to be searched.
    pub fn space(&self) -> &Space {
        &self.space
    }

    /// The floating-point operations of one launch, if the spec gives `flops`.
    pub fn flops(&self, configuration: &Configuration) -> Option<f64> {
        self.flops.as_ref()?.value(configuration).ok()?.as_f64()
    }

    /// The bytes that one launch moves, if the spec gives `bytes`.
    pub fn bytes(&self, configuration: &Configuration) -> Option<f64> {
        self.bytes.as_ref()?.value(configuration).ok()?.as_f64()
    }

    /// Its `default`, with the first possible value wherever that says nothing. Errors are about
    /// `subject`.
    pub(crate) fn default(&self, subject: &str) -> Result<Configuration, Error> {
        if self.space.searches_size() && self.space.default_size().is_none() {
            let cause = "its size is searched, and `default` gives none";
            return Err(Error::new(ErrorKind::Input, subject, cause));
        }
        let default = self.space.first_default();
        default.map_err(|error| Error::caused_by(ErrorKind::Space, subject, error))
    }

    /// `problem` has the values that are chosen for any figures.
    pub(super) fn new(document: Document, raw: &RawSpec, problem: &Params) -> Result<Self, Error> {
        let problem = ProblemFigures::read(document, raw)?.one_problem(document, raw, problem)?;
        let (builder, default_size) = conditions(document, raw, &problem)?;
        let mut space = builder.build().map_err(|error| document.space_error(error))?;
        if let Some(size) = default_size {
            let size = workgroup_size(document, &mut space, &size, "default")?;
            space = space.with_default_size(size);
        }
        if let Some(list) = &raw.candidates {
            let sizes = candidates(document, &mut space, list)?;
            space = space.with_sizes(sizes);
        }
        let flops = amount(document, &mut space, raw.flops.as_ref(), "flops")?;
        let bytes = amount(document, &mut space, raw.bytes.as_ref(), "bytes")?;
        Ok(Self { name: document.name.into(), space, flops, bytes })
    }
}

/// The names, the launch, the restrictions and the default of a spec at `problem`. The default's size
/// comes as it was written.
pub(super) fn conditions(
    document: Document,
    raw: &RawSpec,
    problem: &Params,
) -> Result<(SpaceBuilder, Option<Spanned<Value>>), Error> {
    let mut builder = launch(document, raw, names(document, raw, problem)?)?;
    for (index, restriction) in raw.restrictions.iter().enumerate() {
        let location = document.location(restriction);
        builder =
            builder.restrict(restriction.get_ref()).locate(Place::Restriction(index), location);
    }
    let Some(written) = &raw.default else { return Ok((builder, None)) };
    default(document, written, builder.locate(Place::Default, document.location(written)))
}

pub(super) fn scalar(value: &Value) -> Option<ParamValue> {
    match value {
        Value::Boolean(is_true) => Some((*is_true).into()),
        Value::Integer(integer) => Some((*integer).into()),
        Value::Float(float) => Some((*float).into()),
        Value::String(text) => Some(text.as_str().into()),
        _ => None,
    }
}

/// Starts a space with the problem, the parameters, and the constants that expressions can use.
fn names(document: Document, raw: &RawSpec, problem: &Params) -> Result<SpaceBuilder, Error> {
    let mut builder = Space::builder();
    let locate = |builder: SpaceBuilder, name: &str, value| {
        builder.locate(Place::Name(name.into()), document.location(value))
    };
    for (name, figure) in problem.iter() {
        builder = locate(builder, name, &raw.problem.figures[name]).problem(name, figure.clone());
    }
    if let Some(second) = raw.lists_of_entries().nth(1) {
        let cause =
            "only one `entry` can be a list; choose among others by a parameter in the source";
        return Err(document.error_at(second, cause));
    }
    let params =
        in_written_order(&raw.params).into_iter().map(|(name, list)| (name.as_str(), list));
    for (name, list) in raw.lists_of_entries().map(|list| (ENTRY, list)).chain(params) {
        let values = param_values(document, name, list)?;
        builder = locate(builder, name, list).param(name, values);
    }
    for (name, value) in &raw.constants {
        if raw.params.contains_key(name) {
            let cause = format!("`{name}` is both a parameter and a constant");
            return Err(document.error_at(value, cause));
        }
        // A constant may have a name that no expression can spell, such as an override's number.
        if !Space::can_name(name) {
            continue;
        }
        if let Some(expression) = as_expression(value.get_ref()) {
            // `n = { expr = "n" }` hands a figure of the problem to the source under its own name.
            if expression.trim() != name || !raw.problem.figures.contains_key(name) {
                builder = locate(builder, name, value).define(name, expression);
            }
        } else if let Some(number) = scalar(value.get_ref()).filter(|each| each.as_f64().is_some())
        {
            builder = locate(builder, name, value).constant(name, number);
        }
    }
    Ok(builder)
}

/// A list, one value, or a text that is a list as Python writes it.
fn param_values(
    document: Document,
    name: &str,
    written: &Spanned<Value>,
) -> Result<Vec<ParamValue>, Error> {
    // A list that we cannot read, such as `sorted([2, 1])`, must be an error and not one value.
    let is_list = |text: &&str| text.contains(['[', '(', ',']);
    if let Some(text) = written.get_ref().as_str().filter(is_list) {
        let place = format!("{}: `{name}`", document.location(written));
        return tuner_space::values(&place, text).map_err(|error| document.space_error(error));
    }
    let values: Option<Vec<_>> = as_list(written.get_ref()).iter().map(scalar).collect();
    values.ok_or_else(|| {
        let cause = format!("`{name}` must list integers, floats, booleans or strings");
        document.error_at(written, cause)
    })
}

fn launch(
    document: Document,
    raw: &RawSpec,
    mut builder: SpaceBuilder,
) -> Result<SpaceBuilder, Error> {
    let written = raw.launch_of(raw.main_step());
    for (key, value) in written.parts() {
        if let Some(value) = value {
            builder = builder.locate(Place::Launch(key), document.location(value));
        }
    }
    if let (Some(_), Some(list)) = (written.workgroup, &raw.candidates) {
        let cause = "`workgroup` sets the size, so there can be no `candidates`";
        return Err(document.error_at(list, cause));
    }
    Ok(builder.launch(written_launch(document, &written)?))
}

pub(super) fn written_launch(document: Document, written: &RawLaunch) -> Result<Launch, Error> {
    let mut launch = Launch::default();
    let lists = [&mut launch.size, &mut launch.groups, &mut launch.workgroup, &mut launch.per_item];
    for ((key, value), expressions) in written.parts().into_iter().zip(lists) {
        if let Some(value) = value {
            *expressions = axes(document, value, key)?;
        }
    }
    Ok(launch)
}

/// Sets the default's parameters, and returns its size as it was written, if it has one.
fn default(
    document: Document,
    default: &Spanned<Value>,
    mut builder: SpaceBuilder,
) -> Result<(SpaceBuilder, Option<Spanned<Value>>), Error> {
    let Some(table) = default.get_ref().as_table() else {
        return Ok((builder, Some(default.clone())));
    };
    for (name, value) in table.iter().filter(|(name, _)| !SIZE_NAMES.contains(&name.as_str())) {
        let Some(value) = scalar(value) else {
            return Err(
                document.error_at(default, format!("`default` needs one value for `{name}`"))
            );
        };
        builder = builder.default_value(name, value);
    }
    if !SIZE_NAMES.iter().any(|name| table.contains_key(*name)) {
        return Ok((builder, None));
    }
    let lengths = SIZE_NAMES.map(|name| table.get(name).cloned().unwrap_or(Value::Integer(1)));
    Ok((builder, Some(Spanned::new(default.span(), Value::Array(lengths.into())))))
}

/// One to three counts or expressions, each as the text of an expression.
pub(super) fn axes(
    document: Document,
    value: &Spanned<Value>,
    key: &str,
) -> Result<Vec<String>, Error> {
    let axis = |axis: &Value| match axis {
        Value::Integer(count) if (1..=u32::MAX.into()).contains(count) => Some(count.to_string()),
        Value::String(expression) => Some(expression.clone()),
        _ => None,
    };
    let axes: Option<Vec<_>> = as_list(value.get_ref()).iter().map(axis).collect();
    axes.filter(|axes| (1..=3).contains(&axes.len())).ok_or_else(|| {
        let most = u32::MAX;
        let cause =
            format!("`{key}` must be one to three whole numbers from 1 to {most}, or expressions");
        document.error_at(value, cause)
    })
}

/// The values of axes that are the same in every configuration, padded with ones.
pub(super) fn fixed_axes(
    document: Document,
    space: &mut Space,
    value: &Spanned<Value>,
    key: &str,
) -> Result<[u32; 3], Error> {
    let place = format!("{}: `{key}`", document.location(value));
    let mut lengths = [1; 3];
    for (length, expression) in lengths.iter_mut().zip(axes(document, value, key)?) {
        let formula = space.add_formula(&place, &expression);
        let count = formula.and_then(|formula| formula.fixed_count(u32::MAX.into()));
        *length = count.map_err(|error| document.space_error(error))? as u32;
    }
    Ok(lengths)
}

pub(super) fn workgroup_size(
    document: Document,
    space: &mut Space,
    value: &Spanned<Value>,
    key: &str,
) -> Result<WorkgroupSize, Error> {
    let lengths = fixed_axes(document, space, value, key)?;
    WorkgroupSize::try_from(lengths).map_err(|error| document.error_at(value, error))
}

fn candidates(
    document: Document,
    space: &mut Space,
    list: &Spanned<Vec<Spanned<Value>>>,
) -> Result<Vec<WorkgroupSize>, Error> {
    if !(1..=MAX_CANDIDATES).contains(&list.get_ref().len()) {
        let cause = format!("`candidates` must list 1 to {MAX_CANDIDATES} sizes");
        return Err(document.error_at(list, cause));
    }
    list.get_ref().iter().map(|size| workgroup_size(document, space, size, "candidates")).collect()
}

/// The formula of `flops` or `bytes`.
fn amount(
    document: Document,
    space: &mut Space,
    value: Option<&Spanned<Value>>,
    key: &str,
) -> Result<Option<Formula>, Error> {
    let Some(value) = value else { return Ok(None) };
    let refusal =
        || document.error_at(value, format!("`{key}` must be a number above 0, or an expression"));
    let expression = scalar(value.get_ref()).ok_or_else(refusal)?.to_string();
    let place = format!("{}: `{key}`", document.location(value));
    let formula =
        space.add_formula(&place, &expression).map_err(|error| document.space_error(error))?;
    if let Ok(fixed) = formula.fixed_value()
        && fixed.as_f64().is_none_or(|amount| amount <= 0.0)
    {
        return Err(refusal());
    }
    Ok(Some(formula))
}
