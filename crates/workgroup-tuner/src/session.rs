use std::sync::Arc;
use std::time::{Duration, Instant};

use tuner_cache::{Answer, Record, Turn, WorkgroupSize};

use crate::search::Search;
use crate::{Job, Outcome, Provenance, TuneError, Tuner, candidates};

/// After this long, the process that has the turn is taken to be stopped, and tuning goes ahead.
const TURN_PATIENCE: Duration = Duration::from_secs(300);
/// How often a long search stores its leader, so that killing it does not lose everything.
const CHECKPOINT_EVERY: Duration = Duration::from_secs(10);

/// Tuning in steps, from [`Tuner::start`].
///
/// ```no_run
/// # use std::time::Duration;
/// # use workgroup_tuner::{cache::*, *};
/// # fn frame(_: WorkgroupSize) {}
/// # fn run(cache: &TunerCache, job: Job, default: WorkgroupSize) -> Result<(), TuneError> {
/// let mut session = Tuner::new(cache).start(job);
/// while session.step(Duration::from_millis(2))?.is_none() {
///     frame(session.answer(default).size);
/// }
/// # Ok(()) }
/// ```
///
/// Dropping it cancels it. [`Self::cancel`] also keeps what was learned.
#[derive(Debug)]
#[must_use]
pub struct Session<'a> {
    tuner: Tuner<'a>,
    job: Job<'a>,
    stage: Stage,
    spent: Duration,
}

#[derive(Debug)]
enum Stage {
    Waiting {
        since: Option<Instant>,
    },
    /// The cache has missed, and the turn is ours or was given up on.
    SettingUp {
        old: Option<Arc<Record>>,
        turn: Option<Turn>,
    },
    Searching(Box<Searching>),
    Over(Result<Outcome, TuneError>),
}

#[derive(Debug)]
struct Searching {
    search: Search,
    from: Provenance,
    next_checkpoint: Duration,
    _turn: Option<Turn>,
}

/// How far a [`Session`] has come.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Progress {
    /// Whether another thread or process has the turn on this device.
    pub is_waiting: bool,
    /// Whether the cache has missed, and the kernel is being built or timed.
    pub is_measuring: bool,
    /// How many sizes there are. 0 until the runner is set up, and after the last step.
    pub candidates: usize,
    /// How many of them have had their first launch, or are ruled out.
    pub tried: usize,
    /// How many are still being timed.
    pub contenders: usize,
    /// The size that the next step launches first. `None` if it launches none, or the driver's
    /// choice.
    pub next: Option<WorkgroupSize>,
}

impl<'a> Session<'a> {
    /// How long to sleep between steps while [`Progress::is_waiting`], if there is nothing else to
    /// do.
    pub const WAIT_BETWEEN_STEPS: Duration = Duration::from_millis(20);

    pub(crate) fn new(tuner: Tuner<'a>, job: Job<'a>) -> Self {
        Self { tuner, job, stage: Stage::Waiting { since: None }, spent: Duration::ZERO }
    }

    /// Works for about `time`, and returns the outcome once there is one.
    ///
    /// Every step does something, and one build or sample is never split, so a step can overrun by
    /// that much. It returns at once while another process has the turn.
    ///
    /// # Errors
    ///
    /// As for [`Tuner::tune`]. Later steps return the same outcome or error.
    pub fn step(&mut self, time: Duration) -> Result<Option<Outcome>, TuneError> {
        let start = Instant::now();
        loop {
            self.advance();
            match &self.stage {
                Stage::Over(result) => return result.clone().map(Some),
                Stage::SettingUp { .. } | Stage::Searching(_) if start.elapsed() < time => {}
                _ => return Ok(None),
            }
        }
    }

    /// The size to use meanwhile: [`TunerCache::answer`](tuner_cache::TunerCache::answer) for this
    /// job.
    pub fn answer(&self, default: WorkgroupSize) -> Answer {
        self.tuner.cache.answer(&self.job.query, default)
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        match &self.stage {
            Stage::Waiting { since } => {
                Progress { is_waiting: since.is_some(), ..Progress::default() }
            }
            Stage::Searching(searching) => {
                let [untried, contenders, candidates] = searching.search.counts();
                Progress {
                    is_waiting: false,
                    is_measuring: true,
                    candidates,
                    tried: candidates - untried,
                    contenders,
                    next: searching.search.next(),
                }
            }
            Stage::SettingUp { .. } => Progress { is_measuring: true, ..Progress::default() },
            Stage::Over(_) => Progress::default(),
        }
    }

