//! What one tuning leaves behind.

use std::time::{Duration, SystemTime};

use hwid_core::text::printable;
use hwid_core::{Configuration, Digest, Launch, Params, Target, TopologyHash, WorkgroupSize};
use serde::{Deserialize, Serialize};

use crate::internal::Inputs;
use crate::keys::tunable::KeyFields;
use crate::records::dates;
use crate::records::travel::TravelRow;
use crate::storage::format::StoredRecord;
use crate::upkeep::refutation::Mark;
use crate::{CacheError, Metric, Query, StaticProgramShape, TunerProgramKey};

/// The best configuration of one kernel, at one problem, on one kind of device, and how it was found.
///
/// It serializes with the fields of its file, and is checked as a file is when it is read back.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(into = "StoredRecord", try_from = "StoredRecord")]
#[non_exhaustive]
pub struct Record {
    pub(crate) key: TunerProgramKey,
    pub(crate) fingerprint: Digest,
    pub(crate) shape: StaticProgramShape,
    pub(crate) signature: KeyFields,
    pub(crate) target: Target,
    /// The device's name, less what changes with its driver's version. Several products may have
    /// one topology hash.
    pub(crate) product: String,
    pub(crate) inputs: Option<Inputs>,
    /// Stands for the source that a preprocessor printed, which no key can cover.
    pub(crate) printed: Option<Digest>,
    /// Whether only workgroups that cover the work items exactly were allowed.
    pub(crate) unguarded: bool,
    pub(crate) refuted_by: Mark,
    /// The figures of its spec's problem, if its key does not list them.
    pub(crate) figures: Params,
    /// Its part of a sweep's table.
    pub(crate) row: Option<TravelRow>,
    /// The kernel's name for people, such as `saxpy.wgsl:main`.
    pub kernel: String,
    /// The name of its spec's file, such as `saxpy.toml`. `None` if it has none, or that is unrecorded.
    pub spec: Option<String>,
    /// That spec's constants, for people. One that is computed has its expression.
    pub constants: Params,
    /// The winner's size.
    pub workgroup_size: WorkgroupSize,
    /// The winner's parameters. There are none if only the size was tuned.
    pub params: Params,
    /// The workgroups that the winner was dispatched with. `None` if the shape and the size tell,
    /// or if nothing is dispatched.
    pub groups: Option<[u32; 3]>,
    /// The fastest configurations and the default, with their timings. Empty if nothing was timed.
    pub finalists: Vec<Finalist>,
    /// The parameters of each finalist, in the same order. Empty if only the size was tuned.
    pub finalist_params: Vec<Params>,
    /// The clock behind those timings.
    pub timer: Timer,
    /// What its finalists were ranked by, if that is no time. Each then has a [`Finalist::score`].
    pub metric: Option<Metric>,
    /// What the device's L2 cache held when each launch began. `None` if unrecorded.
    pub l2: Option<L2Cache>,
    /// Whether the winner's output was compared with a reference, by today's rules.
    pub verified: bool,
    /// Whether it was verified only by older rules, which a wrong kernel could pass.
    pub was_verified: bool,
    /// Whether a later tuning has contradicted it. Only the cache that
    /// it came from knows that, so this is in no record's file.
    pub refuted: bool,
    /// Whether the timings stayed noisy or the budget ran out, so that tuning again may do better.
    pub provisional: bool,
    /// For a record that is provisional or left configurations untried, the budget that a search
    /// must exceed to do better. Stored to the millisecond.
    pub budget: Option<Duration>,
    /// Stands for the inputs, tolerances and candidates that were used. `None` if unrecorded.
    pub checks: Option<Digest>,
    /// The version of the rules of verification that it was tuned under. `None` if unrecorded.
    pub rules: Option<u32>,
    /// Stands for the lists of values and the restrictions that were searched. `None` if unrecorded.
    pub space: Option<Digest>,
    /// Whether that space has restrictions, which another problem may not meet.
    pub restricted: bool,
    /// How the configurations to try were chosen, such as `random, seed 3`. `None` if unrecorded.
    pub search: Option<String>,
    /// How much of that space was tried. `None` if unrecorded.
    pub coverage: Option<Coverage>,
    /// The largest workgroup that the search was allowed, in invocations, such as `1024`.
    pub max_invocations: u32,
    /// When it was measured. Stored to the second.
    pub measured_at: SystemTime,
    /// Whether it came from a bundle, and was not measured into this cache.
    pub imported: bool,
}

/// The timing of one size.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Finalist {
    /// The size that was timed.
    pub size: WorkgroupSize,
    /// The median time of one launch in nanoseconds, such as `412000`.
    pub median_ns: u64,
    /// The robust standard deviation of the samples in nanoseconds, such as `9000`. It is 0, and
    /// means nothing, for fewer than three samples.
    pub spread_ns: u64,
    /// How many samples there were.
    pub samples: u32,
    /// The workgroups that it was dispatched with, as for [`Record::groups`].
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub groups: Option<[u32; 3]>,
    /// The bytes of workgroup memory that it uses. `None` if it uses none, or that is not known.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub memory: Option<u32>,
    /// Its median score by the record's [metric](Record::metric), if that has one. Its times are then 0.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub score: Option<f64>,
}

impl Finalist {
    /// A timing with these fields.
    pub const fn new(size: WorkgroupSize, median_ns: u64, spread_ns: u64, samples: u32) -> Self {
        Self { size, median_ns, spread_ns, samples, groups: None, memory: None, score: None }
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

/// What a device's last-level cache holds when a timed launch begins. It is spelled in lower case.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum L2Cache {
    /// Whatever the launch before, and the restoring of its buffers, have left there.
    #[default]
    Warm,
    /// None of the kernel's data.
    Cold,
}

hwid_core::display_as_serialized!(Timer, L2Cache);

/// How much of its space a search tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Coverage {
    /// How many configurations were tried, such as `120`.
    pub tried: u64,
    /// How many meet the restrictions, such as `4362`.
    pub configurations: u64,
    /// Why no more were tried.
    pub end: SearchEnd,
    /// The shortest timeout, in milliseconds, that any configuration outlasted. `None` if none did.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub timed_out_after_ms: Option<u64>,
}

