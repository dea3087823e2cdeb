//! All that a launch must leave behind, and whether matching it would prove anything.

use std::borrow::Cow;
use std::fmt;

use super::{Evidence, Expected};

/// The right contents of each output of a kernel, by the output's position.
///
/// The outputs of a launch are given in the same order, with `None` for one that was not read.
#[derive(Debug, Default)]
pub(crate) struct RightResult {
    labels: Vec<String>,
    /// `None` for an output that is not compared, or is not known yet.
    outputs: Vec<Option<Expected>>,
}

/// A way in which a wrong kernel could match a [`RightResult`]. An output is named by its position.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Weakness {
    /// Every result in this output is NaN or infinite.
    NotFinite(usize),
    /// Most results in this output are.
    MostlyNotFinite(usize),
    /// The initial contents of this output would match too.
    WithinTolerance(usize),
    /// No output changes.
    Unchanged,
    /// Every result has this one value, although the kernel has inputs.
    Uniform(f64),
}

impl Weakness {
    /// Whether a match proves nothing at all. Any value but zero may well have been computed, as by
    /// a sum that is broadcast.
    pub(crate) fn is_fatal(self) -> bool {
        match self {
            Self::NotFinite(_) | Self::WithinTolerance(_) | Self::Unchanged => true,
            Self::MostlyNotFinite(_) => false,
            Self::Uniform(value) => value == 0.0,
        }
    }

    fn position(self) -> Option<usize> {
        match self {
            Self::NotFinite(at) | Self::MostlyNotFinite(at) | Self::WithinTolerance(at) => Some(at),
            Self::Unchanged | Self::Uniform(_) => None,
        }
    }
}

impl fmt::Display for Weakness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NotFinite(_) => {
                f.write_str("every right result is NaN or infinite, so wrong ones would match")
            }
            Self::MostlyNotFinite(_) => f.write_str(
                "most right results are NaN or infinite, and only the others show anything",
            ),
            Self::WithinTolerance(_) => f.write_str(
                "the right result is within tolerance of the initial contents, so a kernel that \
                 does nothing would match",
            ),
            Self::Unchanged => f.write_str(
                "the right result leaves every buffer unchanged, so a kernel that does nothing \
                 would match",
            ),
            Self::Uniform(value) => write!(
                f,
                "every right result is {value}, so a kernel that misreads its inputs may match"
            ),
        }
    }
}

impl RightResult {
    /// Nothing is known yet. `labels` are what messages call the outputs.
    pub(crate) fn new(labels: Vec<String>) -> Self {
        Self { labels, outputs: Vec::new() }
    }

    /// An output with no label goes by its number.
    pub(crate) fn label_of(&self, position: usize) -> String {
        self.labels.get(position).cloned().unwrap_or_else(|| format!("output {}", position + 1))
    }

    /// Sets the right contents of the output at `position`.
    pub(crate) fn insert(&mut self, position: usize, expected: Expected) {
        if self.outputs.len() <= position {
            self.outputs.resize_with(position + 1, || None);
        }
        self.outputs[position] = Some(expected);
    }

    /// Each output that is known, after its position.
    pub(crate) fn iter(&self) -> impl Iterator<Item = (usize, &Expected)> {
        let outputs = self.outputs.iter().enumerate();
        outputs.filter_map(|(position, expected)| Some((position, expected.as_ref()?)))
    }

    /// The output at `position`, if it is known.
    pub(crate) fn get(&self, position: usize) -> Option<&Expected> {
        self.outputs.get(position)?.as_ref()
    }

    /// How the outputs that were `found` differ from it, if they do.
    pub(crate) fn difference(&self, found: &[Option<Vec<u8>>]) -> Option<String> {
        for (position, expected) in self.iter() {
            if let Some(Some(found)) = found.get(position)
                && let Some(difference) = expected.difference(found)
            {
                return Some(format!("{}: {difference}", self.label_of(position)));
            }
        }
        None
    }

