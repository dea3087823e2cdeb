//! A search of the workgroup size alone, on a timer with noise, drift, outliers and faults.

use std::cell::RefCell;
use std::collections::HashMap;
use std::time::Duration;

use gpu_tuner::cache::{
    Api, FieldHasher, Origin, Query, StaticProgramShape, Target, TargetKind, WorkgroupLimits,
};
use gpu_tuner::*;

/// Launches so far, by size along x.
type Log = RefCell<Vec<u32>>;

#[derive(Clone)]
struct Simulation<'a> {
    /// Microseconds for one launch, by size along x.
    cost: fn(u32) -> f64,
    noise: f64,
    /// The share of samples that something else interrupts.
    outliers: f64,
    /// How much slower each sample is than the one before.
    drift: f64,
    /// The device's clock works for this many samples.
    clock_life: usize,
    faults: HashMap<u32, Failure>,
    /// The widest size that the kernel supports.
    widest: u32,
    random: fastrand::Rng,
    log: &'a Log,
}

/// 128 is best, and each doubling away from it costs 10%.
fn valley(x: u32) -> f64 {
    1000.0 * 1.1f64.powf((f64::from(x).log2() - 7.0).abs())
}

impl<'a> Simulation<'a> {
    fn new(seed: u64, log: &'a Log) -> Self {
        let random = fastrand::Rng::with_seed(seed);
        Self {
            cost: valley,
            noise: 0.02,
            outliers: 0.0,
            drift: 0.0,
            clock_life: usize::MAX,
            faults: HashMap::new(),
            widest: u32::MAX,
            random,
            log,
        }
    }

    fn job(self) -> Job<Self> {
        self.job_among(&[8, 16, 32, 64, 128, 256, 512, 1024])
    }

    fn job_among(self, sizes: &[u32]) -> Job<Self> {
        let sizes = sizes.iter().copied().map(size);
        self.job_in(query([1 << 20, 1, 1]), Space::builder().sizes(sizes).default_size(size(32)))
    }

    /// A job with no default, whose sizes come from the query's limits and work items.
    fn job_for(self, query: Query) -> Job<Self> {
        self.job_in(query, Space::builder())
    }

    fn job_in(self, query: Query, space: space::SpaceBuilder) -> Job<Self> {
        let (space, widest) = (space.launch(Launch::over(query.items())), self.widest);
        Job::with_query(query, space.build().unwrap(), self).unverified().rule_out(move |each| {
            (each.workgroup_size.get()[0] > widest).then(|| "it is too wide".into())
        })
    }
}

impl Runner for Simulation<'_> {
    fn set_up(&mut self, _: Option<&Configuration>) -> Result<Setup, Failure> {
        let mut setup = Setup::default();
        (setup.has_device_clock, setup.subgroup_size) = (true, Some(32));
        Ok(setup)
    }

    fn time(
        &mut self,
        configuration: &Configuration,
        repeats: u32,
        timer: Timer,
    ) -> Result<Duration, Failure> {
        let (x, mut log) = (configuration.workgroup_size.get()[0], self.log.borrow_mut());
        if let Some(fault) = self.faults.get(&x) {
            return Err(fault.clone());
        }
        let first_launch = if log.contains(&x) { 0.0 } else { 300_000.0 };
        log.push(x);
        if timer == Timer::Device && log.len() > self.clock_life {
            return if self.random.bool() { Ok(Duration::ZERO) } else { Err(Failure::BadClock) };
        }
        let jitter = 1.0 + self.noise * (self.random.f64() + self.random.f64() - 1.0) * 2.45;
        let outlier =
            if self.random.f64() < self.outliers { 1.5 + 8.0 * self.random.f64() } else { 1.0 };
        let each =
            (self.cost)(x) * jitter.max(0.05) * outlier * (1.0 + self.drift * log.len() as f64);
        Ok(Duration::from_secs_f64((first_launch + each * f64::from(repeats)) / 1e6))
    }
}

fn size(x: u32) -> WorkgroupSize {
    WorkgroupSize::new([x, 1, 1]).unwrap()
}

fn query_with_driver(items: [u32; 3], driver: &str) -> Query {
    let mut target = Target::new(
        Api::Other,
        "simulation",
        TargetKind::Discrete,
        FieldHasher::new("").finish().into(),
    );
    target.driver = Some(driver.into());
    let limits = WorkgroupLimits::new([1024, 1024, 64], 1024).with_max_groups(1 << 20);
    Query::new(&target, &Program::opaque("", "kernel"), StaticProgramShape::new(items), limits)
}

fn query(items: [u32; 3]) -> Query {
    query_with_driver(items, "1")
}

fn tune(job: Job<Simulation>) -> Outcome {
    Tuner::new(&TunerCache::in_memory()).tune(job).unwrap()
}

/// How often each size wins over 100 seeds.
fn wins(change: impl Fn(&mut Simulation)) -> HashMap<u32, usize> {
    let mut wins = HashMap::new();
    for seed in 0..100 {
        let log = Log::default();
        let mut simulation = Simulation::new(seed, &log);
        change(&mut simulation);
        *wins.entry(tune(simulation.job()).configuration.workgroup_size.get()[0]).or_default() += 1;
    }
    wins
}

