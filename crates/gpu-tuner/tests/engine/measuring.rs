//! Timing a stored winner or a default, with no search.

use std::time::Duration;

use gpu_tuner::*;
use tuner_cache::internal;

use crate::simulation::*;

fn measure(device: &Device, cache: &TunerCache, space: Space) -> Result<Timing, Error> {
    device.tuner(cache).measure(device.job(space), Duration::from_millis(200))
}

fn tuned(device: &Device) -> TunerCache {
    let cache = TunerCache::in_memory();
    device.tuner(&cache).tune(device.job(space(6, 3))).unwrap();
    cache
}

#[test]
fn the_default_is_timed_until_a_winner_is_stored() {
    let (device, empty) = (Device::new(), TunerCache::in_memory());
    let default = measure(&device, &empty, space(6, 3)).unwrap();
    assert_eq!((point(&default.configuration), default.is_tuned), ((1, 1), false));
    assert!((default.median_ns / 2.5e6 - 1.0).abs() < 0.005 && default.verified);
    assert!(internal::best_record(&empty, &device.query()).is_none());

    let winner = measure(&device, &tuned(&device), space(6, 3)).unwrap();
    assert_eq!((point(&winner.configuration), winner.is_tuned), ((5, 3), true));
    assert_eq!(device.world.builds(), [(5, 3)]);
    assert!((195..=205).contains(&winner.samples), "{}", winner.samples);
    assert!((0.003..0.01).contains(&(winner.spread_ns / winner.median_ns)));
}

#[test]
fn the_time_is_todays_and_not_the_records() {
    let mut device = Device::new();
    let cache = tuned(&device);
    device.time = |_| 700.0;
    let timing = measure(&device, &cache, space(6, 3)).unwrap();
    assert!((timing.median_ns / 700e6 - 1.0).abs() < 0.01 && timing.samples == 5);
}

#[test]
fn a_winner_that_is_wrong_before_or_after_its_samples_is_refuted() {
    for wrong_check in [1, 2] {
        let mut device = Device::new();
        let cache = tuned(&device);
        device.race = Some(((5, 3), wrong_check));
        let error = measure(&device, &cache, space(6, 3)).unwrap_err().to_string();
        assert!(error.contains("the stored winner A=5 B=3"), "{error}");
        assert!(error.contains("gives a wrong result"), "{error}");
        assert!(internal::best_record(&cache, &device.query()).is_none());
    }
}

#[test]
fn a_winner_that_merely_fails_stays() {
    let mut device = Device::new();
    let cache = tuned(&device);
    device.faults.insert((Call::Time, (5, 3)), Failure::Failed("out of memory".into()));
    assert!(
        measure(&device, &cache, space(6, 3)).unwrap_err().to_string().contains("out of memory")
    );
    assert!(internal::best_record(&cache, &device.query()).is_some());
}

#[test]
fn a_default_that_is_its_own_undeclared_reference_needs_a_second_opinion() {
    let (mut device, cache) = (Device::new(), TunerCache::in_memory());
    device.setup.verification.standard = Standard::Default;
    assert!(measure(&device, &cache, space(6, 1)).unwrap().verified);
    let alone = measure(&device, &cache, space(1, 1)).unwrap();
    assert!(!alone.verified && alone.notes[0].contains("not verified"));

    for a in 2..=6 {
        device.faults.insert((Call::Check, (a, 1)), Failure::WrongResult("it differs".into()));
    }
    let error = measure(&device, &cache, space(6, 1)).unwrap_err().to_string();
    assert!(error.contains("the right result is unknown"), "{error}");
}

#[test]
fn a_disturbance_is_noted() {
    let device = Device::new();
    let disturbance = Disturbance::Throttled("the GPU is too hot".into());
    *device.world.disturbance.lock().unwrap() = Some((Moment::AfterSearch, disturbance));
    let timing = measure(&device, &TunerCache::in_memory(), space(2, 1)).unwrap();
    assert_eq!(timing.notes, ["the GPU is too hot, so this may not be its usual time"]);
}
