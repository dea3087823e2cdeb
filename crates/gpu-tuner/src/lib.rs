//! Finds the fastest configuration that gives the right result, once for each kind of device.
//!
//! A [`Space`] names the parameters and their values. A [`Runner`] launches one configuration and
//! times it. A [`Tuner`] looks the [`Job`] up in a [`TunerCache`]. On a miss it explores the space,
//! races the finalists against the default, and stores the winner. Only a configuration that passes
//! the runner's check can win, so a job with no check keeps its default unless it is
//! [`unverified`](Job::unverified).
//!
//! Anything that can be timed can be tuned, and needs no GPU:
//!
//! ```
//! # #[cfg(feature = "host")] {
//! use gpu_tuner::{FnRunner, Job, Program, Provenance, Space, Tuner, TunerCache};
//!
//! let numbers: Vec<u64> = (0..4096).collect();
//! let space = Space::builder().problem("len", numbers.len()).param("CHUNK", [8, 64, 512]).build()?;
//! let job = || {
//!     let runner = FnRunner::new(|configuration| {
//!         let chunk = configuration.params.integer("CHUNK").unwrap();
//!         numbers.chunks(chunk).map(|chunk| chunk.iter().sum::<u64>()).sum::<u64>()
//!     });
//!     // Change this version when the code changes, so that it is tuned again.
//!     let program = Program::opaque("version 1", "sum");
//!     Job::on_host(program, space.clone(), runner.compare_with_default())
//! };
//!
//! let tuner = Tuner::new(TunerCache::in_memory());
//! let first = tuner.tune(job())?;
//! println!("the best chunk has {:?} numbers", first.configuration.params.get("CHUNK"));
//!
//! let second = tuner.tune(job())?;
//! assert_eq!((second.from, second.launches), (Provenance::Cache, 0));
//! # }
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | tune your own pipeline on your own wgpu device | `wgpu31::PassRunner` or `wgpu30::PassRunner` |
//! | tune your own OpenCL kernel on your own queue | `opencl3_012::KernelRunner` |
//! | tune your own CUDA launches in your own context and stream | `cuda::KernelRunner` |
//! | tune through any other API | the [`Runner`] trait, with a [`Stopwatch`] to time and [`Builds`] to compile ahead |
//! | tune on first run, while the application goes on | [`Tuner::tune_in_background`] |
//! | tune in steps on your own thread, or show progress | [`Session`] |
//! | run the search in a way of your own | the [`engine`], which is the `tuner-engine` crate |
//! | time the stored winner again, as a benchmark | [`Tuner::measure`] |
//! | describe a kernel and its data in a file, and survive its crashes | the `tuner-spec` crate |
//! | read the winner in a program that ships | the `tuner-cache` crate alone, or with [`tunable`] to make the key |
//!
//! # Features
//!
//! - `host`, on by default: `Job::on_host`, for work on this machine's CPU.
//! - `compare`, on by default and with any API: the `compare` module, and bundles in UTF-16.
//! - `wgpu`: the `wgpu31` module. It turns on none of wgpu's back ends: your own dependency on wgpu
//!   chooses them.
//! - `wgpu30`: the `wgpu30` module, which is the same for wgpu 30. Either builds without the other.
//! - `opencl`: the `opencl3_012` module. OpenCL is loaded at run time.
//! - `cuda`: the `cuda` module. The driver is loaded at run time.
//! - `plans`: what `tuner-spec` needs to run a spec. That crate turns it on.
#![cfg_attr(not(any(feature = "opencl", feature = "cuda", feature = "plans")), forbid(unsafe_code))]
// Each API uses only a part of what they share.
#![cfg_attr(
    not(all(feature = "wgpu", feature = "opencl", feature = "cuda", feature = "plans")),
    allow(dead_code, unused_imports)
)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod background;
mod builds;
#[cfg(all(feature = "plans", any(feature = "opencl", feature = "cuda")))]
mod c;
#[cfg(feature = "compare")]
pub mod compare;
#[cfg(feature = "cuda")]
pub mod cuda;
mod environment;
mod fn_runner;
mod job;
#[cfg(feature = "opencl")]
pub mod opencl3_012;
#[doc(hidden)]
pub mod plan;
#[cfg(any(feature = "opencl", feature = "cuda"))]
pub mod queue;
mod repeating;
#[cfg(feature = "plans")]
#[doc(hidden)]
pub mod run;
mod runner;
mod session;
mod stopwatch;
mod tuner;
#[cfg(feature = "wgpu30")]
#[path = "wgpu/v30.rs"]
pub mod wgpu30;
#[cfg(feature = "wgpu")]
#[path = "wgpu/v31.rs"]
pub mod wgpu31;

pub use background::BackgroundTuning;
pub use builds::{Builds, spare_cores};
pub use environment::{Environment, Moment, System};
pub use fn_runner::FnRunner;
pub use job::{Job, tunable};
#[cfg(feature = "plans")]
pub use run::PlanExecutor;
pub use runner::{Executor, Runner};
pub use session::Session;
pub use stopwatch::{Batch, Stopwatch, Workload};
pub use tuner::{Options, Tuner};
pub use tuner_cache as cache;
pub use tuner_cache::{
    Configuration, L2Cache, Launch, ParamValue, Params, Program, Timer, TunerCache, WorkgroupSize,
};
pub use tuner_engine as engine;
pub use tuner_engine::{
    Disturbance, Error, ErrorKind, Failure, Gain, Outcome, Phase, Progress, Provenance, Setup,
    Standard, Status, Timing, Trial, Verification, WarmUp,
};
pub use tuner_space as space;
pub use tuner_space::{Space, Strategy};