#[test]
fn the_best_wins_through_noise_drift_and_outliers() {
    assert_eq!(wins(|_| {})[&128], 100);
    assert_eq!(wins(|s| s.drift = 0.004)[&128], 100);
    assert_eq!(wins(|s| s.outliers = 0.1)[&128], 100);
    let on_a_busy_machine = wins(|s| (s.noise, s.outliers, s.drift) = (0.05, 0.4, 0.001));
    assert!(on_a_busy_machine[&128] >= 97, "{on_a_busy_machine:?}");
}

#[test]
fn the_default_stays_unless_clearly_beaten_and_ties_go_to_the_smallest() {
    assert_eq!(
        wins(|s| (s.noise, s.cost) = (0.005, |x| if x == 32 { 1010.0 } else { 1000.0 }))[&32],
        100
    );
    assert_eq!(
        wins(|s| (s.noise, s.cost) = (0.003, |x| if x < 256 { 2000.0 } else { 1000.0 }))[&256],
        100
    );
}

#[test]
fn clear_losers_get_few_samples_and_the_gain_is_right() {
    let log = Log::default();
    let outcome = tune(
        Simulation {
            cost: |x| if x == 8 { 25_000.0 } else { valley(x) },
            ..Simulation::new(1, &log)
        }
        .job(),
    );
    assert!(log.borrow().iter().filter(|&&x| x == 8).count() <= 4);
    assert_eq!(outcome.launches, log.borrow().len() as u64);
    let gain = outcome.gain.unwrap();
    assert!(gain.is_real && (gain.speedup - 1.21).abs() < 0.06, "{gain:?}");
    assert_eq!((outcome.provisional, outcome.timer), (false, Timer::Device));
}

#[test]
fn a_very_short_kernel_is_repeated_within_a_sample() {
    let log = Log::default();
    let outcome =
        tune(Simulation { cost: |x| valley(x) / 200.0, ..Simulation::new(1, &log) }.job());
    assert!(outcome.launches > 20 * log.borrow().len() as u64);
    assert!(outcome.median_ns.unwrap().abs_diff(5000) < 250);
}

#[test]
fn a_clock_that_fails_early_or_late_gives_way_to_wall_time() {
    for clock_life in [0, 25] {
        let log = Log::default();
        let outcome = tune(Simulation { clock_life, ..Simulation::new(1, &log) }.job());
        assert_eq!((outcome.timer, outcome.configuration.workgroup_size), (Timer::Wall, size(128)));
    }
}

#[test]
fn wrong_and_failing_sizes_never_win_and_all_failing_is_an_error() {
    let log = Log::default();
    let mut simulation = Simulation::new(1, &log);
    simulation.faults = [
        (128, Failure::WrongResult("off by one".into())),
        (64, Failure::Failed("no registers".into())),
    ]
    .into();
    let outcome = tune(simulation.clone().job());
    let status = |x| {
        outcome.trials.iter().find(|trial| trial.configuration == size(x).into()).unwrap().status
    };
    assert_eq!(
        (outcome.configuration.workgroup_size, status(128), status(64)),
        (size(256), Status::WrongResult, Status::Failed)
    );

    let cache = TunerCache::in_memory();
    let job =
        simulation.job_in(query([4096, 1, 1]), Space::builder().sizes([64, 128, 2048].map(size)));
    let error = Tuner::new(&cache).tune(job).unwrap_err().to_string();
    assert!(
        ["off by one", "no registers", "past the device's limits"]
            .iter()
            .all(|cause| error.contains(cause)),
        "{error}"
    );
    assert_eq!(cache.records().unwrap(), []);
}

#[test]
fn a_cut_short_or_noisy_result_is_provisional_and_later_tuning_improves_it() {
    let (log, cache) = (Log::default(), TunerCache::in_memory());
    let tune_for =
        |budget| Tuner::new(&cache).budget(budget).tune(Simulation::new(1, &log).job()).unwrap();
    let hasty = tune_for(Duration::ZERO);
    assert_eq!((hasty.configuration.workgroup_size, hasty.provisional), (size(32), true));
    assert_eq!(tune_for(Duration::ZERO).from, Provenance::Cache);
    let patient = tune_for(Duration::from_secs(30));
    assert_eq!(
        (patient.configuration.workgroup_size, patient.provisional, patient.from),
        (size(128), false, Provenance::Rechecked)
    );
    assert!(
        tune(Simulation { noise: 0.35, cost: |_| 1000.0, ..Simulation::new(1, &log) }.job())
            .provisional
    );
}

#[test]
fn a_new_driver_is_rechecked_and_hints_go_first() {
    let (log, cache) = (Log::default(), TunerCache::in_memory());
    let tune_on = |query| {
        log.borrow_mut().clear();
        let outcome = Tuner::new(&cache).tune(Simulation::new(1, &log).job_for(query)).unwrap();
        (outcome.from, log.borrow().first().copied())
    };
    assert_eq!(tune_on(query([4096, 1, 1])), (Provenance::Measured, Some(256)));
    assert_eq!(tune_on(query([4096, 1, 1])), (Provenance::Cache, None));
    assert_eq!(tune_on(query([8192, 1, 1])), (Provenance::Measured, Some(128)));
    assert_eq!(tune_on(query_with_driver([4096, 1, 1], "2")), (Provenance::Rechecked, Some(128)));
}

