//! What a later search takes over from an earlier one.

use std::collections::HashSet;
use std::time::Duration;

use gpu_tuner::cache::FieldHasher;
use gpu_tuner::*;
use tuner_cache::internal::{self, JournalEvent};

use crate::simulation::*;

fn on_disk() -> (tempfile::TempDir, TunerCache) {
    let dir = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(dir.path());
    (dir, cache)
}

fn reused(outcome: &Outcome) -> usize {
    outcome.trials.iter().filter(|trial| trial.reused).count()
}

#[test]
fn a_search_that_was_dropped_resumes_and_races_its_finalists_afresh() {
    let ((_dir, cache), device) = (on_disk(), Device::new());
    let mut session = device.tuner(&cache).start(device.job(space(30, 30)));
    while session.progress().tried < 25 || session.progress().next.is_none() {
        session.step(Duration::ZERO).unwrap();
    }
    drop(session);
    let earlier = device.world.builds();

    let outcome = device.tuner(&cache).evaluations(40).tune(device.job(space(30, 30))).unwrap();
    let points: Vec<_> = outcome.trials.iter().map(|trial| point(&trial.configuration)).collect();
    assert_eq!((points.len(), reused(&outcome), &points[..25]), (40, 25, &earlier[..25]));

    let finalists: HashSet<_> =
        outcome.finalists.iter().map(|each| point(&each.configuration)).collect();
    for point in &earlier[..25] {
        assert_eq!(
            device.world.count(Call::Time, *point) > 0,
            finalists.contains(point),
            "{point:?}"
        );
    }
    assert!(device.world.count(Call::Check, point(&outcome.configuration)) >= 3);
}

#[test]
fn a_widened_space_tries_only_what_is_new() {
    let ((_dir, cache), mut device) = (
        on_disk(),
        Device::with_time(|(a, b)| 100.0 * 5f64.powf(4.0 * (bowl((a, b)) - 1.0)).min(200.0)),
    );
    device.faults.insert((Call::Time, (4, 2)), Failure::Crashed("signal 11".into()));
    let tune = |space| device.tuner(&cache).budget(Duration::MAX).tune(device.job(space)).unwrap();
    tune(space(4, 3));
    let wider = tune(space(5, 3));
    assert_eq!((wider.from, reused(&wider), wider.trials.len()), (Provenance::Rechecked, 12, 15));
    assert_eq!(trial(&wider, (4, 2)).status, Status::Crashed);
    // The old winner and the default have to be built again for the final.
    let built: HashSet<_> = device.world.builds().into_iter().collect();
    assert_eq!(built, [(5, 1), (5, 2), (5, 3), (4, 3), (1, 1)].into());

    let past = device.past_trials(&cache, space(4, 2));
    assert_eq!(past.len(), 8);
}

#[test]
fn an_answer_from_the_cache_shows_the_times_that_its_search_did() {
    let ((_dir, cache), mut device) = (on_disk(), Device::new());
    device.noise = 0.2;
    let tuner = device.tuner(&cache);
    let measured = tuner.tune(device.job(space(4, 3))).unwrap();
    let mut cached = tuner.tune(device.job(space(4, 3))).unwrap();
    assert_eq!(cached.from, Provenance::Cache);
    assert!(cached.finalists.len() < measured.finalists.len());

    assert!(tuner.add_past_trials(&device.job(space(4, 3)), &mut cached).unwrap());
    let times = |outcome: &Outcome| -> Vec<_> {
        outcome.trials.iter().map(|trial| (point(&trial.configuration), trial.median_ns)).collect()
    };
    assert_eq!(times(&cached), times(&measured));
}

#[test]
fn forcing_another_driver_and_other_data_each_start_afresh() {
    let ((_dir, cache), mut device) = (on_disk(), Device::new());
    device.tuner(&cache).tune(device.job(space(3, 3))).unwrap();
    assert_eq!(reused(&device.tuner(&cache).force(true).tune(device.job(space(3, 3))).unwrap()), 0);

    device.target.driver = Some("newer".into());
    assert_eq!(reused(&device.tuner(&cache).tune(device.job(space(3, 3))).unwrap()), 0);

    let digest = FieldHasher::new("other data").finish();
    let job = device.job(space(3, 3)).with_checks(digest);
    assert_eq!(reused(&device.tuner(&cache).tune(job).unwrap()), 0);
}

#[test]
fn a_configuration_that_kills_its_process_twice_is_charged_with_that() {
    let killer = Configuration::from(Params::new().with("A", 2).with("B", 1));
    let cases = [(1, false, Status::Ok), (2, false, Status::Crashed), (2, true, Status::Ok)];
    for (deaths, survives_crashes, status) in cases {
        let ((_dir, cache), mut device) = (on_disk(), Device::new());
        device.timeout = survives_crashes.then_some(Duration::from_secs(60));
        let (mut journal, _) =
            internal::open_journal(&cache, &device.query(), None).unwrap().unwrap();
        for _ in 0..deaths {
            journal.append(&killer, JournalEvent::Began).unwrap();
        }
        drop(journal);
        let outcome = device.tuner(&cache).tune(device.job(space(3, 1))).unwrap();
        assert_eq!(trial(&outcome, (2, 1)).status, status, "{deaths} deaths, {survives_crashes}");
    }
}

