//! A cluster, and the options that all work on it shares.

use std::collections::HashSet;
use std::fmt;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::thread;
use std::time::Duration;

use crate::remedy::{Advisor, Remedy};
use crate::scheduler::ClusterScheduler;
use crate::{FleetError, FleetProgress, Kubernetes, Slurm, names};

/// The `hwid` binary that a job runs on its node.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Hwid {
    /// This file travels with each job. It must be built for the nodes' processor and C library.
    Send(PathBuf),
    /// Every node, or the image, has it at this path or under this name on its `PATH`.
    Remote(String),
}

/// A cluster to [survey](Self::survey), [tune](Self::tune) or [run](Self::run) on.
#[must_use]
#[doc(alias = "cluster")]
pub struct Fleet {
    pub(crate) scheduler: Box<dyn ClusterScheduler>,
    pub(crate) hwid: Hwid,
    pub(crate) allows_software: bool,
    pub(crate) excluded: HashSet<String>,
    pub(crate) queue_timeout: Duration,
    pub(crate) time_limit: Duration,
    pub(crate) advisor: Advisor,
    most_jobs: usize,
    stop: Arc<AtomicBool>,
    on_progress: Box<dyn Fn(&FleetProgress) + Send + Sync>,
}

impl fmt::Debug for Fleet {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut fields = f.debug_struct("Fleet");
        fields.field("scheduler", &self.scheduler).field("hwid", &self.hwid).finish_non_exhaustive()
    }
}

const DEFAULT_TIME_LIMIT: Duration = Duration::from_secs(3600);
/// Keeps a deadline within what `Instant` and the schedulers can hold.
const LONGEST: Duration = Duration::from_secs(365 * 24 * 3600);

impl Fleet {
    /// The nodes of a Slurm cluster.
    pub fn on_slurm(slurm: Slurm, hwid: Hwid) -> Self {
        Self::new(Box::new(slurm), hwid)
    }

    /// The nodes of a Kubernetes cluster.
    pub fn on_kubernetes(kubernetes: Kubernetes, hwid: Hwid) -> Self {
        Self::new(Box::new(kubernetes), hwid)
    }

    fn new(scheduler: Box<dyn ClusterScheduler>, hwid: Hwid) -> Self {
        Self {
            scheduler,
            hwid,
            allows_software: false,
            excluded: HashSet::new(),
            queue_timeout: Duration::from_secs(10 * 60),
            time_limit: DEFAULT_TIME_LIMIT,
            advisor: Advisor::default(),
            most_jobs: 16,
            stop: Arc::default(),
            on_progress: Box::new(|_| {}),
        }
    }

    /// Whether a job may use a device that runs on the CPU, such as llvmpipe. By default it fails.
    pub fn allow_software(self, allows_software: bool) -> Self {
        Self { allows_software, ..self }
    }

    /// Submits no job to these nodes, such as `n1,gpu[03-07]`. A kind that has no others is skipped.
    ///
    /// # Errors
    ///
    /// If the list is malformed.
    pub fn exclude(mut self, nodes: &str) -> Result<Self, FleetError> {
        let refusal =
            || FleetError::input(format!("`{nodes}` is no list of nodes such as n1,gpu[03-07]"));
        self.excluded.extend(names::expand(nodes).ok_or_else(refusal)?);
        Ok(self)
    }

    /// How long a job may wait to start before it is unreached. The default is ten minutes.
    pub fn queue_timeout(self, timeout: Duration) -> Self {
        Self { queue_timeout: timeout.min(LONGEST), ..self }
    }

    /// How long the job of a tuning or a run may take once it has started. The default is an
    /// hour. It is cut to what a Slurm partition allows. The scheduler is told of it too, and so ends
    /// the job if this process dies.
    pub fn time_limit(self, limit: Duration) -> Self {
        Self { time_limit: limit.min(LONGEST), ..self }
    }

    /// Sets a [time limit](Self::time_limit) that is enough for a tuning whose searches have this
    /// budget in all, and is at least the default.
    pub fn time_limit_for(self, budget: Duration) -> Self {
        // Building and verifying can take about as long again as the search.
        self.time_limit(budget.saturating_mul(2).max(DEFAULT_TIME_LIMIT))
    }

    /// How many jobs may be queued or running at once. The default is 16.
    pub fn most_jobs(self, count: usize) -> Self {
        Self { most_jobs: count.max(1), ..self }
    }

    /// Once `flag` is set, as by a handler of Ctrl-C, every job is cancelled and the work ends with
    /// [`ErrorKind::Stopped`](crate::ErrorKind::Stopped). A tuning or a run keeps what had finished,
    /// and a survey's error has [what it had found](FleetError::partial_survey).
    pub fn stop_when(self, flag: Arc<AtomicBool>) -> Self {
        Self { stop: flag, ..self }
    }

    /// Calls `listener` with news of the work, from several threads.
    pub fn on_progress(self, listener: impl Fn(&FleetProgress) + Send + Sync + 'static) -> Self {
        Self { on_progress: Box::new(listener), ..self }
    }

    /// Where a [`Remedy`] would help with a node or a kind, adds these words for it to the reason
    /// that a survey or a row gives. An error [has its remedy](FleetError::remedy) apart.
    pub fn advise_with(self, words_for: fn(&Remedy) -> String) -> Self {
        Self { advisor: Advisor(Some(words_for)), ..self }
    }

    pub(crate) fn is_stopped(&self) -> bool {
        self.stop.load(Ordering::Relaxed)
    }

    pub(crate) fn report(&self, progress: FleetProgress) {
        (self.on_progress)(&progress);
    }

    /// Does `work` for each of `items`, on no more at a time than there may be jobs.
    pub(crate) fn side_by_side<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> Result<R, FleetError> + Sync,
    ) -> Result<Vec<R>, FleetError> {
        let results = self.until_stopped(items, work);
        if self.is_stopped() {
            return Err(FleetError::stopped());
        }
        results.into_iter().collect()
    }

    /// Like [`Self::side_by_side`], but after a stop it gives the results of the items that it had
    /// begun, which are the first ones.
    pub(crate) fn until_stopped<T: Sync, R: Send>(
        &self,
        items: &[T],
        work: impl Fn(&T) -> R + Sync,
    ) -> Vec<R> {
        let next = AtomicUsize::new(0);
        let take_items = || {
            let mut results = Vec::new();
            while !self.is_stopped() {
                let index = next.fetch_add(1, Ordering::Relaxed);
                let Some(item) = items.get(index) else { break };
                results.push((index, work(item)));
            }
            results
        };
        let mut results = thread::scope(|scope| {
            // This thread works too, so a machine that allows no more threads is only slower.
            let helpers: Vec<_> = (1..self.most_jobs.min(items.len()))
                .map_while(|_| thread::Builder::new().spawn_scoped(scope, take_items).ok())
                .collect();
            let mut results = take_items();
            for helper in helpers {
                results
                    .extend(helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)));
            }
            results
        });
        results.sort_by_key(|(index, _)| *index);
        results.into_iter().map(|(_, result)| result).collect()
    }
}
