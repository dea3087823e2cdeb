//! One tuning from its look-up to its record, in steps.

mod driver;
mod records;

use std::borrow::Borrow;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

pub(crate) use driver::perform;
use driver::{Milestone, SearchDriver, warn_of_no_journal};
use hwid_core::text::printable;
use tuner_cache::internal::{self, Turn};
use tuner_cache::{Choice, Configuration, Miss, Origin, Record, TunerCache};
use tuner_engine::Search;

use crate::tuner::{SLEEP_WHILE_WAITING, TURN_PATIENCE};
use crate::{
    Disturbance, Error, ErrorKind, Executor, Job, Moment, Outcome, Phase, Progress, Provenance,
    Tuner,
};

/// How often a search with no journal stores its leader, so that killing it does not lose it all.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(10);

/// Tuning in steps, from [`Tuner::start`]. A step can take as long as a build, so an application
/// that draws frames is better served by [`Tuner::tune_in_background`].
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
    Searching(Box<SearchDriver>),
    Over(Box<Result<Outcome, Error>>),
}

impl<R: Executor, C: Borrow<TunerCache>> Session<R, C> {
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
                Stage::Searching(_) if has_time => {}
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
        let mut choice = self
            .stored_choice()
            .unwrap_or_else(|reason| Choice::of_default(&self.job.query, default.clone(), reason));
        if let Some(record) = &self.unshared {
            (choice.configuration, choice.groups) = (record.configuration(), record.groups);
            (choice.origin, choice.reason) = (Origin::Cache, None);
        }
        self.with_groups(choice)
    }

    fn with_groups(&self, mut choice: Choice) -> Choice {
        let space = self.job.space();
        if choice.groups.is_none() && space.dimensions() > 0 {
            choice.groups = space.dispatch(&choice.configuration).ok().map(|each| each.groups);
        }
        choice
    }

    fn stored_choice(&self) -> Result<Choice, Miss> {
        self.tuner.cache().look_up(&self.job.query, |configuration| self.job.permits(configuration))
    }

    /// The choice and the outcome, if a record answers the job with no search.
    pub(crate) fn stored_answer(&self) -> Option<(Choice, Outcome)> {
        let record = self.tuner.trusted_record(&self.job)?;
        Some((self.with_groups(self.stored_choice().ok()?), Outcome::of_record(&record)))
    }

    /// What to use until the search ends. It is no default that has failed at another problem.
    pub(crate) fn first_choice(&self, default: &Configuration) -> Result<Choice, Error> {
        let choice = self.choice(default);
        let failed = tuner_cache::internal::failed_anywhere(self.tuner.cache(), &self.job.query);
        let is_default = |each: &Configuration| {
            each == default || (each.params == default.params && !self.job.space().searches_size())
        };
        if choice.origin == Origin::Default && failed.iter().any(is_default) {
            let cause = format!("its default {default} has failed at another problem");
            return Err(Error::new(ErrorKind::Space, &self.job.brief.subject, cause));
        }
        Ok(choice)
    }

    /// The configuration that the search has to beat.
    pub(crate) fn default_configuration(&self) -> Result<Configuration, Error> {
        let (job, space) = (&self.job, self.job.space());
        let has_no_size = || {
            let cause =
                "its size is searched and it has no default, so there is none to use meanwhile";
            Error::new(ErrorKind::Space, &job.brief.subject, cause)
        };
        if space.searches_size() && space.default_size().or(space.preferred_size()).is_none() {
            return Err(has_no_size());
        }
        // The engine lists the whole space to find it, which a first frame should not wait for.
        match space.first_default() {
            Ok(default) if job.permits(&default) => Ok(default),
            _ => Search::default_of(self.tuner.brief(job, None))?.ok_or_else(has_no_size),
        }
    }

    /// The job that is being tuned.
    pub fn job(&self) -> &Job<R> {
        &self.job
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let phase = match &self.stage {
            Stage::Searching(driver) => return driver.search.progress(),
            Stage::LookingUp => Phase::LookingUp,
            Stage::Waiting(_) => Phase::Waiting,
            Stage::Over(_) => Phase::Over,
        };
        let mut progress = Progress::default();
        progress.phase = phase;
        progress
    }

    /// Stops, and stores a provisional record. Its winner is the default unless the final race has
    /// already shown a gain. The result is `None` if no configuration has worked yet.
    pub fn cancel(mut self) -> Option<Outcome> {
        match std::mem::replace(&mut self.stage, Stage::LookingUp) {
            Stage::Searching(mut driver) => {
                let spent = driver.search.spent();
                self.store_so_far(&mut driver, spent)
            }
            Stage::Over(result) => result.ok(),
            _ => None,
        }
    }

    fn advance(&mut self) {
        let next = match std::mem::replace(&mut self.stage, Stage::LookingUp) {
            Stage::LookingUp => self.look_up(self.tuner.environment.elapsed()),
            Stage::Waiting(since) => self.look_up(since),
            Stage::Searching(driver) => self.search(driver),
            over @ Stage::Over(_) => Ok(over),
        };
        self.stage = next.unwrap_or_else(|error| Stage::Over(Box::new(Err(error))));
        if let Stage::Over(_) = self.stage {
            self.turn = None;
        }
    }

    fn look_up(&mut self, waiting_since: Duration) -> Result<Stage, Error> {
        let Self { tuner, job, .. } = self;
        let over = |outcome| Ok(Stage::Over(Box::new(Ok(outcome))));
        if let Some(record) = tuner.trusted_record(job) {
            return over(Outcome::of_record(&record));
        }
        job.check_names()?;
        if !job.may_replace_default() {
            return over(self.keep_default()?);
        }
        self.turn = internal::try_turn(tuner.cache(), job.query.target(), job.ordinal);
        let waited = tuner.environment.elapsed().saturating_sub(waiting_since);
        if self.turn.is_none() && waited < TURN_PATIENCE {
            return Ok(Stage::Waiting(waiting_since));
        }
        // Whoever had the turn may have tuned this very job.
        self.old = internal::reload(tuner.cache(), &job.query);
        if let Some(record) = tuner.trusted_record(job) {
            return over(Outcome::of_record(&record));
        }
        let search = Search::new(tuner.brief(job, self.old.as_deref()))?;
        self.disturbances = tuner.disturbances(job, Moment::BeforeSearch);
        let is_cpu = job.query.target().is_software();
        Ok(Stage::Searching(Box::new(SearchDriver::new(search, tuner.environment.clone(), is_cpu))))
    }

    /// The outcome of a job that has not said how it is checked. A record of it would stand in for the
    /// search that the job gets once it has said so.
    fn keep_default(&self) -> Result<Outcome, Error> {
        let subject = &self.job.brief.subject;
        let cause = "its runner has no check, so nothing shows that a faster configuration is right; \
                     give it one, or make the job `unverified`";
        let Some(default) = Search::default_of(self.tuner.brief(&self.job, None))? else {
            return Err(Error::new(ErrorKind::Setup, subject, cause));
        };
        log::warn!("{} keeps its default: {cause}", printable(subject));
        let mut outcome = Outcome::new(default.clone(), Provenance::Default);
        outcome.notes.push(format!("the default stays: {cause}"));
        outcome.default = Some(default);
        Ok(outcome)
    }

    fn search(&mut self, mut driver: Box<SearchDriver>) -> Result<Stage, Error> {
        // A checkpoint must not take the place of a finished record.
        let spent = driver.search.spent();
        if spent >= self.next_checkpoint && self.old.is_none() && !driver.has_journal() {
            self.next_checkpoint = spent + CHECKPOINT_EVERY;
            self.store_so_far(&mut driver, Duration::ZERO);
        }
        match driver.do_next_task(&mut self.job.runner) {
            Milestone::None => {}
            Milestone::SetUp => self.resume(&mut driver),
            // The search may never end, so a wrong winner is taken out of use as soon as it is found.
            Milestone::WrongResult => self.refute_wrong_answers(&driver.search),
            Milestone::Stopped => return Ok(Stage::Over(Box::new(self.conclude(&mut driver)))),
        }
        Ok(Stage::Searching(driver))
    }

    /// The journal is opened only once setting up has worked, because opening may empty it.
    fn resume(&mut self, driver: &mut SearchDriver) {
        for disturbance in self.disturbances.drain(..) {
            driver.search.disturb(disturbance);
        }
        let (options, job) = (&self.tuner.options, &self.job);
        let mut entries = Vec::new();
        if options.journal {
            match internal::open_journal(self.tuner.cache(), &job.query, job.conditions) {
                Ok(Some((journal, found))) => {
                    driver.keep_journal(journal);
                    entries = found;
                }
                Ok(None) => {}
                Err(error) => warn_of_no_journal(&error),
            }
        }
        if options.force {
            driver.clear_journal();
            entries.clear();
        }
        // If the journal's trials used up the evaluations, another space or strategy would get none.
        let is_of_another_search = |old: &Record| {
            old.space != Some(job.space().digest())
                || (options.insists_on_strategy && old.search != Some(options.search()))
        };
        driver.search.resume(entries, !self.old.as_deref().is_some_and(is_of_another_search));
        driver.write_journal();
    }

    fn conclude(&mut self, driver: &mut SearchDriver) -> Result<Outcome, Error> {
        if driver.search.phase() == Phase::Over {
            return driver.search.outcome().inspect_err(|error| self.refute_after_failure(error));
        }
        for disturbance in self.tuner.disturbances(&self.job, Moment::AfterSearch) {
            driver.search.disturb(disturbance);
        }
        driver.report_load();
        self.refute_wrong_answers(&driver.search);
        if driver.search.distrusts_standard() {
            self.refute_those_verified_alike();
        }
        // If nothing worked, the cause may lie outside the kernel, so the next search starts afresh.
        let mut outcome = driver.search.outcome().inspect_err(|_| driver.clear_journal())?;
        self.review_records(&driver.search, &outcome);
        let record = self.record_of(&driver.search, &outcome);
        self.unshared = record.target().is_anonymous().then(|| record.clone().into());
        self.store(record, &mut outcome, self.tuner.options.budget);
        driver.search.note_reported_times(&outcome);
        driver.write_journal();
        Ok(outcome)
    }

    /// `None` if no configuration has worked yet.
    fn store_so_far(&self, driver: &mut SearchDriver, budget: Duration) -> Option<Outcome> {
        driver.report_load();
        let mut outcome = driver.search.outcome().ok()?;
        self.store(self.record_of(&driver.search, &outcome), &mut outcome, budget);
        Some(outcome)
    }
}

impl<R, C> fmt::Debug for Session<R, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("job", &self.job).finish_non_exhaustive()
    }
}
