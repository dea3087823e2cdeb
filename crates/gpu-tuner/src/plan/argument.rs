//! One argument of a plan's kernels.

use hwid_core::Configuration;
use tuner_space::Formula;

use super::{DataFile, Element, Filter, Number, Texture};

#[derive(Clone, Debug)]
pub struct Argument {
    pub name: Option<String>,
    /// The CUDA variable that it fills, if it is no parameter.
    pub symbol: Option<String>,
    pub element: Element,
    pub contents: Contents,
    /// In elements. If it differs between configurations, this is the largest.
    pub len: u64,
    /// If it is a texture, its elements are the channels of its texels.
    pub texture: Option<Texture>,
    pub expect: Option<DataFile>,
    pub rtol: Option<f64>,
    pub atol: Option<f64>,
    pub is_scratch: bool,
    /// Whether only the sum of its elements is compared.
    pub compares_sum: bool,
    /// The numbers that differ between configurations, each after its position among the values.
    /// For local memory it is the length. They hold placeholders until [`Self::at`] fills them in.
    pub varying: Vec<(usize, Formula)>,
    /// A buffer's `len`, if that differs between configurations.
    pub varying_len: Option<Formula>,
    /// The length of local memory as it was written, which may follow the problem.
    pub local_bytes: Option<String>,
}

#[derive(Clone, Debug)]
pub enum Contents {
    Random(Option<[Number; 2]>),
    Zero,
    /// This number in every element.
    Filled(Number),
    File(DataFile),
    Value(Number),
    Values(Vec<Number>),
    /// OpenCL's `__local` memory, of `len` bytes.
    Local,
    Sampler(Filter),
}

impl Argument {
    /// One that is the same in every configuration, and is compared as usual.
    pub fn new(element: Element, contents: Contents, len: u64) -> Self {
        Self {
            name: None,
            symbol: None,
            element,
            contents,
            len,
            texture: None,
            expect: None,
            rtol: None,
            atol: None,
            is_scratch: false,
            compares_sum: false,
            varying: Vec::new(),
            varying_len: None,
            local_bytes: None,
        }
    }

    /// Whether its values, or the length of its local memory, differ between configurations.
    pub fn varies(&self) -> bool {
        !self.varying.is_empty()
    }

    /// Whether its contents after a launch must match the reference's.
    pub(crate) fn is_compared(&self) -> bool {
        !self.is_scratch && !self.varies()
    }

    /// Whether it cannot be compared, although the plan has not said that it need not be.
    pub(crate) fn is_incomparable(&self) -> bool {
        !self.is_scratch && self.varies()
    }

    /// The argument with the values that it has in `configuration`.
    pub fn at(&self, configuration: &Configuration) -> Result<Self, String> {
        let mut argument = self.clone();
        for (position, formula) in &self.varying {
            let number =
                || Number::of(&formula.value(configuration).map_err(|error| error.to_string())?);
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

    /// The elements that it has in `configuration`, which may be more than it has room for.
    pub(crate) fn len_at(&self, configuration: &Configuration) -> Result<u64, String> {
        match &self.varying_len {
            Some(len) => len.count(configuration, u64::MAX).map_err(|error| error.to_string()),
            None => Ok(self.len),
        }
    }

    /// The bytes of [`Self::len_at`].
    pub(crate) fn bytes_at(&self, configuration: &Configuration) -> Result<usize, String> {
        Ok((self.len_at(configuration)? as usize).saturating_mul(self.element.width()))
    }

    /// Whether it is the same in every configuration.
    pub fn is_fixed(&self) -> bool {
        !self.varies() && self.varying_len.is_none()
    }

    pub fn bytes(&self) -> u64 {
        self.len.saturating_mul(self.element.width() as u64)
    }

    /// The numbers of `value` or `values`.
    pub fn numbers(&self) -> Option<&[Number]> {
        match &self.contents {
            Contents::Value(value) => Some(std::slice::from_ref(value)),
            Contents::Values(values) => Some(values),
            _ => None,
        }
    }

    /// Whether it is a buffer or a texture.
    pub(crate) fn is_buffer(&self) -> bool {
        matches!(
            self.contents,
            Contents::Random(_) | Contents::Zero | Contents::Filled(_) | Contents::File(_)
        )
    }

    /// Whether it has random integers whose range is left to the tuner.
    pub(crate) fn has_bounded_integers(&self) -> bool {
        let is_normalized = self.texture.as_ref().is_some_and(|own| own.format.is_normalized);
        !is_normalized
            && matches!(self.contents, Contents::Random(None))
            && self.element.integers().is_some()
    }

    /// The bounds of its floats, if they are random.
    pub(crate) fn range_of_floats(&self) -> [f64; 2] {
        match self.contents {
            Contents::Random(Some(range)) => range.map(Number::as_f64),
            _ => [0.0, 1.0],
        }
    }

    pub fn files(&self) -> impl Iterator<Item = &DataFile> {
        let input = if let Contents::File(file) = &self.contents { Some(file) } else { None };
        input.into_iter().chain(&self.expect)
    }
}
