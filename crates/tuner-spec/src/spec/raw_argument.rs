//! One `[[arg]]` as it was written, and how that is checked.

use std::path::Path;

use gpu_tuner::plan::Element;
use gpu_tuner::plan::{Argument, Contents, DataFile, Filter, Format, Number, Stated, Texture};
#[cfg(test)]
use schemars::JsonSchema;
use serde::Deserialize;
use tuner_space::{Formula, Space, SpaceError};

use super::constants::is_name;
use super::figures::file_at;
#[cfg(test)]
use super::schema::WordOf;
use super::{Snapshot, argument_checks, data_file};

#[derive(Deserialize)]
#[cfg_attr(test, derive(JsonSchema), schemars(rename = "Argument"))]
#[serde(deny_unknown_fields, expecting = "a table, such as { len = 1024 } or { value = 3 }")]
pub(super) struct RawArgument {
    /// What steps and the reference call it.
    pub name: Option<String>,
    /// The type of its numbers.
    #[serde(rename = "type")]
    #[cfg_attr(test, schemars(with = "Option<WordOf<Element>>"))]
    element: Option<Element>,
    /// The elements of a buffer.
    len: Option<Term>,
    /// What a buffer holds at first.
    fill: Option<Fill>,
    /// A raw or `.npy` file with its contents.
    file: Option<String>,
    /// The bounds of its random numbers.
    range: Option<[Term; 2]>,
    /// One number.
    value: Option<Term>,
    /// Several numbers, such as the fields of a struct.
    values: Option<Vec<Term>>,
    /// The length of an argument in workgroup memory.
    local_bytes: Option<Term>,
    /// The CUDA variable that it fills.
    symbol: Option<String>,
    /// The format of a texture or an image, such as `rgba8unorm`.
    texture: Option<String>,
    /// The texture's width, height and depth.
    extent: Option<Vec<Term>>,
    /// How a sampler reads.
    #[cfg_attr(test, schemars(with = "Option<WordOf<Filter>>"))]
    sampler: Option<Filter>,
    /// A file with its right contents after a launch.
    expect: Option<String>,
    /// The relative error that a float may have.
    rtol: Option<f64>,
    /// The absolute error that a float may have.
    atol: Option<f64>,
    /// Whether its contents are left out of the comparison.
    #[serde(default)]
    scratch: bool,
    /// Whether each element is compared, or only their sum.
    compare: Option<Compare>,
    #[serde(skip)]
    pub type_source: TypeSource,
}

/// What gives an argument its type, if neither `type` nor a file does.
#[derive(Clone, Copy, Default, PartialEq)]
pub(super) enum TypeSource {
    #[default]
    Nothing,
    /// The kernel, which has not been asked yet.
    Awaited,
    /// The kernel, if it could tell.
    Kernel(Option<Element>),
}

#[derive(Deserialize)]
#[cfg_attr(test, derive(JsonSchema))]
#[serde(untagged, expecting = "expected a number, or an expression in a string")]
enum Term {
    Number(#[cfg_attr(test, schemars(with = "f64"))] Number),
    Expression(String),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(test, derive(JsonSchema))]
#[serde(rename_all = "lowercase", expecting = "expected `random`, `zero` or a number")]
enum Fill {
    Random,
    Zero,
    #[serde(untagged)]
    Number(#[cfg_attr(test, schemars(with = "f64"))] Number),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[cfg_attr(test, derive(JsonSchema))]
#[serde(rename_all = "lowercase")]
enum Compare {
    Each,
    Sum,
}

/// Why an argument is refused.
pub(super) enum Fault {
    /// This already names its place.
    Expression(SpaceError),
    Other(String),
}

impl From<SpaceError> for Fault {
    fn from(error: SpaceError) -> Self {
        Self::Expression(error)
    }
}

impl From<String> for Fault {
    fn from(cause: String) -> Self {
        Self::Other(cause)
    }
}

fn refuse<T>(cause: &str) -> Result<T, Fault> {
    Err(Fault::Other(cause.into()))
}

/// Works out the terms of one argument.
struct Terms<'a> {
    space: &'a mut Space,
    place: &'a str,
    varying: Vec<(usize, Formula)>,
    varying_len: Option<Formula>,
}

impl Terms<'_> {
    fn formula(&mut self, key: &str, expression: &str) -> Result<Formula, SpaceError> {
        self.space.add_formula(&format!("{}: `{key}`", self.place), expression)
    }

    /// A length. All configurations share one buffer, so it is the largest that any of them has.
    fn length(&mut self, key: &str, term: &Term) -> Result<u64, Fault> {
        match term {
            Term::Number(Number::Integer(length)) if *length >= 0 => Ok(*length as u64),
            Term::Number(other) => {
                Err(format!("`{key}` must be a whole number, not {other}").into())
            }
            Term::Expression(text) => {
                let largest =
                    self.space.add_largest_count(&format!("{}: `{key}`", self.place), text)?;
                self.varying_len = Some(self.formula(key, text)?).filter(|len| !len.is_fixed());
                Ok(largest)
            }
        }
    }

