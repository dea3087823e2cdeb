//! How long a search takes, and what it claims when time is short.

use std::time::Duration;

use gpu_tuner::cache::SearchEnd;
use gpu_tuner::*;

use crate::simulation::*;

fn tune_for(device: &Device, seconds: f64, space: Space) -> Outcome {
    let cache = TunerCache::in_memory();
    device.tuner(&cache).budget(Duration::from_secs_f64(seconds)).tune(device.job(space)).unwrap()
}

#[test]
fn the_budget_is_overrun_by_at_most_one_launch() {
    let times: [fn(Point) -> f64; 3] = [bowl, |(a, _)| 3000.0 / a as f64, |_| 2000.0];
    for time in times {
        for (seconds, side) in [(10.0, 3), (10.0, 8), (30.0, 3), (30.0, 8)] {
            let device = Device::with_time(time);
            tune_for(&device, seconds, space(side, side));
            let taken = device.world.elapsed().as_secs_f64();
            assert!(taken <= seconds + time((1, 1)) / 1e3 * 1.01 + 0.1, "{taken} of {seconds}");
        }
    }
}

#[test]
fn a_large_space_uses_its_budget_and_leaves_time_for_the_final() {
    let device = Device::new();
    let outcome = tune_for(&device, 10.0, space(40, 40));
    assert!((8.5..=10.0).contains(&device.world.elapsed().as_secs_f64()));
    assert_eq!((outcome.coverage.unwrap().end, outcome.provisional), (SearchEnd::Budget, false));
    assert_eq!(point(&outcome.configuration), (5, 3));
}

#[test]
fn a_slow_default_is_still_replaced_within_the_budget() {
    let device = Device::with_time(|(a, _)| if a == 1 { 4000.0 } else { 800.0 });
    let outcome = tune_for(&device, 30.0, space(50, 1));
    let gain = outcome.gain.unwrap();
    assert!(gain.is_real && (gain.speedup - 5.0).abs() < 0.2, "{gain:?}");
    assert!(device.world.elapsed() <= Duration::from_secs(34));
}

#[test]
fn one_launch_that_outlasts_the_budget_does_not_cost_the_gain() {
    let device = Device::with_time(|(a, _)| [4.0, 1.0, 50_000.0, 1.0][a as usize - 1]);
    let outcome = tune_for(&device, 10.0, space(4, 1));
    assert_eq!((point(&outcome.configuration), outcome.trials.len()), ((2, 1), 3));
    assert!(device.world.elapsed() < Duration::from_secs(52));
}

#[test]
fn too_few_samples_keep_the_default_and_claim_no_gain_or_spread() {
    let device = Device::with_time(|(a, _)| if a == 1 { 1000.0 } else { 500.0 });
    let outcome = tune_for(&device, 3.5, space(2, 1));
    assert_eq!(trial(&outcome, (2, 1)).status, Status::Ok);
    assert_eq!(
        (point(&outcome.configuration), outcome.gain, outcome.provisional),
        ((1, 1), None, true)
    );
    assert!(outcome.trials.iter().all(|trial| trial.spread_ns.is_none()));
}

#[test]
fn the_launches_of_setting_up_count_and_the_first_hangs_do_not() {
    let mut device = Device::new();
    device.setup.verification.time = Duration::from_secs(10);
    assert_eq!(tune_for(&device, 10.0, space(6, 4)).trials.len(), 1);

    let mut device = Device::new();
    for b in 1..=4 {
        device.faults.insert((Call::Time, (2, b)), Failure::TimedOut(Duration::from_secs(60)));
    }
    assert_eq!(tune_for(&device, 10.0, space(6, 3)).trials.len(), 18);
    assert_eq!(tune_for(&device, 10.0, space(6, 4)).trials.len(), 8);
}

#[test]
fn an_old_winner_is_not_kept_without_a_look_at_the_default() {
    let (mut device, cache) = (Device::new(), TunerCache::in_memory());
    device.tuner(&cache).tune(device.job(space(5, 1))).unwrap();
    device.target.driver = Some("newer".into());
    device.time = |(a, _)| if a == 5 { 1000.0 } else { 1.0 };
    let outcome =
        device.tuner(&cache).budget(Duration::ZERO).tune(device.job(space(5, 1))).unwrap();
    assert_eq!((point(&outcome.configuration), outcome.trials.len()), ((1, 1), 2));
}

#[test]
fn a_search_in_which_nothing_works_ends_with_its_budget() {
    let (mut device, cache) = (Device::new(), TunerCache::in_memory());
    for point in (1..=30).flat_map(|a| (1..=30).map(move |b| (a, b))) {
        device.faults.insert((Call::Check, point), Failure::WrongResult("off by one".into()));
    }
    let error = device
        .tuner(&cache)
        .budget(Duration::from_secs(1))
        .tune(device.job(space(30, 30)))
        .unwrap_err();
    assert_eq!(
        error.to_string(),
        "k: all 16 configurations that were tried failed, of 900; A=1 B=1: off by one"
    );
}
