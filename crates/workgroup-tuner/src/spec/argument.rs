//! One `[[arg]]` of a spec.

use std::fs::{self, File};
use std::io::{self, Read};
use std::path::{Path, PathBuf};

use hwid_core::FieldHasher;
use serde::Deserialize;

use super::element::{Element, Number, Tolerance};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
pub(super) struct RawArgument {
    #[serde(rename = "type")]
    element: Option<Element>,
    len: Option<u64>,
    fill: Option<Fill>,
    file: Option<PathBuf>,
    range: Option<[Number; 2]>,
    value: Option<Number>,
    values: Option<Vec<Number>>,
    local_bytes: Option<u64>,
    expect: Option<PathBuf>,
    rtol: Option<f64>,
    atol: Option<f64>,
}

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "lowercase")]
enum Fill {
    Random,
    Zero,
}

#[derive(Clone, Debug)]
pub(crate) struct Argument {
    pub element: Element,
    pub contents: Contents,
    /// In elements.
    pub len: u64,
    pub expect: Option<PathBuf>,
    pub tolerance: Tolerance,
}

#[derive(Clone, Debug)]
pub(crate) enum Contents {
    Random(Option<[Number; 2]>),
    Zero,
    File(PathBuf),
    Value(Number),
    Values(Vec<Number>),
    /// OpenCL's `__local` memory, of `len` bytes.
    Local,
}

impl RawArgument {
    /// Checks the argument and the sizes of its files, but reads and allocates nothing.
    pub(super) fn check(self, folder: &Path) -> Result<Argument, String> {
        let element = self.element.filter(|_| self.local_bytes.is_none());
        let element =
            element.or(self.local_bytes.map(|_| Element::U8)).ok_or("it needs a `type`")?;
        let (contents, len) = match (self.len, self.fill, self.file, self.range, self.value, self.values, self.local_bytes) {
            (Some(len), None | Some(Fill::Random), None, range, None, None, None) => (Contents::Random(range), len),
            (Some(len), Some(Fill::Zero), None, None, None, None, None) => (Contents::Zero, len),
            (len, None, Some(file), None, None, None, None) => {
                let file = folder.join(file);
                let len = len.map_or_else(|| file_bytes(&file).map(|bytes| bytes / element.width() as u64), Ok)?;
                (Contents::File(file), len)
            }
            (None, None, None, None, Some(value), None, None) => (Contents::Value(value), 1),
            (None, None, None, None, None, Some(values), None) => (Contents::Values(values.clone()), values.len() as u64),
            (None, None, None, None, None, None, Some(bytes)) => (Contents::Local, bytes),
            _ => return Err("give one of `len` (with `fill`, `range` or `file`), `value`, `values` or `local_bytes`".into()),
        };
        let tolerance =
            Tolerance { relative: self.rtol.unwrap_or(1e-5), absolute: self.atol.unwrap_or(1e-6) };
        let argument = Argument {
            element,
            contents,
            len,
            expect: self.expect.map(|file| folder.join(file)),
            tolerance,
        };
        argument.check_numbers()?;
        for file in argument.files() {
            let bytes = file_bytes(file)?;
            if bytes != argument.bytes() {
                return Err(format!(
                    "{} has {bytes} bytes, but {len} of {element} are {}",
                    file.display(),
                    argument.bytes()
                ));
            }
        }
        Ok(argument)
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
        if ![self.tolerance.relative, self.tolerance.absolute]
            .iter()
            .all(|bound| bound.is_finite() && *bound >= 0.0)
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
        matches!(self.contents, Contents::Random(_) | Contents::Zero | Contents::File(_))
    }

    fn files(&self) -> impl Iterator<Item = &PathBuf> {
        let input = if let Contents::File(file) = &self.contents { Some(file) } else { None };
        input.into_iter().chain(&self.expect)
    }

    /// The bytes that every launch starts from. Random integers stay below `index_limit`, so that
    /// they are safe as indices.
    pub(super) fn initial(&self, seed: u64, index_limit: u64) -> Result<Vec<u8>, String> {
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
        if let Contents::Random(range) = self.contents {
            let high =
                self.element.integers().map_or(1, |all| all.end.min(index_limit.into()) as i64);
            let range = range.unwrap_or([Number::Integer(0), Number::Integer(high)]);
            self.element.randomize(&mut bytes, range, &mut fastrand::Rng::with_seed(seed));
        }
        Ok(bytes)
    }

    pub(super) fn read(&self, file: &Path) -> Result<Vec<u8>, String> {
        let bytes = fs::read(file).map_err(about(file))?;
        (bytes.len() as u64 == self.bytes())
            .then_some(bytes)
            .ok_or(format!("{} changed its size", file.display()))
    }

    /// Adds all that bears on how a size is checked. Records store the result, so keep the fields.
    pub(super) fn hash(&self, hasher: &mut FieldHasher) -> Result<(), String> {
        let (kind, numbers) = match &self.contents {
            Contents::Random(range) => ("random", range.as_ref().map_or(&[][..], |range| range)),
            Contents::Zero => ("zero", &[][..]),
            Contents::File(_) => ("file", &[][..]),
            Contents::Local => ("local", &[][..]),
            Contents::Value(_) | Contents::Values(_) => {
                ("values", self.numbers().unwrap_or_default())
            }
        };
        hasher
            .bytes(kind)
            .bytes(self.element.to_string())
            .number(self.len)
            .number(self.expect.is_some());
        hasher.number(self.tolerance.relative.to_bits()).number(self.tolerance.absolute.to_bits());
        for number in numbers {
            hasher.bytes(number.to_string());
        }
        for path in self.files() {
            let (mut file, mut chunk) = (File::open(path).map_err(about(path))?, Vec::new());
            while file.by_ref().take(1 << 20).read_to_end(&mut chunk).map_err(about(path))? > 0 {
                hasher.bytes(&chunk);
                chunk.clear();
            }
        }
        Ok(())
    }
}
