//! What is tried, what that costs, and who wins.

use std::collections::HashSet;
use std::error::Error as _;
use std::sync::atomic::Ordering;
use std::time::Duration;

use gpu_tuner::cache::{SearchEnd, TargetKind};
use gpu_tuner::space::{SpaceError, SpaceErrorKind};
use gpu_tuner::*;

use crate::simulation::*;

#[test]
fn a_large_space_is_searched_in_few_trials_and_the_gain_is_right() {
    let device = Device::new();
    let outcome = device
        .tuner(&TunerCache::in_memory())
        .evaluations(50)
        .tune(device.job(space(30, 30)))
        .unwrap();
    assert_eq!(point(&outcome.configuration), (5, 3));
    assert_eq!(point(&outcome.trials[0].configuration), (1, 1), "the default goes first");
    let distinct: HashSet<_> = outcome.trials.iter().map(|trial| &trial.configuration).collect();
    assert_eq!((outcome.trials.len(), distinct.len()), (50, 50));
    let coverage = outcome.coverage.unwrap();
    assert_eq!((coverage.configurations, coverage.end), (900, SearchEnd::Evaluations));

    let gain = outcome.gain.as_ref().unwrap();
    assert!(gain.is_real && (gain.speedup / bowl((1, 1)) - 1.0).abs() < 0.02, "{gain:?}");
    assert!(outcome.verified && !outcome.provisional);
    let json = serde_json::to_string(&outcome).unwrap();
    assert_eq!(serde_json::from_str::<Outcome>(&json).unwrap(), outcome);
}

#[test]
fn a_clearly_slow_configuration_costs_one_launch_and_no_check() {
    for space in [space(3, 2), space(3, 20)] {
        let device = Device::with_time(|(a, _)| if a == 3 { 400.0 } else { 2.0 });
        let outcome = device.tune(space);
        let calls = |call| device.world.count(call, (3, 2));
        assert_eq!([Call::Build, Call::Time, Call::Check, Call::Release].map(calls), [1, 1, 0, 1]);
        let slow = trial(&outcome, (3, 2));
        assert_eq!(
            (slow.status, slow.samples, slow.spread_ns, slow.verified),
            (Status::Ok, 1, None, false)
        );
    }
}

#[test]
fn builds_are_foretold_and_losers_are_released() {
    let mut device = Device::new();
    device.setup.builders = 2;
    let outcome = device
        .tuner(&TunerCache::in_memory())
        .evaluations(100)
        .tune(device.job(space(30, 30)))
        .unwrap();
    let state = device.world.state();
    let later_trials = outcome.trials[1..].iter().map(|trial| point(&trial.configuration));
    assert_eq!(state.foretold, later_trials.collect());
    // Those are the finalists, the default, and the one on trial.
    assert!(state.most_built <= 10, "{}", state.most_built);
}

#[test]
fn no_kind_of_failure_wins_or_ends_the_search() {
    let mut device = Device::new();
    device.faults = [
        ((Call::Check, (5, 3)), Failure::WrongResult("off by one".into())),
        ((Call::Build, (4, 3)), Failure::Failed("no registers".into())),
        ((Call::Time, (6, 3)), Failure::Crashed("signal 11".into())),
        ((Call::Time, (5, 2)), Failure::TimedOut(Duration::from_secs(60))),
    ]
    .into();
    let outcome = device.tune(space(6, 4));
    assert_eq!((point(&outcome.configuration), outcome.provisional), ((5, 4), false));
    assert_eq!(
        [(5, 3), (4, 3), (6, 3), (5, 2)].map(|point| trial(&outcome, point).status),
        [Status::WrongResult, Status::Failed, Status::Crashed, Status::TimedOut]
    );
    assert!(trial(&outcome, (4, 3)).failed_to_build && outcome.trials.len() == 24);
}

#[test]
fn one_that_is_fast_and_wrong_does_not_make_the_right_ones_look_slow() {
    let mut device = Device::with_time(|(a, _)| [900.0, 0.001, 300.0, 200.0][a as usize - 1]);
    device.faults.insert((Call::Check, (2, 1)), Failure::WrongResult("it does nothing".into()));
    assert_eq!(point(&device.tune(space(4, 1)).configuration), (4, 1));
}