#[test]
fn candidates_fit_the_device_and_the_problem() {
    let log = Log::default();
    for items in [[1000, 1, 1], [7, 1, 1], [1920, 1080, 1], [64, 64, 64], [1, 500, 1], [1, 1, 1]] {
        for query in [query(items), query(items).unguarded()] {
            let job = Simulation::new(1, &log).job_for(query.clone());
            let outcome =
                Tuner::new(&TunerCache::in_memory()).budget(Duration::ZERO).tune(job).unwrap();
            let candidates = [outcome.trials, outcome.untried].concat();
            assert!(
                candidates.len() <= 32 && (candidates.len() >= 2 || items == [1; 3]),
                "{items:?}"
            );
            let fits = |size: WorkgroupSize| {
                query.accepts(size) && (0..3).all(|axis| size.get()[axis] < 2 * items[axis])
            };
            assert!(
                candidates.iter().all(|candidate| fits(candidate.configuration.workgroup_size)),
                "{items:?}"
            );
        }
    }
}

#[test]
fn sessions_take_turns_and_the_one_that_waited_reuses_the_result() {
    let dir = tempfile::tempdir().unwrap();
    let (log, caches) = (Log::default(), [(); 2].map(|()| TunerCache::open(dir.path())));
    let [mut first, mut second] =
        caches.each_ref().map(|cache| Tuner::new(cache).start(Simulation::new(1, &log).job()));
    assert_eq!(first.step(Duration::ZERO).unwrap(), None);
    assert_eq!(second.step(Duration::MAX).unwrap(), None);
    assert!(second.progress().phase == Phase::Waiting && log.borrow().is_empty());
    assert_eq!(first.choice(&size(32).into()).origin, Origin::Default);
    assert_eq!(first.step(Duration::MAX).unwrap().unwrap().from, Provenance::Measured);
    assert_eq!(second.step(Duration::ZERO).unwrap().unwrap().launches, 0);
    assert_eq!(second.choice(&size(32).into()).configuration.workgroup_size, size(128));
}

#[test]
fn cancelling_keeps_the_leader_and_an_unwritable_cache_keeps_the_answer() {
    let blocker = tempfile::NamedTempFile::new().unwrap();
    let (log, cache) = (Log::default(), TunerCache::open(blocker.path()));
    let mut session = Tuner::new(&cache).start(Simulation::new(1, &log).job());
    while session.progress().tried < 3 {
        session.step(Duration::ZERO).unwrap();
    }
    let outcome = session.cancel().unwrap();
    assert!(outcome.provisional && outcome.not_saved.is_some());
    assert_eq!(outcome.untried.len(), 5);
}

#[test]
fn a_recheck_that_is_cut_short_keeps_the_old_winner() {
    let (log, cache) = (Log::default(), TunerCache::in_memory());
    let job = |driver| {
        Simulation::new(1, &log).job_in(
            query_with_driver([4096, 1, 1], driver),
            Space::builder().default_size(size(32)),
        )
    };
    assert_eq!(Tuner::new(&cache).tune(job("1")).unwrap().configuration.workgroup_size, size(128));
    assert_eq!(
        Tuner::new(&cache)
            .budget(Duration::ZERO)
            .tune(job("2"))
            .unwrap()
            .configuration
            .workgroup_size,
        size(128)
    );
}

#[test]
fn a_longer_list_of_candidates_is_tuned() {
    let (log, cache) = (Log::default(), TunerCache::in_memory());
    let tune_among = |candidates: &[u32]| {
        let job = Simulation::new(1, &log).job_among(candidates);
        let outcome = Tuner::new(&cache).tune(job).unwrap();
        (outcome.from, outcome.configuration.workgroup_size)
    };
    assert_eq!(tune_among(&[16, 64]), (Provenance::Measured, size(64)));
    assert_eq!(tune_among(&[64, 16]), (Provenance::Cache, size(64)));
    assert_eq!(tune_among(&[16, 64, 128]), (Provenance::Rechecked, size(128)));
}

#[test]
fn a_session_answers_only_what_its_job_permits() {
    let (log, cache) = (Log::default(), TunerCache::in_memory());
    let job = || Simulation::new(1, &log).job();
    Tuner::new(&cache).tune(job()).unwrap();
    let answer = |job| Tuner::new(&cache).start(job).choice(&size(32).into());
    assert_eq!(answer(job()).configuration.workgroup_size, size(128));
    let narrow = Simulation { widest: 64, ..Simulation::new(1, &log) };
    for job in [narrow.job(), Simulation::new(1, &log).job_among(&[8])] {
        let answer = answer(job);
        assert_eq!(
            (answer.configuration.workgroup_size, answer.origin),
            (size(32), Origin::Default)
        );
    }
}
