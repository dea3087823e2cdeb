//! The public API of `workgroup-tuner` 0.2.0 with no features.
//! `list_api.py` wrote this file. If it stops compiling, the library has broken its users.
#![allow(dead_code, unused_imports)]
#![allow(clippy::implied_bounds_in_impls, clippy::needless_lifetimes, clippy::type_complexity)]

// workgroup_tuner::Candidate
fn candidate_fields(value: workgroup_tuner::Candidate) {
    let _: hwid_core::WorkgroupSize = value.size;
    let _: workgroup_tuner::Status = value.status;
    let _: Option<u64> = value.median_ns;
    let _: Option<u64> = value.spread_ns;
    let _: u32 = value.samples;
    let _: Option<String> = value.detail;
}
fn candidate_traits(
    value: workgroup_tuner::Candidate,
) -> impl Clone
+ Eq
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

// workgroup_tuner::Failure
const _: fn(String) -> workgroup_tuner::Failure = workgroup_tuner::Failure::Failed;
const _: fn(String) -> workgroup_tuner::Failure = workgroup_tuner::Failure::WrongResult;
const _: workgroup_tuner::Failure = workgroup_tuner::Failure::BadClock;
fn failure_traits(
    value: workgroup_tuner::Failure,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::error::Error
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// workgroup_tuner::Gain
fn gain_fields(value: workgroup_tuner::Gain) {
    let _: Option<hwid_core::WorkgroupSize> = value.over;
    let _: f64 = value.speedup;
    let _: f64 = value.uncertainty;
    let _: bool = value.is_real;
}
fn gain_traits(
    value: workgroup_tuner::Gain,
) -> impl Clone
+ Copy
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

// workgroup_tuner::Job
fn job_new<'a>(
    query: tuner_cache::Query,
    runner: impl workgroup_tuner::Runner + 'a,
) -> workgroup_tuner::Job<'a> {
    workgroup_tuner::Job::new(query, runner)
}
fn job_with_default<'a>(
    this: workgroup_tuner::Job<'a>,
    size: hwid_core::WorkgroupSize,
) -> workgroup_tuner::Job<'a> {
    workgroup_tuner::Job::with_default(this, size)
}
fn job_with_candidates<'a>(
    this: workgroup_tuner::Job<'a>,
    sizes: impl IntoIterator<Item = hwid_core::WorkgroupSize>,
) -> workgroup_tuner::Job<'a> {
    workgroup_tuner::Job::with_candidates(this, sizes)
}
fn job_with_filter<'a>(
    this: workgroup_tuner::Job<'a>,
    supports: impl Fn(hwid_core::WorkgroupSize) -> bool + 'a,
) -> workgroup_tuner::Job<'a> {
    workgroup_tuner::Job::with_filter(this, supports)
}
fn job_query<'this, 'a>(this: &'this workgroup_tuner::Job<'a>) -> &'this tuner_cache::Query {
    workgroup_tuner::Job::query(this)
}
fn job_traits<'a>(value: workgroup_tuner::Job<'a>) -> impl Unpin + std::fmt::Debug {
    value
}

