//! The right contents of one output, and what matching them would show.

use std::borrow::Cow;
use std::fmt;

use super::comparison::Tolerance;
use super::scale::Scale;
use super::{Comparison, Element};

/// The right contents of one output.
pub struct Expected {
    comparison: Comparison,
    /// The type of the numbers in `bytes`, which is wider than the output's for a sum of floats.
    element: Element,
    bytes: Vec<u8>,
    tolerance: Option<Tolerance>,
    evidence: Evidence,
}

/// What a match with an [`Expected`] shows.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub enum Evidence {
    /// Only that the output was left alone.
    Unchanged,
    /// Nothing, because every result is NaN or infinite.
    NotFinite,
    /// Nothing, because the initial contents would match too.
    WithinTolerance,
    /// That it has this one value throughout, which says little of what was done with any input.
    Uniform(f64),
    /// That most of it is not finite, and that the rest is right.
    MostlyNotFinite,
    /// That the kernel computed it.
    Sound,
}

/// The floats that a launch has changed.
#[derive(Default)]
struct Results {
    count: usize,
    not_finite: usize,
    scale: Scale,
}

impl Expected {
    /// `initial` is what the output holds before a launch, and `right` what it must hold after.
    pub fn new(comparison: Comparison, initial: &[u8], right: Vec<u8>) -> Self {
        let is_sum_of_floats = comparison.is_of_sum && comparison.element.integers().is_none();
        let element = if is_sum_of_floats { Element::F64 } else { comparison.element };
        let initial = what_is_compared(comparison, initial.into());
        let bytes = what_is_compared(comparison, right.into()).into_owned();
        let results = Results::of(element, &initial, &bytes);
        let tolerance = comparison.tolerance(results.count, results.scale.small());
        let expected = Self { comparison, element, bytes, tolerance, evidence: Evidence::Sound };
        Self { evidence: expected.weigh(&initial, &results), ..expected }
    }

    /// What a match would show.
    pub fn evidence(&self) -> Evidence {
        self.evidence
    }

    /// How `found` differs from the right contents, if it does.
    pub fn difference(&self, found: &[u8]) -> Option<String> {
        let found = what_is_compared(self.comparison, found.into());
        if found.len() != self.bytes.len() {
            return Some(format!("it has {} bytes, not {}", found.len(), self.bytes.len()));
        }
        if *found == self.bytes {
            return None;
        }
        let mut wrong = self.mismatches(&found);
        let (at, found, right) = wrong.next()?;
        let (found, right) = (self.element.show(found), self.element.show(right));
        let difference = if self.comparison.is_of_sum {
            format!("its sum is {found}, not {right}")
        } else {
            let (count, total) = (wrong.count() + 1, self.bytes.len() / self.element.width());
            format!("element {at} is {found}, not {right} ({count} of {total} differ)")
        };
        match self.comparison.why_exact {
            Some(reason) => Some(format!("{difference}; {reason}")),
            None => Some(difference),
        }
    }

    /// Each element of `found` that does not match, after its index and before the right one.
    fn mismatches<'a>(
        &'a self,
        found: &'a [u8],
    ) -> impl Iterator<Item = (usize, &'a [u8], &'a [u8])> {
        let element = self.element;
        let pairs =
            found.chunks_exact(element.width()).zip(self.bytes.chunks_exact(element.width()));
        pairs.enumerate().filter_map(move |(at, (found, right))| {
            let is_close = |own: Tolerance| own.allows(element.float(found), element.float(right));
            (found != right && !self.tolerance.is_some_and(is_close)).then_some((at, found, right))
        })
    }

    fn weigh(&self, initial: &[u8], results: &Results) -> Evidence {
        let is_finite = |(_, _, right): (_, _, &[u8])| self.element.float(right).is_finite();
        if initial == self.bytes {
            Evidence::Unchanged
        } else if results.count > 0 && results.not_finite == results.count {
            Evidence::NotFinite
        } else if self.tolerance.is_some() && !self.mismatches(initial).any(is_finite) {
            Evidence::WithinTolerance
        } else if self.tolerance.is_some() && results.not_finite * 2 > results.count {
            Evidence::MostlyNotFinite
        } else if let Some(value) = self.only_value() {
            Evidence::Uniform(value)
        } else {
            Evidence::Sound
        }
    }

    /// The one value of an output that has several elements.
    fn only_value(&self) -> Option<f64> {
        let mut values = self.element.decode(&self.bytes);
        let first = values.next()?;
        let has_several = self.bytes.len() > self.element.width();
        (has_several && values.all(|value| value == first)).then_some(first)
    }
}

/// `bytes` as they are, or else their sum.
fn what_is_compared(comparison: Comparison, bytes: Cow<'_, [u8]>) -> Cow<'_, [u8]> {
    let element = comparison.element;
    if !comparison.is_of_sum {
        return bytes;
    }
    if element.integers().is_none() {
        // Adding zero turns the -0.0 of an empty or a cleared buffer into 0.0.
        return (element.decode(&bytes).sum::<f64>() + 0.0).to_le_bytes().to_vec().into();
    }
    let numbers = bytes.chunks_exact(element.width()).map(|number| element.integer(number));
    numbers.fold(0, i128::wrapping_add).to_le_bytes()[..element.width()].to_vec().into()
}

impl Results {
    fn of(element: Element, initial: &[u8], right: &[u8]) -> Self {
        let mut results = Self::default();
        if element.integers().is_some() || initial == right {
            return results;
        }
        for (before, after) in element.decode(initial).zip(element.decode(right)) {
            if before.to_bits() != after.to_bits() {
                results.count += 1;
                results.not_finite += usize::from(!after.is_finite());
                results.scale.add(after);
            }
        }
        results
    }
}

impl fmt::Debug for Expected {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Expected").field("evidence", &self.evidence).finish_non_exhaustive()
    }
}
