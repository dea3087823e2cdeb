use std::borrow::Borrow;
use std::sync::Arc;
use std::time::{Duration, Instant};

use tuner_cache::internal::{self, Demands, Effort, Turn};
use tuner_cache::{CacheError, Configuration, Explanation, Origin, Query, Record, TunerCache};
use tuner_engine::{Audition, Benchmark, Brief, Search, Task};
use tuner_space::Strategy;

use crate::session::perform;
use crate::{
    Disturbance, Environment, Error, Executor, Job, Moment, Outcome, Session, System, Timing, Trial,
};

/// After this long, the process that has the turn is taken to be stopped, and work goes ahead.
pub(crate) const TURN_PATIENCE: Duration = Duration::from_secs(300);
pub(crate) const SLEEP_WHILE_WAITING: Duration = Duration::from_millis(20);

/// How a search is run. The methods of the same names on [`Tuner`] describe them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Options {
    /// The time that one search may take. It is 30 seconds by default.
    pub budget: Duration,
    /// The most configurations to try. There is no limit by default.
    pub evaluations: Option<usize>,
    /// How the next configuration is chosen.
    pub strategy: Strategy,
    /// The seed of the strategy's random choices.
    pub seed: u64,
    /// Whether a record from another strategy or seed is searched again. Setting either through its
    /// method turns this on.
    pub insists_on_strategy: bool,
    /// Whether to ignore the record and the journal.
    pub force: bool,
    /// Whether to keep a journal. It is on by default.
    pub journal: bool,
}

impl Default for Options {
    fn default() -> Self {
        Self {
            budget: Duration::from_secs(30),
            evaluations: None,
            strategy: Strategy::default(),
            seed: 0,
            insists_on_strategy: false,
            force: false,
            journal: true,
        }
    }
}

impl Options {
    /// The options for each problem of a sweep after the first. Such a search starts from the
    /// winners of the others, so it gets a third of the budget and of the evaluations, but at least
    /// two seconds and 16 of them. An exhaustive search keeps all.
    #[must_use]
    pub fn for_further_problems(self) -> Self {
        if self.strategy == Strategy::Exhaustive {
            return self;
        }
        Self {
            budget: (self.budget / 3).max(self.budget.min(Duration::from_secs(2))),
            evaluations: self.evaluations.map(|limit| (limit / 3).max(limit.min(16))),
            ..self
        }
    }

    /// The strategy and the seed, as a [record](Record::search) has them.
    pub(crate) fn search(&self) -> String {
        format!("{}, seed {}", self.strategy, self.seed)
    }
}

/// Tunes jobs, and remembers the answers in a cache.
///
/// `C` is how the tuner holds its cache: a [`TunerCache`], a reference to one, or an `Arc` of one.
///
/// A record is searched again if it is stale or refuted, if it is from another strategy or seed than
/// was set here, if its search left configurations untried that this tuner would reach, or if it is
/// provisional and either this tuner's budget is larger or it was measured here over an hour ago. A
/// bundle's record is never searched again for its age.
#[derive(Clone, Debug)]
#[must_use]
#[doc(alias = "autotune", alias = "autotuner", alias = "tune_kernel")]
#[doc(alias = "block size", alias = "local size", alias = "tile size")]
pub struct Tuner<C = TunerCache> {
    cache: C,
    pub(crate) options: Options,
    pub(crate) environment: Arc<dyn Environment>,
}

impl<C: Borrow<TunerCache>> Tuner<C> {
    /// A tuner that looks in `cache`, and stores there.
    pub fn new(cache: C) -> Self {
        Self::with_options(cache, Options::default())
    }

    /// Like [`Self::new`], with all of its options given at once.
    pub fn with_options(cache: C, options: Options) -> Self {
        Self { cache, options, environment: Arc::new(System) }
    }

    /// Sets the time that one search may take. A large space uses all of it.
    ///
    /// It is overrun by little more than one build or sample, except that the default and an older
    /// winner are always tried, and so are at least 16 configurations while none has worked.
    /// Waiting for a turn, the first build, the first three hangs, and the time between a session's
    /// steps do not count.
    pub fn budget(mut self, budget: Duration) -> Self {
        self.options.budget = budget;
        self
    }

    /// Limits how many distinct configurations are tried, beside the budget. Failures count. So
    /// do those that the journal already has, unless the last record is of another space or strategy.
    pub fn evaluations(mut self, evaluations: usize) -> Self {
        self.options.evaluations = Some(evaluations);
        self
    }

    /// Sets how the next configuration is chosen.
    pub fn strategy(mut self, strategy: Strategy) -> Self {
        self.options.strategy = strategy;
        self.options.insists_on_strategy = true;
        self
    }

    /// Sets the seed of the strategy's random choices.
    pub fn seed(mut self, seed: u64) -> Self {
        self.options.seed = seed;
        self.options.insists_on_strategy = true;
        self
    }

    /// Sets whether to measure even if there is a good record, and to ignore the journal.
    pub fn force(mut self, force: bool) -> Self {
        self.options.force = force;
        self
    }

