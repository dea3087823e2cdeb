//! When a comparison is believed, and what becomes of a record that a later one refutes.

use std::time::Duration;

use gpu_tuner::cache::Origin;
use gpu_tuner::*;
use tuner_cache::internal;

use crate::simulation::*;

/// A device whose right result is the default's output, and on which `dissenters` differ from it.
fn with_dissenters(dissenters: impl IntoIterator<Item = Point>) -> Device {
    let mut device = Device::new();
    device.setup.verification.standard = Standard::Default;
    device.setup.verification.is_default_verified = true;
    device.setup.verification.advice = Some("give a reference".into());
    for point in dissenters {
        device.faults.insert((Call::Check, point), Failure::WrongResult("it differs".into()));
    }
    device
}

/// `A` runs from 1 to 6, and the default is `A = 1` only because that comes first.
fn undeclared() -> Space {
    space(6, 1)
}

fn declared() -> Space {
    let builder = Space::builder().param("A", 1..=6).param("B", [1]);
    builder.default_value("A", 1).build().unwrap()
}

fn those_with_a(values: impl IntoIterator<Item = i64>) -> Vec<Point> {
    values.into_iter().map(|a| (a, 1)).collect()
}

#[test]
fn a_reference_that_nobody_declared_needs_a_majority() {
    let device = with_dissenters(those_with_a([5, 6]));
    let outcome = device.tune(undeclared());
    assert_eq!((point(&outcome.configuration), outcome.verified), ((4, 1), true));
    assert_eq!(outcome.standard, Some(Standard::Undeclared));

    for dissenters in [those_with_a(2..=6), those_with_a([2, 4, 6])] {
        let (device, cache) = (with_dissenters(dissenters), TunerCache::in_memory());
        let error = device.tuner(&cache).tune(device.job(undeclared())).unwrap_err().to_string();
        for words in ["the right result is unknown", "merely came first", "give a reference"] {
            assert!(error.contains(words), "{error}");
        }
        assert!(internal::best_record(&cache, &device.query()).is_none());
    }
}

#[test]
fn configurations_that_are_too_slow_to_win_still_vote() {
    let mut device = with_dissenters(those_with_a(2..=6));
    device.time = |(a, _)| if a == 1 { 1.0 } else { 100.0 };
    let result = device.tuner(&TunerCache::in_memory()).tune(device.job(undeclared()));
    assert!(result.is_err());
}

#[test]
fn a_write_out_of_bounds_is_no_vote_against_the_reference() {
    let mut device = with_dissenters([]);
    for point in those_with_a(3..=6) {
        device.faults.insert((Call::Check, point), Failure::OutOfBounds("past the end".into()));
    }
    assert_eq!(point(&device.tune(undeclared()).configuration), (2, 1));
}

#[test]
fn a_large_space_is_voted_down_early() {
    let all = (1..=30).flat_map(|a| (1..=30).map(move |b| (a, b)));
    let device = with_dissenters(all.skip(1));
    let result = device.tuner(&TunerCache::in_memory()).tune(device.job(space(30, 30)));
    assert!(result.is_err());
    assert!(device.world.builds().len() <= 15, "{:?}", device.world.builds());
}

#[test]
fn votes_outlive_a_search_in_its_journal() {
    let folder = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(folder.path());
    let mut device = with_dissenters(those_with_a([5, 6]));
    // Those that agree are too slow for a final, so the second search never checks them itself.
    device.time = |(a, _)| if a == 1 { 1.0 } else { 100.0 };
    device.tuner(&cache).evaluations(4).tune(device.job(undeclared())).unwrap();
    let outcome = device.tuner(&cache).tune(device.job(undeclared())).unwrap();
    assert_eq!((outcome.from, outcome.verified), (Provenance::Rechecked, true));
    assert_eq!(device.world.count(Call::Check, (2, 1)), 0);
}

#[test]
fn nothing_is_verified_by_a_reference_that_was_compared_with_nothing() {
    let (device, cache) = (with_dissenters([]), TunerCache::in_memory());
    let outcome = device.tuner(&cache).evaluations(1).tune(device.job(undeclared())).unwrap();
    assert_eq!((outcome.verified, outcome.provisional), (false, true));
    assert!(outcome.notes[0].contains("nothing is verified"), "{:?}", outcome.notes);
}

#[test]
fn a_declared_default_that_stands_alone_stays_and_is_not_verified() {
    let outcome = with_dissenters(those_with_a(2..=6)).tune(declared());
    assert_eq!((point(&outcome.configuration), outcome.verified), ((1, 1), false));
    let [note] = &outcome.notes[..] else { panic!("{:?}", outcome.notes) };
    assert!(
        note.contains("may depend on the size") && note.ends_with("give a reference"),
        "{note}"
    );

    // One that agrees is enough, even if it is too slow to be checked for its own sake.
    let mut device = with_dissenters(those_with_a([3, 4, 5, 6]));
    device.time = |(a, _)| if a == 2 { 1000.0 } else { 1.0 };
    let outcome = device.tune(declared());
    assert_eq!((outcome.verified, outcome.notes), (true, Vec::new()));
}

