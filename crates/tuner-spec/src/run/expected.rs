//! The right contents of one argument, and how closely a configuration has to match them.

use super::Makeup;
use super::scale::Scale;
use crate::Spec;
use crate::spec::{Argument, Element, Tolerance};

/// The default `rtol` covers the rounding errors of a sum of so many terms. Those of a longer sum
/// grow with the square root of its length.
const TERMS_COVERED: f64 = 10_000.0;
/// The default `atol` is that of a result so many times the size of a small one, because a result
/// near zero is usually a difference of larger numbers.
const NEAR_ZERO: f64 = 4.0;
/// The same where the inputs have both signs, so that a whole sum can cancel.
const NEAR_ZERO_WITH_BOTH_SIGNS: f64 = 16.0;
const EXACT_IF_OPAQUE: &str =
    "what its type holds is not known, so it compares exactly unless it has `rtol` or `atol`";
const EXACT_IF_MIXED: &str = "its elements mix types, so it compares exactly whatever its `rtol`; \
    floats that may differ need a buffer of their own";

pub(super) struct Expected {
    bytes: Vec<u8>,
    element: Element,
    /// `None` if it compares exactly.
    tolerance: Option<Tolerance>,
    /// Why its floats compare exactly, if they do.
    why_exact: Option<&'static str>,
    pub evidence: Evidence,
}

/// What a match with the right contents shows.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Evidence {
    /// Only that it was left alone.
    Unchanged,
    /// Nothing, because every result is NaN or infinite.
    NotFinite,
    /// Nothing, because the initial contents would match too.
    WithinTolerance,
    /// That it has this one value throughout, which says little of what was done with any input.
    Uniform(f64),
    /// That most of it is not finite, and that the rest is right.
    MostlyNotFinite,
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
    pub(super) fn new(
        spec: &Spec,
        argument: &Argument,
        makeup: Makeup,
        initial: &[u8],
        bytes: Vec<u8>,
    ) -> Self {
        let element = argument.element;
        // Giving a tolerance is the user's word that a type which we cannot see into holds floats.
        let has_tolerance = argument.rtol.is_some() || argument.atol.is_some();
        let is_opaque = makeup == Makeup::Opaque && !has_tolerance;
        let evidence = if bytes == initial {
            Evidence::Unchanged
        } else if let Some(value) = only_value(element, &bytes) {
            Evidence::Uniform(value)
        } else {
            Evidence::Sound
        };
        let mut expected = Self { bytes, element, tolerance: None, why_exact: None, evidence };
        let Some(precision) = element.precision() else { return expected };

        let results = Results::of(element, initial, &expected.bytes);
        if is_opaque || makeup == Makeup::Mixed {
            let is_not_finite = results.count > 0 && results.not_finite == results.count;
            let evidence = if is_not_finite { Evidence::NotFinite } else { evidence };
            let why_exact = Some(if is_opaque { EXACT_IF_OPAQUE } else { EXACT_IF_MIXED });
            return Self { why_exact, evidence, ..expected };
        }
        let usual = usual_tolerance(spec, precision, &results);
        expected.tolerance = Some(Tolerance {
            relative: argument.rtol.unwrap_or(usual.relative),
            absolute: argument.atol.unwrap_or(usual.absolute),
        });
        if evidence != Evidence::Unchanged {
            expected.evidence = expected.weigh(initial, &results);
        }
        expected
    }

    fn weigh(&self, initial: &[u8], results: &Results) -> Evidence {
        let pairs = self.element.floats(initial).zip(self.element.floats(&self.bytes));
        let mut finite = pairs.filter(|(_, right)| right.is_finite());
        let is_told_apart =
            |(before, right)| self.tolerance.is_some_and(|own| !own.allows(before, right));
        if results.not_finite == results.count {
            Evidence::NotFinite
        } else if !finite.any(is_told_apart) {
            Evidence::WithinTolerance
        } else if results.not_finite * 2 > results.count {
            Evidence::MostlyNotFinite
        } else {
            self.evidence
        }
    }

    /// How `found` differs from the right contents, if it does.
    pub(super) fn difference(&self, found: &[u8]) -> Option<String> {
        let difference = self.element.difference(found, &self.bytes, self.tolerance)?;
        match self.why_exact {
            Some(reason) => Some(format!("{difference}; {reason}")),
            None => Some(difference),
        }
    }
}

/// The one finite value of a buffer that has several elements.
fn only_value(element: Element, bytes: &[u8]) -> Option<f64> {
    let mut values = element.floats(bytes);
    let first = values.next().filter(|first| first.is_finite())?;
    (bytes.len() > element.width() && values.all(|value| value == first)).then_some(first)
}

fn usual_tolerance(spec: &Spec, precision: f64, results: &Results) -> Tolerance {
    let terms_in_each = spec.most_terms() / results.count.max(1) as f64;
    let is_long_sum = results.count > 0 && terms_in_each > TERMS_COVERED;
    let relative =
        if is_long_sum { precision * (terms_in_each / TERMS_COVERED).sqrt() } else { precision };
    let near_zero = if spec.may_have_negative_floats() {
        NEAR_ZERO_WITH_BOTH_SIGNS * relative
    } else {
        NEAR_ZERO * precision
    };
    Tolerance { relative, absolute: near_zero * results.scale.small() }
}

