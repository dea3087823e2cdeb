use hwid_core::TopologyHash;
use serde::Serialize;
use tuner_cache::{Record, Timer, TunerProgramKey, WorkgroupSize};

/// The answer to a [`Job`](crate::Job), and how it was reached.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// The size to use.
    pub workgroup_size: WorkgroupSize,
    /// Whether it was measured now.
    pub from: Provenance,
    /// The key that it is filed under.
    pub key: TunerProgramKey,
    /// The kind of device that it is filed under.
    pub topology_hash: TopologyHash,
    /// How many times the kernel was launched now. 0 for an answer from the cache.
    pub launches: u64,
    /// The clock behind the timings.
    pub timer: Timer,
    /// Whether the winner's output was compared with a reference.
    pub verified: bool,
    /// Whether the timings stayed noisy or the search was cut short.
    pub provisional: bool,
    /// Whether other programs competed for a CPU device while it was timed. `false` from the cache.
    pub under_load: bool,
    /// Every size that was considered, fastest first. From the cache, only the stored finalists.
    pub candidates: Vec<Candidate>,
    /// The winner against the default. `None` from the cache, or if there is no default that works.
    pub gain: Option<Gain>,
    /// Why a new record is not on disk. `None` if it is, or if there was nothing to save.
    pub not_saved: Option<String>,
}

/// Where an [`Outcome`] came from. Spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Provenance {
    /// There was no record, or measuring was forced.
    Measured,
    /// The cache or its bundle had it, and nothing was launched.
    Cache,
    /// A stale or provisional record was measured again.
    Rechecked,
}

/// How one size fared.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Candidate {
    /// The size.
    pub size: WorkgroupSize,
    /// Whether it could have won.
    pub status: Status,
    /// The median time of one launch in nanoseconds, such as `412000`. `None` unless it is `ok`.
    pub median_ns: Option<u64>,
    /// The robust standard deviation of its samples in nanoseconds. `None` unless it is `ok`.
    pub spread_ns: Option<u64>,
    /// How many samples were taken. Clear losers get few.
    pub samples: u32,
    /// Why it failed or was wrong, as printable text. `None` otherwise.
    pub detail: Option<String>,
}

/// Whether a [`Candidate`] could have won. Spelled in kebab case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Status {
    /// It ran, and was timed.
    Ok,
    /// Its output differs from the reference.
    WrongResult,
    /// It does not fit the device, or did not build or launch.
    Failed,
    /// The search was cut short before its turn.
    Untried,
}

hwid_core::display_as_serialized!(Provenance, Status);

/// How much faster the winner is than the default.
#[derive(Clone, Copy, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Gain {
    /// The default. `None` for the driver's own choice, in OpenCL.
    pub over: Option<WorkgroupSize>,
    /// The default's time over the winner's, such as `1.35`. Exactly 1 if the default won.
    pub speedup: f64,
    /// About two standard errors of `speedup`, such as `0.04`.
    pub uncertainty: f64,
    /// Whether the gain is beyond both its uncertainty and 2%.
    pub is_real: bool,
}

impl Outcome {
    /// An outcome in which nothing was launched.
    pub(crate) fn of_record(record: &Record) -> Self {
        let finalists = record.finalists.iter().map(|finalist| Candidate {
            size: finalist.size,
            status: Status::Ok,
            median_ns: Some(finalist.median_ns),
            spread_ns: Some(finalist.spread_ns),
            samples: finalist.samples,
            detail: None,
        });
        Self {
            workgroup_size: record.workgroup_size,
            from: Provenance::Cache,
            key: record.key().clone(),
            topology_hash: record.target().topology_hash,
            launches: 0,
            timer: record.timer,
            verified: record.verified,
            provisional: record.provisional,
            under_load: false,
            candidates: finalists.collect(),
            gain: None,
            not_saved: None,
        }
    }
}