#[test]
fn a_race_that_shows_in_any_of_ten_launches_costs_the_win() {
    for check in 2..=10 {
        let device = Device { race: Some(((5, 1), check)), ..with_dissenters([]) };
        let outcome = device.tune(declared());
        assert_eq!(trial(&outcome, (5, 1)).status, Status::WrongResult, "{check}");
        assert_ne!(point(&outcome.configuration), (5, 1));
        assert!(outcome.notes.iter().any(|note| note.contains("data race")), "{check}");
    }
}

#[test]
fn a_winner_that_is_found_wrong_is_withdrawn_even_if_the_search_never_ends() {
    let (mut device, cache) = (with_dissenters([]), TunerCache::in_memory());
    device.tuner(&cache).tune(device.job(declared())).unwrap();
    let bundle = cache.export().unwrap().to_toml().unwrap();
    let cache = cache.with_bundle(bundle);

    device.faults.insert((Call::Check, (5, 1)), Failure::WrongResult("it differs".into()));
    let mut session = device.tuner(&cache).force(true).start(device.job(declared()));
    while device.world.count(Call::Check, (5, 1)) == 0 {
        session.step(Duration::ZERO).unwrap();
    }
    let default = session.job().space().enumerate(&[]).unwrap().configuration(0);
    drop(session);
    assert_eq!(cache.choose(&device.query(), &default).origin, Origin::Default);
    assert!(cache.export().unwrap().records().next().is_none());
}

#[test]
fn a_record_goes_when_its_reference_loses_the_vote() {
    let (device, cache) = (with_dissenters([]), TunerCache::in_memory());
    device.tuner(&cache).tune(device.job(undeclared())).unwrap();
    // The old winner still agrees with the reference, but most others do not.
    let device = with_dissenters(those_with_a([2, 3, 4, 6]));
    assert!(device.tuner(&cache).force(true).tune(device.job(undeclared())).is_err());
    assert!(internal::best_record(&cache, &device.query()).is_none());
}

/// Twelve configurations are within a tenth of each other, and the fastest have the highest `A`.
fn with_further_check(wrong: impl IntoIterator<Item = i64>) -> (Device, Space) {
    let mut device = with_dissenters([]);
    (device.noise, device.time) = (0.001, |(a, _)| 1.12 - 0.01 * a as f64);
    device.depth = gpu_tuner::engine::Depth::Further;
    for point in those_with_a(wrong) {
        device.faults.insert((Call::CheckFurther, point), Failure::WrongResult("negative".into()));
    }
    let builder = Space::builder().param("A", 1..=12).param("B", [1]);
    (device, builder.default_value("A", 1).build().unwrap())
}

/// The `A` of the winner of the only record in `cache`. It and its finalists must have passed.
fn stored_winner(device: &Device, cache: &TunerCache) -> i64 {
    let record = internal::best_record(cache, &device.query()).unwrap();
    for (finalist, _) in record.timings().filter(|(each, _)| point(each).0 != 1) {
        let further = (Call::CheckFurther, point(&finalist));
        assert_eq!(device.world.count(further.0, further.1), 1, "{finalist}");
        assert!(!device.faults.contains_key(&further), "{finalist}");
    }
    point(&record.configuration()).0
}

#[test]
fn the_further_check_is_for_what_is_stored_and_not_for_every_finalist() {
    for (wrong, winner) in [(vec![], 12), (vec![11], 12), (vec![12, 11, 10, 9, 7], 8)] {
        let ((device, space), cache) = (with_further_check(wrong.clone()), TunerCache::in_memory());
        let outcome = device.tuner(&cache).tune(device.job(space)).unwrap();
        assert_eq!((stored_winner(&device, &cache), outcome.verified), (winner, true), "{wrong:?}");
        assert!(outcome.notes.is_empty(), "{:?}", outcome.notes);
        assert_eq!(trial(&outcome, (5, 1)).verified, winner == 8);
    }
}

#[test]
fn a_search_that_ends_at_any_step_stores_nothing_that_lacks_the_further_check() {
    for steps in (0..400).step_by(7) {
        let ((device, space), cache) = (with_further_check([12]), TunerCache::in_memory());
        let mut session = device.tuner(&cache).start(device.job(space.clone()));
        while session.progress().best.is_none() {
            session.step(Duration::ZERO).unwrap();
        }
        for _ in 0..steps {
            session.step(Duration::ZERO).unwrap();
        }
        session.cancel().unwrap();
        assert_ne!(stored_winner(&device, &cache), 12, "{steps} steps");

        let (cache, budget) = (TunerCache::in_memory(), Duration::from_millis(1100 + steps));
        device.tuner(&cache).budget(budget).tune(device.job(space)).unwrap();
        assert_ne!(stored_winner(&device, &cache), 12, "{budget:?}");
    }
}
