//! Compares benchmark results with the baselines of the hardware that they ran on.
//!
//! Baselines are one TOML file for each kind of machine, so that a mixed fleet's jobs update them
//! without conflicts. Hardware that has no baseline never passes.
//!
//! ```
//! use perf_gate::{Gate, Machine, Measurement, Results};
//!
//! # let baselines = tempfile::tempdir()?;
//! // With gpu-probe, this is `gpu_probe::detect().machine()?`.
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
mod error;
mod folder;
mod gate;
mod noise;
mod notes;
mod policy;
mod read;
mod render;
mod report;
mod results;
mod runs;
mod unit;
mod update;

pub use error::GateError;
pub use gate::Gate;
pub use hwid_core::Machine;
pub use policy::Policy;
pub use report::{Comparison, Report, Verdict};
pub use results::{Better, Measurement, Results};