    /// The same outputs on other data, which is made to provoke faults and is hard on rounding too.
    /// Only a gross error is held against a kernel there. `initial` gives what an output starts from.
    pub(crate) fn on_other_data<'a, E>(
        &self,
        right: Vec<Option<Vec<u8>>>,
        initial: impl Fn(usize) -> Result<Cow<'a, [u8]>, E>,
    ) -> Result<Self, E> {
        let mut other = Self::new(self.labels.clone());
        for (position, bytes) in right.into_iter().enumerate() {
            if let (Some(bytes), Some(usual)) = (bytes, self.get(position)) {
                other.insert(position, usual.on_other_data(&initial(position)?, bytes));
            }
        }
        Ok(other)
    }

    /// Makes those numbers of `found` match that are at the mercy of rounding, as where a sum cancels or
    /// meets a threshold. They are known by moving in `nearby`, which are the right outputs for inputs
    /// that have been nudged, and may be off by some times as much.
    pub(crate) fn excuse(&self, found: &mut [Option<Vec<u8>>], nearby: &[Option<Vec<u8>>]) {
        for (position, expected) in self.iter() {
            if let (Some(found), Some(Some(nearby))) =
                (found.get_mut(position), nearby.get(position))
            {
                expected.excuse(found, nearby);
            }
        }
    }

    /// The position of each output that no kernel could leave the same for this and for `other`,
    /// although the two may be within tolerance of each other.
    pub(crate) fn outputs_apart_from<'a>(&'a self, other: &'a Self) -> impl Iterator<Item = usize> {
        let is_apart = |&(position, own): &(usize, &Expected)| {
            other.get(position).is_some_and(|other| own.is_clearly_not(other))
        };
        self.iter().filter(is_apart).map(|(position, _)| position)
    }

    /// Each way in which a wrong kernel could match. One output that stays as it was is none, since
    /// that may be a flag which is rightly not raised.
    ///
    /// A kernel that only fills buffers is verified by a result of one value, so `has_inputs` tells
    /// whether it reads any.
    pub(crate) fn weaknesses(&self, has_inputs: bool) -> Vec<Weakness> {
        let mut weaknesses = Vec::new();
        let mut changes = Vec::new();
        for (position, expected) in self.iter() {
            match expected.evidence() {
                Evidence::Unchanged => continue,
                Evidence::NotFinite => weaknesses.push(Weakness::NotFinite(position)),
                Evidence::MostlyNotFinite => weaknesses.push(Weakness::MostlyNotFinite(position)),
                Evidence::WithinTolerance => weaknesses.push(Weakness::WithinTolerance(position)),
                Evidence::Uniform(_) | Evidence::Sound => {}
            }
            changes.push(expected.evidence());
        }
        match changes.first() {
            None => weaknesses.push(Weakness::Unchanged),
            Some(&first @ Evidence::Uniform(value))
                if has_inputs && changes.iter().all(|&other| other == first) =>
            {
                weaknesses.push(Weakness::Uniform(value));
            }
            Some(_) => {}
        }
        weaknesses
    }

    /// `weakness` in words, after the output that has it.
    pub(crate) fn describe(&self, weakness: Weakness) -> String {
        match weakness.position() {
            Some(position) => format!("{}: {weakness}", self.label_of(position)),
            None => weakness.to_string(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::compare::Element;

    fn bytes(element: Element, values: &[f64]) -> Vec<u8> {
        let encode = |&value| element.encode_nearest(value).into_iter().take(element.width());
        values.iter().flat_map(encode).collect()
    }

    /// The right result of one output of floats that starts as zeros, on other data than `usual` is for.
    fn on_other_data(usual: &[f64], other: &[f64]) -> RightResult {
        let [usual, other] = [usual, other].map(|values| bytes(Element::F32, values));
        let zeros = vec![0; usual.len()];
        let mut right = RightResult::default();
        right.insert(0, Expected::new(Element::F32.into(), &zeros, usual));
        right.on_other_data(vec![Some(other)], |_| Ok::<_, ()>(zeros[..].into())).unwrap()
    }

    fn output(values: &[f64]) -> Vec<Option<Vec<u8>>> {
        vec![Some(bytes(Element::F32, values))]
    }

    #[test]
    fn on_other_data_only_a_gross_error_counts() {
        let right = on_other_data(&[1.0, 2.0, 3.0], &[1000.0, 6.0, f64::NAN]);
        assert_eq!(right.difference(&output(&[1001.0, 6.0, 7.0])), None);
        let difference = right.difference(&output(&[1000.0, 6.5, 7.0])).unwrap();
        assert_eq!(difference, "output 1: element 1 is 6.5, not 6.0 (1 of 3 differ)");
    }

    #[test]
    fn only_a_result_that_a_nudge_moves_is_excused_and_a_marker_excuses_none() {
        let right = on_other_data(&[1.0, 2.0, 3.0, 1e12], &[3.0, 6.0, 1e5, 1e12]);
        let is_excused = |found: [f64; 2]| {
            let mut found = output(&[found[0], found[1], 1e5, 1e12]);
            right.excuse(&mut found, &output(&[3.125, 6.0, 1e5, 1e12]));
            right.difference(&found).is_none()
        };
        // The first may be off by 16 times its move, and by 4 for cancelling.
        assert_eq!([[8.5, 6.0], [9.5, 6.0], [3.0, 6.5]].map(is_excused), [true, false, false]);
    }

    #[test]
    fn an_output_that_a_nudge_scrambles_is_not_compared() {
        let right = on_other_data(&[0.1, 0.2, 0.3], &[1.0, 1.0, -0.5]);
        let mut found = output(&[0.3, 1.0, -0.5]);
        right.excuse(&mut found, &output(&[1.0, -0.2, 0.9]));
        assert_eq!(right.difference(&found), None);
    }

    #[test]
    fn one_output_may_stay_as_it_was_but_not_all() {
        let weaknesses = |outputs: [[f64; 2]; 2]| {
            let mut right = RightResult::default();
            for (position, values) in outputs.iter().enumerate() {
                let initial = bytes(Element::F32, &[7.0; 2]);
                right.insert(
                    position,
                    Expected::new(Element::F32.into(), &initial, bytes(Element::F32, values)),
                );
            }
            right.weaknesses(true)
        };
        assert_eq!(weaknesses([[1.0, 2.0], [7.0; 2]]), []);
        assert_eq!(weaknesses([[7.0; 2], [7.0; 2]]), [Weakness::Unchanged]);
        assert_eq!(weaknesses([[0.0; 2], [7.0; 2]]), [Weakness::Uniform(0.0)]);
    }
}
