//! What is stored, when that is enough, and how it helps other searches.

use std::sync::Arc;
use std::time::Duration;

use gpu_tuner::cache::{
    Bundle, Origin, Query, Reason, Record, Staleness, Tunable, WorkgroupLimits,
};
use gpu_tuner::*;
use tuner_cache::internal;

use crate::simulation::*;

fn space_at(n: u32) -> Space {
    let launch = Launch::over(["n"]).with_workgroup(["2**B"]).with_per_item(["A"]);
    Space::builder()
        .problem("n", n)
        .param("A", 1..=30)
        .param("B", 1..=8)
        .launch(launch)
        .build()
        .unwrap()
}

#[test]
fn the_cache_alone_finds_the_winner_in_a_bundle() {
    let (device, cache) = (Device::new(), TunerCache::in_memory());
    let outcome = device.tuner(&cache).tune(device.job(space_at(4000))).unwrap();
    let shipped = TunerCache::in_memory().with_bundle(cache.export().unwrap().to_toml().unwrap());

    let tunable = Tunable::new(Program::opaque("", "k"))
        .with_params(["A", "B"])
        .with_launch(Launch::over(["n"]).with_workgroup(["2 ** B"]).with_per_item(["A"]))
        .with_problem("n", 4000);
    let query = Query::for_tunable(&device.target, &tunable, WorkgroupLimits::WEBGPU);
    let choice = shipped.choose(&query, outcome.default.as_ref().unwrap());
    assert_eq!(choice.configuration.to_string(), "A=5 B=3 (8×1×1)");
    assert_eq!(
        (choice.origin, choice.groups, choice.staleness),
        (Origin::Bundle, Some([100, 1, 1]), None)
    );
}

#[test]
fn other_problems_and_other_devices_give_the_first_trials() {
    let (mut device, cache) = (Device::new(), TunerCache::in_memory());
    device.tuner(&cache).tune(device.job(space_at(4000))).unwrap();
    device.target = target("another");
    device.time = |(a, b)| bowl((a - 4, b));
    let first_trials = |n| {
        let outcome = device.tuner(&cache).tune(device.job(space_at(n))).unwrap();
        outcome.trials[..3].iter().map(|trial| point(&trial.configuration)).collect::<Vec<_>>()
    };
    assert_eq!(first_trials(4000)[..2], [(1, 1), (5, 3)]);
    assert_eq!(first_trials(9000), [(1, 1), (9, 3), (5, 3)]);
}

#[test]
fn a_search_goes_on_only_for_more_evaluations_more_time_or_another_space() {
    let (device, cache) = (Device::new(), TunerCache::in_memory());
    let from = |seconds, evaluations, space| {
        let tuner =
            device.tuner(&cache).budget(Duration::from_secs(seconds)).evaluations(evaluations);
        tuner.tune(device.job(space)).unwrap().from
    };
    assert_eq!(from(10, 30, space(20, 20)), Provenance::Measured);
    assert_eq!(from(99, 30, space(20, 20)), Provenance::Cache);
    assert_eq!(from(10, 400, space(20, 20)), Provenance::Rechecked);
    assert_eq!(from(10, 400, space(20, 20)), Provenance::Cache);
    assert_eq!(from(11, 400, space(20, 20)), Provenance::Rechecked);

    let explanation =
        device.tuner(&cache).budget(Duration::ZERO).explain(&device.job(space(21, 20))).unwrap();
    assert_eq!(explanation.reasons, [Reason::Stale(Staleness::Space, String::new())]);
    assert_eq!(from(11, 400, space(21, 20)), Provenance::Rechecked);
}

#[test]
fn a_winner_that_the_space_now_rules_out_is_neither_used_nor_kept() {
    let (device, cache) = (Device::new(), TunerCache::in_memory());
    let default = device.tuner(&cache).tune(device.job(space(6, 4))).unwrap().default.unwrap();
    let narrower =
        Space::builder().param("A", 1..=6).param("B", 1..=4).restrict("A < 5").build().unwrap();
    let mut session = device.tuner(&cache).start(device.job(narrower));
    assert_eq!(session.choice(&default).origin, Origin::Default);
    session.finish(|_| {}).unwrap();
    assert_eq!(point(&session.choice(&default).configuration), (4, 3));
}

#[test]
fn identical_cards_tune_side_by_side() {
    let dir = tempfile::tempdir().unwrap();
    let (device, cache) = (Device::new(), TunerCache::open(dir.path()));
    let mut sessions = [0, 1, 0]
        .map(|ordinal| device.tuner(&cache).start(device.job(space(2, 2)).with_ordinal(ordinal)));
    let phases = sessions.each_mut().map(|session| {
        session.step(Duration::ZERO).unwrap();
        session.progress().phase
    });
    assert_eq!(phases, [Phase::SettingUp, Phase::SettingUp, Phase::Waiting]);
}

