//! How a plan's arguments are compared, and what to do about a right result that proves too little.

use crate::compare::{Comparison, Evidence, RightResult, Weakness};

use super::{Makeup, Role};
use crate::plan::Argument;
use crate::plan::Plan;

const EXACT_IF_OPAQUE: &str =
    "what its type holds is not known, so it compares exactly unless it has `rtol` or `atol`";
const EXACT_IF_MIXED: &str = "its elements mix types, so it compares exactly whatever its `rtol`; \
    floats that may differ need a buffer of their own";

/// A weakness of the right result on the usual data that other data may make up for.
#[derive(Clone, Copy)]
pub(super) enum Doubt {
    /// Every result has one value.
    Uniform(Weakness),
    /// The kernel has code that writes the argument at this position, and never changes it.
    Unwritten(usize),
}

impl Doubt {
    /// Whether the right result on some other data does away with it.
    pub(super) fn is_dispelled_by(self, other: &RightResult, usual: &RightResult) -> bool {
        match self {
            Self::Uniform(_) => other.iter().any(|(position, expected)| {
                let evidence = expected.evidence();
                matches!(evidence, Evidence::Sound | Evidence::Uniform(_))
                    && usual.get(position).is_some_and(|own| own.evidence() != evidence)
            }),
            Self::Unwritten(position) => {
                other.get(position).is_some_and(|own| own.evidence() != Evidence::Unchanged)
            }
        }
    }

    /// It as a note, or as an error if a match would prove nothing.
    pub(super) fn in_words(self, usual: &RightResult) -> Result<String, String> {
        match self {
            Self::Uniform(weakness) => in_words(usual, weakness),
            Self::Unwritten(position) => Ok(format!(
                "{}: the kernel has code that writes it, but no data that was tried changes \
                 it; if it should change, give it a `fill`, or the inputs a `range` or a `file`",
                usual.label_of(position)
            )),
        }
    }
}

/// Fails if a wrong configuration would match `usual`, or if its data gives the kernel no real work
/// to be timed at. Otherwise it returns what the user should know.
pub(super) fn check_suits_kernel(plan: &Plan, usual: &RightResult) -> Result<Vec<String>, String> {
    let weaknesses = usual.weaknesses(has_inputs(plan, usual)).into_iter();
    let certain = weaknesses.filter(|weakness| !matches!(weakness, Weakness::Uniform(_)));
    certain.map(|weakness| in_words(usual, weakness)).collect()
}

pub(super) fn doubts(plan: &Plan, roles: &[Role], usual: &RightResult) -> Vec<Doubt> {
    let mut doubts = Vec::new();
    for weakness in usual.weaknesses(has_inputs(plan, usual)) {
        if let Weakness::Uniform(_) = weakness {
            doubts.push(Doubt::Uniform(weakness));
        }
    }
    for (position, expected) in usual.iter() {
        if expected.evidence() == Evidence::Unchanged && roles[position].has_store {
            doubts.push(Doubt::Unwritten(position));
        }
    }
    doubts
}

/// Whether the kernel has a buffer that it leaves as it was.
fn has_inputs(plan: &Plan, right: &RightResult) -> bool {
    plan.arguments.iter().enumerate().any(|(position, argument)| {
        let is_changed =
            right.get(position).is_some_and(|own| own.evidence() != Evidence::Unchanged);
        argument.is_buffer() && !argument.is_scratch && !is_changed
    })
}

/// `weakness` and its remedy, as an error if it is fatal.
fn in_words(right: &RightResult, weakness: Weakness) -> Result<String, String> {
    let remedy = match weakness {
        Weakness::WithinTolerance(_) => {
            "lower its `rtol` and `atol`, or choose data that changes it more"
        }
        Weakness::Unchanged => {
            "check the order of the arguments, and give them a `range` or a `fill` that the kernel \
             changes"
        }
        Weakness::Uniform(_) => "give them a `range` or a `file` that makes the results differ",
        _ => "give the inputs a `range` or a `file` that suits the kernel",
    };
    let words = format!("{}; {remedy}", right.describe(weakness));
    if weakness.is_fatal() { Err(words) } else { Ok(words) }
}

pub(super) fn comparison(plan: &Plan, argument: &Argument, makeup: Makeup) -> Comparison {
    let mut comparison = Comparison::of(argument.element).with_terms(plan.most_terms());
    if !plan.may_have_negative_floats() {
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
