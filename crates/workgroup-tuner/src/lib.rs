//! Finds the fastest workgroup size that gives the right result, once for each kind of device.
//!
//! **New code should use `gpu-tuner`.** It also tunes named parameters such as tile sizes, which is
//! usually where the speed is, and `tuner-spec` runs spec files with it. This crate is a thin layer
//! over those two for programs that tune only the size. Both share one cache.
//!
//! A [`Tuner`] takes a [`Job`], looks it up in a [`TunerCache`], and on a miss races the candidates
//! through a [`Runner`]. There are runners for wgpu and OpenCL, and anything that can be timed can
//! have one:
//!
//! ```
//! use std::time::{Duration, Instant};
//! use workgroup_tuner::{cache::*, *};
//!
//! struct ChunkedSum(Vec<u32>);
//!
//! impl Runner for ChunkedSum {
//!     fn time(&mut self, size: WorkgroupSize, repeats: u32, _: Timer)
//!         -> Result<Duration, Failure>
//!     {
//!         let start = Instant::now();
//!         for _ in 0..repeats {
//!             let chunks = self.0.chunks(size.get()[0] as usize);
//!             std::hint::black_box(chunks.map(|chunk| chunk.iter().sum::<u32>()).max());
//!         }
//!         Ok(start.elapsed())
//!     }
//! }
//!
//! let hash = FieldHasher::new("my-cpu/v1").finish();
//! let cpu = Target::new(Api::Other, "CPU", TargetKind::Software, hash.into());
//! let shape = StaticProgramShape::new([4096, 1, 1]);
//! let program = Program::opaque("v1", "sum");
//! let query = Query::new(&cpu, &program, shape, WorkgroupLimits::WEBGPU);
//! let cache = TunerCache::in_memory();
//! let tune = || Tuner::new(&cache).tune(Job::new(query.clone(), ChunkedSum(vec![1; 4096])));
//!
//! assert_eq!(tune()?.from, Provenance::Measured);
//! assert_eq!(tune()?.launches, 0);
//! # Ok::<(), TuneError>(())
//! ```
//!
//! To tune in idle frames, or to cancel, use a [`Session`]. To describe a kernel and its data in a
//! file, use a `Spec`, which comes with either feature.
//!
//! # Features
//!
//! - `wgpu`: the `wgpu31` module. It turns on none of wgpu's back ends: your own dependency on wgpu
//!   chooses them.
//! - `opencl`: the `opencl3_012` module. OpenCL is loaded at run time.
//!
//! [`TunerCache`]: cache::TunerCache
#![cfg_attr(not(feature = "opencl"), forbid(unsafe_code))]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod adapter;
mod error;
mod job;
#[cfg(feature = "opencl")]
pub mod opencl3_012;
mod outcome;
mod runner;
mod session;
#[cfg(any(feature = "wgpu", feature = "opencl"))]
mod spec;
mod tuner;
#[cfg(feature = "wgpu")]
pub mod wgpu31;

pub use error::TuneError;
pub use job::Job;
pub use outcome::{Candidate, Gain, Outcome, Provenance, Status};
pub use runner::{Failure, Runner, Setup};
pub use session::{Progress, Session};
#[cfg(any(feature = "wgpu", feature = "opencl"))]
pub use spec::{Language, Spec};
pub use tuner::Tuner;
pub use tuner_cache as cache;