#[test]
fn a_fatal_failure_ends_the_search_and_stores_nothing() {
    let (mut device, cache) = (Device::new(), TunerCache::in_memory());
    device.faults.insert((Call::Time, (2, 1)), Failure::Fatal("the card fell off the bus".into()));
    let error = device.tuner(&cache).tune(device.job(space(3, 1))).unwrap_err();
    assert_eq!(
        (error.kind(), error.to_string()),
        (ErrorKind::Device, "k: the card fell off the bus".into())
    );
    assert_eq!(cache.records().unwrap(), []);
}

#[test]
fn only_a_default_that_nobody_chose_gives_way_to_the_next_combination() {
    let mut device = Device::new();
    device.faults.insert((Call::Build, (1, 1)), Failure::Failed("no registers".into()));
    let outcome = device.tune(space(2, 2));
    assert_eq!(outcome.default.as_ref().map(point), Some((1, 2)));
    assert_eq!(trial(&outcome, (1, 1)).status, Status::Failed);

    let chosen =
        Space::builder().param("A", [1, 2]).param("B", [1]).default_value("A", 1).build().unwrap();
    let error = device.tuner(&TunerCache::in_memory()).tune(device.job(chosen)).unwrap_err();
    assert_eq!(error.to_string(), "k: the default A=1 B=1 cannot run: no registers");
    assert!(error.source().unwrap().is::<Failure>());
}

#[test]
fn a_first_value_that_always_fails_or_hangs_does_not_end_the_search() {
    let hang = Failure::TimedOut(Duration::from_secs(60));
    for (failure, tried) in [(Failure::Failed("no registers".into()), 8), (hang, 1)] {
        let mut device = Device::new();
        device.faults.extend((1..=20).map(|b| ((Call::Build, (1, b)), failure.clone())));
        let outcome = device.tune(space(2, 20));
        assert_eq!(outcome.default.as_ref().map(|default| point(default).0), Some(2));
        assert!((1..=tried).all(|b| trial(&outcome, (1, b)).status != Status::Ok));
    }
}

#[test]
fn a_fault_of_the_space_is_found_before_anything_is_built() {
    let device = Device::new();
    let space = Space::builder().param("A", [1]).param("B", [0]).restrict("A / B").build().unwrap();
    let error = device.tuner(&TunerCache::in_memory()).tune(device.job(space)).unwrap_err();
    let source = error.source().unwrap().downcast_ref::<SpaceError>().unwrap();
    assert_eq!((error.kind(), source.kind()), (ErrorKind::Space, SpaceErrorKind::Evaluation));
    assert_eq!(device.world.builds(), []);
}

#[test]
fn what_the_device_cannot_launch_is_never_built_and_costs_a_large_search_no_trial() {
    let launch = Launch::over([4096]).with_workgroup(["A * 100"]);
    let builder =
        |b: i64| Space::builder().param("A", 1..=6).param("B", 1..=b).launch(launch.clone());
    let device = Device::new();

    let small = device.tune(builder(2).build().unwrap());
    assert!(trial(&small, (3, 1)).detail.as_ref().unwrap().contains("past the device's limits"));
    let large = device.tune(builder(30).build().unwrap());
    assert_eq!((large.trials.len(), large.coverage.unwrap().end), (60, SearchEnd::Complete));
    assert!(device.world.builds().iter().all(|(a, _)| *a <= 2));
    assert_eq!(large.configuration.workgroup_size.get(), [200, 1, 1]);
}

#[test]
fn noise_alone_seldom_replaces_the_default() {
    let replaces_it = |seed: &u64| {
        let device = Device { noise: 0.05, ..Device::with_time(|_| 1.0).seeded(*seed) };
        let outcome = device.tune(space(4, 3));
        let is_replaced = point(&outcome.configuration) != (1, 1);
        assert_eq!(outcome.gain.unwrap().is_real, is_replaced);
        is_replaced
    };
    let count = (0..40).filter(replaces_it).count();
    assert!(count <= 2, "{count} of 40");
}

