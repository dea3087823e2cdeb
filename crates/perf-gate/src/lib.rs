//! Compares benchmark results with the baselines of the hardware that they ran on.
//!
//! Baselines are one TOML file for each kind of machine, so that a mixed fleet's jobs update them
//! without conflicts. Hardware that has no baseline never passes.
//!
//! A [`Job`] is all that `hwid gate` does. This one runs `cargo bench` until each benchmark is
//! decided, and has that command's exit status:
//!
//! ```no_run
//! use perf_gate::{Gate, Job, Machine, Suite};
//!
//! fn main() -> std::process::ExitCode {
//!     // With gpu-probe, the machine is `gpu_probe::detect().machine()`.
//!     let gate = Gate::new("baselines", Machine::new("NVIDIA H100 PCIe"));
//!     let outcome = Job::check(gate, Suite::new("cargo", ["bench"])).run();
//!     println!("{outcome}");
//!     outcome.into()
//! }
//! ```
//!
//! A [`Gate`] also takes results that you have already:
//!
//! ```
//! use perf_gate::{Gate, Machine, Measurement, Results};
//!
//! # let baselines = tempfile::tempdir()?;
//! let gate = Gate::new(&baselines, Machine::new("NVIDIA H100 PCIe"));
//! gate.update(&Results::new([Measurement::new("matmul/1024", 1.2, "ms")])?)?;
//!
//! // `Results::load` reads what criterion, hyperfine and other tools write.
//! let report = gate.check(&Results::new([Measurement::new("matmul/1024", 1400.0, "us")])?)?;
//! assert_eq!((report.key.as_str(), report.passed), ("h100-pcie", false));
//! println!("{report}");
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Noise
//!
//! Record several runs of the suite, and the gate learns how much each benchmark varies between
//! them. A change then fails only if it is beyond both its tolerance and that noise. With
//! [`Policy::compare`], two sets of runs from one job need no stored baseline at all:
//!
//! ```
//! use perf_gate::{Measurement, Policy, Results, Verdict};
//!
//! let runs = |times: [f64; 3]| {
//!     let each = times.map(|time| Results::new([Measurement::new("scan", time, "ms")]).unwrap());
//!     Results::of_runs(each)
//! };
//! let base = runs([1.00, 1.10, 0.92])?;
//!
//! let report = Policy::new().compare(&base, &runs([1.15, 1.02, 1.09])?)?;
//! assert_eq!((report.benchmarks[0].verdict, report.passed), (Verdict::Inconclusive, true));
//!
//! let report = Policy::new().compare(&base, &runs([1.55, 1.42, 1.49])?)?;
//! assert_eq!((report.benchmarks[0].verdict, report.passed), (Verdict::Regressed, false));
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```
//!
//! # Features
//!
//! None.
#![forbid(unsafe_code)]

mod baseline;
mod compare;
mod correction;
mod device;
mod error;
mod folder;
mod gate;
mod job;
mod measurement;
mod mirror;
mod noise;
mod notes;
mod outcome;
mod policy;
mod process;
mod python;
mod read;
mod render;
mod report;
mod results;
mod runs;
mod sequence;
mod spelling;
mod suite;
mod unit;
mod update;
mod words;
mod worktree;

pub use error::GateError;
pub use gate::Gate;
pub use hwid_core::Machine;
pub use job::{Job, ResultSource};
pub use measurement::Measurement;
pub use outcome::GateOutcome;
pub use policy::Policy;
pub use report::{BenchmarkRow, Report, Verdict};
pub use results::Results;
pub use sequence::NextRun;
pub use suite::Suite;
pub use unit::Better;
pub use words::without_credentials;
