//! Tunes a kernel or a program that a TOML file describes, and chooses its configuration at any size.
//!
//! That file is a *spec*. It names a WGSL, OpenCL or CUDA source, its parameters and its data, and
//! [`keys`] lists all that it may have. Most programs tune with `hwid tune`, build in the bundle that
//! `hwid ship` writes, and ask it at run time:
//!
//! ```
//! use tuner_spec::Sweep;
//! use tuner_spec::tuner::cache::{Origin, Params, TunerCache, WorkgroupLimits, named_target};
//!
//! const KERNEL: &str = "kernel void fill(global int *y, uint n) {
//!     if (get_global_id(0) < n) y[get_global_id(0)] = 7;
//! }";
//! const SPEC: &str = r#"
//!     source = "fill.cl"
//!     size = ["n"]
//!     workgroup = ["WG"]
//!     guarded = true
//!     problem = { n = { from = 1, to = 1000000 } }
//!     params = { WG = [64, 128, 256] }
//!     args = { y = { len = "n" }, n = { value = "n" } }
//! "#;
//! // This bundle is empty. Yours comes from `include_str!("tuned.toml")`.
//! const BUNDLE: &str = "version = 2\n[end]\n";
//!
//! let fill = Sweep::parse(SPEC, "fill.toml", &[("fill.cl", KERNEL)])?;
//! let cache = TunerCache::in_memory().with_bundle(BUNDLE);
//!
//! // forge-profile, opencl-info and hwid-cuda give the target and the limits of a real device.
//! let (target, limits) = (named_target("RTX 3090"), WorkgroupLimits::WEBGPU);
//! let choice = fill.choose(&cache, &target, limits, &Params::new().with("n", 1001))?;
//! assert_eq!(choice.configuration.params.integer("WG"), Some(64));
//! assert_eq!((choice.groups, choice.origin), (Some([16, 1, 1]), Origin::Default));
//! # Ok::<(), tuner_spec::tuner::Error>(())
//! ```
//!
//! To tune from Rust, `Workers` makes a job that runs in a child process. A configuration that crashes,
//! hangs or loses the device then costs one trial, and the search goes on in a fresh process:
//!
//! ```no_run
//! use tuner_spec::tuner::{Tuner, TunerCache};
//! use tuner_spec::{Spec, Workers};
//!
//! fn main() -> Result<(), Box<dyn std::error::Error>> {
//!     // The workers are copies of this program, and this call is all that they run.
//!     tuner_spec::serve_if_worker();
//!
//!     let workers = Workers::new();
//!     let job = workers.job(&Spec::load("matmul.toml")?)?;
//!     let outcome = Tuner::new(TunerCache::for_user()).environment(workers.clock()).tune(job)?;
//!     println!("the best is {}", outcome.configuration);
//!     Ok(())
//! }
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | tune in this process, on a device that you chose | `wgpu31::job`, `opencl3_012::job`, `cuda::job` |
//! | see what a CUDA kernel's configurations need, with no GPU | `Workers::compile_for` |
//! | tune a spec whose `[problem]` has lists or ranges | [`Sweep`] |
//! | find a spec's winner in a program that ships, on any version of wgpu | [`Spec::choose`], [`Spec::job_with`] |
//! | write a bundle, or test that it still answers its specs | [`ship`], [`Sweep::shipped_in`] |
//! | write the same answers as Rust, C, Python or JavaScript with no dependency | [`ship_selector`] |
//! | search a recorded space, with no device | `Replay` |
//! | find out whether a driver's verdicts and times can be trusted | `selftest` |
//! | get the JSON of `hwid tune`, or the trials as CSV | [`Report`], `write_trials` |
//!
//! # Features
//!
//! With no feature, a spec can be read, and [`Spec::choose`] finds its winner. That is all that a program
//! which ships a bundle needs, and it builds for WebAssembly too.
//!
//! - `wgpu`: runs WGSL. It turns on none of wgpu's back ends: your own dependency on wgpu chooses
//!   them.
//! - `opencl`: runs OpenCL C. OpenCL is loaded at run time.
//! - `cuda`: runs CUDA C++. The driver and NVRTC are loaded at run time.
//! - `replay`: searches recordings, writes trials as CSV, and reads T1 files.
//!
//! Each API turns on `replay`, and also `run`, which has the workers. Files in UTF-16 are read
//! with any feature, and refused with none.
#![cfg_attr(not(feature = "run"), forbid(unsafe_code))]
#![cfg_attr(docsrs, feature(doc_cfg))]

#[cfg(feature = "run")]
mod completion;
#[cfg(feature = "cuda")]
pub mod cuda;
#[doc = include_str!("../specs.md")]
pub mod keys {}
#[cfg(feature = "opencl")]
pub mod opencl3_012;
#[cfg(feature = "replay")]
mod replay;
mod report;
mod selector;
#[cfg(feature = "run")]
mod selftest;
mod shipping;
mod spec;
#[cfg(feature = "replay")]
mod travel;
#[cfg(feature = "replay")]
mod trials;
#[cfg(feature = "wgpu")]
pub mod wgpu31;
#[cfg(feature = "run")]
mod worker;

pub use gpu_tuner as tuner;
#[doc(inline)]
pub use gpu_tuner::plan::Language;
#[cfg(feature = "run")]
#[doc(inline)]
pub use gpu_tuner::run::Limits;
#[cfg(feature = "run")]
pub use hwid_process::worker::Launcher;
#[cfg(feature = "replay")]
pub use replay::Replay;
pub use report::{
    Candidate, Report, ReportedGain, ReportedTraveller, ReportedTrial, group_failures,
};
pub use selector::ship_selector;
#[cfg(feature = "run")]
pub use selftest::{Check, CheckResult, selftest, selftest_machine};
#[doc(hidden)]
pub use shipping::remove_older_versions;
pub use shipping::{Shipped, ship};
pub use spec::{Outline, Spec, Sweep};
#[cfg(feature = "replay")]
pub use travel::Travellers;
#[cfg(feature = "replay")]
pub use trials::{is_table_of_trials, write_sweep_trials, write_trials};
#[cfg(feature = "run")]
pub use worker::{DeviceError, Workers, choose_device, serve_if_worker};

/// A JSON Schema of a spec, by which editors complete and check its keys.
pub const SCHEMA: &str = include_str!("../spec.schema.json");
