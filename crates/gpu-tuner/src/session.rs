use std::borrow::Borrow;
use std::error::Error as _;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use hwid_core::text::printable;
use tuner_cache::internal::{self, Turn};
use tuner_cache::{Choice, Configuration, Origin, Record, SearchEnd, TunerCache};

use crate::search::{Preparation, Search};
use crate::tuner::{SLEEP_WHILE_WAITING, TURN_PATIENCE};
use crate::{
    Disturbance, Error, ErrorKind, Failure, Job, Moment, Outcome, Phase, Progress, Provenance,
    Runner, Status, Trial, Tuner,
};

/// How often a search with no journal stores its leader, so that killing it does not lose it all.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(10);

/// Tuning in steps, from [`Tuner::start`].
///
/// It is `Send` if its runner is. With an `Arc` of the cache it borrows nothing, so it can sit in
/// an application's struct beside that cache:
///
/// ```
/// use std::{sync::Arc, time::Duration};
/// use gpu_tuner::{Configuration, Runner, Session, TunerCache};
///
/// struct App {
///     cache: Arc<TunerCache>,
///     tuning: Session<Box<dyn Runner + Send>, Arc<TunerCache>>,
///     default: Configuration,
/// }
///
/// impl App {
///     /// Tunes a little, and returns what this frame should use.
///     fn before_frame(&mut self) -> Configuration {
///         let _ = self.tuning.step(Duration::from_millis(2));
///         self.tuning.choice(&self.default).configuration
///     }
/// }
/// ```
///
/// Dropping it cancels it, and leaves its trials in the journal. [`Self::cancel`] also stores a
/// record.
#[must_use]
pub struct Session<R, C = TunerCache> {
    tuner: Tuner<C>,
    job: Job<R>,
    stage: Stage,
    /// The record that is being replaced.
    old: Option<Arc<Record>>,
    /// The finished record of an anonymous device, which no cache keeps.
    unshared: Option<Box<Record>>,
    turn: Option<Turn>,
    next_checkpoint: Duration,
    /// What the environment saw before the search.
    disturbances: Vec<Disturbance>,
}

#[derive(Debug)]
enum Stage {
    LookingUp,
    /// Another process has had the turn since this reading of the environment's clock.
    Waiting(Duration),
    SettingUp(Option<Box<Preparation>>),
    Searching(Box<Search>),
    Over(Box<Result<Outcome, Error>>),
}

impl<R: Runner, C: Borrow<TunerCache>> Session<R, C> {
    pub(crate) fn new(tuner: Tuner<C>, job: Job<R>) -> Self {
        let stage = Stage::LookingUp;
        Self {
            tuner,
            job,
            stage,
            old: None,
            unshared: None,
            turn: None,
            next_checkpoint: CHECKPOINT_EVERY,
            disturbances: Vec::new(),
        }
    }

    /// Works for about `time`, and returns the outcome once there is one.
    ///
    /// Every step does something, and one build or sample is never split, so a step can overrun by
    /// that much. It returns at once while another process has the turn.
    ///
    /// # Errors
    ///
    /// As for [`Tuner::tune`]. Later steps return the same outcome or error.
    pub fn step(&mut self, time: Duration) -> Result<Option<Outcome>, Error> {
        let start = self.tuner.environment.elapsed();
        loop {
            self.advance();
            let has_time = self.tuner.environment.elapsed().saturating_sub(start) < time;
            match &self.stage {
                Stage::Over(result) => return (**result).clone().map(Some),
                Stage::SettingUp(_) | Stage::Searching(_) if has_time => {}
                _ => return Ok(None),
            }
        }
    }

    /// Works until there is an outcome, and shows `report` the progress before each build and
    /// sample.
    ///
    /// # Errors
    ///
    /// As for [`Tuner::tune`].
    pub fn finish(&mut self, mut report: impl FnMut(&Progress)) -> Result<Outcome, Error> {
        loop {
            let progress = self.progress();
            report(&progress);
            if progress.phase == Phase::Waiting {
                std::thread::sleep(SLEEP_WHILE_WAITING);
            }
            if let Some(outcome) = self.step(Duration::ZERO)? {
                return Ok(outcome);
            }
        }
    }

    /// The configuration to use meanwhile, and afterwards. It is what [`TunerCache::choose`] gives,
    /// except that it passes over a record or hint that this job could not have chosen.
    ///
    /// No cache answers an [anonymous](tuner_cache::Target::is_anonymous) device, so there it is
    /// this session's own winner once the search is over.
    pub fn choice(&self, default: &Configuration) -> Choice {
        let permits = |configuration: &Configuration| self.job.permits(configuration);
        let (cache, query) = (self.tuner.cache(), &self.job.query);
        let mut choice = cache
            .look_up(query, permits)
            .unwrap_or_else(|reason| Choice::of_default(query, default.clone(), reason));
        if let Some(record) = &self.unshared {
            (choice.configuration, choice.groups) = (record.configuration(), record.groups);
            (choice.origin, choice.reason) = (Origin::Cache, None);
        }
        choice
    }