// workgroup_tuner::Outcome
fn outcome_fields(value: workgroup_tuner::Outcome) {
    let _: hwid_core::WorkgroupSize = value.workgroup_size;
    let _: workgroup_tuner::Provenance = value.from;
    let _: tuner_cache::TunerProgramKey = value.key;
    let _: hwid_core::TopologyHash = value.topology_hash;
    let _: u64 = value.launches;
    let _: tuner_cache::Timer = value.timer;
    let _: bool = value.verified;
    let _: bool = value.provisional;
    let _: bool = value.under_load;
    let _: Vec<workgroup_tuner::Candidate> = value.candidates;
    let _: Option<workgroup_tuner::Gain> = value.gain;
    let _: Option<String> = value.not_saved;
}
fn outcome_traits(
    value: workgroup_tuner::Outcome,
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

// workgroup_tuner::Progress
fn progress_fields(value: workgroup_tuner::Progress) {
    let _: bool = value.is_waiting;
    let _: bool = value.is_measuring;
    let _: usize = value.candidates;
    let _: usize = value.tried;
    let _: usize = value.contenders;
    let _: Option<hwid_core::WorkgroupSize> = value.next;
}
fn progress_traits(
    value: workgroup_tuner::Progress,
) -> impl Clone
+ Copy
+ Default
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

// workgroup_tuner::Provenance
const _: workgroup_tuner::Provenance = workgroup_tuner::Provenance::Measured;
const _: workgroup_tuner::Provenance = workgroup_tuner::Provenance::Cache;
const _: workgroup_tuner::Provenance = workgroup_tuner::Provenance::Rechecked;
fn provenance_traits(
    value: workgroup_tuner::Provenance,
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

// workgroup_tuner::Runner
const _: Option<&dyn workgroup_tuner::Runner> = None;
struct SmallestRunner;
impl workgroup_tuner::Runner for SmallestRunner {
    fn time(
        &mut self,
        _: hwid_core::WorkgroupSize,
        _: u32,
        _: tuner_cache::Timer,
    ) -> Result<std::time::Duration, workgroup_tuner::Failure> {
        unimplemented!()
    }
}
struct FullestRunner;
impl workgroup_tuner::Runner for FullestRunner {
    fn time(
        &mut self,
        _: hwid_core::WorkgroupSize,
        _: u32,
        _: tuner_cache::Timer,
    ) -> Result<std::time::Duration, workgroup_tuner::Failure> {
        unimplemented!()
    }
    fn set_up(&mut self) -> Result<workgroup_tuner::Setup, String> {
        unimplemented!()
    }
    fn check(&mut self, _: hwid_core::WorkgroupSize) -> Result<(), workgroup_tuner::Failure> {
        unimplemented!()
    }
    fn verifies(&self) -> bool {
        unimplemented!()
    }
    fn time_automatic(
        &mut self,
        _: u32,
        _: tuner_cache::Timer,
    ) -> Result<std::time::Duration, workgroup_tuner::Failure> {
        unimplemented!()
    }
}

// workgroup_tuner::Session
const _: std::time::Duration = workgroup_tuner::Session::WAIT_BETWEEN_STEPS;
fn session_step<'a>(
    this: &mut workgroup_tuner::Session<'a>,
    time: std::time::Duration,
) -> Result<Option<workgroup_tuner::Outcome>, workgroup_tuner::TuneError> {
    workgroup_tuner::Session::step(this, time)
}
fn session_answer<'a>(
    this: &workgroup_tuner::Session<'a>,
    default: hwid_core::WorkgroupSize,
) -> tuner_cache::Answer {
    workgroup_tuner::Session::answer(this, default)
}
fn session_progress<'a>(this: &workgroup_tuner::Session<'a>) -> workgroup_tuner::Progress {
    workgroup_tuner::Session::progress(this)
}
fn session_cancel<'a>(this: workgroup_tuner::Session<'a>) -> Option<workgroup_tuner::Outcome> {
    workgroup_tuner::Session::cancel(this)
}
fn session_traits<'a>(value: workgroup_tuner::Session<'a>) -> impl Unpin + std::fmt::Debug {
    value
}

// workgroup_tuner::Setup
fn setup_fields(value: workgroup_tuner::Setup) {
    let _: Option<hwid_core::WorkgroupLimits> = value.limits;
    let _: Option<hwid_core::WorkgroupSize> = value.required_size;
    let _: Option<u32> = value.subgroup_size;
    let _: bool = value.has_device_clock;
    let _: bool = value.has_automatic_size;
    let _: u32 = value.launches;
}
fn setup_traits(
    value: workgroup_tuner::Setup,
) -> impl Clone
+ Copy
+ Default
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