#[test]
fn a_session_moves_to_another_thread_with_its_cache() {
    let (device, cache) = (Device::new(), Arc::new(TunerCache::in_memory()));
    let mut session = Tuner::new(cache.clone()).start(device.job(space(6, 4)));
    let outcome = std::thread::spawn(move || session.finish(|_| {})).join().unwrap().unwrap();
    assert_eq!(
        internal::best_record(&cache, &device.query()).unwrap().configuration(),
        outcome.configuration
    );
}

#[test]
fn problems_that_round_to_one_shape_have_keys_of_their_own() {
    let key = |n: u32| {
        let launch = Launch::over(["n"]).with_per_item([4]);
        let space = Space::builder().problem("n", n).launch(launch).build().unwrap();
        Device::new().job(space).query().key().clone()
    };
    assert_ne!(key(1021), key(1024));
}

#[test]
fn a_query_of_other_parameters_is_refused_before_the_search() {
    let (device, cache) = (Device::new(), TunerCache::in_memory());
    let other = Space::builder().param("C", [1]).build().unwrap();
    let error = device
        .tuner(&cache)
        .tune(Job::with_query(device.query(), other, device.clone()))
        .unwrap_err();
    assert_eq!(error.to_string(), "k: its query and its space name different parameters");
}

#[test]
fn a_record_whose_winner_is_found_wrong_is_withheld_even_if_nothing_takes_its_place() {
    let dir = tempfile::tempdir().unwrap();
    let (mut device, cache) = (Device::new(), TunerCache::open(dir.path()));
    for (failure, exported) in
        [(Failure::Failed("busy".into()), 1), (Failure::WrongResult("no".into()), 0)]
    {
        device.faults.clear();
        device.tuner(&cache).tune(device.job(space(1, 1))).unwrap();
        device.faults.insert((Call::Check, (1, 1)), failure);
        let error = device.tuner(&cache).force(true).tune(device.job(space(1, 1))).unwrap_err();
        assert_eq!((error.trials().len(), cache.records().unwrap().len()), (1, 1));
        assert_eq!(cache.export().unwrap().records().len(), exported);
    }
    device.faults.clear();
    device.tuner(&cache).tune(device.job(space(1, 1))).unwrap();
    assert_eq!(cache.export().unwrap().records().len(), 1);
}

#[test]
fn a_record_of_older_rules_is_answered_until_the_next_tuning_rechecks_it() {
    let dir = tempfile::tempdir().unwrap();
    let (device, cache) = (Device::new(), || TunerCache::open(dir.path()));
    let job = || device.job(space(6, 4));
    device.tuner(&cache()).tune(job()).unwrap();
    let mut old = Record::clone(&internal::best_record(&cache(), job().query()).unwrap());
    old.rules = None;
    cache().prune(&gpu_tuner::cache::Prune::all()).unwrap();
    cache().insert(old.clone()).unwrap();

    let tune = |cache: TunerCache| {
        let outcome = device.tuner(&cache).tune(job()).unwrap();
        (outcome.from, outcome.verified)
    };
    assert_eq!(
        internal::best_record(&cache(), job().query()).unwrap().configuration(),
        old.configuration()
    );
    let expected = [(Provenance::Rechecked, true), (Provenance::Cache, true)];
    assert_eq!([tune(cache()), tune(cache())], expected);

    let shipped = TunerCache::in_memory().with_bundle(Bundle::from_iter([old]).to_toml().unwrap());
    assert_eq!(tune(shipped), (Provenance::Cache, false));
}

#[test]
fn a_hasty_search_does_not_take_the_place_of_a_settled_one() {
    let (mut device, cache) = (Device::new(), TunerCache::in_memory());
    let settled = device.tuner(&cache).tune(device.job(space(6, 4))).unwrap();
    device.time = |(a, b)| (a + b) as f64;
    let tuner = device.tuner(&cache).force(true).budget(Duration::ZERO);
    let hasty = tuner.tune(device.job(space(6, 4))).unwrap();
    assert!(hasty.provisional && hasty.configuration != settled.configuration);
    assert!(hasty.notes.iter().any(|note| note.contains("programs still get A=5 B=3")));
    assert_eq!(
        internal::best_record(&cache, &device.query()).unwrap().configuration(),
        settled.configuration
    );
}

#[test]
fn another_strategy_or_seed_gets_evaluations_of_its_own() {
    let dir = tempfile::tempdir().unwrap();
    let (device, cache) = (Device::new(), TunerCache::open(dir.path()));
    let tuner = || device.tuner(&cache).evaluations(10);
    let new_trials = |tuner: Tuner<_>| {
        let outcome = tuner.tune(device.job(space(20, 20))).unwrap();
        outcome.trials.iter().filter(|trial| !trial.reused).count()
    };
    let random = || tuner().strategy(Strategy::Random);
    let tuners = [tuner(), random(), random(), random().seed(1), tuner()];
    assert_eq!(tuners.map(new_trials), [10, 10, 0, 10, 0]);
}
