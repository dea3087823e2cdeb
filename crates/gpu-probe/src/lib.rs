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

// A probe gathers evidence and assembles it into an inventory, which can then be judged against
// a requirement or summarised. Each of those has a folder.
mod assemble;
mod gather;
mod inventory;
mod judge;
mod probe;
mod summary;

pub use assemble::cross_check::CrossCheck;
pub use gather::capture::{Capture, CaptureError};
pub use gather::helper;
pub use hwid_core::{
    Api, Arch, Machine, MemoryClass, ParseError, PciAddress, Target, TargetList, Vendor,
};
pub use inventory::capability::ComputeCapability;
pub use inventory::device::{Unidentified, UsableDevice};
pub use inventory::disturbance::{GpuDisturbance, Throttle};
pub use inventory::gpu::{CudaDevice, Gpu, Partition};
pub use inventory::selection::Selection;
pub use inventory::version::{CudaVersion, DriverVersion};
pub use inventory::{BlindSpot, Inventory, ProbeSource, SourceStatus};
pub use judge::build::{BuildList, BuildListError, BuildTargets, BuildTool};
pub use judge::require::{Assessment, Condition, Finding, ModelPattern, Requirement, Verdict};
pub use probe::Probe;
pub use summary::checked::CheckedHardware;
#[cfg(feature = "http")]
pub use summary::fetch::{FetchError, fetch_hardware, try_fetch_hardware};
pub use summary::hardware::Hardware;

/// Parsers of tool output.
pub mod parse {
    pub use crate::gather::sources::nvidia_listing::gpu_count;
}

/// This machine's inventory, within ten seconds. [`Probe`] has the options.
#[doc(alias = "list_gpus", alias = "enumerate", alias = "nvidia-smi", alias = "rocm-smi")]
pub fn detect() -> Inventory {
    Probe::new().detect()
}
