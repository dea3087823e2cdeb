//! The right contents of one output, and what matching them would show.

use std::borrow::Cow;
use std::fmt;

use super::comparison::Tolerance;
use super::scale::Scale;
use super::{Comparison, Element};

/// A number may be off by so many times as much as nudging the inputs moves it.
const TIMES_THE_NUDGE: f64 = 16.0;
/// Nothing is compared if a nudge moves this share of the results by this share of the largest.
const SCRAMBLED: f64 = 0.1;
/// Two floats that differ by this share are some steps of single precision apart.
const BEYOND_ROUNDING: f64 = 8.0 * f32::EPSILON as f64;

/// The right contents of one output.
pub struct Expected {
    comparison: Comparison,
    /// The type of the numbers in `bytes`, which is wider than the output's for a sum of floats.
    element: Element,
    bytes: Vec<u8>,
    tolerance: Option<Tolerance>,
    evidence: Evidence,
    /// The magnitude of its largest finite result.
    largest: f64,
    /// `None` on the usual data. On other data, how far cancelling may move a result.
    cancellation: Option<f64>,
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
struct ChangedFloats {
    count: usize,
    not_finite: usize,
    scale: Scale,
    /// The magnitude of the largest that is finite.
    largest: f64,
}

impl Expected {
    /// `initial` is what the output holds before a launch, and `right` what it must hold after.
    pub fn new(comparison: Comparison, initial: &[u8], right: Vec<u8>) -> Self {
        let is_sum_of_floats = comparison.is_of_sum && comparison.element.integers().is_none();
        let element = if is_sum_of_floats { Element::F64 } else { comparison.element };
        let initial = what_is_compared(comparison, initial.into());
        let bytes = what_is_compared(comparison, right.into()).into_owned();
        let results = ChangedFloats::of(element, &initial, &bytes, None);
        let tolerance = comparison.tolerance(results.count, results.scale.small());
        let (evidence, largest) = (Evidence::Sound, results.largest);
        let expected =
            Self { comparison, element, bytes, tolerance, evidence, largest, cancellation: None };
        Self { evidence: expected.weigh(&initial, &results), ..expected }
    }

    /// The same output on other data, which is made to provoke faults and is hard on rounding too.
    /// Only a gross error is held against a kernel there.
    pub(super) fn on_other_data(&self, initial: &[u8], right: Vec<u8>) -> Self {
        let comparison = self.comparison;
        let initial = what_is_compared(comparison, initial.into());
        let bytes = what_is_compared(comparison, right.into()).into_owned();
        // A value that is the largest on any data is a marker, such as 1e9 for "unreached".
        let results = ChangedFloats::of(self.element, &initial, &bytes, Some(self.largest));
        let share = |usual| comparison.share_that_cancels(usual, self.largest);
        let expected = Self {
            bytes,
            tolerance: comparison.tolerance_on_other_data(results.count, results.scale.small()),
            largest: results.largest,
            cancellation: Some(self.tolerance.map_or(0.0, share) * results.largest),
            ..*self
        };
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
        let width = self.element.width();
        let pairs = found.chunks_exact(width).zip(self.bytes.chunks_exact(width));
        pairs.enumerate().filter_map(move |(at, (found, right))| {
            let is_match = found == right || self.allows(found, right);
            (!is_match).then_some((at, found, right))
        })
    }

    fn allows(&self, found: &[u8], right: &[u8]) -> bool {
        let (found, right) = (self.element.float(found), self.element.float(right));
        // On other data, that shows only that the data does not suit the kernel there.
        if self.cancellation.is_some() && !right.is_finite() {
            return true;
        }
        self.tolerance.is_some_and(|tolerance| tolerance.allows(found, right))
    }

    /// As [`RightResult::excuse`](super::RightResult::excuse).
    pub(super) fn excuse(&self, found: &mut Option<Vec<u8>>, nearby: &[u8]) {
        let Some(bytes) = found else { return };
        let (element, width) = (self.element, self.element.width());
        let nearby = what_is_compared(self.comparison, nearby.into());
        if self.is_scrambled_in(&nearby) {
            *found = None;
            return;
        }
        // Integers cannot be nudged, and a sum of them may cancel all the same.
        let has_any_moved = *nearby != self.bytes;
        let is_excused = |&(at, found, right): &(usize, &[u8], &[u8])| {
            let Some(moved) = nearby.chunks_exact(width).nth(at) else { return false };
            let distance = |other: &[u8]| (element.float(other) - element.float(right)).abs();
            let cancellation = self.cancellation.unwrap_or(0.0);
            if moved == right {
                return !has_any_moved && distance(found) < cancellation;
            }
            let reach = TIMES_THE_NUDGE * distance(moved) + cancellation;
            !reach.is_finite() || distance(found) <= reach
        };
        let compared = what_is_compared(self.comparison, bytes[..].into());
        let excused = self.mismatches(&compared).filter(is_excused);
        let excused: Vec<_> = excused.map(|(at, ..)| at * width..(at + 1) * width).collect();
        if self.comparison.is_of_sum && !excused.is_empty() {
            *found = None;
            return;
        }
        for place in excused {
            bytes[place.clone()].copy_from_slice(&self.bytes[place]);
        }
    }

    /// Whether a mere nudge has made many of its floats quite different, as it does the sines of huge
    /// numbers. Those that stay then do so by chance.
    fn is_scrambled_in(&self, nearby: &[u8]) -> bool {
        let pairs = self.element.decode(&self.bytes).zip(self.element.decode(nearby));
        let scrambled = pairs.filter(|(own, moved)| (own - moved).abs() > SCRAMBLED * self.largest);
        let all = self.bytes.len() / self.element.width();
        self.largest > 0.0 && scrambled.count() as f64 > SCRAMBLED * all as f64
    }

    /// Whether any of its floats is so far from that of `other` that no rounding could hide it.
    pub(super) fn is_clearly_not(&self, other: &Self) -> bool {
        let mut pairs = self.element.decode(&self.bytes).zip(other.element.decode(&other.bytes));
        self.comparison.is_of_precise_floats()
            && pairs.any(|(own, other)| (own - other).abs() > BEYOND_ROUNDING * self.largest)
    }

    fn weigh(&self, initial: &[u8], results: &ChangedFloats) -> Evidence {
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

impl ChangedFloats {
    /// A result with the magnitude of `marker` does not count as the largest.
    fn of(element: Element, initial: &[u8], right: &[u8], marker: Option<f64>) -> Self {
        let mut results = Self::default();
        if element.integers().is_some() || initial == right {
            return results;
        }
        for (before, after) in element.decode(initial).zip(element.decode(right)) {
            if before.to_bits() != after.to_bits() {
                results.count += 1;
                results.not_finite += usize::from(!after.is_finite());
                results.scale.add(after);
                if after.is_finite() && Some(after.abs()) != marker {
                    results.largest = results.largest.max(after.abs());
                }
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
