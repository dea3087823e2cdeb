//! Remembers the best workgroup size for each kernel, problem shape and kind of device.
//!
//! Any number of threads and processes can share a cache, and a crash loses nothing that was
//! acknowledged. A [`Bundle`] of records can ship inside your program. This crate knows no GPU API:
//! `workgroup-tuner` does the measuring.
//!
//! ```
//! use tuner_cache::*;
//! # let hash = FieldHasher::new("").finish().into();
//! # let target = Target::new(Api::Vulkan, "Example", TargetKind::Discrete, hash);
//! # const SHADER: &str = "@compute @workgroup_size(64) fn main() {}";
//! # const BUNDLE: &str = "version = 1\n[end]\n";
//! const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();
//!
//! // `target` comes from forge-profile or opencl-info, and BUNDLE from include_str!.
//! let cache = TunerCache::in_memory().with_bundle(BUNDLE);
//! let shape = StaticProgramShape::new([1 << 20, 1, 1]);
//! let program = Program::wgsl(SHADER, "main");
//! let query = Query::new(&target, &program, shape, WorkgroupLimits::WEBGPU);
//!
//! // This never fails and never launches a kernel.
//! let answer = cache.answer(&query, DEFAULT);
//! assert_eq!((answer.size, answer.origin), (DEFAULT, Origin::Default));
//!
//! let tuned = WorkgroupSize::new([256, 1, 1]).unwrap();
//! cache.insert(Record::new(&query, tuned))?;
//! assert_eq!(cache.answer(&query, DEFAULT).size, tuned);
//! # Ok::<(), CacheError>(())
//! ```
//!
//! Damaged files are reported once each, as warnings through the `log` crate.
//!
//! # Features
//!
//! None.
#![forbid(unsafe_code)]

mod answer;
mod bundle;
mod cache;
mod error;
mod explain;
mod format;
mod hint;
mod includes;
mod key;
mod lex;
mod lock;
mod manage;
mod program;
mod query;
mod record;
mod store;

pub use answer::{Answer, Origin};
pub use bundle::Bundle;
pub use cache::TunerCache;
pub use error::CacheError;
pub use explain::{Explanation, Reason};
pub use hint::{Hint, Kinship};
pub use hwid_core::{
    Api, Digest, FieldHasher, Target, TargetKind, TopologyHash, WorkgroupLimits, WorkgroupSize,
};
pub use includes::inline_includes;
pub use key::{StaticProgramShape, TunerProgramKey};
pub use lock::Turn;
pub use manage::{Imported, Prune};
pub use program::Program;
pub use query::Query;
pub use record::{Finalist, Record, Staleness, Timer};
