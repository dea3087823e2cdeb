//! Remembers the best configuration of each kernel, for each problem and kind of device.
//!
//! Any number of threads and processes can share a cache, and a crash loses nothing that was
//! acknowledged. A [`Bundle`] of records can ship inside your program. This crate knows no GPU API:
//! `gpu-tuner` does the measuring.
//!
//! Most programs only read: they build in the bundle that was tuned for them, describe their kernel
//! as a [`Tunable`], and let the cache [choose](TunerCache::choose).
//!
//! ```
//! use tuner_cache::*;
//! # let hash = FieldHasher::new("").finish().into();
//! # let target = Target::new(Api::Vulkan, "Example", TargetKind::Discrete, hash);
//! # const SHADER: &str = "";
//! # const BUNDLE: &str = "version = 2\n[end]\n";
//!
//! // BUNDLE comes from include_str!, and `target` from forge-profile, opencl-info or hwid-cuda.
//! let cache = TunerCache::in_memory().with_bundle(BUNDLE);
//! let blur = Tunable::new(Program::wgsl(SHADER, "main"))
//!     .with_params(["WG", "ROWS"])
//!     .with_launch(Launch::over(["n"]).with_workgroup(["WG"]).with_per_item(["ROWS"]))
//!     .with_problem("n", 4096);
//! let query = Query::for_tunable(&target, &blur, WorkgroupLimits::WEBGPU);
//! let default = Configuration {
//!     workgroup_size: WorkgroupSize::new([64, 1, 1]).unwrap(),
//!     params: Params::new().with("WG", 64).with("ROWS", 1),
//! };
//!
//! // This never fails and never launches a kernel.
//! let choice = cache.choose(&query, &default);
//! assert_eq!(choice.configuration.params.integer("ROWS"), Some(1));
//! assert_eq!((choice.origin, choice.reason), (Origin::Default, Some(Miss::Untuned)));
//! ```
//!
//! That is a short form of [`TunerCache::look_up`], which needs no default and lets you judge what is
//! stored. [`TunerCache::answer`] is another, for a kernel of which only the workgroup size is tuned.
//!
//! | to | use |
//! | --- | --- |
//! | learn why a look-up hits or misses | [`TunerCache::explain`] |
//! | store a result of your own | [`TunerCache::insert`] |
//! | move records between machines | [`TunerCache::export`] or [`TunerCache::export_some`], and [`TunerCache::import`] |
//! | list or remove records | [`TunerCache::records`] and [`TunerCache::prune`] |
//!
//! Damaged files are reported once each, as warnings through the `log` crate. A cache in memory works
//! on `wasm32-unknown-unknown` too, where there is no clock to date new records by.
//!
//! # Features
//!
//! - `host`: `host_target`, which names this machine's CPU for work that runs on no GPU.
//! - `utf16` (default): reads bundles in UTF-16 too, which Windows PowerShell writes.
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod cache;
mod error;
#[cfg(feature = "host")]
mod host;
mod keys;
mod lookup;
mod records;
mod storage;
mod upkeep;

pub use cache::TunerCache;
pub use error::CacheError;
#[cfg(feature = "host")]
pub use host::host_target;
pub use hwid_core::{
    Api, Configuration, Digest, FieldHasher, Launch, ParamValue, Params, Target, TargetKind,
    TopologyHash, WorkgroupLimits, WorkgroupSize,
};
pub use keys::includes::{inline_cuda_includes, inline_includes};
pub use keys::key::{StaticProgramShape, TunerProgramKey};
pub use keys::named::named_target;
pub use keys::program::Program;
pub use keys::query::Query;
pub use keys::tunable::Tunable;
pub use lookup::answer::Answer;
pub use lookup::choice::{Choice, Miss, Origin};
pub use lookup::explain::{Explanation, Reason};
pub use lookup::hint::Kinship;
pub use records::bundle::Bundle;
pub use records::metric::Metric;
pub use records::objection::Staleness;
pub use records::record::{Coverage, Finalist, L2Cache, Record, SearchEnd, Timer};
pub use upkeep::export::{Export, Exported};
pub use upkeep::import::Imported;
pub use upkeep::manage::Prune;

/// What the other crates of hwid call. It may change in any release.
#[doc(hidden)]
pub mod internal {
    pub use crate::keys::family::{Family, LaunchRules};
    pub use crate::keys::includes::{included_cuda_files, included_files};
    pub use crate::keys::inputs::Inputs;
    pub use crate::keys::lex::lines::{CLine, CLines};
    pub use crate::keys::source::{
        cuda_entries, cuda_tokens, opencl_entries, opencl_tokens, wgsl_entries, wgsl_tokens,
    };
    pub use crate::keys::tunable::without_spaces;
    pub use crate::lookup::elsewhere::{look_up_untuned, recorded_choice};
    pub use crate::lookup::explain::explain;
    pub use crate::lookup::find::{all_records, best_record, find, reload};
    pub use crate::lookup::hint::{nearest_winner, starting_points};
    pub use crate::lookup::kin::{
        TunedGpu, failed_anywhere, have_table, tuned_gpus, tuned_problems,
    };
    pub use crate::lookup::vote::{Standing, TravelTable};
    pub use crate::records::objection::{Demands, Effort, Objection};
    pub use crate::records::travel::{Traveller, exclude_traveller, store_table};
    pub use crate::storage::journal::{Journal, JournalEntry, JournalEvent, Median, open_journal};
    pub use crate::storage::lock::{Turn, try_turn};
    pub use crate::upkeep::export::shippable;
    pub use crate::upkeep::refutation::{is_refuted, refute, reinstate};
}
