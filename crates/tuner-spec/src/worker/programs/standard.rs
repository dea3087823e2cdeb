//! The default's output, which all others are compared with.

use gpu_tuner::Failure;
use gpu_tuner::compare::{Comparison, Element, Evidence, Expected};

use super::workshop::Run;
use crate::spec::commands::Output;

pub(super) struct RightOutput {
    expected: Expected,
    /// `None` if the bytes must be equal.
    element: Option<Element>,
}

impl RightOutput {
    /// It fails if a wrong output would match `numbers` too.
    pub(super) fn new(output: &Output, numbers: Vec<u8>) -> Result<Self, Failure> {
        let refuse = |cause: &str| Failure::ProvesNothing(format!("the default's output {cause}"));
        let element = output.element.unwrap_or(Element::U8);
        if numbers.is_empty() {
            return Err(refuse("is empty, so a program that computes nothing would match"));
        }
        if !numbers.len().is_multiple_of(element.width()) {
            return Err(refuse(&format!(
                "has {} bytes, so it is no array of {element}",
                numbers.len()
            )));
        }
        let mut comparison = Comparison::of(element);
        if let Some(rtol) = output.rtol {
            comparison = comparison.with_rtol(rtol);
        }
        if let Some(atol) = output.atol {
            comparison = comparison.with_atol(atol);
        }
        let expected = Expected::new(comparison, &vec![0; numbers.len()], numbers);
        match expected.evidence() {
            Evidence::Unchanged => {
                Err(refuse("is all zeros, so a program that computes nothing would match"))
            }
            Evidence::WithinTolerance => {
                Err(refuse("is within tolerance of zero; lower its `rtol` and `atol`"))
            }
            Evidence::NotFinite => {
                Err(refuse("has no result but NaN or infinity, so wrong ones would match"))
            }
            _ => Ok(Self { expected, element: output.element }),
        }
    }

    /// How the output of `run` is wrong, if it is.
    pub(super) fn difference(&self, run: &Run) -> Option<String> {
        let found = run.output.as_deref().unwrap_or_default();
        let compared_as = if self.element.is_some() { "" } else { ", byte by byte" };
        Some(format!("its output{compared_as}: {}", self.expected.difference(found)?))
    }

    pub(super) fn note(&self) -> Option<String> {
        let note =
            "most of the default's output is NaN or infinite, and only the rest shows anything";
        (self.expected.evidence() == Evidence::MostlyNotFinite).then(|| note.into())
    }

    /// What the user can do if configurations disagree with it.
    pub(super) fn advice(&self) -> &'static str {
        match self.element {
            Some(_) => "set a `default` that is known to be right, or widen the `rtol` of `output`",
            None => {
                "set a `default` that is known to be right, or give `output` a `type` if it holds \
                 floats that may round differently"
            }
        }
    }
}
