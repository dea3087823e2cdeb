//! Tunes a WGSL, OpenCL or CUDA kernel that a TOML file describes, as `hwid tune` does.
//!
//! A [`Spec`] names a source, its parameters, its data, and how to tell a right result:
//!
//! ```toml
//! source = "matmul.cl"
//! size = ["n", "n"]               # the work items
//! workgroup = ["BX", "BY"]
//! restrictions = ["BX * BY <= 256"]
//!
//! [problem]
//! n = 512
//!
//! [params]                        # each is a macro in C, and an override or const in WGSL
//! BX = [8, 16, 32]
//! BY = [4, 8, 16]
//!
//! [[arg]]                         # one for each of the kernel's arguments, in order
//! type = "f32"
//! len = "n * n"                   # seeded random values
//! ```
//!
//! `Workers` makes a job of it that runs in a child process. A configuration that crashes, hangs
//! or loses the device then costs one trial, and the search goes on in a fresh process:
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
//! | tune a spec whose `[problem]` has lists, ranges or several shapes | [`Sweep`] |
//! | find a spec's winner in a program that ships, on any version of wgpu | [`Spec::choose`], [`Spec::job_with`] |
//! | find it at a size that the program learns at run time | [`Sweep::choose`] |
//! | write a bundle, or test that it still answers its specs | [`ship`], [`Sweep::shipped_in`] |
//! | write the same answers as Rust, C, Python or JavaScript with no dependency | [`ship_selector`] |
//! | search a recorded space, with no device | `Replay` |
//! | find out whether a driver's verdicts and times can be trusted | `selftest` |
//! | get the JSON of `hwid tune`, or the trials as CSV | [`Report`], `write_trials` |
//!
//! The manual's page on specs lists every key.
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
