//! A closure on the CPU, by the real clock. Timings differ from run to run, so only what is right
//! or wrong is asserted.
#![cfg(feature = "host")]

use gpu_tuner::*;
use tuner_cache::internal;

/// Sums the numbers below 1000 in chunks, and loses the last if `CHUNK` does not divide 1000.
fn sum(configuration: &Configuration) -> u64 {
    let numbers: Vec<u64> = (0..1000).collect();
    numbers.chunks_exact(configuration.params.integer("CHUNK").unwrap()).flatten().sum()
}

#[test]
fn a_closure_needs_no_gpu_and_no_size_and_its_wrong_results_never_win() {
    let against_formula =
        |total: &u64| if *total == 499_500 { Ok(()) } else { Err(format!("it is {total}")) };
    for runner in
        [FnRunner::new(sum).compare_with_default(), FnRunner::new(sum).with_verify(against_formula)]
    {
        let space = Space::builder().param("CHUNK", [10, 600, 100]).build().unwrap();
        let job = Job::on_host(Program::opaque("", "sum"), space, runner);
        let outcome = Tuner::new(TunerCache::in_memory()).tune(job).unwrap();
        let statuses: Vec<_> = outcome.trials.iter().map(|trial| trial.status).collect();
        assert_eq!(statuses, [Status::Ok, Status::WrongResult, Status::Ok]);
        assert_eq!(
            (outcome.configuration.workgroup_size, outcome.verified),
            (WorkgroupSize::ONE, true)
        );
    }
}

#[test]
fn a_job_with_no_check_keeps_its_default_until_it_says_that_it_needs_none() {
    let space = Space::builder().param("SKIP", [0, 1]).build().unwrap();
    let job = || {
        let runner = FnRunner::new(|configuration| {
            let skips = configuration.params.integer("SKIP") == Some(1);
            (0..if skips { 1 } else { 200_000u64 }).map(std::hint::black_box).sum::<u64>()
        });
        Job::on_host(Program::opaque("", "sum"), space.clone(), runner)
    };
    let tuner = Tuner::new(TunerCache::in_memory());
    let kept = tuner.tune(job()).unwrap();
    assert_eq!((kept.configuration.to_string(), kept.from), ("SKIP=0".into(), Provenance::Default));
    assert!(kept.notes[0].contains("`unverified`") && kept.launches == 0);
    assert!(internal::best_record(tuner.cache(), job().query()).is_none());

    let fastest = tuner.tune(job().unverified()).unwrap();
    assert_eq!((fastest.configuration.to_string(), fastest.verified), ("SKIP=1".into(), false));
}
