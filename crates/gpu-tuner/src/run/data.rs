//! The contents that a plan's arguments start from.

use std::ops::Range;

use serde::{Deserialize, Serialize};

use hwid_core::Params;

use super::randomize;
use crate::plan::{Argument, Contents, DataFile, Number, Plan};

/// Random integers with fewer different values than this can hide a wrong result.
const FEW_VALUES: u64 = 16;
/// The bound on random integers where the buffers' lengths give none, or too low a one.
const USUAL_BOUND: u64 = 256;

/// What random integers with no `range` are like, where the two kinds differ.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub enum Integers {
    /// They are safe as indices into any buffer. A lone one may be an offset or a counter, so it is 0.
    #[default]
    Indices,
    /// They have many values even if a buffer is short. A lone one may be a factor, so it is not 0.
    Varied,
}

impl Plan {
    /// The bytes that an argument starts from. `argument` is the one at `index`, as it is in some
    /// configuration.
    pub(crate) fn initial_bytes(
        &self,
        index: usize,
        argument: &Argument,
        integers: Integers,
    ) -> Result<Vec<u8>, String> {
        let bytes = argument.initial(index as u64 + 1, self.range_of(argument, integers));
        bytes.map_err(|cause| format!("{}: {cause}", self.label_of(index)))
    }

    /// The positions of the arguments that have more values as [`Integers::Varied`].
    pub(crate) fn cramped_integers(&self) -> Vec<usize> {
        let is_cramped = |&position: &usize| {
            let argument = &self.arguments[position];
            self.range_of(argument, Integers::Indices) != self.range_of(argument, Integers::Varied)
        };
        (0..self.arguments.len()).filter(is_cramped).collect()
    }

    /// The integers of `argument` that are safe as indices.
    pub(super) fn usual_integers(&self, argument: &Argument) -> Range<u64> {
        self.range_of(argument, Integers::Indices)
    }

    fn range_of(&self, argument: &Argument, integers: Integers) -> Range<u64> {
        // The channels of an image take all of their values.
        if !argument.has_bounded_integers() {
            return 0..1 << u16::BITS;
        }
        // A buffer of one element does not count, because it is usually a total or a counter.
        let buffers =
            self.arguments.iter().filter(|each| each.is_buffer() && each.texture.is_none());
        let shortest = buffers.map(|buffer| buffer.len).filter(|&len| len > 1).min();
        let bound = match shortest {
            Some(len) if len >= FEW_VALUES || integers == Integers::Indices => len,
            _ => USUAL_BOUND,
        };
        match (argument.len, integers) {
            (1, Integers::Indices) => 0..1,
            (1, Integers::Varied) => 1..bound,
            _ => 0..bound,
        }
    }

    /// Whether any floats that the kernel starts from may be negative.
    pub(crate) fn may_have_negative_floats(&self) -> bool {
        let is_negative = |number: Number| number.as_f64() < 0.0;
        let mut floats = self.arguments.iter().filter(|each| each.element.integers().is_none());
        floats.any(|argument| match argument.contents {
            Contents::Random(Some([low, _])) => is_negative(low),
            Contents::Filled(number) => is_negative(number),
            Contents::File(_) => true,
            _ => false,
        })
    }

    /// The most numbers that one launch can be adding up: its work items, or its longest buffer.
    pub(crate) fn most_terms(&self) -> f64 {
        let items = self.space.fixed_size().unwrap_or([1; 3]).map(f64::from).iter().product();
        self.arguments.iter().map(|argument| argument.len as f64).fold(items, f64::max)
    }

    /// The bytes of all of its arguments together.
    pub fn data_bytes(&self) -> u64 {
        self.arguments.iter().map(Argument::bytes).fold(0, u64::saturating_add)
    }
}

impl DataFile {
    /// Those that it holds or generates, in little-endian order.
    pub(super) fn numbers(&self) -> Result<Vec<u8>, String> {
        let (Some(formula), Some(element)) = (&self.generator, self.element()) else {
            return self.read();
        };
        let mut bytes = Vec::new();
        let len = usize::try_from(self.bytes).unwrap_or(usize::MAX);
        bytes.try_reserve_exact(len).map_err(|error| error.to_string())?;
        for index in 0..(len / element.width()) as i64 {
            let value = formula.value(&Params::new().with(Self::INDEX, index).into());
            bytes.extend(Number::of(&value.map_err(|error| error.to_string())?)?.encode(element)?);
        }
        Ok(bytes)
    }
}

impl Argument {
    /// The bytes that every launch starts from. Random integers with no `range` are among
    /// `integers`, as far as their type goes.
    fn initial(&self, seed: u64, integers: Range<u64>) -> Result<Vec<u8>, String> {
        if let Some(numbers) = self.numbers() {
            return Ok(numbers
                .iter()
                .map(|&number| number.encode(self.element))
                .collect::<Result<Vec<_>, _>>()?
                .concat());
        }
        if let Contents::File(file) = &self.contents {
            return file.numbers();
        }
        let mut bytes = Vec::new();
        let len = usize::try_from(self.bytes()).unwrap_or(usize::MAX);
        bytes.try_reserve_exact(len).map_err(|error| error.to_string())?;
        bytes.resize(len, 0);
        if let Contents::Filled(number) = self.contents {
            let encoded = number.encode(self.element)?;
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
            randomize(self.element, &mut bytes, range, &mut fastrand::Rng::with_seed(seed));
        }
        Ok(bytes)
    }
}
