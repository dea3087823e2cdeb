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
//! // `Results::load` reads what criterion and hyperfine write.
//! let report = gate.check(&Results::new([Measurement::new("matmul/1024", 1400.0, "us")])?)?;
//! assert_eq!((report.key.as_str(), report.passed), ("h100-pcie", false));
//! println!("{report}");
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
mod gate;
mod read;
mod render;
mod report;
mod results;
mod unit;
mod update;

pub use error::GateError;
pub use gate::Gate;
pub use hwid_core::Machine;
pub use report::{Comparison, Report, Verdict};
pub use results::{Better, Measurement, Results};
