use std::time::Duration;

use gpu_tuner::Phase;
use tuner_cache::{Answer, TunerCache, WorkgroupSize};

use crate::adapter::Filtered;
use crate::{Outcome, TuneError};

/// Tuning in steps, from [`Tuner::start`](crate::Tuner::start).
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
    engine: gpu_tuner::Session<Filtered<'a>, &'a TunerCache>,
    cache: &'a TunerCache,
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

    pub(crate) fn new(
        engine: gpu_tuner::Session<Filtered<'a>, &'a TunerCache>,
        cache: &'a TunerCache,
    ) -> Self {
        Self { engine, cache }
    }

    /// Works for about `time`, and returns the outcome once there is one.
    ///
    /// Every step does something, and one build or sample is never split, so a step can overrun by
    /// that much. It returns at once while another process has the turn.
    ///
    /// # Errors
    ///
    /// As for [`Tuner::tune`](crate::Tuner::tune). Later steps return the same outcome or error.
    pub fn step(&mut self, time: Duration) -> Result<Option<Outcome>, TuneError> {
        let outcome = self.engine.step(time).map_err(TuneError::of_engine)?;
        Ok(outcome.map(|outcome| Outcome::of_engine(outcome, self.engine.job().query())))
    }

    /// The size to use meanwhile: [`TunerCache::answer`] for this job, except that it passes over a
    /// record or hint that the job's candidates or filter rule out.
    pub fn answer(&self, default: WorkgroupSize) -> Answer {
        let job = self.engine.job();
        self.cache.answer_where(job.query(), default, &|size| job.permits(&size.into()))
    }

    /// How far it has come.
    pub fn progress(&self) -> Progress {
        let progress = self.engine.progress();
        Progress {
            is_waiting: progress.phase == Phase::Waiting,
            is_measuring: matches!(
                progress.phase,
                Phase::SettingUp | Phase::Exploring | Phase::Racing
            ),
            candidates: progress.configurations,
            tried: progress.tried,
            contenders: progress.contenders,
            next: progress.next.map(|next| next.workgroup_size),
        }
    }

    /// Stops, and stores the leader so far as provisional. The default leads until another size has
    /// shown a gain over it. `None` if no size has worked yet.
    pub fn cancel(self) -> Option<Outcome> {
        let query = self.engine.job().query().clone();
        Some(Outcome::of_engine(self.engine.cancel()?, &query))
    }
}
