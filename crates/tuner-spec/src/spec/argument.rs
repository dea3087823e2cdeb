//! One `[[arg]]` of a spec.

use std::fs::{self, File};
use std::io::{self, Read};
use std::ops::Range;
use std::path::{Path, PathBuf};

use hwid_core::{Configuration, FieldHasher, ParamValue};
use serde::Deserialize;
use tuner_space::{Formula, Space, SpaceError};

use super::element::{Element, Number};

/// What stands for an absent `rtol` and `atol` in a digest. They were the defaults of release 0.2.
const ABSENT_IN_DIGEST: [f64; 2] = [1e-5, 1e-6];

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RawArgument {
    name: Option<String>,
    #[serde(rename = "type")]
    element: Option<Element>,
    len: Option<Term>,
    fill: Option<Fill>,
    file: Option<PathBuf>,
    range: Option<[Term; 2]>,
    value: Option<Term>,
    values: Option<Vec<Term>>,
    local_bytes: Option<Term>,
    expect: Option<PathBuf>,
    rtol: Option<f64>,
    atol: Option<f64>,
    #[serde(default)]
    scratch: bool,
}

#[derive(Deserialize)]
#[serde(untagged, expecting = "expected a number, or an expression in a string")]
enum Term {
    Number(Number),
    Expression(String),
}

