use hwid_core::{Configuration, TopologyHash};
use serde::{Deserialize, Serialize};
use tuner_cache::{Coverage, L2Cache, Metric, Record, Timer, TunerProgramKey};

use crate::Standard;
use crate::sampling::FEWEST_SAMPLES;

/// The default stays unless it is at least this much slower.
pub(crate) const WORTHWHILE: f64 = 0.02;

/// The best configuration, and how it was found.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The size and the parameters to use.
    pub configuration: Configuration,
    /// The median time of one launch of it in nanoseconds. `None` if its record has no timings, or
    /// it has a metric.
    pub median_ns: Option<u64>,
    /// What its trials' [scores](Trial::metric) stand for, if they are no times.
    pub metric: Option<Metric>,
    /// Whether it was measured now.
    pub from: Provenance,
    /// The key that it is filed under. `None` if nothing is filed, as for a replay.
    pub key: Option<TunerProgramKey>,
    /// The kind of device that it is filed under. `None` if nothing is filed, as for a replay.
    pub topology_hash: Option<TopologyHash>,
    /// How many times the kernel was launched now, where a further check counts once.
    /// It is 0 for an answer from the cache.
    pub launches: u64,
    /// The clock behind the timings.
    pub timer: Timer,
    /// What the L2 cache held when each launch began. `None` if the runner does not say.
    pub l2: Option<L2Cache>,
    /// Whether the winner's output was compared with a reference.
    pub verified: bool,
    /// Where that reference came from. `None` from the cache, or if nothing was compared.
    pub standard: Option<Standard>,
    /// Whether the timings stayed noisy, were disturbed, or were cut short.
    pub provisional: bool,
    /// Whether other programs competed for the device while it was timed. `false` from the cache.
    pub under_load: bool,
    /// What the user should know before relying on it, as printable sentences. Empty from the cache.
    pub notes: Vec<String>,
    /// How much of the space was tried. `None` for a record that does not say.
    pub coverage: Option<Coverage>,
    /// The configurations of the final race, fastest first. The default is among them if it works.
    pub finalists: Vec<Trial>,
    /// Every configuration that was tried, in the order first tried. Empty from the cache.
    pub trials: Vec<Trial>,
    /// The others, in a space of up to 300. Those that the device cannot launch have the status
    /// [`Status::Failed`], with the reason.
    pub untried: Vec<Trial>,
    /// The configuration to beat. `None` from the cache, or if there was none.
    pub default: Option<Configuration>,
    /// The winner against the default. `None` from the cache, if no default works, or if there were
    /// too few samples to compare them.
    pub gain: Option<Gain>,
    /// Why a new record is not on disk. `None` if it is, or if there was nothing to save.
    pub not_saved: Option<String>,
}

/// Where an [`Outcome`] came from. It is spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Provenance {
    /// There was no record, or measuring was forced.
    Measured,
    /// The cache or its bundle had it, and nothing was launched.
    Cache,
    /// A stale, provisional or unfinished record was searched again.
    Rechecked,
    /// The times came from a recording, and nothing was launched or stored.
    Replayed,
    /// The job has no check and is not `unverified`, so it keeps its default.
    /// Nothing was launched or stored.
    Default,
}

/// How one configuration fared.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Trial {
    /// The size and the parameters.
    pub configuration: Configuration,
    /// Whether it could have won.
    pub status: Status,
    /// The median time of one launch in nanoseconds, such as `412000`. `None` unless it is `ok`.
    pub median_ns: Option<u64>,
    /// The robust standard deviation of its samples in nanoseconds. `None` with fewer than three.
    pub spread_ns: Option<u64>,
    /// Its median score, where [that is no time](crate::Scores::Metric) and it has no `median_ns`.
    pub metric: Option<f64>,
    /// The robust standard deviation of those scores. `None` with fewer than three.
    pub metric_spread: Option<f64>,
    /// How many samples are behind those figures. A clearly slow configuration gets one.
    pub samples: u32,
    /// Whether its output was found right in this search. Only those that might win have all checks.
    pub verified: bool,
    /// Whether the journal of an earlier search had it, so that it was not explored again.
    pub reused: bool,
    /// Whether it failed in the compiler.
    pub failed_to_build: bool,
    /// How long the search waited for its build, in nanoseconds. `None` if it was not built now.
    pub build_ns: Option<u64>,
    /// The bytes of workgroup memory that its build uses, if that is known.
    pub workgroup_memory: Option<u32>,
    /// Why it is not `ok`, as printable text.
    pub detail: Option<String>,
}

/// Whether a [`Trial`] could have won. It is spelled in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It ran, and was timed.
    Ok,
    /// Its output differs from the reference, or it wrote outside a buffer.
    WrongResult,
    /// It does not fit the device, or did not build or launch.
    Failed,
    /// It crashed its process, or lost the device.
    Crashed,
    /// A build or a launch of it took longer than the timeout.
    TimedOut,
    /// The search ended before its turn.
    Untried,
}

hwid_core::display_as_serialized!(Provenance, Status);

