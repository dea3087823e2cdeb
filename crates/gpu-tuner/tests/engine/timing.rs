//! What makes a GPU's times untrustworthy, and how the search owns up to that.

use std::time::Duration;

use gpu_tuner::*;
use tuner_cache::internal;

use crate::simulation::*;

fn tune_with(device: &Device, moment: Moment, disturbance: Disturbance) -> Outcome {
    let cache = TunerCache::in_memory();
    *device.world.disturbance.lock().unwrap() = Some((moment, disturbance));
    let outcome = device.tuner(&cache).tune(device.job(space(6, 1))).unwrap();
    assert_eq!(
        internal::best_record(&cache, &device.query()).unwrap().provisional,
        outcome.provisional
    );
    outcome
}

#[test]
fn a_shared_gpu_makes_the_result_provisional_however_steady_its_times_are() {
    for moment in [Moment::BeforeSearch, Moment::AfterSearch] {
        let shared = Disturbance::OtherProgram("the cause".into());
        let outcome = tune_with(&Device::new(), moment, shared);
        assert!(outcome.provisional && outcome.under_load);
        assert!(outcome.notes[0].starts_with("the cause, so the result is provisional"));
    }
}

#[test]
fn a_desktop_s_load_or_a_throttle_explains_a_doubt_and_raises_none() {
    let disturbances = [
        (Disturbance::Background("the cause".into()), true),
        (Disturbance::Throttled("the cause".into()), false),
    ];
    for (disturbance, is_load) in disturbances {
        let clear = tune_with(&Device::new(), Moment::AfterSearch, disturbance.clone());
        assert_eq!((clear.provisional, clear.under_load, clear.notes.len()), (false, false, 0));

        let noisy = Device { noise: 0.9, ..Device::new() };
        let unclear = tune_with(&noisy, Moment::AfterSearch, disturbance);
        assert_eq!((unclear.provisional, unclear.under_load), (true, is_load));
        assert!(unclear.notes.last().unwrap().starts_with("the cause, so the result"));
    }
}

#[test]
fn the_default_s_time_must_hold_from_start_to_end() {
    for (factor, is_provisional) in [(1.1, false), (1.5, true), (0.6, true)] {
        let change = Some((Duration::from_secs(1), factor));
        for side in [5, 30] {
            let outcome = Device { change, ..Device::new() }.tune(space(side, side));
            let is_noted = outcome.notes.iter().any(|note| note.contains("speed changed"));
            assert_eq!([outcome.provisional, is_noted], [is_provisional; 2], "{factor}, {side}");
        }
    }
}

#[test]
fn the_times_of_a_disturbed_search_do_not_choose_the_next_one_s_finalists() {
    // The best configuration is tried only once the device has slowed down.
    let quiet = Device::with_time(|point| if point == (7, 7) { 1.0 } else { 2.0 });
    let slowing = Device { change: Some((Duration::from_secs(2), 4.0)), ..quiet.clone() };
    let dir = tempfile::tempdir().unwrap();
    let cache = TunerCache::open(dir.path());
    let tune = |device: &Device, seconds| {
        let tuner = device.tuner(&cache).budget(Duration::from_secs(seconds));
        tuner.strategy(Strategy::Exhaustive).tune(device.job(space(7, 7))).unwrap()
    };
    assert!(tune(&slowing, 30).provisional);
    let shown = quiet.past_trials(&cache, space(7, 7));
    assert_eq!(shown.iter().filter(|trial| trial.median_ns.is_some()).count(), 49);

    let again = tune(&quiet, 60);
    assert_eq!((point(&again.configuration), again.provisional), ((7, 7), false));
}

#[test]
fn a_session_on_an_anonymous_device_gives_its_own_winner_and_shares_it_with_none() {
    let (device, cache) = (Device { target: target(""), ..Device::new() }, TunerCache::in_memory());
    let default = Configuration::from(Params::new().with("A", 1).with("B", 1));
    let start = || device.tuner(&cache).start(device.job(space(6, 4)));
    let mut session = start();
    session.finish(|_| {}).unwrap();
    let choice = session.choice(&default);
    assert_eq!((point(&choice.configuration), choice.reason), ((5, 3), None));
    assert_eq!(start().choice(&default).configuration, default);
}

#[test]
fn a_measured_cost_of_launching_takes_the_place_of_the_assumed_one() {
    // The default is 1.1% slower as measured, but 3.5% once 3.5 µs are taken off both.
    let winner_with = |launch_cost| {
        let mut device = Device::with_time(|(a, _)| if a == 1 { 0.005156 } else { 0.0051 });
        (device.noise, device.setup.launch_cost) = (0.0, launch_cost);
        point(&device.tune(space(2, 1)).configuration)
    };
    assert_eq!(winner_with(None), (1, 1));
    assert_eq!(winner_with(Some(Duration::from_nanos(3500))), (2, 1));
}

#[test]
fn equal_tick_counts_are_not_taken_for_equal_times() {
    // Both read as three ticks in every launch, although the default is 20% slower.
    let mut device = Device::with_time(|(a, _)| if a == 1 { 0.0038 } else { 0.0032 });
    device.tick = Some(Duration::from_micros(1));
    assert!(device.tune(space(2, 1)).provisional);

    device.tick = None;
    let outcome = device.tune(space(2, 1));
    assert_eq!((point(&outcome.configuration), outcome.provisional), ((2, 1), false));
}

#[test]
fn the_record_says_what_the_l2_cache_held() {
    for l2 in [None, Some(L2Cache::Cold), Some(L2Cache::Warm)] {
        let (mut device, cache) = (Device::new(), TunerCache::in_memory());
        device.setup.l2 = l2;
        device.tuner(&cache).tune(device.job(space(2, 1))).unwrap();
        let answer = device.tuner(&cache).tune(device.job(space(2, 1))).unwrap();
        assert_eq!((answer.from, answer.l2), (Provenance::Cache, l2));
    }
}

#[test]
fn a_winner_whose_times_scatter_is_provisional_however_far_ahead_it_is() {
    let device =
        Device { noise: 0.9, ..Device::with_time(|(a, _)| if a == 1 { 20.0 } else { 1.0 }) };
    let outcome = device.tune(space(2, 1));
    assert_eq!((point(&outcome.configuration), outcome.provisional), ((2, 1), true));
}

#[test]
fn a_tuning_in_idle_frames_warms_the_device_again_and_still_ends() {
    let launches_with = |gap: Duration| {
        let (device, cache) = (Device::new(), TunerCache::in_memory());
        let mut session = device.tuner(&cache).start(device.job(space(6, 1)));
        loop {
            if let Some(outcome) = session.step(Duration::ZERO).unwrap() {
                assert_eq!((point(&outcome.configuration), outcome.provisional), ((5, 1), false));
                return outcome.launches;
            }
            device.world.state().now += gap;
        }
    };
    assert!(launches_with(Duration::from_millis(16)) > launches_with(Duration::ZERO) + 10);
}
