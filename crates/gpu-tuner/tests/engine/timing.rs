//! What makes a GPU's times untrustworthy, and how the search owns up to that.

use std::time::Duration;

use gpu_tuner::*;

use crate::simulation::*;

#[test]
fn another_process_or_a_throttle_makes_the_result_provisional() {
    assert!(!Device::new().tune(space(6, 1)).provisional);
    let disturbances = [
        (Disturbance::OtherProgram("the cause".into()), true),
        (Disturbance::Throttled("the cause".into()), false),
    ];
    for (disturbance, is_load) in disturbances {
        for moment in [Moment::BeforeSearch, Moment::AfterSearch] {
            let (device, cache) = (Device::new(), TunerCache::in_memory());
            *device.world.disturbance.lock().unwrap() = Some((moment, disturbance.clone()));
            let outcome = device.tuner(&cache).tune(device.job(space(6, 1))).unwrap();
            assert_eq!((outcome.provisional, outcome.under_load), (true, is_load));
            assert!(outcome.notes[0].starts_with("the cause, so the result is provisional"));
            assert!(cache.get(&device.query()).unwrap().provisional);
        }
    }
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