    /// The job that is being tuned.
    pub fn job(&self) -> &Job<R> {
        &self.job
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let phase = match &self.stage {
            Stage::Searching(search) => return search.progress(),
            Stage::LookingUp => Phase::LookingUp,
            Stage::Waiting(_) => Phase::Waiting,
            Stage::SettingUp(_) => Phase::SettingUp,
            Stage::Over(_) => Phase::Over,
        };
        Progress { phase, ..Progress::default() }
    }

    /// Stops, and stores a provisional record. Its winner is the default unless the final race has
    /// already shown a gain. The result is `None` if no configuration has worked yet.
    pub fn cancel(self) -> Option<Outcome> {
        match &self.stage {
            Stage::Searching(search) => self.store_so_far(search, search.spent()),
            Stage::Over(result) => (**result).clone().ok(),
            _ => None,
        }
    }

    fn advance(&mut self) {
        let next = match std::mem::replace(&mut self.stage, Stage::LookingUp) {
            Stage::LookingUp => Ok(self.look_up(self.tuner.environment.elapsed())),
            Stage::Waiting(since) => Ok(self.look_up(since)),
            Stage::SettingUp(preparation) => self.set_up(preparation),
            Stage::Searching(search) => self.search(search),
            over @ Stage::Over(_) => Ok(over),
        };
        self.stage = next.unwrap_or_else(|error| Stage::Over(Box::new(Err(error))));
        if let Stage::Over(_) = self.stage {
            self.turn = None;
        }
    }

    fn look_up(&mut self, waiting_since: Duration) -> Stage {
        let Self { tuner, job, .. } = self;
        let answered = |record: &Record| Stage::Over(Box::new(Ok(Outcome::of_record(record))));
        if let Some(record) = tuner.trusted_record(job) {
            return answered(&record);
        }
        if !job.may_replace_default() {
            return Stage::Over(Box::new(keep_default(job)));
        }
        self.turn = internal::try_turn(tuner.cache(), job.query.target(), job.ordinal);
        let waited = tuner.environment.elapsed().saturating_sub(waiting_since);
        if self.turn.is_none() && waited < TURN_PATIENCE {
            return Stage::Waiting(waiting_since);
        }
        // Whoever had the turn may have tuned this very job.
        self.old = internal::reload(tuner.cache(), &job.query);
        match tuner.trusted_record(job) {
            Some(record) => answered(&record),
            None => Stage::SettingUp(None),
        }
    }

    fn set_up(&mut self, preparation: Option<Box<Preparation>>) -> Result<Stage, Error> {
        let mut preparation = match preparation {
            Some(preparation) => preparation,
            None => {
                let preparation = Preparation::new(&self.job)?;
                self.disturbances = self.tuner.disturbances(&self.job, Moment::BeforeSearch);
                Box::new(preparation)
            }
        };
        let result = preparation.set_up(&mut self.job);
        let Some(setup) = result.inspect_err(|error| self.refute_after_failed_set_up(error))?
        else {
            return Ok(Stage::SettingUp(Some(preparation)));
        };
        let mut plan =
            preparation.plan(&self.job, setup, self.old.as_deref(), self.tuner.cache())?;
        // If the journal's trials used up the evaluations, another strategy would get none.
        plan.restarts_count |= self.replaces_another_search();
        let mut search = Search::new(plan, &self.job, &self.tuner);
        search.add_disturbances(std::mem::take(&mut self.disturbances));
        Ok(Stage::Searching(Box::new(search)))
    }

    fn replaces_another_search(&self) -> bool {
        let options = &self.tuner.options;
        options.insists_on_strategy
            && self.old.as_ref().is_some_and(|old| old.search != Some(options.search()))
    }

    fn search(&mut self, mut search: Box<Search>) -> Result<Stage, Error> {
        if search.is_over() {
            return Ok(Stage::Over(Box::new(self.conclude(&mut search))));
        }
        // A checkpoint must not take the place of a finished record.
        if search.spent() >= self.next_checkpoint && self.old.is_none() && !search.has_journal() {
            self.next_checkpoint = search.spent() + CHECKPOINT_EVERY;
            self.store_so_far(&search, Duration::ZERO);
        }
        // The search may never end, so a wrong winner is taken out of use as soon as it is found.
        if search.advance(&mut self.job)?.is_some_and(|failure| failure.is_wrong_result()) {
            self.refute(|record| has_wrong_answer(record, &search));
        }
        Ok(Stage::Searching(search))
    }

