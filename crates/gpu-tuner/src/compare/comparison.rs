//! How closely an output has to match.

use super::Element;

/// How far adding in another order may move a result, relative to its magnitude.
const SINGLE_PRECISION: f64 = 1e-5;
const DOUBLE_PRECISION: f64 = 1e-10;
/// Those cover the rounding errors of a sum of so many terms. The errors of a longer sum grow with
/// the square root of its length.
const TERMS_COVERED: f64 = 10_000.0;
/// The default `atol` is that of a result so many times a small one, because a result near zero is
/// usually a difference of larger numbers.
const NEAR_ZERO: f64 = 4.0;
/// The same where the inputs have both signs, so that a whole sum can cancel.
const NEAR_ZERO_WITH_BOTH_SIGNS: f64 = 16.0;
/// On data that is made to provoke faults, large terms absorb small ones. A result may then be off by
/// this share of itself, or by so many times its usual relative tolerance.
const SHARE_ON_OTHER_DATA: f64 = 2e-3;
const WIDER_ON_OTHER_DATA: f64 = 4.0;

/// How one output is compared. An [`Element`] converts into the usual comparison of its type:
/// integers exactly, and floats within a tolerance that follows the scale of the right results.
#[derive(Clone, Copy, Debug, PartialEq)]
#[must_use]
pub struct Comparison {
    pub(super) element: Element,
    rtol: Option<f64>,
    atol: Option<f64>,
    steps: u32,
    /// Why its floats compare exactly, if they do.
    pub(super) why_exact: Option<&'static str>,
    pub(super) is_of_sum: bool,
    terms: f64,
    has_negative_inputs: bool,
}

/// How far a number may be from the right one: `absolute + relative * |right|`.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Tolerance {
    relative: f64,
    absolute: f64,
}

impl Tolerance {
    pub(super) fn allows(self, found: f64, right: f64) -> bool {
        if !right.is_finite() {
            return found == right || (found.is_nan() && right.is_nan());
        }
        (found - right).abs() <= self.absolute + self.relative * right.abs()
    }
}

impl From<Element> for Comparison {
    fn from(element: Element) -> Self {
        Self::of(element)
    }
}

impl Comparison {
    /// The usual comparison of numbers of this type.
    pub fn of(element: Element) -> Self {
        Self {
            element,
            rtol: None,
            atol: None,
            steps: 0,
            why_exact: None,
            is_of_sum: false,
            terms: 0.0,
            has_negative_inputs: true,
        }
    }

    /// Lets a float differ by this share of the right one.
    pub fn with_rtol(self, rtol: f64) -> Self {
        Self { rtol: Some(rtol), ..self }
    }

    /// Lets a float differ by so much more.
    pub fn with_atol(self, atol: f64) -> Self {
        Self { atol: Some(atol), ..self }
    }

    /// Lets an integer differ by so much. One step suits the rounded channels of an image.
    pub fn within_steps(self, steps: u32) -> Self {
        Self { steps, ..self }
    }

    /// Compares floats bit by bit. A message about a difference ends with `reason`.
    #[doc(hidden)]
    pub fn exactly(self, reason: &'static str) -> Self {
        Self { why_exact: Some(reason), ..self }
    }

    /// Compares only the sum of all numbers, as suits partial sums. Integers wrap around.
    pub fn of_sum(self) -> Self {
        Self { is_of_sum: true, ..self }
    }

    /// Says how many numbers a launch may be adding up in all, so that the default tolerance allows
    /// for the rounding of a long sum.
    #[doc(hidden)]
    pub fn with_terms(self, terms: f64) -> Self {
        Self { terms, ..self }
    }

    /// Says that no input is negative. Sums then cannot cancel, so the default `atol` is lower.
    #[doc(hidden)]
    pub fn without_negative_inputs(self) -> Self {
        Self { has_negative_inputs: false, ..self }
    }

    /// The tolerance for so many `results`, of which a small one has the magnitude `small`. It is
    /// `None` for an exact comparison.
    pub(super) fn tolerance(&self, results: usize, small: f64) -> Option<Tolerance> {
        // A half-precision result is usually computed in single precision and rounded once, which
        // may then move it by a step or two.
        let (precision, rounding) = match self.element {
            _ if self.why_exact.is_some() => return None,
            Element::F64 => (DOUBLE_PRECISION, 0.0),
            Element::F32 => (SINGLE_PRECISION, 0.0),
            Element::F16 => (SINGLE_PRECISION, 2.0 * f64::from(half::f16::EPSILON)),
            Element::Bf16 => (SINGLE_PRECISION, 2.0 * f64::from(half::bf16::EPSILON)),
            _ if self.steps == 0 => return None,
            _ => return Some(Tolerance { relative: 0.0, absolute: self.steps.into() }),
        };
        let terms_in_each = if results == 0 { 0.0 } else { self.terms / results as f64 };
        let relative = precision * (terms_in_each / TERMS_COVERED).max(1.0).sqrt();
        let near_zero = if self.has_negative_inputs {
            NEAR_ZERO_WITH_BOTH_SIGNS * relative
        } else {
            NEAR_ZERO * precision
        };
        Some(Tolerance {
            relative: self.rtol.unwrap_or(relative + rounding),
            absolute: self.atol.unwrap_or((near_zero + rounding) * small),
        })
    }

    /// Like [`Self::tolerance`], on other data than the usual.
    pub(super) fn tolerance_on_other_data(&self, results: usize, small: f64) -> Option<Tolerance> {
        let usual = Self { has_negative_inputs: true, ..*self }.tolerance(results, small)?;
        if self.element.integers().is_some() {
            return Some(usual);
        }
        let relative = SHARE_ON_OTHER_DATA.max(WIDER_ON_OTHER_DATA * usual.relative);
        Some(Tolerance {
            relative,
            absolute: usual.absolute.max(NEAR_ZERO * SINGLE_PRECISION * small),
        })
    }

    /// The share of the largest result by which cancelling may move any other, given the `usual`
    /// tolerance where that result has the magnitude `largest`.
    pub(super) fn share_that_cancels(&self, usual: Tolerance, largest: f64) -> f64 {
        let usual_share = if largest > 0.0 { usual.absolute / largest } else { 0.0 };
        (NEAR_ZERO * SINGLE_PRECISION).max(self.rtol.unwrap_or(0.0)).max(usual_share)
    }

    /// Whether its floats have the default tolerance, which is for adding in single precision or better.
    pub(super) fn is_of_precise_floats(&self) -> bool {
        matches!(self.element, Element::F32 | Element::F64)
            && (self.rtol, self.atol, self.why_exact) == (None, None, None)
    }
}