    /// Sets whether each trial is written to a journal beside the record. With one, a search that
    /// was killed resumes, and a widened space tries only what is new.
    pub fn journal(mut self, journal: bool) -> Self {
        self.options.journal = journal;
        self
    }

    /// Reads the clocks and the load through `environment`.
    pub fn environment(self, environment: Arc<dyn Environment>) -> Self {
        Self { environment, ..self }
    }

    /// The cache.
    pub fn cache(&self) -> &TunerCache {
        self.cache.borrow()
    }

    /// Answers from the cache, or searches and stores. This blocks, also while another process
    /// tunes on the same card with the same cache.
    ///
    /// A kernel that hangs or crashes its driver takes this process with it, unless the runner is
    /// in another process, as those of `tuner-spec` can be.
    ///
    /// # Errors
    ///
    /// If the space is at fault, the runner cannot be set up, no configuration works, or most
    /// disagree with a reference that nobody declared. No record is then written, and an old one
    /// that the search has shown wrong is refuted. Failing to save a record is
    /// no error: see [`Outcome::not_saved`].
    pub fn tune<R: Executor>(&self, job: Job<R>) -> Result<Outcome, Error> {
        self.borrowed().start(job).finish(|_| {})
    }

    /// Prepares to tune in steps. Nothing is read or launched until the first.
    pub fn start<R: Executor>(self, job: Job<R>) -> Session<R, C> {
        Session::new(self, job)
    }

    /// Verifies and times what a [look-up](TunerCache::look_up) gives for `job`, or else its default. It
    /// searches nothing and stores nothing, takes a stale record as it is, and takes no hint.
    ///
    /// It takes samples for about `time`, and at least five. Like [`Self::tune`], it waits while
    /// another process tunes on the same card with the same cache. If the job leaves the size to
    /// the driver, its default is the size nearest to 64 invocations.
    ///
    /// # Errors
    ///
    /// If the runner cannot be set up, or the configuration fails or gives a wrong result. A winner
    /// that is shown wrong is refuted, and one of another problem no longer travels.
    #[doc(alias = "bench", alias = "benchmark")]
    pub fn measure<R: Executor>(&self, mut job: Job<R>, time: Duration) -> Result<Timing, Error> {
        job.check_names()?;
        let _turn = self.wait_for_turn(&job);
        internal::reload(self.cache(), &job.query);
        // What a new search would get is no reason to time another record than a program uses.
        let record = self.with_demands(&job, |demands| {
            let mut of_a_program = Demands::default();
            of_a_program.permits = demands.permits;
            internal::find(self.cache(), &job.query, &of_a_program)
        });
        let choice = self.cache().look_up(&job.query, |configuration| job.permits(configuration));
        let choice = choice.ok().filter(|choice| !matches!(choice.origin, Origin::Hint(_)));
        let origin = choice.as_ref().map_or(Origin::Default, |choice| choice.origin);
        let mut brief = self.brief(&job, record.as_deref());
        let chosen = choice.map(|choice| choice.configuration);
        brief.incumbent.clone_from(&chosen);
        let mut benchmark = Benchmark::new(brief, time)?;
        if let Some(record) = &record {
            benchmark.recall(record, record.was_verified_as(&job.query));
        }

        let mut disturbances = self.disturbances(&job, Moment::BeforeSearch);
        loop {
            match benchmark.ask() {
                Task::Stop => break,
                task => benchmark.tell(perform(&task, &mut job.runner, &*self.environment)),
            }
        }
        if benchmark.has_shown_wrong() {
            match (record, chosen) {
                (Some(record), _) => self.refute(&record, &job.query),
                (None, Some(traveller)) => self.exclude(&traveller, &job.query),
                (None, None) => {}
            }
        }
        disturbances.extend(self.disturbances(&job, Moment::AfterSearch));
        let mut timing = benchmark.timing(&disturbances)?;
        timing.origin = Some(origin);
        Ok(timing)
    }

    /// Runs an [`Audition`] of `configurations` at the problem of `job`, and gives its trials.
    #[doc(hidden)]
    pub fn audition<R: Executor>(
        &self,
        mut job: Job<R>,
        configurations: &[Configuration],
        is_timed: bool,
    ) -> Result<Vec<Option<Trial>>, Error> {
        let _turn = self.wait_for_turn(&job);
        let mut audition = Audition::new(job.brief.clone(), configurations, is_timed);
        loop {
            match audition.ask() {
                Task::Stop => return audition.trials(),
                task => audition.tell(perform(&task, &mut job.runner, &*self.environment)),
            }
        }
    }

    /// Whether `job` needs a search, as the cache stands.
    pub fn would_measure<R: Executor>(&self, job: &Job<R>) -> bool {
        internal::reload(self.cache(), &job.query);
        self.trusted_record(job).is_none()
    }

