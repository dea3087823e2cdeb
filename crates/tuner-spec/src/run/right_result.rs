//! All that a launch must leave behind, and whether matching it would prove anything.

use gpu_tuner::Failure;
use gpu_tuner::compare::{Comparison, Evidence, Expected};

use super::{Backend, Makeup, Outputs, Role};
use crate::Spec;
use crate::spec::Argument;

const EXACT_IF_OPAQUE: &str =
    "what its type holds is not known, so it compares exactly unless it has `rtol` or `atol`";
const EXACT_IF_MIXED: &str = "its elements mix types, so it compares exactly whatever its `rtol`; \
    floats that may differ need a buffer of their own";

/// One entry for each argument. It is `None` for one that is not compared, or is not known yet.
#[derive(Default)]
pub(super) struct RightResult(Vec<Option<Expected>>);

impl RightResult {
    /// Takes `outputs` for right, wherever nothing is known yet. It returns whether that added any
    /// buffer that a launch changes.
    pub(super) fn adopt(
        &mut self,
        spec: &Spec,
        roles: &[Role],
        backend: &dyn Backend,
        outputs: Outputs,
    ) -> Result<bool, Failure> {
        self.0.resize_with(spec.arguments.len(), || None);
        let mut has_added_a_change = false;
        for (index, bytes) in outputs.into_iter().enumerate() {
            let argument = &spec.arguments[index];
            let Some(bytes) = bytes else { continue };
            if !argument.is_compared() || self.0[index].is_some() {
                continue;
            }
            let initial = backend.initial_contents(index)?;
            let expected =
                Expected::new(comparison(spec, argument, roles[index].makeup), &initial, bytes);
            has_added_a_change |= expected.evidence() != Evidence::Unchanged;
            self.0[index] = Some(expected);
        }
        Ok(has_added_a_change)
    }

    pub(super) fn covers(&self, index: usize) -> bool {
        matches!(self.0.get(index), Some(Some(_)))
    }

    pub(super) fn is_empty(&self) -> bool {
        self.0.iter().all(Option::is_none)
    }

    /// How `outputs` differ from it, if they do.
    pub(super) fn difference(&self, outputs: &Outputs) -> Option<String> {
        for (number, (expected, found)) in (1..).zip(self.0.iter().zip(outputs)) {
            if let (Some(expected), Some(found)) = (expected, found)
                && let Some(difference) = expected.difference(found)
            {
                return Some(format!("argument {number}: {difference}"));
            }
        }
        None
    }

    /// Fails if a wrong configuration would match. Otherwise it returns what the user should know.
    pub(super) fn check_proves_something(
        &self,
        spec: &Spec,
        roles: &[Role],
    ) -> Result<Vec<String>, String> {
        let mut notes = Vec::new();
        for (number, expected) in (1..).zip(&self.0) {
            match expected.as_ref().map(|expected| expected.evidence()) {
                Some(Evidence::NotFinite) => {
                    return Err(format!(
                        "argument {number}: every right result is NaN or infinite, so wrong ones \
                         would match; give the inputs a `range` or a `file` that suits the kernel"
                    ));
                }
                Some(Evidence::WithinTolerance) => {
                    return Err(format!(
                        "argument {number}: the right result is within tolerance of the initial \
                         contents, so a kernel that does nothing would match; lower its `rtol` and \
                         `atol`, or choose data that changes it more"
                    ));
                }
                Some(Evidence::MostlyNotFinite) => notes.push(format!(
                    "argument {number}: most right results are NaN or infinite, and only the others \
                     show anything; give the inputs a `range` or a `file` that suits the kernel"
                )),
                Some(Evidence::Unchanged) if roles[number - 1].has_store => notes.push(format!(
                    "argument {number}: the kernel has code that writes it, but this data never \
                     changes it, so that code is not verified; give it a `fill`, or the inputs a `range`"
                )),
                _ => {}
            }
        }
        if self.0.iter().flatten().all(|expected| expected.evidence() == Evidence::Unchanged) {
            return Err(
                "the right result leaves every buffer unchanged, so a kernel that does nothing \
                 would match; check the order of the arguments, and give them a `range` or a \
                 `fill` that the kernel changes"
                    .into(),
            );
        }
        if let Some(value) = self.only_value_from_inputs(spec) {
            let cause = format!(
                "every right result is {value}, so a kernel that misreads its inputs may match; give \
                 them a `range` or a `file` that makes the results differ"
            );
            // Any other value may well have been computed, as by a sum that is broadcast.
            if value == 0.0 {
                return Err(cause);
            }
            notes.push(cause);
        }
        Ok(notes)
    }

    /// The one value that fills each buffer which changes. A kernel that only fills buffers has no
    /// inputs, and such a result does verify that.
    fn only_value_from_inputs(&self, spec: &Spec) -> Option<f64> {
        let (mut value, mut has_input) = (None, false);
        for (argument, expected) in spec.arguments.iter().zip(&self.0) {
            match expected.as_ref().map(|expected| expected.evidence()) {
                Some(Evidence::Uniform(own)) if value.is_none_or(|other| other == own) => {
                    value = Some(own);
                }
                None | Some(Evidence::Unchanged) => {
                    has_input |= argument.is_buffer() && !argument.is_scratch;
                }
                Some(_) => return None,
            }
        }
        if has_input { value } else { None }
    }
}

fn comparison(spec: &Spec, argument: &Argument, makeup: Makeup) -> Comparison {
    let mut comparison = Comparison::of(argument.element).with_terms(spec.most_terms());
    if !spec.may_have_negative_floats() {
        comparison = comparison.without_negative_inputs();
    }
    if let Some(rtol) = argument.rtol {
        comparison = comparison.with_rtol(rtol);
    }
    if let Some(atol) = argument.atol {
        comparison = comparison.with_atol(atol);
    }
    if argument.compares_sum {
        comparison = comparison.of_sum();
    }
    // A shader computes such a channel as a float, which may round either way.
    if argument.texture.as_ref().is_some_and(|texture| texture.format.is_normalized) {
        comparison = comparison.within_steps(argument.atol.map_or(1, |steps| steps as u32));
    }
    // Giving a tolerance is the user's word that a type which we cannot see into holds floats.
    let has_tolerance = argument.rtol.is_some() || argument.atol.is_some();
    match makeup {
        _ if argument.element.integers().is_some() => comparison,
        Makeup::Mixed => comparison.exactly(EXACT_IF_MIXED),
        Makeup::Opaque if !has_tolerance => comparison.exactly(EXACT_IF_OPAQUE),
        _ => comparison,
    }
}
