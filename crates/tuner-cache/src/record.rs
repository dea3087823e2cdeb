use std::fmt;
use std::time::{Duration, SystemTime};

use hwid_core::{Digest, Target, WorkgroupSize};
use serde::{Deserialize, Serialize};

use crate::format::Flat;
use crate::{Query, StaticProgramShape, TunerProgramKey};

/// The best size for one kernel, at one shape, on one kind of device, and how it was found.
///
/// It serializes with the fields of its file.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(into = "Flat")]
#[non_exhaustive]
pub struct Record {
    pub(crate) key: TunerProgramKey,
    pub(crate) fingerprint: Digest,
    pub(crate) shape: StaticProgramShape,
    pub(crate) target: Target,
    /// The kernel's name for people, such as `saxpy.wgsl:main`.
    pub kernel: String,
    /// The winner.
    pub workgroup_size: WorkgroupSize,
    /// The fastest sizes and the default, with their timings. Empty if nothing was timed.
    pub finalists: Vec<Finalist>,
    /// The clock behind those timings.
    pub timer: Timer,
    /// Whether the winner's output was compared with a reference.
    pub verified: bool,
    /// Whether the timings stayed noisy or the budget ran out, so that tuning again may do better.
    pub provisional: bool,
    /// For a provisional record, the time that its search had. Stored to the millisecond.
    pub budget: Option<Duration>,
    /// Stands for the inputs, tolerances and candidates that were used. `None` if unrecorded.
    pub checks: Option<Digest>,
    /// The largest workgroup that the search was allowed, in invocations, such as `1024`.
    pub max_invocations: u32,
    /// When it was measured. Stored to the second.
    pub measured_at: SystemTime,
    /// Whether it came from a bundle, and was not measured into this cache.
    pub imported: bool,
}

/// The timing of one size.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finalist {
    /// The size that was timed.
    pub size: WorkgroupSize,
    /// The median time of one launch in nanoseconds, such as `412000`.
    pub median_ns: u64,
    /// The robust standard deviation of the samples in nanoseconds, such as `9000`.
    pub spread_ns: u64,
    /// How many samples there were.
    pub samples: u32,
}

impl Finalist {
    /// A timing with these fields.
    pub const fn new(size: WorkgroupSize, median_ns: u64, spread_ns: u64, samples: u32) -> Self {
        Self { size, median_ns, spread_ns, samples }
    }
}

/// The clock that timed a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Timer {
    /// Timestamp queries or profiling events.
    Device,
    /// The host's clock, around submitting and waiting.
    Wall,
    /// None was recorded.
    Unknown,
}

hwid_core::display_as_serialized!(Timer);

/// What has changed since a record was measured. A stale record is still returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Staleness {
    /// The driver or its version.
    Driver,
    /// The device's name.
    DeviceName,
    /// The inputs, tolerances or candidates.
    Checks,
    /// The device now allows larger workgroups than were searched.
    Limits,
}

impl fmt::Display for Staleness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Driver => "the driver changed",
            Self::DeviceName => "the device's name changed",
            Self::Checks => "its inputs, tolerances or candidates changed",
            Self::Limits => "larger workgroups are now allowed",
        })
    }
}

impl Record {
    /// An unverified record of `workgroup_size` with no timings, dated now.
    pub fn new(query: &Query, workgroup_size: WorkgroupSize) -> Self {
        let mut target = query.target.clone();
        // A record is about a kind of device, and may be published.
        (target.pci_address, target.uuid) = (None, None);
        let seconds = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default().as_secs();
        Self {
            key: query.key.clone(),
            fingerprint: query.fingerprint,
            shape: query.shape,
            target,
            kernel: query.kernel.clone(),
            workgroup_size,
            finalists: Vec::new(),
            timer: Timer::Unknown,
            verified: false,
            provisional: false,
            budget: None,
            checks: query.checks,
            max_invocations: query.limits().max_invocations,
            measured_at: SystemTime::UNIX_EPOCH + Duration::from_secs(seconds),
            imported: false,
        }
    }

    /// The key that it is filed under.
    pub fn key(&self) -> &TunerProgramKey {
        &self.key
    }

    /// The shape in its key.
    pub fn shape(&self) -> StaticProgramShape {
        self.shape
    }

    /// The device and driver that it was measured on, without address or UUID.
    pub fn target(&self) -> &Target {
        &self.target
    }

    /// What differs between this record and `query`, which has its key and topology hash.
    pub fn staleness(&self, query: &Query) -> Option<Staleness> {
        if self.target.driver != query.target.driver {
            Some(Staleness::Driver)
        } else if self.target.name != query.target.name {
            Some(Staleness::DeviceName)
        } else if query.checks.is_some() && self.checks != query.checks {
            Some(Staleness::Checks)
        } else {
            (self.max_invocations < query.limits().max_invocations).then_some(Staleness::Limits)
        }
    }
}
