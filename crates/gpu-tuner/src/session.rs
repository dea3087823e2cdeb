use std::borrow::Borrow;
use std::error::Error as _;
use std::fmt;
use std::sync::Arc;
use std::time::Duration;

use tuner_cache::{Choice, Configuration, Query, Record, SearchEnd, TunerCache, Turn};

use crate::search::{Preparation, Search};
use crate::tuner::{SLEEP_WHILE_WAITING, TURN_PATIENCE};
use crate::{
    Disturbance, Error, Failure, Job, Moment, Outcome, Phase, Progress, Provenance, Runner, Tuner,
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
    pub fn choice(&self, default: &Configuration) -> Choice {
        let permits = |configuration: &Configuration| self.job.permits(configuration);
        self.tuner.cache().choose_where(&self.job.query, default, &permits)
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
            Stage::Searching(search) => self.store(search, search.spent()).ok(),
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
        let answered = |record: &Record| {
            tuner.cache().make_current(&job.query, record);
            Stage::Over(Box::new(Ok(Outcome::of_record(record))))
        };
        if let Some(record) = tuner.trusted_record(job) {
            return answered(&record);
        }
        self.turn = tuner.cache().try_nth_turn(job.query.target(), job.ordinal);
        let waited = tuner.environment.elapsed().saturating_sub(waiting_since);
        if self.turn.is_none() && waited < TURN_PATIENCE {
            return Stage::Waiting(waiting_since);
        }
        // Whoever had the turn may have tuned this very job.
        self.old = tuner.cache().reload(&job.query);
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
        let plan = preparation.plan(&self.job, setup, self.old.as_deref(), self.tuner.cache())?;
        let mut search = Search::new(plan, &self.job, &self.tuner);
        search.add_disturbances(std::mem::take(&mut self.disturbances));
        Ok(Stage::Searching(Box::new(search)))
    }

    fn search(&mut self, mut search: Box<Search>) -> Result<Stage, Error> {
        if search.is_over() {
            return Ok(Stage::Over(Box::new(self.conclude(&mut search))));
        }
        // A checkpoint must not take the place of a finished record.
        if search.spent() >= self.next_checkpoint && self.old.is_none() && !search.has_journal() {
            self.next_checkpoint = search.spent() + CHECKPOINT_EVERY;
            let _ = self.store(&search, Duration::ZERO);
        }
        // The search may never end, so a wrong winner is taken out of use as soon as it is found.
        if search.advance(&mut self.job)?.is_some_and(|failure| failure.is_wrong_result()) {
            self.refute(|record| has_wrong_answer(record, &self.job.query, &search));
        }
        Ok(Stage::Searching(search))
    }

    fn conclude(&mut self, search: &mut Search) -> Result<Outcome, Error> {
        self.job.runner.build_ahead(&[]);
        search.add_disturbances(self.tuner.disturbances(&self.job, Moment::AfterSearch));
        self.refute(|record| has_wrong_answer(record, &self.job.query, search));
        if search.distrusts_standard() {
            self.refute(|record| record.was_verified_as(&self.job.query));
        }
        let result = self.store(search, self.tuner.options.budget);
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

    /// Refutes each record under this job's key that `is_wrong`, in the cache and in the bundle.
    fn refute(&self, is_wrong: impl Fn(&Record) -> bool) {
        let cache = self.tuner.cache();
        for record in cache.get_all(&self.job.query).iter().filter(|record| is_wrong(record)) {
            self.tuner.refute(record);
        }
    }

    /// `budget` is what a later tuner must exceed to try again.
    fn store(&self, search: &Search, budget: Duration) -> Result<Outcome, Error> {
        let (mut record, outcome) = search.result(&self.job)?;
        let ran_out = record.coverage.is_some_and(|coverage| coverage.end == SearchEnd::Budget);
        record.budget = (record.provisional || ran_out).then_some(budget);
        let not_saved = self.tuner.cache().insert(record).err().map(|error| error.to_string());
        let is_recheck = self.old.is_some() && !self.tuner.options.force;
        let from = if is_recheck { Provenance::Rechecked } else { Provenance::Measured };
        Ok(Outcome { from, not_saved, ..outcome })
    }
}

/// A finalist is an answer too, for a caller whose limits the winner is past. But one that is wrong
/// only for other data must not cost the record, or two users would undo each other for ever.
fn has_wrong_answer(record: &Record, query: &Query, search: &Search) -> bool {
    let has_wrong_finalist = || record.timings().any(|(each, _)| search.has_shown_wrong(&each));
    search.has_shown_wrong(&record.configuration())
        || (record.checks == query.checks() && has_wrong_finalist())
}

impl<R, C> fmt::Debug for Session<R, C> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Session").field("job", &self.job).finish_non_exhaustive()
    }
}