    fn conclude(&mut self, search: &mut Search) -> Result<Outcome, Error> {
        self.job.runner.build_ahead(&[]);
        search.add_disturbances(self.tuner.disturbances(&self.job, Moment::AfterSearch));
        self.refute(|record| has_wrong_answer(record, search));
        if search.distrusts_standard() {
            self.refute(|record| record.was_verified_as(&self.job.query));
        }
        let result = search.result(&self.job).map(|(record, outcome)| {
            self.review_records(search, &outcome);
            self.unshared = record.target().is_anonymous().then(|| record.clone().into());
            self.store(record, outcome, self.tuner.options.budget)
        });
        match &result {
            Ok(outcome) => search.note_reported_times(&outcome.trials),
            Err(_) => search.discard_journal(),
        }
        result
    }

    fn refute_after_failed_set_up(&self, error: &Error) {
        match error.source().and_then(|source| source.downcast_ref::<Failure>()) {
            // The winner was the default, or was right only in that it matched the default.
            Some(failure) if failure.is_wrong_result() => self.refute(|_| true),
            Some(Failure::ProvesNothing(_)) => {
                self.refute(|record| record.was_verified_as(&self.job.query));
            }
            _ => {}
        }
    }

    /// The records that may be this job's, in the cache and in the bundle. Those of other inputs
    /// are none of its business.
    fn records(&self) -> impl Iterator<Item = Arc<Record>> {
        let all = internal::all_records(self.tuner.cache(), &self.job.query).into_iter();
        all.filter(|record| record.may_be_for(&self.job.query))
    }

    fn refute(&self, is_wrong: impl Fn(&Record) -> bool) {
        let query = &self.job.query;
        for record in self.records() {
            if !record.is_withheld_from(query) && is_wrong(&record) {
                self.tuner.refute(&record, query);
            }
        }
    }

    /// Passes the verdict of a finished search on to the earlier records, which may outrank its own.
    fn review_records(&self, search: &Search, outcome: &Outcome) {
        if !outcome.verified {
            // The reference that verified them has since been contradicted.
            let is_wrong = |trial: &Trial| trial.status == Status::WrongResult;
            if self.job.runner.verifies() && outcome.trials.iter().any(is_wrong) {
                self.refute(|record| record.was_verified_as(&self.job.query));
            }
            return;
        }
        for record in self.records().filter(|record| record.refuted) {
            let winner = record.configuration();
            let has_passed = |trial: &Trial| trial.verified && trial.configuration == winner;
            if outcome.trials.iter().any(has_passed)
                && !has_wrong_answer(&record, search)
                && let Err(error) = internal::reinstate(self.tuner.cache(), &record)
            {
                log::warn!("the record whose winner is {winner} passes, but stays marked: {error}");
            }
        }
    }

    /// `None` if no configuration has worked yet.
    fn store_so_far(&self, search: &Search, budget: Duration) -> Option<Outcome> {
        let (record, outcome) = search.result(&self.job).ok()?;
        Some(self.store(record, outcome, budget))
    }

    /// `budget` is what a later tuner must exceed to try again.
    fn store(&self, mut record: Record, mut outcome: Outcome, budget: Duration) -> Outcome {
        let ran_out = record.coverage.is_some_and(|coverage| coverage.end == SearchEnd::Budget);
        record.budget = (record.provisional || ran_out).then_some(budget);
        record.search = Some(self.tuner.options.search());
        record.restricted = self.job.space.has_restrictions();
        let cache = self.tuner.cache();
        outcome.not_saved = cache.insert(record).err().map(|error| error.to_string());
        if let Some(best) =
            internal::best_record(cache, &self.job.query).map(|best| best.configuration())
            && best != outcome.configuration
            && self.job.permits(&best)
        {
            outcome
                .notes
                .push(format!("an earlier record is more certain, so programs still get {best}"));
        }
        let is_recheck = self.old.is_some() && !self.tuner.options.force;
        outcome.from = if is_recheck { Provenance::Rechecked } else { Provenance::Measured };
        outcome
    }
}

/// The outcome of a job that has not said how it is checked. A record of it would stand in for the
/// search that the job gets once it has said so.
fn keep_default<R: Runner>(job: &Job<R>) -> Result<Outcome, Error> {
    let cause = "its runner has no check, so nothing shows that a faster configuration is right; \
                 give it one, or make the job `unverified`";
    let Some(default) = Preparation::new(job)?.into_default() else {
        return Err(Error::new(ErrorKind::Setup, &job.subject, cause));
    };
    log::warn!("{} keeps its default: {cause}", printable(&job.subject));
    let notes = vec![format!("the default stays: {cause}")];
    Ok(Outcome {
        notes,
        default: Some(default.clone()),
        ..Outcome::new(default, Provenance::Default)
    })
}

/// A finalist is an answer too, for a caller who cannot use the winner.
fn has_wrong_answer(record: &Record, search: &Search) -> bool {
    search.has_shown_wrong(&record.configuration())
        || record.timings().any(|(finalist, _)| search.has_shown_wrong(&finalist))
}

impl<R, C> fmt::Debug for Session<R, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("job", &self.job).finish_non_exhaustive()
    }
}
