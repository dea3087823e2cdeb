//! The contents that a spec's arguments start from.

use super::indexing::may_index_by_data;
use super::{Argument, Contents, Number, Spec};

/// Random integers with fewer different values than this can hide a wrong result.
const FEW_VALUES: u64 = 16;
/// The bound on random integers where the buffers' lengths give none, or too low a one.
const USUAL_BOUND: u64 = 256;

impl Spec {
    /// The bytes that an argument starts from. `argument` is the one at `index`, as it is in some
    /// configuration.
    pub(crate) fn initial_bytes(
        &self,
        index: usize,
        argument: &Argument,
    ) -> Result<Vec<u8>, String> {
        let integers = match argument.len {
            // The channels of an image take all of their values.
            _ if !argument.has_bounded_integers() => 0..1 << u16::BITS,
            // A lone integer may be an offset or a counter, for which only 0 is sure to be safe.
            1 if self.may_index_by_data() => 0..1,
            // Otherwise it may be a factor, and 0 would blot out all other inputs.
            1 => 1..self.integer_bound(),
            _ => 0..self.integer_bound(),
        };
        let bytes = argument.initial(index as u64 + 1, integers);
        bytes.map_err(|cause| format!("argument {}: {cause}", index + 1))
    }

    /// Random integers stay below this, so that they are safe as indices into any buffer. One of a
    /// single element does not count, because the only index into that is 0.
    fn integer_bound(&self) -> u64 {
        let buffers =
            self.arguments.iter().filter(|each| each.is_buffer() && each.texture.is_none());
        let shortest = buffers.map(|buffer| buffer.len).filter(|&len| len > 1).min();
        match shortest {
            Some(len) if len >= FEW_VALUES || self.may_index_by_data() => len,
            _ => USUAL_BOUND,
        }
    }

    fn may_index_by_data(&self) -> bool {
        let reference = self.reference.as_ref().map(|reference| &reference.source);
        let mut sources = [&self.source].into_iter().chain(reference);
        sources.any(|source| may_index_by_data(&source.language.tokens(&source.text)))
    }

    /// A short buffer may be a table that the integers index, so the bound cannot be raised unasked.
    pub(crate) fn note_on_few_values(&self) -> Option<String> {
        let (index, argument) = self
            .arguments
            .iter()
            .enumerate()
            .filter(|(_, each)| each.has_bounded_integers())
            .max_by_key(|(_, each)| each.len)?;
        let bound = self.integer_bound();
        if bound >= FEW_VALUES || argument.len <= bound {
            return None;
        }
        Some(format!(
            "argument {} has only the values 0 to {}, because the kernel may use them as indices into \
             the shortest buffer; if it does not, give it a `range`, as so few can hide a wrong result",
            index + 1,
            bound - 1
        ))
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
        let items = self.space().fixed_size().unwrap_or([1; 3]).map(f64::from).iter().product();
        self.arguments.iter().map(|argument| argument.len as f64).fold(items, f64::max)
    }

    /// The bytes of all of its arguments together.
    pub(crate) fn data_bytes(&self) -> u64 {
        self.arguments.iter().map(Argument::bytes).fold(0, u64::saturating_add)
    }
}