    /// A number that is the same in every configuration.
    fn fixed(&mut self, key: &str, term: &Term) -> Result<Number, Fault> {
        match term {
            Term::Number(number) => Ok(*number),
            Term::Expression(text) => Ok(Number::of(&self.formula(key, text)?.fixed_value()?)?),
        }
    }

    /// The value at `position`, or a placeholder if it differs between configurations.
    fn value(&mut self, key: &str, position: usize, term: &Term) -> Result<Number, Fault> {
        let formula = match term {
            Term::Number(number) => return Ok(*number),
            Term::Expression(text) => self.formula(key, text)?,
        };
        if formula.is_fixed() {
            return Ok(Number::of(&formula.fixed_value()?)?);
        }
        self.varying.push((position, formula));
        Ok(Number::Integer(0))
    }

    fn local_bytes(&mut self, term: &Term) -> Result<u64, Fault> {
        if let Term::Expression(text) = term {
            let formula = self.formula("local_bytes", text)?;
            if !formula.is_fixed() {
                self.varying.push((0, formula));
                return Ok(1);
            }
        }
        self.length("local_bytes", term)
    }
}

impl RawArgument {
    /// Checks the argument and the sizes of its files, but reads and allocates no data. Errors of
    /// its expressions start with `place`.
    pub(super) fn check(
        &self,
        snapshot: &Snapshot,
        space: &mut Space,
        place: &str,
    ) -> Result<Argument, Fault> {
        self.check_keys()?;
        let path_at =
            |file: &str, problem| Path::new(&snapshot.folder).join(file_at(file, problem));
        let open = |file: &String| {
            if let Some(expression) = snapshot.generator(file) {
                return data_file::generated(file, expression);
            }
            let path = path_at(file, space.problem());
            if snapshot.may_lack_data && !path.exists() {
                return Ok(DataFile::missing(path));
            }
            data_file::open(path)
        };
        let (mut file, mut expect) = (self.file.as_ref(), self.expect.as_ref());
        // At an untuned problem, a file that is left out only tells the type. Random numbers take the
        // place of missing data, and the default or the reference that of `expect`.
        let mut left_out = Vec::new();
        if let Some(tuned) = &snapshot.tuned_problem {
            let has_length = self.len.is_some() || self.texture.is_some();
            let is_missing = |file: &mut &String| !path_at(file, space.problem()).exists();
            for name in
                file.take_if(|file| has_length && is_missing(file)).iter().chain(&expect.take())
            {
                left_out.push(data_file::open(path_at(name, tuned))?);
            }
        }
        let mut file = file.map(open).transpose()?;
        let mut expect = expect.map(open).transpose()?;
        let mut terms = Terms { space, place, varying: Vec::new(), varying_len: None };
        let texture = self.texture(&mut terms)?;
        let known = self.element(texture.as_ref(), file.iter().chain(&expect).chain(&left_out))?;
        // Every number fits this stand-in.
        let element = known.unwrap_or(Element::F64);

        let len = match (&texture, &self.len, &self.local_bytes, &file) {
            (Some(texture), ..) => texture.numbers(),
            (_, Some(len), ..) => terms.length("len", len)?,
            (_, _, Some(bytes), _) => terms.local_bytes(bytes)?,
            (.., Some(file)) if file.is_missing => 1,
            (.., Some(file)) => file.bytes / element.width() as u64,
            _ => self.values.as_ref().map_or(1, Vec::len) as u64,
        };
        for generated in file.iter_mut().chain(&mut expect).filter(|own| own.generator.is_some()) {
            generated.bytes = len.saturating_mul(element.width() as u64);
            generated.stated = Some(Stated { element, is_big_endian: false });
        }
        let plain = Argument::new(element, self.contents(element, file, &mut terms)?, len);
        let argument = Argument {
            name: self.name.clone(),
            symbol: self.symbol.clone(),
            texture,
            expect,
            rtol: self.rtol,
            atol: self.atol,
            is_scratch: self.scratch,
            compares_sum: self.compare == Some(Compare::Sum),
            varying: terms.varying,
            varying_len: terms.varying_len,
            local_bytes: self.local_bytes.as_ref().map(|term| match term {
                Term::Number(number) => number.to_string(),
                Term::Expression(text) => text.clone(),
            }),
            ..plain
        };
        if known.is_none() {
            // No limit on memory is passed by this one, unless the real type passes it too.
            return Ok(Argument { element: Element::U8, ..argument });
        }
        argument_checks::check(&argument)?;
        Ok(argument)
    }