/// Why a search tried no more configurations. It is spelled in lower case.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum SearchEnd {
    /// It had tried every one that the device can launch.
    Complete,
    /// It reached its limit on evaluations.
    Evaluations,
    /// Its time ran out, or it was cancelled.
    Budget,
}

impl Coverage {
    /// A coverage with these fields, in which nothing timed out.
    pub const fn new(tried: u64, configurations: u64, end: SearchEnd) -> Self {
        Self { tried, configurations, end, timed_out_after_ms: None }
    }
}

impl Record {
    /// The version of the rules of verification. It is raised whenever a configuration that passed
    /// could now fail, and the records of earlier versions then no longer count as verified.
    #[doc(hidden)]
    pub const RULES: u32 = 3;

    /// An unverified record of `workgroup_size` with no timings, dated now.
    pub fn new(query: &Query, workgroup_size: WorkgroupSize) -> Self {
        Self::of_configuration(query, workgroup_size.into())
    }

    /// An unverified record of `winner` with no timings, dated now. It can be stored only if it has
    /// exactly the parameters that the query names.
    pub fn of_configuration(query: &Query, winner: Configuration) -> Self {
        let mut target = query.target.clone();
        // A record is about a kind of device, and may be published.
        target.pci_address = None;
        target.uuid = None;
        target.rocm_figures.clear();
        let seconds = dates::age_of(SystemTime::UNIX_EPOCH).unwrap_or_default().as_secs();
        let mut record = Self {
            key: query.key.clone(),
            fingerprint: query.fingerprint,
            shape: query.shape,
            signature: query.signature.clone(),
            target,
            product: query.product.clone(),
            inputs: query.inputs,
            printed: query.printed,
            unguarded: query.is_unguarded(),
            refuted_by: Mark::new(),
            figures: Params::new(),
            row: None,
            kernel: query.kernel.clone(),
            spec: None,
            constants: Params::new(),
            workgroup_size: winner.workgroup_size,
            params: winner.params,
            groups: None,
            finalists: Vec::new(),
            finalist_params: Vec::new(),
            timer: Timer::Unknown,
            metric: None,
            l2: None,
            verified: false,
            was_verified: false,
            refuted: false,
            provisional: false,
            budget: None,
            checks: query.checks,
            rules: Some(Self::RULES),
            space: query.space,
            restricted: false,
            search: None,
            coverage: None,
            max_invocations: query.limits().max_invocations,
            measured_at: SystemTime::UNIX_EPOCH + Duration::from_secs(seconds),
            imported: false,
        };
        record.describe_as(query);
        record
    }

    /// Notes which spec and problem `query` is of, if it says.
    pub(crate) fn describe_as(&mut self, query: &Query) {
        let Some((family, problem)) = &query.family else { return };
        self.spec = Some(family.spec.clone());
        self.constants = family.constants.clone();
        if *problem != self.signature.problem {
            self.figures = problem.clone();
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

    /// The inputs that it was tuned with. `None` if unrecorded.
    #[doc(hidden)]
    pub fn inputs(&self) -> Option<Inputs> {
        self.inputs
    }

    /// The figures of its problem. A record without parameters has them only if it names its spec.
    pub fn problem(&self) -> &Params {
        if self.figures.is_empty() { &self.signature.problem } else { &self.figures }
    }

    /// The launch expressions in its key. There are none in a record without parameters.
    pub fn launch(&self) -> &Launch {
        &self.signature.launch
    }

    /// The winner's size and parameters.
    pub fn configuration(&self) -> Configuration {
        Configuration { workgroup_size: self.workgroup_size, params: self.params.clone() }
    }

    /// Each of [`Self::finalists`], after its whole configuration.
    pub fn timings(&self) -> impl Iterator<Item = (Configuration, Finalist)> {
        self.finalists.iter().enumerate().map(|(index, finalist)| {
            let params = self.finalist_params.get(index).cloned().unwrap_or_default();
            (Configuration { workgroup_size: finalist.size, params }, *finalist)
        })
    }

    /// Whether `configuration` is its winner or one of its finalists.
    pub(crate) fn has_finalist(&self, configuration: &Configuration) -> bool {
        self.configuration() == *configuration
            || self.timings().any(|(finalist, _)| finalist == *configuration)
    }

    /// Whether its device's name contains `text` in any case, or its topology hash starts with it,
    /// if that is at least eight digits.
    pub(crate) fn is_of_device(&self, text: &str) -> bool {
        names_device(text, &self.target.name, self.target.topology_hash)
    }

    /// Refuses a record whose parameters are not those that its key names.
    pub(crate) fn check_params(&self) -> Result<(), CacheError> {
        if self.params.names().eq(&self.signature.param_names) {
            return Ok(());
        }
        let wanted: Vec<_> = self.signature.param_names.iter().map(String::as_str).collect();
        Err(CacheError::Malformed(format!(
            "record {}: it needs a value for exactly these parameters: [{}]",
            self.key,
            printable(&wanted.join(", "))
        )))
    }
}

/// The rule of [`Record::is_of_device`], which journals follow too.
pub(crate) fn names_device(text: &str, device: &str, topology: TopologyHash) -> bool {
    let text = text.to_lowercase();
    device.to_lowercase().contains(&text)
        || (text.len() >= 8 && topology.to_string().starts_with(&text))
}