/// How much faster the winner is than the default.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Gain {
    /// The default. `None` for the driver's own choice of size, in OpenCL.
    pub over: Option<Configuration>,
    /// The default's time over the winner's, such as `1.35`. It is exactly 1 if the default won.
    pub speedup: f64,
    /// About two standard errors of `speedup`, such as `0.04`.
    pub uncertainty: f64,
    /// Whether the gain is over 2%, and too far beyond its uncertainty to be the luck of the
    /// fastest finalist.
    pub is_real: bool,
}

impl Gain {
    /// `margin` is the uncertainty as a share of `speedup`.
    #[doc(hidden)]
    pub fn new(over: Configuration, speedup: f64, margin: f64) -> Self {
        let is_real = speedup.ln() > margin.max(WORTHWHILE);
        Self { over: Some(over), speedup, uncertainty: speedup * margin, is_real }
    }
}

impl Trial {
    /// A trial with no figures.
    #[doc(hidden)]
    pub fn new(configuration: Configuration, status: Status) -> Self {
        Self {
            configuration,
            status,
            median_ns: None,
            spread_ns: None,
            metric: None,
            metric_spread: None,
            samples: 0,
            verified: false,
            reused: false,
            failed_to_build: false,
            build_ns: None,
            workgroup_memory: None,
            detail: None,
        }
    }

    /// Its median, in whichever unit. It is infinite if it has none.
    pub(crate) fn score(&self) -> f64 {
        self.metric.or(self.median_ns.map(|ns| ns as f64)).unwrap_or(f64::INFINITY)
    }

    /// Gives it this median, if it has one, and a spread in proportion.
    pub(crate) fn rescale(&mut self, median: f64) {
        if let Some(own) = self.metric {
            self.metric = Some(median);
            self.metric_spread = self.metric_spread.map(|spread| spread * median / own);
        }
        let Some(own) = self.median_ns else { return };
        let scale = median / own.max(1) as f64;
        self.median_ns = Some(median.round() as u64);
        self.spread_ns = self.spread_ns.map(|spread| (spread as f64 * scale).round() as u64);
    }
}

/// Puts the best first, and `winner` before its equals.
pub(crate) fn by_rank(a: &Trial, b: &Trial, winner: &Configuration) -> std::cmp::Ordering {
    let has_lost = |trial: &Trial| trial.configuration != *winner;
    a.score().total_cmp(&b.score()).then(has_lost(a).cmp(&has_lost(b)))
}

impl Outcome {
    /// Every configuration that it has any word of: those with a time from the fastest, and then
    /// the others in order.
    pub fn ranked(&self) -> Vec<&Trial> {
        let tried = if self.trials.is_empty() { &self.finalists } else { &self.trials };
        let mut all: Vec<_> = tried.iter().chain(&self.untried).collect();
        all.sort_by(|a, b| {
            by_rank(a, b, &self.configuration).then_with(|| a.configuration.cmp(&b.configuration))
        });
        all
    }

    /// Gives an answer from the cache the trials of its journal. Its finalists take the place of their
    /// own first trials, as their times are better.
    #[doc(hidden)]
    pub fn add_past_trials(&mut self, past: Vec<Trial>) {
        self.trials = past;
        for finalist in &self.finalists {
            let mut trials = self.trials.iter_mut();
            match trials.find(|trial| trial.configuration == finalist.configuration) {
                Some(trial) => trial.clone_from(finalist),
                None => self.trials.push(finalist.clone()),
            }
        }
    }

    /// An outcome that has a winner and nothing else yet.
    #[doc(hidden)]
    pub fn new(configuration: Configuration, from: Provenance) -> Self {
        Self {
            configuration,
            median_ns: None,
            metric: None,
            from,
            key: None,
            topology_hash: None,
            launches: 0,
            timer: Timer::Unknown,
            verified: false,
            provisional: false,
            under_load: false,
            l2: None,
            standard: None,
            notes: Vec::new(),
            coverage: None,
            finalists: Vec::new(),
            trials: Vec::new(),
            untried: Vec::new(),
            default: None,
            gain: None,
            not_saved: None,
        }
    }

    /// An outcome in which nothing was launched.
    #[doc(hidden)]
    pub fn of_record(record: &Record) -> Self {
        let mut outcome = Self::new(record.configuration(), Provenance::Cache);
        for (configuration, timing) in record.timings() {
            let median_ns = record.metric.is_none().then_some(timing.median_ns);
            if configuration == outcome.configuration {
                outcome.median_ns = median_ns;
            }
            let has_spread = median_ns.is_some() && timing.samples as usize >= FEWEST_SAMPLES;
            outcome.finalists.push(Trial {
                median_ns,
                spread_ns: has_spread.then_some(timing.spread_ns),
                metric: timing.score,
                samples: timing.samples,
                ..Trial::new(configuration, Status::Ok)
            });
        }
        Self {
            key: Some(record.key().clone()),
            topology_hash: Some(record.target().topology_hash),
            timer: record.timer,
            metric: record.metric.clone(),
            l2: record.l2,
            verified: record.verified,
            provisional: record.provisional,
            coverage: record.coverage,
            ..outcome
        }
    }
}