impl Results {
    fn of(element: Element, initial: &[u8], right: &[u8]) -> Self {
        let mut results = Self::default();
        if initial == right {
            return results;
        }
        for (before, after) in element.floats(initial).zip(element.floats(right)) {
            if before.to_bits() == after.to_bits() {
                continue;
            }
            results.count += 1;
            results.not_finite += usize::from(!after.is_finite());
            results.scale.add(after);
        }
        results
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn bytes(floats: &[f32]) -> Vec<u8> {
        floats.iter().flat_map(|float| float.to_le_bytes()).collect()
    }

    /// `input` and `output` are the keys of two arguments of floats, the second of which is `right`.
    fn expect(input: &str, output: &str, initial: &[f32], right: &[f32]) -> Expected {
        let len = right.len();
        let text = format!(
            "source = 'k.cl'\nsize = [1]\n[[arg]]\ntype = 'f32'\n{input}\n\
             [[arg]]\ntype = 'f32'\nlen = {len}\n{output}"
        );
        let spec = Spec::parse(&text, "k.toml", &[("k.cl", "")]).unwrap();
        Expected::new(&spec, &spec.arguments[1], Makeup::Plain, &bytes(initial), bytes(right))
    }

    fn accepts(expected: &Expected, found: &[f32]) -> bool {
        expected.difference(&bytes(found)).is_none()
    }

    #[test]
    fn outputs_of_any_scale_are_compared_alike() {
        for scale in [1e-30, 1e-9, 1.0, 1e20] {
            let expected = expect("len = 2", "", &[0.0; 2], &[scale, 2.0 * scale]);
            assert_eq!(expected.evidence, Evidence::Sound);
            assert!(accepts(&expected, &[scale * 1.000_005, 2.0 * scale]), "{scale}");
            assert!(!accepts(&expected, &[scale * 1.000_2, 2.0 * scale]), "{scale}");
        }
    }

    #[test]
    fn huge_results_do_not_excuse_errors_in_small_ones() {
        let expected = expect("len = 4", "", &[0.0; 4], &[1.0, 2.0, 1e30, f32::MAX]);
        assert!(!accepts(&expected, &[1.01, 2.0, 1e30, f32::MAX]));
    }

    #[test]
    fn markers_do_not_excuse_errors_in_real_results_however_many_they_are() {
        let marker: [fn(f32) -> f32; 3] = [|_| f32::MAX, |_| 1e9, |fraction| fraction - 1e4];
        for marker in marker {
            let mut right: Vec<_> = (0..1000u16).map(|at| marker(f32::from(at) / 1e3)).collect();
            for at in 0..20 {
                right[at * 50] = 1.0 + at as f32 / 20.0;
            }
            let expected = expect("len = 1000", "", &[0.0; 1000], &right);
            right[0] = 1.001;
            assert!(!accepts(&expected, &right), "{}", right[1]);
        }
    }

    #[test]
    fn a_sum_in_another_order_matches_and_one_that_lacks_a_workgroup_does_not() {
        const LEN: usize = 1 << 20;
        for (range, low) in [("", 0.0), ("range = [-1, 1]", -1.0)] {
            for seed in 0..5 {
                let mut random = fastrand::Rng::with_seed(seed);
                let terms: Vec<f32> = (0..LEN).map(|_| low + (1.0 - low) * random.f32()).collect();
                let in_groups = |terms: &[f32], size| {
                    terms.chunks(size).map(|group| group.iter().sum::<f32>()).sum::<f32>()
                };
                let input = format!("len = {LEN}\n{range}");
                let expected = expect(&input, "", &[0.0], &[in_groups(&terms, 1)]);
                assert!(
                    [64, 1024].iter().all(|&size| accepts(&expected, &[in_groups(&terms, size)]))
                );
                assert!(!accepts(&expected, &[in_groups(&terms[256..], 256)]), "{range} {seed}");
            }
        }
    }

    #[test]
    fn a_result_that_a_wrong_one_would_match_is_known_as_such() {
        let evidence =
            |output, right: [f32; 3]| expect("len = 3", output, &[1.0; 3], &right).evidence;
        assert_eq!(evidence("", [1.0; 3]), Evidence::Unchanged);
        assert_eq!(evidence("", [f32::NAN, f32::INFINITY, 1.0]), Evidence::NotFinite);
        assert_eq!(evidence("", [1.000_001; 3]), Evidence::WithinTolerance);
        assert_eq!(evidence("rtol = 0\natol = 0", [1.000_001, 1.0, 1.0]), Evidence::Sound);
        assert_eq!(evidence("", [0.0; 3]), Evidence::Uniform(0.0));
        assert_eq!(evidence("atol = 5", [3.0; 3]), Evidence::WithinTolerance);
        assert_eq!(evidence("", [f32::NAN, f32::NAN, 2.0]), Evidence::MostlyNotFinite);
    }
}