    /// Refuses keys that do not go together.
    fn check_keys(&self) -> Result<(), Fault> {
        let is_texture = self.texture.is_some();
        let is_buffer = self.len.is_some() || (self.file.is_some() && !is_texture);
        let others = [&self.value, &self.local_bytes].map(Option::is_some);
        let kinds = [is_buffer, is_texture, self.sampler.is_some(), self.values.is_some()];
        let is_random = self.range.is_some() || self.fill == Some(Fill::Random);
        let is_filled = self.fill.is_some_and(|fill| fill != Fill::Random);
        let fillings = [is_random, is_filled, self.file.is_some()];
        let count = |given: &[bool]| given.iter().filter(|is_given| **is_given).count();
        if count(&kinds) + count(&others) != 1
            || count(&fillings) > usize::from(is_buffer || is_texture)
        {
            return refuse(
                "give one of `len` or `texture` (with `fill`, `range` or `file`), `value`, `values`, \
                 `sampler` or `local_bytes`",
            );
        }
        if is_texture != self.extent.is_some() {
            return refuse("`texture` and `extent` go together, as in `extent = [1920, 1080]`");
        }
        if self.scratch && (self.expect.is_some() || self.compare.is_some()) {
            return refuse(
                "a `scratch` buffer is never compared, so it takes no `expect` or `compare`",
            );
        }
        if let Some(symbol) = &self.symbol {
            if !symbol.split("::").all(is_name) {
                return refuse("`symbol` must be the name of a variable");
            }
            if self.local_bytes.is_some() || self.expect.is_some() || self.compare.is_some() {
                return refuse(
                    "a `symbol` is an input, so it takes no `local_bytes`, `expect` or `compare`",
                );
            }
        }
        if self.compare == Some(Compare::Sum) && !is_buffer {
            return refuse("`compare = \"sum\"` is for a buffer, with `len`");
        }
        Ok(())
    }

    fn texture(&self, terms: &mut Terms) -> Result<Option<Texture>, Fault> {
        let (Some(format), Some(axes)) = (&self.texture, &self.extent) else { return Ok(None) };
        let bad_extent = "`extent` must be one to three whole numbers above 0";
        if !(1..=3).contains(&axes.len()) {
            return refuse(bad_extent);
        }
        let mut extent = [1; 3];
        for (length, term) in extent.iter_mut().zip(axes) {
            let number = terms.fixed("extent", term)?.as_f64();
            if number.fract() != 0.0 || !(1.0..=u32::MAX.into()).contains(&number) {
                return refuse(bad_extent);
            }
            *length = number as u32;
        }
        Ok(Some(Texture { format: Format::new(format)?, extent }))
    }

    /// Its `type`, or else what its format, its files or the kernel say. `None` if that is awaited.
    fn element<'a>(
        &self,
        texture: Option<&Texture>,
        mut files: impl Iterator<Item = &'a DataFile>,
    ) -> Result<Option<Element>, Fault> {
        match (texture, self.element) {
            _ if self.local_bytes.is_some() || self.sampler.is_some() => Ok(Some(Element::U8)),
            (Some(Texture { format, .. }), Some(given)) if given != format.element => {
                Err(format!("{} holds {}, so leave out `type`", format.name, format.element).into())
            }
            (Some(texture), _) => Ok(Some(texture.format.element)),
            (None, Some(given)) => Ok(Some(given)),
            (None, None) => {
                let stand_in = |file: &DataFile| file.is_missing.then_some(Element::F64);
                match (files.find_map(|file| file.element().or(stand_in(file))), self.type_source) {
                    (Some(element), _) | (_, TypeSource::Kernel(Some(element))) => {
                        Ok(Some(element))
                    }
                    (_, TypeSource::Awaited) => Ok(None),
                    (_, TypeSource::Kernel(None)) => refuse(
                        "it needs a `type`, because the kernel does not give all of its numbers one",
                    ),
                    (_, TypeSource::Nothing) => refuse("it needs a `type`"),
                }
            }
        }
    }

    fn contents(
        &self,
        element: Element,
        file: Option<DataFile>,
        terms: &mut Terms,
    ) -> Result<Contents, Fault> {
        if let Some(value) = &self.value {
            return Ok(Contents::Value(terms.value("value", 0, value)?));
        }
        if let Some(values) = &self.values {
            let mut numbers = Vec::new();
            for (position, value) in values.iter().enumerate() {
                numbers.push(terms.value("values", position, value)?);
            }
            return Ok(Contents::Values(numbers));
        }
        if self.local_bytes.is_some() {
            return Ok(Contents::Local);
        }
        if let Some(filter) = self.sampler {
            return Ok(Contents::Sampler(filter));
        }
        if let Some(file) = file {
            return Ok(Contents::File(file));
        }
        Ok(match (self.fill, &self.range) {
            (Some(Fill::Zero), _) => Contents::Zero,
            (Some(Fill::Number(number)), _) => {
                number.check_fits(element).map_err(|cause| format!("`fill`: {cause}"))?;
                Contents::Filled(number)
            }
            (_, Some([low, high])) => {
                Contents::Random(Some([terms.fixed("range", low)?, terms.fixed("range", high)?]))
            }
            // The partial sums that a configuration does not write must add nothing.
            (None, None) if self.compare == Some(Compare::Sum) => Contents::Zero,
            (_, None) => Contents::Random(None),
        })
    }
}