    /// Says why `job` hits or misses, with every reason that this tuner would search again for.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn explain<R: Executor>(&self, job: &Job<R>) -> Result<Explanation, CacheError> {
        self.with_demands(job, |demands| internal::explain(self.cache(), &job.query, demands))
    }

    /// Gives an `outcome` from the cache, which has no trials of its own, those that earlier searches of
    /// `job` left in its journal. It returns whether there are any.
    ///
    /// # Errors
    ///
    /// If the journal cannot be read.
    pub fn add_past_trials<R: Executor>(
        &self,
        job: &Job<R>,
        outcome: &mut Outcome,
    ) -> Result<bool, CacheError> {
        let opened = internal::open_journal(self.cache(), &job.query, job.conditions)?;
        let mut entries = opened.map(|(_, entries)| entries).unwrap_or_default();
        entries.retain(|entry| job.space().contains(&entry.configuration));
        let trials: Vec<Trial> = Search::past_trials(entries, job.brief.scores);
        let has_any = !trials.is_empty();
        outcome.add_past_trials(trials);
        Ok(has_any)
    }

    /// All that the engine is told of `job`. `old` is the record that it starts from.
    pub(crate) fn brief<R: Executor>(&self, job: &Job<R>, old: Option<&Record>) -> Brief {
        let (mut brief, options) = (job.brief.clone(), &self.options);
        (brief.budget, brief.evaluations) = (options.budget, options.evaluations);
        (brief.strategy, brief.seed) = (options.strategy, options.seed);
        // At a large problem, a slow default alone could use up the budget, and so win.
        let nearest =
            || internal::nearest_winner(self.cache(), &job.query, |each| job.permits(each));
        brief.incumbent = old.map(Record::configuration).or_else(nearest);
        brief.hints.extend(old.iter().flat_map(|old| old.timings()).map(|(finalist, _)| finalist));
        brief.hints.extend(internal::starting_points(self.cache(), &job.query));
        // A bucketed query answers other work items than the space's own.
        let query = job.query.clone();
        brief.rule_out(move |configuration| {
            (!query.accepts(configuration.workgroup_size)).then(|| Brief::DOES_NOT_DIVIDE.into())
        });
        brief
    }

    /// The record that answers `job` with no more measuring.
    pub(crate) fn trusted_record<R: Executor>(&self, job: &Job<R>) -> Option<Arc<Record>> {
        if self.options.force {
            return None;
        }
        self.with_demands(job, |demands| {
            let record = internal::find(self.cache(), &job.query, demands)?;
            record.objections(&job.query, demands).next().is_none().then_some(record)
        })
    }

    /// What keeps the job's GPU from its usual speed.
    pub(crate) fn disturbances<R: Executor>(
        &self,
        job: &Job<R>,
        moment: Moment,
    ) -> Vec<Disturbance> {
        let target = job.query.target();
        if target.is_software() {
            return Vec::new();
        }
        self.environment.disturbances(target, moment)
    }

    /// Withholds a record that a check of `query` contradicts, and tells the user.
    pub(crate) fn refute(&self, record: &Record, query: &Query) {
        let subject = format!("the record whose winner is {}", record.configuration());
        match internal::refute(self.cache(), record, query) {
            Ok(()) => {
                log::warn!("{subject} fails these checks, and is refuted until a tuning passes")
            }
            Err(error) => log::warn!("{subject} fails these checks, but cannot be marked: {error}"),
        }
    }

    /// Keeps another problem's winner, which is wrong at that of `query`, to its own problems.
    fn exclude(&self, traveller: &Configuration, query: &Query) {
        match internal::exclude_traveller(self.cache(), query, traveller) {
            Ok(true) => log::warn!(
                "{traveller} is wrong here, and now serves only the problems that it won; \
                 tune this problem to compare the winners again"
            ),
            Ok(false) => {}
            Err(error) => log::warn!("{traveller} is wrong here, but cannot be marked: {error}"),
        }
    }

    fn wait_for_turn<R: Executor>(&self, job: &Job<R>) -> Option<Turn> {
        let start = Instant::now();
        loop {
            let turn = internal::try_turn(self.cache(), job.query.target(), job.ordinal);
            if turn.is_some() || start.elapsed() >= TURN_PATIENCE {
                return turn;
            }
            std::thread::sleep(SLEEP_WHILE_WAITING);
        }
    }

    fn with_demands<R: Executor, T>(&self, job: &Job<R>, look: impl FnOnce(&Demands) -> T) -> T {
        let permits = |configuration: &_| job.permits(configuration);
        let Options { budget, evaluations, .. } = self.options;
        let search = self.options.insists_on_strategy.then(|| self.options.search());
        let mut demands = Demands::default();
        demands.search = search.as_deref();
        demands.verified = job.verifies();
        demands.permits = Some(&permits);
        let mut effort = Effort::new(budget, evaluations, self.environment.date());
        effort.timeout = job.brief.timeout;
        demands.effort = Some(effort);
        look(&demands)
    }

    fn borrowed(&self) -> Tuner<&TunerCache> {
        Tuner { cache: self.cache(), options: self.options, environment: self.environment.clone() }
    }
}