#[derive(Clone, Copy, PartialEq, Deserialize)]
#[serde(rename_all = "lowercase", expecting = "expected `random`, `zero` or a number")]
enum Fill {
    Random,
    Zero,
    #[serde(untagged)]
    Number(Number),
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub name: Option<String>,
    pub element: Element,
    pub contents: Contents,
    /// In elements.
    pub len: u64,
    pub expect: Option<PathBuf>,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
    pub is_scratch: bool,
    /// The numbers that differ between configurations, each after its position among the values.
    /// For local memory it is the length. They hold placeholders until [`Self::at`] fills them in.
    varying: Vec<(usize, Formula)>,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Random(Option<[Number; 2]>),
    Zero,
    /// This number in every element.
    Filled(Number),
    File(PathBuf),
    Value(Number),
    Values(Vec<Number>),
    /// OpenCL's `__local` memory, of `len` bytes.
    Local,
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

/// Works out the terms of one argument.
struct Terms<'a> {
    space: &'a mut Space,
    place: &'a str,
    varying: Vec<(usize, Formula)>,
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
                Ok(self.space.add_largest_count(&format!("{}: `{key}`", self.place), text)?)
            }
        }
    }

    /// A number that is the same in every configuration.
    fn bound(&mut self, term: &Term) -> Result<Number, Fault> {
        match term {
            Term::Number(number) => Ok(*number),
            Term::Expression(text) => Ok(as_number(&self.formula("range", text)?.fixed_value()?)?),
        }
    }

    /// The value at `position`, or a placeholder if it differs between configurations.
    fn value(&mut self, key: &str, position: usize, term: &Term) -> Result<Number, Fault> {
        let formula = match term {
            Term::Number(number) => return Ok(*number),
            Term::Expression(text) => self.formula(key, text)?,
        };
        if formula.is_fixed() {
            return Ok(as_number(&formula.fixed_value()?)?);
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

fn as_number(value: &ParamValue) -> Result<Number, String> {
    match value {
        ParamValue::Bool(is_true) => Ok(Number::Integer((*is_true).into())),
        ParamValue::Integer(integer) => Ok(Number::Integer(*integer)),
        ParamValue::Float(float) => Ok(Number::Float(*float)),
        ParamValue::Text(text) => Err(format!("`{text}` is a string, and not a number")),
    }
}

impl RawArgument {
    /// Checks the argument and the sizes of its files, but reads and allocates nothing. Errors of
    /// its expressions start with `place`.
    pub(super) fn check(
        &self,
        folder: &Path,
        space: &mut Space,
        place: &str,
    ) -> Result<Argument, Fault> {
        let element = match (&self.local_bytes, self.element) {
            (Some(_), _) => Element::U8,
            (None, Some(element)) => element,
            (None, None) => return Err(Fault::Other("it needs a `type`".into())),
        };
        if self.scratch && self.expect.is_some() {
            return Err(Fault::Other(
                "a `scratch` buffer is never compared, so it takes no `expect`".into(),
            ));
        }
        let mut terms = Terms { space, place, varying: Vec::new() };
        let (contents, len) = self.contents(folder, element, &mut terms)?;
        let argument = Argument {
            name: self.name.clone(),
            element,
            contents,
            len,
            expect: self.expect.as_ref().map(|file| folder.join(file)),
            rtol: self.rtol,
            atol: self.atol,
            is_scratch: self.scratch,
            varying: terms.varying,
        };
        if argument.expect.is_some() && argument.varies() {
            return Err(Fault::Other(
                "its values differ between configurations, so it takes no `expect`".into(),
            ));
        }
        argument.check_numbers()?;
        for file in argument.files() {
            let (found, wanted) = (file_bytes(file)?, argument.bytes());
            if found != wanted {
                let file = file.display();
                return Err(format!(
                    "{file} has {found} bytes, but {len} of {element} are {wanted}"
                )
                .into());
            }
        }
        Ok(argument)
    }

    /// What it holds, and how many elements.
    fn contents(
        &self,
        folder: &Path,
        element: Element,
        terms: &mut Terms,
    ) -> Result<(Contents, u64), Fault> {
        let is_buffer = self.len.is_some() || self.file.is_some();
        let kinds =
            [is_buffer, self.value.is_some(), self.values.is_some(), self.local_bytes.is_some()];
        let is_random = self.range.is_some() || self.fill == Some(Fill::Random);
        let is_filled = self.fill.is_some_and(|fill| fill != Fill::Random);
        let fillings = [is_random, is_filled, self.file.is_some()];
        let count = |given: &[bool]| given.iter().filter(|is_given| **is_given).count();
        if count(&kinds) != 1 || count(&fillings) > usize::from(is_buffer) {
            let choices =
                "`len` (with `fill`, `range` or `file`), `value`, `values` or `local_bytes`";
            return Err(format!("give one of {choices}").into());
        }

        if let Some(value) = &self.value {
            return Ok((Contents::Value(terms.value("value", 0, value)?), 1));
        }
        if let Some(values) = &self.values {
            let mut numbers = Vec::new();
            for (position, value) in values.iter().enumerate() {
                numbers.push(terms.value("values", position, value)?);
            }
            return Ok((Contents::Values(numbers), values.len() as u64));
        }
        if let Some(bytes) = &self.local_bytes {
            return Ok((Contents::Local, terms.local_bytes(bytes)?));
        }
        let len = self.len.as_ref().map(|len| terms.length("len", len)).transpose()?;
        if let Some(file) = &self.file {
            let file = folder.join(file);
            let len = match len {
                Some(len) => len,
                None => file_bytes(&file)? / element.width() as u64,
            };
            return Ok((Contents::File(file), len));
        }
        let contents = match (self.fill, &self.range) {
            (Some(Fill::Zero), _) => Contents::Zero,
            (Some(Fill::Number(number)), _) => {
                element.encode(number).map_err(|cause| format!("`fill`: {cause}"))?;
                Contents::Filled(number)
            }
            (_, Some([low, high])) => {
                Contents::Random(Some([terms.bound(low)?, terms.bound(high)?]))
            }
            (_, None) => Contents::Random(None),
        };
        Ok((contents, len.unwrap_or_default()))
    }
}

fn file_bytes(file: &Path) -> Result<u64, String> {
    fs::metadata(file).map(|metadata| metadata.len()).map_err(about(file))
}

fn about(file: &Path) -> impl Fn(io::Error) -> String {
    move |error| format!("{}: {error}", file.display())
}

impl Argument {
    fn check_numbers(&self) -> Result<(), String> {
        if self.len == 0 {
            return Err("it is empty".into());
        }
        if ![self.rtol, self.atol].iter().flatten().all(|bound| bound.is_finite() && *bound >= 0.0)
        {
            return Err("`rtol` and `atol` must be finite and not negative".into());
        }
        if let Contents::Random(Some([low, high])) = self.contents {
            let last = if self.element.integers().is_some() {
                Number::Float(high.as_f64() - 1.0)
            } else {
                high
            };
            if !(low.as_f64() < high.as_f64() && (high.as_f64() - low.as_f64()).is_finite()) {
                return Err(format!(
                    "`range` must rise between finite bounds, unlike [{low}, {high}]"
                ));
            }
            self.element
                .encode(low)
                .and(self.element.encode(last))
                .map_err(|cause| format!("`range`: {cause}"))?;
        }
        Ok(())
    }

    /// Whether its values or its length differ between configurations.
    pub(crate) fn varies(&self) -> bool {
        !self.varying.is_empty()
    }

    /// Whether its contents after a launch must match the reference's.
    pub(crate) fn is_compared(&self) -> bool {
        !self.is_scratch && !self.varies()
    }

    /// Whether it cannot be compared, although the spec has not said that it need not be.
    pub(crate) fn is_incomparable(&self) -> bool {
        !self.is_scratch && self.varies()
    }

    /// The argument with the values that it has in `configuration`.
    pub(crate) fn at(&self, configuration: &Configuration) -> Result<Self, String> {
        let mut argument = self.clone();
        for (position, formula) in &self.varying {
            let number =
                || as_number(&formula.value(configuration).map_err(|error| error.to_string())?);
            match &mut argument.contents {
                Contents::Value(value) => *value = number()?,
                Contents::Values(values) => values[*position] = number()?,
                _ => {
                    let count = formula.count(configuration, u32::MAX.into());
                    argument.len = count.map_err(|error| error.to_string())?;
                }
            }
        }
        Ok(argument)
    }

    pub(crate) fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.element.width() as u64)
    }

    /// The numbers of `value` or `values`.
    pub(crate) fn numbers(&self) -> Option<&[Number]> {
        match &self.contents {
            Contents::Value(value) => Some(std::slice::from_ref(value)),
            Contents::Values(values) => Some(values),
            _ => None,
        }
    }

    pub(crate) fn is_buffer(&self) -> bool {
        matches!(
            self.contents,
            Contents::Random(_) | Contents::Zero | Contents::Filled(_) | Contents::File(_)
        )
    }

    /// Whether it has random integers whose range is left to the tuner.
    pub(super) fn has_bounded_integers(&self) -> bool {
        matches!(self.contents, Contents::Random(None)) && self.element.integers().is_some()
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let input = if let Contents::File(file) = &self.contents { Some(file) } else { None };
        input.into_iter().chain(&self.expect)
    }

    /// The bytes that every launch starts from. Random integers with no `range` are among
    /// `integers`, as far as their type goes.
    pub(super) fn initial(&self, seed: u64, integers: Range<u64>) -> Result<Vec<u8>, String> {
        if let Some(numbers) = self.numbers() {
            return Ok(numbers
                .iter()
                .map(|&number| self.element.encode(number))
                .collect::<Result<Vec<_>, _>>()?
                .concat());
        }
        if let Contents::File(file) = &self.contents {
            return self.read(file);
        }
        let mut bytes = Vec::new();
        let len = usize::try_from(self.bytes()).unwrap_or(usize::MAX);
        bytes.try_reserve_exact(len).map_err(|error| error.to_string())?;
        bytes.resize(len, 0);
        if let Contents::Filled(number) = self.contents {
            let encoded = self.element.encode(number)?;
            for element in bytes.chunks_exact_mut(encoded.len()) {
                element.copy_from_slice(&encoded);
            }
        }
        if let Contents::Random(range) = self.contents {
            let usual = match self.element.integers() {
                Some(all) => [integers.start as i64, all.end.min(integers.end.into()) as i64],
                None => [0, 1],
            };
            let range = range.unwrap_or(usual.map(Number::Integer));
            self.element.randomize(&mut bytes, range, &mut fastrand::Rng::with_seed(seed));
        }
        Ok(bytes)
    }

    pub(crate) fn read(&self, file: &Path) -> Result<Vec<u8>, String> {
        let bytes = fs::read(file).map_err(about(file))?;
        (bytes.len() as u64 == self.bytes())
            .then_some(bytes)
            .ok_or(format!("{} changed its size", file.display()))
    }

    /// Adds all that bears on how a configuration is checked to each of `hashers`. Records store
    /// the result, so these fields never change.
    pub(super) fn hash(&self, hashers: &mut [&mut FieldHasher]) -> Result<(), String> {
        let (kind, numbers) = match &self.contents {
            Contents::Random(range) => ("random", range.as_ref().map_or(&[][..], |range| range)),
            Contents::Zero => ("zero", &[][..]),
            Contents::Filled(number) => ("filled", std::slice::from_ref(number)),
            Contents::File(_) => ("file", &[][..]),
            Contents::Local => ("local", &[][..]),
            Contents::Value(_) | Contents::Values(_) => {
                ("values", self.numbers().unwrap_or_default())
            }
        };
        for hasher in hashers.iter_mut() {
            hasher.bytes(kind).bytes(self.element.to_string());
            hasher.number(self.len).number(self.expect.is_some());
            for (given, absent) in [self.rtol, self.atol].into_iter().zip(ABSENT_IN_DIGEST) {
                hasher.number(given.unwrap_or(absent).to_bits());
                if given == Some(absent) {
                    hasher.bytes("given");
                }
            }
            for number in numbers {
                hasher.bytes(number.to_string());
            }
            if self.is_scratch {
                hasher.bytes("scratch");
            }
            for (position, formula) in &self.varying {
                hasher.bytes("varying").number(*position as u64).bytes(formula.digest().as_bytes());
            }
        }
        for path in self.files() {
            let (mut file, mut chunk) = (File::open(path).map_err(about(path))?, Vec::new());
            while file.by_ref().take(1 << 20).read_to_end(&mut chunk).map_err(about(path))? > 0 {
                for hasher in hashers.iter_mut() {
                    hasher.bytes(&chunk);
                }
                chunk.clear();
            }
        }
        Ok(())
    }
}
