use std::time::Duration;

use tuner_cache::{Record, TunerCache};

use crate::{Job, Outcome, Session, TuneError};

/// A noisy machine may have become quiet after this long.
const RETRY_PROVISIONAL_AFTER: Duration = Duration::from_secs(3600);

/// Tunes jobs, and remembers the answers in a cache.
///
/// A record is measured again if it is stale, or if it is provisional and either this tuner's
/// budget is larger than its own was or it is over an hour old.
#[derive(Clone, Copy, Debug)]
#[must_use]
pub struct Tuner<'a> {
    pub(crate) cache: &'a TunerCache,
    pub(crate) budget: Duration,
    pub(crate) is_forced: bool,
}

impl<'a> Tuner<'a> {
    /// The budget that a new tuner has. Most searches settle in a fraction of it.
    pub const DEFAULT_BUDGET: Duration = Duration::from_secs(30);

    /// A tuner that looks in `cache`, and stores there.
    pub fn new(cache: &'a TunerCache) -> Self {
        Self { cache, budget: Self::DEFAULT_BUDGET, is_forced: false }
    }

    /// The time that one search may take. It is overrun by at most one sample, and until one size
    /// has worked. Waiting for a turn, setting the runner up, and the time between steps do not count.
    pub fn budget(self, budget: Duration) -> Self {
        Self { budget, ..self }
    }

    /// Whether to measure even if there is a good record.
    pub fn force(self, is_forced: bool) -> Self {
        Self { is_forced, ..self }
    }

    /// Answers from the cache, or measures and stores. This blocks, also while another process
    /// tunes on the same kind of device with the same cache.
    ///
    /// A library cannot survive a kernel that hangs or crashes its driver. `hwid tune` can.
    ///
    /// # Errors
    ///
    /// If the runner cannot be set up, or no candidate works. The cache is then untouched. Failing
    /// to save is no error: see [`Outcome::not_saved`].
    pub fn tune(self, job: Job<'a>) -> Result<Outcome, TuneError> {
        let mut session = self.start(job);
        loop {
            if let Some(outcome) = session.step(Duration::MAX)? {
                return Ok(outcome);
            }
            std::thread::sleep(Session::WAIT_BETWEEN_STEPS);
        }
    }

    /// Prepares to tune in steps. Nothing is read or launched until the first.
    pub fn start(self, job: Job<'a>) -> Session<'a> {
        Session::new(self, job)
    }

    /// Whether tuning `job` would launch anything, as the cache stands.
    pub fn would_measure(&self, job: &Job) -> bool {
        self.cache.reload(&job.query).is_none_or(|record| !self.trusts(&record, job))
    }

    /// Whether `record` answers `job` with no more measuring.
    pub(crate) fn trusts(&self, record: &Record, job: &Job) -> bool {
        let could_improve = record
            .budget
            .is_none_or(|budget| self.budget.as_millis().min(u32::MAX.into()) > budget.as_millis())
            || record.measured_at.elapsed().is_ok_and(|age| age > RETRY_PROVISIONAL_AFTER);
        !self.is_forced
            && record.staleness(&job.query).is_none()
            && job.permits(record.workgroup_size)
            && (record.verified || !job.runner.verifies())
            && !(record.provisional && could_improve)
    }
}
