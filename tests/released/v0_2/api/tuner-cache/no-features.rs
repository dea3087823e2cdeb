//! The public API of `tuner-cache` 0.2.0 with no features.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// tuner_cache::Answer
fn answer_fields(value: tuner_cache::Answer) {
    let _: hwid_core::WorkgroupSize = value.size;
    let _: tuner_cache::Origin = value.origin;
    let _: Option<tuner_cache::Staleness> = value.staleness;
}
fn answer_traits(
    value: tuner_cache::Answer,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Api
const _: fn(tuner_cache::Api) -> hwid_core::Api = std::convert::identity;

// tuner_cache::Bundle
const _: u64 = tuner_cache::Bundle::MAX_BYTES;
fn bundle_records(
    this: &tuner_cache::Bundle,
) -> impl ExactSizeIterator<Item = &tuner_cache::Record> {
    tuner_cache::Bundle::records(this)
}
const _: fn(&tuner_cache::Bundle) -> Result<String, tuner_cache::CacheError> =
    tuner_cache::Bundle::to_toml;
fn bundle_traits(
    value: tuner_cache::Bundle,
) -> impl Clone
+ Default
+ FromIterator<tuner_cache::Record>
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = tuner_cache::CacheError> {
    value
}

// tuner_cache::CacheError
fn cache_error_io(value: tuner_cache::CacheError) {
    if let tuner_cache::CacheError::Io { path, cause, .. } = value {
        let _: std::path::PathBuf = path;
        let _: std::io::Error = cause;
    }
}
const _: fn(String) -> tuner_cache::CacheError = tuner_cache::CacheError::Malformed;
const _: fn(u64) -> tuner_cache::CacheError = tuner_cache::CacheError::NewerVersion;
fn cache_error_traits(
    value: tuner_cache::CacheError,
) -> impl Send + Sync + Unpin + std::error::Error + std::fmt::Debug + std::fmt::Display {
    value
}

// tuner_cache::Digest
const _: fn(tuner_cache::Digest) -> hwid_core::Digest = std::convert::identity;

// tuner_cache::Explanation
fn explanation_fields(value: tuner_cache::Explanation) {
    let _: Option<tuner_cache::Record> = value.record;
    let _: Vec<tuner_cache::Reason> = value.reasons;
}
fn explanation_traits(
    value: tuner_cache::Explanation,
) -> impl Clone
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::FieldHasher
const _: fn(tuner_cache::FieldHasher) -> hwid_core::FieldHasher = std::convert::identity;

// tuner_cache::Finalist
fn finalist_fields(value: tuner_cache::Finalist) {
    let _: hwid_core::WorkgroupSize = value.size;
    let _: u64 = value.median_ns;
    let _: u64 = value.spread_ns;
    let _: u32 = value.samples;
}
const fn finalist_new(
    size: hwid_core::WorkgroupSize,
    median_ns: u64,
    spread_ns: u64,
    samples: u32,
) -> tuner_cache::Finalist {
    tuner_cache::Finalist::new(size, median_ns, spread_ns, samples)
}
fn finalist_traits(
    value: tuner_cache::Finalist,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Hint
fn hint_fields(value: tuner_cache::Hint) {
    let _: hwid_core::WorkgroupSize = value.size;
    let _: tuner_cache::Kinship = value.kinship;
    let _: tuner_cache::StaticProgramShape = value.shape;
    let _: String = value.device;
}
fn hint_traits(
    value: tuner_cache::Hint,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Imported
fn imported_fields(value: tuner_cache::Imported) {
    let _: usize = value.written;
    let _: usize = value.kept;
}
fn imported_traits(
    value: tuner_cache::Imported,
) -> impl Clone
+ Copy
+ Default
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Kinship
const _: tuner_cache::Kinship = tuner_cache::Kinship::NearbyShape;
const _: tuner_cache::Kinship = tuner_cache::Kinship::SameModel;
const _: tuner_cache::Kinship = tuner_cache::Kinship::SameArchitecture;
fn kinship_traits(
    value: tuner_cache::Kinship,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Origin
const _: tuner_cache::Origin = tuner_cache::Origin::Cache;
const _: tuner_cache::Origin = tuner_cache::Origin::Bundle;
const _: fn(tuner_cache::Kinship) -> tuner_cache::Origin = tuner_cache::Origin::Hint;
const _: tuner_cache::Origin = tuner_cache::Origin::Default;
fn origin_traits(
    value: tuner_cache::Origin,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Program
const _: fn(&str, &str) -> tuner_cache::Program = tuner_cache::Program::wgsl;
const _: fn(&str, &str) -> tuner_cache::Program = tuner_cache::Program::opencl;
const _: fn(&str) -> Vec<String> = tuner_cache::Program::opencl_entries;
fn program_opaque(code: impl AsRef<[u8]>, entry: &str) -> tuner_cache::Program {
    tuner_cache::Program::opaque(code, entry)
}
fn program_with_constant(
    this: tuner_cache::Program,
    name: &str,
    value: impl std::fmt::Display,
) -> tuner_cache::Program {
    tuner_cache::Program::with_constant(this, name, value)
}
const _: fn(tuner_cache::Program, &str) -> tuner_cache::Program =
    tuner_cache::Program::with_build_options;
fn program_with_name(this: tuner_cache::Program, name: impl Into<String>) -> tuner_cache::Program {
    tuner_cache::Program::with_name(this, name)
}
const _: fn(&tuner_cache::Program) -> &str = tuner_cache::Program::name;
const _: fn(&tuner_cache::Program) -> hwid_core::Digest = tuner_cache::Program::fingerprint;
fn program_traits(
    value: tuner_cache::Program,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Prune
const _: fn() -> tuner_cache::Prune = tuner_cache::Prune::all;
const _: fn(tuner_cache::Prune, std::time::Duration) -> tuner_cache::Prune =
    tuner_cache::Prune::older_than;
const _: fn(tuner_cache::Prune, &str) -> tuner_cache::Prune = tuner_cache::Prune::device;
const _: fn(tuner_cache::Prune, bool) -> tuner_cache::Prune = tuner_cache::Prune::dry_run;
fn prune_traits(
    value: tuner_cache::Prune,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Query
const _: fn(
    &hwid_core::Target,
    &tuner_cache::Program,
    tuner_cache::StaticProgramShape,
    hwid_core::WorkgroupLimits,
) -> tuner_cache::Query = tuner_cache::Query::new;
const _: fn(tuner_cache::Query) -> tuner_cache::Query = tuner_cache::Query::bucketed;
const _: fn(tuner_cache::Query) -> tuner_cache::Query = tuner_cache::Query::unguarded;
const _: fn(tuner_cache::Query) -> tuner_cache::Query = tuner_cache::Query::with_hints;
const _: fn(tuner_cache::Query, hwid_core::Digest) -> tuner_cache::Query =
    tuner_cache::Query::with_checks;
const _: fn(&tuner_cache::Query) -> &hwid_core::Target = tuner_cache::Query::target;
const _: fn(&tuner_cache::Query) -> &str = tuner_cache::Query::kernel;
const _: fn(&tuner_cache::Query) -> &tuner_cache::TunerProgramKey = tuner_cache::Query::key;
const _: fn(&tuner_cache::Query) -> [u32; 3] = tuner_cache::Query::items;
const _: fn(&tuner_cache::Query) -> hwid_core::WorkgroupLimits = tuner_cache::Query::limits;
const _: fn(&tuner_cache::Query) -> bool = tuner_cache::Query::is_unguarded;
const _: fn(&tuner_cache::Query, hwid_core::WorkgroupSize) -> bool = tuner_cache::Query::accepts;
const _: fn(&tuner_cache::Query, hwid_core::WorkgroupSize) -> hwid_core::WorkgroupSize =
    tuner_cache::Query::fit;
fn query_traits(
    value: tuner_cache::Query,
) -> impl Clone
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Reason
const _: fn(tuner_cache::Staleness, String) -> tuner_cache::Reason = tuner_cache::Reason::Stale;
const _: tuner_cache::Reason = tuner_cache::Reason::Provisional;
const _: fn(String) -> tuner_cache::Reason = tuner_cache::Reason::Unusable;
const _: fn(hwid_core::WorkgroupSize) -> tuner_cache::Reason = tuner_cache::Reason::DoesNotFit;
const _: tuner_cache::Reason = tuner_cache::Reason::SourceChanged;
const _: fn(Vec<String>) -> tuner_cache::Reason = tuner_cache::Reason::OtherShapes;
const _: fn(Vec<String>) -> tuner_cache::Reason = tuner_cache::Reason::OtherDevices;
const _: tuner_cache::Reason = tuner_cache::Reason::NeverTuned;
fn reason_traits(
    value: tuner_cache::Reason,
) -> impl Clone
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Record
fn record_fields(value: tuner_cache::Record) {
    let _: String = value.kernel;
    let _: hwid_core::WorkgroupSize = value.workgroup_size;
    let _: Vec<tuner_cache::Finalist> = value.finalists;
    let _: tuner_cache::Timer = value.timer;
    let _: bool = value.verified;
    let _: bool = value.provisional;
    let _: Option<std::time::Duration> = value.budget;
    let _: Option<hwid_core::Digest> = value.checks;
    let _: u32 = value.max_invocations;
    let _: std::time::SystemTime = value.measured_at;
    let _: bool = value.imported;
}
const _: fn(&tuner_cache::Query, hwid_core::WorkgroupSize) -> tuner_cache::Record =
    tuner_cache::Record::new;
const _: fn(&tuner_cache::Record) -> &tuner_cache::TunerProgramKey = tuner_cache::Record::key;
const _: fn(&tuner_cache::Record) -> tuner_cache::StaticProgramShape = tuner_cache::Record::shape;
const _: fn(&tuner_cache::Record) -> &hwid_core::Target = tuner_cache::Record::target;
const _: fn(&tuner_cache::Record, &tuner_cache::Query) -> Option<tuner_cache::Staleness> =
    tuner_cache::Record::staleness;
fn record_traits(
    value: tuner_cache::Record,
) -> impl Clone
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}
fn record_traits_bundle(value: tuner_cache::Bundle) -> impl FromIterator<tuner_cache::Record> {
    value
}

// tuner_cache::Staleness
const _: tuner_cache::Staleness = tuner_cache::Staleness::Driver;
const _: tuner_cache::Staleness = tuner_cache::Staleness::DeviceName;
const _: tuner_cache::Staleness = tuner_cache::Staleness::Checks;
const _: tuner_cache::Staleness = tuner_cache::Staleness::Limits;
fn staleness_traits(
    value: tuner_cache::Staleness,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::StaticProgramShape
const fn static_program_shape_new(items: [u32; 3]) -> tuner_cache::StaticProgramShape {
    tuner_cache::StaticProgramShape::new(items)
}
const fn static_program_shape_with_buffer_bytes(
    this: tuner_cache::StaticProgramShape,
    bytes: u64,
) -> tuner_cache::StaticProgramShape {
    tuner_cache::StaticProgramShape::with_buffer_bytes(this, bytes)
}
const _: fn(tuner_cache::StaticProgramShape) -> tuner_cache::StaticProgramShape =
    tuner_cache::StaticProgramShape::bucketed;
const fn static_program_shape_items(this: tuner_cache::StaticProgramShape) -> [u32; 3] {
    tuner_cache::StaticProgramShape::items(this)
}
const fn static_program_shape_buffer_bytes(this: tuner_cache::StaticProgramShape) -> Option<u64> {
    tuner_cache::StaticProgramShape::buffer_bytes(this)
}
fn static_program_shape_traits(
    value: tuner_cache::StaticProgramShape,
) -> impl Clone
+ Copy
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::Target
const _: fn(tuner_cache::Target) -> hwid_core::Target = std::convert::identity;

// tuner_cache::TargetKind
const _: fn(tuner_cache::TargetKind) -> hwid_core::TargetKind = std::convert::identity;

// tuner_cache::Timer
const _: tuner_cache::Timer = tuner_cache::Timer::Device;
const _: tuner_cache::Timer = tuner_cache::Timer::Wall;
const _: tuner_cache::Timer = tuner_cache::Timer::Unknown;
fn timer_traits(
    value: tuner_cache::Timer,
) -> impl Clone
+ Copy
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::TopologyHash
const _: fn(tuner_cache::TopologyHash) -> hwid_core::TopologyHash = std::convert::identity;

// tuner_cache::TunerCache
const _: fn(
    &tuner_cache::TunerCache,
    &tuner_cache::Query,
    hwid_core::WorkgroupSize,
) -> tuner_cache::Answer = tuner_cache::TunerCache::answer;
fn tuner_cache_open(dir: impl Into<std::path::PathBuf>) -> tuner_cache::TunerCache {
    tuner_cache::TunerCache::open(dir)
}
const _: fn() -> tuner_cache::TunerCache = tuner_cache::TunerCache::for_user;
const _: fn() -> tuner_cache::TunerCache = tuner_cache::TunerCache::in_memory;
fn tuner_cache_with_bundle(
    this: tuner_cache::TunerCache,
    text: impl Into<std::borrow::Cow<'static, str>>,
) -> tuner_cache::TunerCache {
    tuner_cache::TunerCache::with_bundle(this, text)
}
const _: fn(&tuner_cache::TunerCache) -> Option<&std::path::Path> = tuner_cache::TunerCache::dir;
const _: fn(
    &tuner_cache::TunerCache,
    &tuner_cache::Query,
) -> Option<std::sync::Arc<tuner_cache::Record>> = tuner_cache::TunerCache::get;
const _: fn(
    &tuner_cache::TunerCache,
    &tuner_cache::Query,
) -> Option<std::sync::Arc<tuner_cache::Record>> = tuner_cache::TunerCache::reload;
const _: fn(&tuner_cache::TunerCache) = tuner_cache::TunerCache::refresh;
const _: fn(&tuner_cache::TunerCache, tuner_cache::Record) -> Result<(), tuner_cache::CacheError> =
    tuner_cache::TunerCache::insert;
const _: fn(&tuner_cache::TunerCache, &hwid_core::Target) -> Option<tuner_cache::Turn> =
    tuner_cache::TunerCache::try_turn;
const _: fn(
    &tuner_cache::TunerCache,
    &tuner_cache::Query,
) -> Result<tuner_cache::Explanation, tuner_cache::CacheError> = tuner_cache::TunerCache::explain;
const _: fn(&tuner_cache::TunerCache, &tuner_cache::Query) -> Vec<tuner_cache::Hint> =
    tuner_cache::TunerCache::hints;
const _: fn(&tuner_cache::TunerCache) -> Result<Vec<tuner_cache::Record>, tuner_cache::CacheError> =
    tuner_cache::TunerCache::records;
const _: fn(&tuner_cache::TunerCache) -> Result<tuner_cache::Bundle, tuner_cache::CacheError> =
    tuner_cache::TunerCache::export;
const _: fn(
    &tuner_cache::TunerCache,
    &tuner_cache::Bundle,
) -> Result<tuner_cache::Imported, tuner_cache::CacheError> = tuner_cache::TunerCache::import;
const _: fn(
    &tuner_cache::TunerCache,
    &tuner_cache::Prune,
) -> Result<Vec<tuner_cache::Record>, tuner_cache::CacheError> = tuner_cache::TunerCache::prune;
fn tuner_cache_traits(
    value: tuner_cache::TunerCache,
) -> impl Send + Sync + Unpin + std::fmt::Debug + std::panic::RefUnwindSafe + std::panic::UnwindSafe
{
    value
}

// tuner_cache::TunerProgramKey
const _: fn(
    &tuner_cache::Program,
    tuner_cache::StaticProgramShape,
) -> tuner_cache::TunerProgramKey = tuner_cache::TunerProgramKey::from_program;
const _: fn(&tuner_cache::TunerProgramKey) -> &str = tuner_cache::TunerProgramKey::as_str;
fn tuner_program_key_traits(
    value: tuner_cache::TunerProgramKey,
) -> impl AsRef<str>
+ Clone
+ Eq
+ Ord
+ PartialEq
+ PartialOrd
+ Send
+ Sync
+ Unpin
+ serde::Serialize
+ serde::de::DeserializeOwned
+ std::fmt::Debug
+ std::fmt::Display
+ std::hash::Hash
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe
+ std::str::FromStr<Err = hwid_core::ParseError> {
    value
}

// tuner_cache::Turn
fn turn_traits(
    value: tuner_cache::Turn,
) -> impl Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::ops::Drop
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// tuner_cache::WorkgroupLimits
const _: fn(tuner_cache::WorkgroupLimits) -> hwid_core::WorkgroupLimits = std::convert::identity;

// tuner_cache::WorkgroupSize
const _: fn(tuner_cache::WorkgroupSize) -> hwid_core::WorkgroupSize = std::convert::identity;

// tuner_cache::inline_includes
fn inline_includes(
    source: &str,
    name: &str,
    folders: &[impl AsRef<std::path::Path>],
) -> Result<String, tuner_cache::CacheError> {
    tuner_cache::inline_includes(source, name, folders)
}