#[test]
fn a_busy_cpu_only_explains_unclear_timings_on_the_cpu() {
    let cases = [
        (TargetKind::Software, 1.0, (false, false)),
        (TargetKind::Software, 2.0, (true, true)),
        (TargetKind::Discrete, 2.0, (false, true)),
    ];
    for (kind, factor, expected) in cases {
        let mut device = Device::new();
        device.target.kind = kind;
        device.change = Some((Duration::from_secs(1), factor));
        device.world.is_busy.store(true, Ordering::Relaxed);
        let outcome = device.tune(space(6, 4));
        assert_eq!((outcome.under_load, outcome.provisional), expected);
        assert_eq!(point(&outcome.configuration), (5, 3));
    }
}

#[test]
fn progress_shows_the_best_so_far() {
    let (device, cache) = (Device::new(), TunerCache::in_memory());
    let mut seen = Vec::new();
    let mut session = device.tuner(&cache).start(device.job(space(6, 4)));
    session.finish(|progress| seen.push(progress.clone())).unwrap();

    let mut phases: Vec<_> = seen.iter().map(|progress| progress.phase).collect();
    phases.dedup();
    assert_eq!(phases, [Phase::LookingUp, Phase::SettingUp, Phase::Exploring, Phase::Racing]);
    let bests: Vec<_> = seen.iter().filter_map(|progress| progress.best.clone()).collect();
    assert!(bests.is_sorted_by(|earlier, later| earlier.1 >= later.1));
    assert_eq!((point(&bests[0].0), point(&bests[bests.len() - 1].0)), ((1, 1), (5, 3)));
}

#[test]
fn a_gain_that_is_called_real_is_beyond_its_uncertainty_however_noisy_the_device() {
    for seed in 0..100 {
        let device = Device {
            noise: 0.6,
            ..Device::with_time(|(a, _)| if a == 1 { 2.0 } else { 1.0 }).seeded(seed)
        };
        let gain = device.tune(space(5, 1)).gain.unwrap();
        assert_eq!(gain.is_real, gain.speedup.ln() > gain.uncertainty / gain.speedup, "{gain:?}");
    }
}

#[test]
fn the_medians_that_are_shown_agree_with_the_gain_however_early_the_default_was_dropped() {
    let mut dropped_early = 0;
    for seed in 0..10 {
        let close_race = |(a, _): Point| if a == 1 { 2.0 } else { 1.0 };
        let device = Device { noise: 0.2, ..Device::with_time(close_race).seeded(seed) };
        let outcome = device.tune(space(4, 1));
        let [default, winner] =
            [(1, 1), point(&outcome.configuration)].map(|at| trial(&outcome, at));
        if default.samples < winner.samples {
            dropped_early += 1;
            let shown = default.median_ns.unwrap() as f64 / winner.median_ns.unwrap() as f64;
            assert!((shown / outcome.gain.as_ref().unwrap().speedup - 1.0).abs() < 1e-3, "{shown}");
        }
    }
    assert!(dropped_early > 5, "{dropped_early}");
}

#[test]
fn a_finalist_that_was_dropped_never_stands_above_the_winner() {
    let mut dropped = 0;
    for seed in 0..60 {
        let close_race = |(a, _): Point| 1.0 + 0.03 * (a % 5) as f64;
        let device = Device { noise: 0.3, ..Device::with_time(close_race).seeded(seed) };
        let outcome = device.tune(space(10, 1));
        let winner = trial(&outcome, point(&outcome.configuration));
        let above = outcome.finalists.iter().take_while(|each| *each != winner);
        // The round in which the race ended may not have reached all that were still in it.
        assert!(above.clone().all(|each| each.samples + 1 >= winner.samples), "{seed}: {above:?}");
        dropped +=
            outcome.finalists.iter().filter(|each| each.samples + 1 < winner.samples).count();
    }
    assert!(dropped > 60, "{dropped}");
}
