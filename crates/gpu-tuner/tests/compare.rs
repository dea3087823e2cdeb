//! What is taken for the same result, and what is not.

use gpu_tuner::compare::{Comparison, Element, Evidence, Expected};

fn bytes(element: Element, values: &[f64]) -> Vec<u8> {
    let encode = |&value| element.encode_nearest(value).into_iter().take(element.width());
    values.iter().flat_map(encode).collect()
}

/// Whether `found` passes for `right`, in an output that starts as zeros.
fn matches(element: Element, comparison: Comparison, right: &[f64], found: &[f64]) -> bool {
    let right = bytes(element, right);
    let expected = Expected::new(comparison, &vec![0; right.len()], right);
    expected.difference(&bytes(element, found)).is_none()
}

fn floats_match(right: &[f64], found: &[f64]) -> bool {
    matches(Element::F32, Comparison::of(Element::F32).without_negative_inputs(), right, found)
}

#[test]
fn outputs_of_any_scale_are_compared_alike() {
    for scale in [1e-30, 1e-9, 1.0, 1e20] {
        assert!(floats_match(&[scale, 2.0 * scale], &[scale * 1.000_005, 2.0 * scale]), "{scale}");
        assert!(!floats_match(&[scale, 2.0 * scale], &[scale * 1.000_2, 2.0 * scale]), "{scale}");
    }
}

#[test]
fn nan_hides_nothing() {
    assert!(floats_match(&[1.0, 0.0, f64::NAN], &[1.0, -0.0, -f64::NAN]));
    for (right, found) in [(1.0, f64::NAN), (f64::NAN, 1.0), (f64::INFINITY, 1.0)] {
        assert!(!floats_match(&[1.0, right], &[1.0, found]));
    }
}

#[test]
fn markers_do_not_excuse_errors_in_real_results_however_many_they_are() {
    let markers: [fn(f64) -> f64; 3] = [|_| f32::MAX.into(), |_| 1e9, |fraction| fraction - 1e4];
    for marker in markers {
        let mut right: Vec<_> = (0..1000).map(|at| marker(f64::from(at) / 1e3)).collect();
        for at in 0..20 {
            right[at * 50] = 1.0 + at as f64 / 20.0;
        }
        assert!(!floats_match(&right, &[&[1.001], &right[1..]].concat()), "{}", right[1]);
    }
}

#[test]
fn a_sum_in_another_order_matches_and_one_that_lacks_a_workgroup_does_not() {
    const LEN: usize = 1 << 20;
    let signed = Comparison::of(Element::F32).with_terms(LEN as f64);
    for (comparison, low) in [(signed.without_negative_inputs(), 0.0), (signed, -1.0)] {
        for seed in 0..5 {
            let mut random = fastrand::Rng::with_seed(seed);
            let terms: Vec<f32> = (0..LEN).map(|_| low + (1.0 - low) * random.f32()).collect();
            let in_groups = |terms: &[f32], size| {
                [f64::from(terms.chunks(size).map(|group| group.iter().sum::<f32>()).sum::<f32>())]
            };
            let passes =
                |found: [f64; 1]| matches(Element::F32, comparison, &in_groups(&terms, 1), &found);
            assert!(passes(in_groups(&terms, 64)) && passes(in_groups(&terms, 1024)));
            assert!(!passes(in_groups(&terms[256..], 256)), "{low} {seed}");
        }
    }
}

#[test]
fn half_precision_may_be_off_by_a_step_but_not_by_ten() {
    for (element, step) in [(Element::F16, 2f64.powi(-10)), (Element::Bf16, 2f64.powi(-7))] {
        let passes =
            |steps| matches(element, element.into(), &[1.0, 1.5], &[1.0 + steps * step, 1.5]);
        assert!(passes(1.0) && !passes(10.0), "{element}");
    }
}

#[test]
fn integers_compare_exactly_unless_they_are_given_steps() {
    let [right, found] = [-(1i64 << 60), 1 - (1 << 60)].map(|number| number.to_le_bytes().to_vec());
    assert!(Expected::new(Element::I64.into(), &[0; 8], right).difference(&found).is_some());
    let expected = Expected::new(Element::I16.into(), &[7; 2], vec![0; 2]);
    assert_eq!(expected.difference(&[0xff; 2]).unwrap(), "element 0 is -1, not 0 (1 of 1 differ)");

    let image = Comparison::of(Element::U8).within_steps(1);
    assert!(matches(Element::U8, image, &[9.0, 200.0], &[10.0, 199.0]));
    assert!(!matches(Element::U8, image, &[9.0, 200.0], &[11.0, 200.0]));
}

#[test]
fn partial_sums_may_be_any_number_and_integers_wrap() {
    for element in [Element::F32, Element::F16, Element::I32] {
        let passes =
            |found: &[f64]| matches(element, Comparison::of(element).of_sum(), &[60.0], found);
        assert!(passes(&[10.0, 20.0, 30.0, 0.0]) && !passes(&[10.0, 20.0, 0.0]), "{element}");
    }
    let wrapping = Comparison::of(Element::U8).of_sum();
    assert!(matches(Element::U8, wrapping, &[44.0], &[200.0, 100.0]));
}

#[test]
fn a_result_that_a_wrong_one_would_match_is_known_as_such() {
    let usual = Comparison::of(Element::F32);
    let evidence = |comparison, right: [f64; 3]| {
        let initial = bytes(Element::F32, &[1.0; 3]);
        Expected::new(comparison, &initial, bytes(Element::F32, &right)).evidence()
    };
    assert_eq!(evidence(usual, [1.0; 3]), Evidence::Unchanged);
    assert_eq!(evidence(usual, [f64::NAN, f64::INFINITY, 1.0]), Evidence::NotFinite);
    assert_eq!(evidence(usual.exactly(""), [f64::NAN; 3]), Evidence::NotFinite);
    assert_eq!(evidence(usual, [1.000_001; 3]), Evidence::WithinTolerance);
    assert_eq!(
        evidence(usual.with_rtol(0.0).with_atol(0.0), [1.000_001, 1.0, 1.0]),
        Evidence::Sound
    );
    assert_eq!(evidence(usual.with_atol(5.0), [3.0; 3]), Evidence::WithinTolerance);
    assert_eq!(evidence(usual, [0.0; 3]), Evidence::Uniform(0.0));
    assert_eq!(evidence(usual, [f64::NAN, f64::NAN, 2.0]), Evidence::MostlyNotFinite);
}