#[test]
fn cancelling_during_a_trial_is_no_crash() {
    let ((_dir, cache), device) = (on_disk(), Device::new());
    for _ in 0..3 {
        let mut session = device.tuner(&cache).start(device.job(space(3, 1)));
        while session.progress().next.as_ref().map(point) != Some((2, 1)) {
            session.step(Duration::ZERO).unwrap();
        }
    }
    let outcome = device.tuner(&cache).tune(device.job(space(3, 1))).unwrap();
    assert_eq!(trial(&outcome, (2, 1)).status, Status::Ok);
}

#[test]
fn a_hang_is_tried_again_only_with_a_longer_timeout() {
    let ((_dir, cache), mut device) = (on_disk(), Device::new());
    device.faults.insert((Call::Time, (2, 1)), Failure::TimedOut(Duration::from_secs(5)));
    for (values, seconds, status) in
        [(2, 5, Status::TimedOut), (3, 5, Status::TimedOut), (3, 6, Status::Ok)]
    {
        device.timeout = Some(Duration::from_secs(seconds));
        let outcome = device.tuner(&cache).tune(device.job(space(values, 1))).unwrap();
        assert_eq!(trial(&outcome, (2, 1)).status, status);
        device.faults.clear();
    }
}

#[test]
fn a_search_in_which_nothing_worked_is_not_held_against_the_next() {
    let ((_dir, cache), mut device) = (on_disk(), Device::new());
    for a in 1..=2 {
        device.faults.insert((Call::Time, (a, 1)), Failure::Failed("out of memory".into()));
    }
    let error = device.tuner(&cache).tune(device.job(space(2, 1))).unwrap_err();
    assert_eq!(error.to_string(), "k: every configuration failed; A=1 B=1: out of memory");
    device.faults.clear();
    assert_eq!(reused(&device.tuner(&cache).tune(device.job(space(2, 1))).unwrap()), 0);
}

#[test]
fn a_limit_on_evaluations_does_not_keep_a_widened_space_from_its_new_values() {
    let ((_dir, cache), device) = (on_disk(), Device::new());
    let tune =
        |values| device.tuner(&cache).evaluations(3).tune(device.job(space(values, 1))).unwrap();
    tune(3);
    assert_eq!(point(&tune(5).configuration), (5, 1));
}

#[test]
fn a_default_that_failed_once_is_tried_again() {
    let ((_dir, cache), mut device) = (on_disk(), Device::new());
    device.faults.insert((Call::Time, (1, 1)), Failure::Failed("out of memory".into()));
    assert_eq!(device.tuner(&cache).tune(device.job(space(2, 1))).unwrap().gain, None);
    device.faults.clear();
    assert!(device.tuner(&cache).tune(device.job(space(3, 1))).unwrap().gain.unwrap().is_real);
}

#[test]
fn a_finalist_that_kills_its_process_twice_is_charged_too() {
    let ((_dir, cache), mut device) = (on_disk(), Device::new());
    // It is slower than the best before it, so its first check is in the final.
    device.panics_at_check_of = Some((6, 1));
    let tune = || device.tuner(&cache).tune(device.job(space(6, 1))).unwrap();
    for _ in 0..2 {
        assert!(std::panic::catch_unwind(std::panic::AssertUnwindSafe(tune)).is_err());
    }
    assert_eq!(trial(&tune(), (6, 1)).status, Status::Crashed);
}

#[test]
fn a_search_that_runs_out_of_budget_leaves_no_trial_begun() {
    let ((_dir, cache), device) = (on_disk(), Device::new());
    // Some of these budgets end between a finalist's rebuild and its first sample.
    for tenths in [300].into_iter().chain(1..15) {
        let tuner = device.tuner(&cache).budget(Duration::from_millis(100 * tenths));
        // Another strategy is searched again, and reuses the journal.
        tuner.seed(tenths).tune(device.job(space(4, 3))).unwrap();
        let (_, entries) = internal::open_journal(&cache, &device.query(), None).unwrap().unwrap();
        let is_of_outcome = |event: &_| {
            matches!(event, &JournalEvent::Reported { .. } | &JournalEvent::Disturbed { .. })
        };
        let last = entries.iter().map(|entry| &entry.event).rfind(|event| !is_of_outcome(event));
        assert_ne!(last, Some(&JournalEvent::Began), "after {tenths} tenths of a second");
    }
}

#[test]
fn progress_names_a_configuration_before_it_is_built() {
    let (device, cache) = (Device::new(), TunerCache::in_memory());
    let mut session = device.tuner(&cache).start(device.job(space(3, 1)));
    let mut named = Vec::new();
    let note = |progress: &Progress| {
        let next = progress.next.as_ref().map(point);
        named.extend(next.filter(|next| !device.world.builds().contains(next)));
    };
    session.finish(note).unwrap();
    named.dedup();
    assert_eq!(named, device.world.builds());
}
