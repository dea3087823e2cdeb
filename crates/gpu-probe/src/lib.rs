//! Lists the GPUs of a machine, and says whether they are good enough for a job.
//!
//! A probe never hangs and never fails. Each of its sources ends with a status and a reason, so a
//! broken driver never looks like a machine without a GPU.
//!
//! ```
//! use gpu_probe::{ComputeCapability, Requirement};
//!
//! let inventory = gpu_probe::detect();
//! for gpu in &inventory.gpus {
//!     println!("{} {:?} {:?}", gpu.name, gpu.compute_capability(), gpu.memory_bytes);
//! }
//!
//! let needs = Requirement::new()
//!     .min_compute_capability(ComputeCapability::new(8, 0))
//!     .min_memory(16 << 30);
//! println!("{}", needs.check(&inventory));
//! ```
//!
//! - [`detect`] and [`Probe`] give an [`Inventory`], with one [`Gpu`] for each physical GPU.
//! - [`Requirement`] checks one, and [`BuildTargets`] says whether a CUDA or HIP build runs on it.
//! - [`BuildList`] tells CMake, PyTorch, nvcc or HIP what to compile for.
//! - [`Hardware`] is a short summary to store beside benchmark results.
//! - [`Inventory::select_target`] picks the GPU to measure on, and [`Probe::disturbances`] says whether
//!   anything else is using it.
//! - [`Capture`] records a machine, to be replayed anywhere.
//!
//! # Features
//!
//! - `nvml` (default): asks NVIDIA's management library, loaded at run time. Without it, nvidia-smi
//!   is asked instead.
//! - `http`: `fetch_hardware` and `try_fetch_hardware`, over HTTP and HTTPS.
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod anonymize;
mod assemble;
mod build;
mod capability;
mod capture;
mod cross_check;
mod device;
mod disturbance;
#[cfg(feature = "http")]
mod fetch;
mod gpu;
mod hardware;
pub mod helper;
mod host;
mod inventory;
mod probe;
mod require;
mod schedule;
mod selection;
mod sources;
mod version;
mod visibility;

pub use build::{BuildList, BuildListError, BuildTargets, BuildTool};
pub use capability::ComputeCapability;
pub use capture::{Capture, CaptureError};
pub use cross_check::Comparison;
pub use device::{Device, Unidentified};
pub use disturbance::{Disturbance, Throttle};
#[cfg(feature = "http")]
pub use fetch::{FetchError, fetch_hardware, try_fetch_hardware};
pub use gpu::{CudaDevice, Gpu, Partition};
pub use hardware::Hardware;
pub use hwid_core::{Arch, Machine, MemoryClass, ParseError, PciAddress, Survey, Target, Vendor};
pub use inventory::{BlindSpot, Inventory, Source, SourceStatus};
pub use probe::Probe;
pub use require::{Assessment, Condition, Finding, ModelPattern, Requirement, Verdict};
pub use selection::Selection;
pub use version::{CudaVersion, DriverVersion};

/// Parsers of tool output.
pub mod parse {
    pub use crate::sources::nvidia_listing::gpu_count;
}

/// This machine's inventory, within ten seconds. [`Probe`] has the options.
pub fn detect() -> Inventory {
    Probe::new().detect()
}
