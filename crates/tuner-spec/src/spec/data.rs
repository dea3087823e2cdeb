//! The contents that a spec's arguments start from.

use super::{Argument, Contents, Number, Spec};

/// Random integers with fewer different values than this can hide a wrong result.
const FEW_VALUES: u64 = 16;
/// The bound on random integers where no buffer could be indexed by them.
const BOUND_WITHOUT_BUFFERS: u64 = 256;

impl Spec {
    /// The bytes that an argument starts from. `argument` is the one at `index`, as it is in some
    /// configuration, and `is_output` tells whether the kernel can write it.
    pub(crate) fn initial_bytes(
        &self,
        index: usize,
        argument: &Argument,
        is_output: bool,
    ) -> Result<Vec<u8>, String> {
        let integers = match (argument.len, is_output) {
            // A lone integer that the kernel writes is a counter or a total, and may be an index.
            (1, true) => 0..1,
            // One that it only reads is often a factor, and 0 would blot out all other inputs.
            (1, false) => 1..self.integer_bound(),
            _ => 0..self.integer_bound(),
        };
        let bytes = argument.initial(index as u64 + 1, integers);
        bytes.map_err(|cause| format!("argument {}: {cause}", index + 1))
    }

    /// Random integers stay below this, so that they are safe as indices into any buffer. One of a
    /// single element does not count, because the only index into that is 0.
    fn integer_bound(&self) -> u64 {
        let buffers = self.arguments.iter().filter(|argument| argument.is_buffer());
        let lengths = buffers.map(|buffer| buffer.len).filter(|&len| len > 1);
        lengths.min().unwrap_or(BOUND_WITHOUT_BUFFERS)
    }

    /// A short buffer may be a table that the integers index, so the bound cannot be raised unasked.
    pub(crate) fn note_on_few_values(&self) -> Option<String> {
        let bound = self.integer_bound();
        let has_few_values = |argument: &Argument| {
            matches!(argument.contents, Contents::Random(None))
                && argument.element.integers().is_some()
                && argument.len > bound
                && bound < FEW_VALUES
        };
        let number = self.arguments.iter().position(has_few_values)? + 1;
        Some(format!(
            "argument {number} has only the values 0 to {}, so that they are safe as indices into \
             the shortest buffer; so few can hide a wrong result, so give it a `range`",
            bound - 1
        ))
    }

    /// Whether any floats that the kernel starts from may be negative.
    pub(crate) fn may_have_negative_floats(&self) -> bool {
        let is_negative = |number: Number| number.as_f64() < 0.0;
        let mut floats = self.arguments.iter().filter(|each| each.element.integers().is_none());
        floats.any(|argument| match argument.contents {
            Contents::Random(Some([low, _])) => is_negative(low),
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