    /// Stops, and stores the leader so far as provisional. `None` if no size has worked yet.
    pub fn cancel(self) -> Option<Outcome> {
        match &self.stage {
            Stage::Waiting { .. } | Stage::SettingUp { .. } => None,
            Stage::Searching(searching) => self.store(searching, self.spent).ok(),
            Stage::Over(result) => result.clone().ok(),
        }
    }

    fn advance(&mut self) {
        let stage = std::mem::replace(&mut self.stage, Stage::Waiting { since: None });
        self.stage = match stage {
            Stage::Waiting { since } => self.look_up(since),
            Stage::SettingUp { old, turn } => self.set_up(old.as_deref(), turn),
            Stage::Searching(searching) => self.search(searching),
            over @ Stage::Over(_) => over,
        };
    }

    fn look_up(&self, waiting_since: Option<Instant>) -> Stage {
        let Self { tuner, job, .. } = self;
        let trusted = |record: Option<&Record>| {
            record
                .filter(|record| tuner.trusts(record, job))
                .map(|record| Stage::Over(Ok(Outcome::of_record(record))))
        };
        if let Some(over) = trusted(tuner.cache.get(&job.query).as_deref()) {
            return over;
        }
        let turn = tuner.cache.try_turn(job.query.target());
        let since = waiting_since.unwrap_or_else(Instant::now);
        if turn.is_none() && since.elapsed() < TURN_PATIENCE {
            return Stage::Waiting { since: Some(since) };
        }
        // Whoever had the turn may have tuned this very job.
        let old = tuner.cache.reload(&job.query);
        trusted(old.as_deref()).unwrap_or(Stage::SettingUp { old, turn })
    }

    fn set_up(&mut self, old: Option<&Record>, turn: Option<Turn>) -> Stage {
        let Self { tuner, job, .. } = self;
        let setup = match job.runner.set_up() {
            Ok(setup) => setup,
            Err(cause) => {
                return Stage::Over(Err(TuneError::Setup(format!("{}: {cause}", job.subject))));
            }
        };
        let earlier = old.iter().flat_map(|old| {
            [old.workgroup_size].into_iter().chain(old.finalists.iter().map(|f| f.size))
        });
        let hints: Vec<_> =
            earlier.chain(tuner.cache.hints(&job.query).iter().map(|hint| hint.size)).collect();
        Stage::Searching(Box::new(Searching {
            search: Search::new(job, &setup, candidates::list(job, &setup, &hints), tuner.budget),
            from: if old.is_some() && !tuner.is_forced {
                Provenance::Rechecked
            } else {
                Provenance::Measured
            },
            next_checkpoint: CHECKPOINT_EVERY,
            _turn: turn,
        }))
    }

    fn search(&mut self, mut searching: Box<Searching>) -> Stage {
        let is_out_of_time = self.spent >= self.tuner.budget && searching.search.winner().is_some();
        if searching.search.is_finished || is_out_of_time {
            return Stage::Over(self.store(&searching, self.tuner.budget));
        }
        // A checkpoint must not take the place of a finished record.
        if self.spent >= searching.next_checkpoint
            && searching.from == Provenance::Measured
            && !self.tuner.is_forced
        {
            searching.next_checkpoint = self.spent + CHECKPOINT_EVERY;
            let _ = self.store(&searching, Duration::ZERO);
        }
        let start = Instant::now();
        searching.search.advance(&mut self.job);
        self.spent += start.elapsed();
        Stage::Searching(searching)
    }

    /// `budget` is what a later tuner must exceed to try again.
    fn store(&self, searching: &Searching, budget: Duration) -> Result<Outcome, TuneError> {
        let (mut record, outcome) = searching.search.result(&self.job)?;
        record.budget = record.provisional.then_some(budget);
        let not_saved = self.tuner.cache.insert(record).err().map(|error| error.to_string());
        Ok(Outcome { from: searching.from, not_saved, ..outcome })
    }
}