// workgroup_tuner::Status
const _: workgroup_tuner::Status = workgroup_tuner::Status::Ok;
const _: workgroup_tuner::Status = workgroup_tuner::Status::WrongResult;
const _: workgroup_tuner::Status = workgroup_tuner::Status::Failed;
const _: workgroup_tuner::Status = workgroup_tuner::Status::Untried;
fn status_traits(
    value: workgroup_tuner::Status,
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

// workgroup_tuner::TuneError
const _: fn(String) -> workgroup_tuner::TuneError = workgroup_tuner::TuneError::Spec;
const _: fn(String) -> workgroup_tuner::TuneError = workgroup_tuner::TuneError::Setup;
const _: fn(String) -> workgroup_tuner::TuneError = workgroup_tuner::TuneError::NoCandidate;
fn tune_error_traits(
    value: workgroup_tuner::TuneError,
) -> impl Clone
+ Eq
+ PartialEq
+ Send
+ Sync
+ Unpin
+ std::error::Error
+ std::fmt::Debug
+ std::fmt::Display
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// workgroup_tuner::Tuner
const _: std::time::Duration = workgroup_tuner::Tuner::DEFAULT_BUDGET;
fn tuner_new<'a>(cache: &'a tuner_cache::TunerCache) -> workgroup_tuner::Tuner<'a> {
    workgroup_tuner::Tuner::new(cache)
}
fn tuner_budget<'a>(
    this: workgroup_tuner::Tuner<'a>,
    budget: std::time::Duration,
) -> workgroup_tuner::Tuner<'a> {
    workgroup_tuner::Tuner::budget(this, budget)
}
fn tuner_force<'a>(
    this: workgroup_tuner::Tuner<'a>,
    is_forced: bool,
) -> workgroup_tuner::Tuner<'a> {
    workgroup_tuner::Tuner::force(this, is_forced)
}
fn tuner_tune<'a>(
    this: workgroup_tuner::Tuner<'a>,
    job: workgroup_tuner::Job<'a>,
) -> Result<workgroup_tuner::Outcome, workgroup_tuner::TuneError> {
    workgroup_tuner::Tuner::tune(this, job)
}
fn tuner_start<'a>(
    this: workgroup_tuner::Tuner<'a>,
    job: workgroup_tuner::Job<'a>,
) -> workgroup_tuner::Session<'a> {
    workgroup_tuner::Tuner::start(this, job)
}
fn tuner_would_measure<'a>(
    this: &workgroup_tuner::Tuner<'a>,
    job: &workgroup_tuner::Job<'_>,
) -> bool {
    workgroup_tuner::Tuner::would_measure(this, job)
}
fn tuner_traits<'a>(
    value: workgroup_tuner::Tuner<'a>,
) -> impl Clone
+ Copy
+ Send
+ Sync
+ Unpin
+ std::fmt::Debug
+ std::panic::RefUnwindSafe
+ std::panic::UnwindSafe {
    value
}

// workgroup_tuner::cache
use workgroup_tuner::cache::Answer;
use workgroup_tuner::cache::Api;
use workgroup_tuner::cache::Bundle;
use workgroup_tuner::cache::CacheError;
use workgroup_tuner::cache::Digest;
use workgroup_tuner::cache::Explanation;
use workgroup_tuner::cache::FieldHasher;
use workgroup_tuner::cache::Finalist;
use workgroup_tuner::cache::Hint;
use workgroup_tuner::cache::Imported;
use workgroup_tuner::cache::Kinship;
use workgroup_tuner::cache::Origin;
use workgroup_tuner::cache::Program;
use workgroup_tuner::cache::Prune;
use workgroup_tuner::cache::Query;
use workgroup_tuner::cache::Reason;
use workgroup_tuner::cache::Record;
use workgroup_tuner::cache::Staleness;
use workgroup_tuner::cache::StaticProgramShape;
use workgroup_tuner::cache::Target;
use workgroup_tuner::cache::TargetKind;
use workgroup_tuner::cache::Timer;
use workgroup_tuner::cache::TopologyHash;
use workgroup_tuner::cache::TunerCache;
use workgroup_tuner::cache::TunerProgramKey;
use workgroup_tuner::cache::Turn;
use workgroup_tuner::cache::WorkgroupLimits;
use workgroup_tuner::cache::WorkgroupSize;
use workgroup_tuner::cache::inline_includes;
