//! Lists OpenCL platforms and devices. OpenCL is loaded at run time, so nothing is needed to build,
//! and a machine without it gives an empty list and the reason.
//!
//! ```
//! # #[cfg(feature = "opencl")] {
//! let found = opencl_info::platforms();
//! for info in found.devices() {
//!     println!("{}: {} compute units", info.device.name, info.device.compute_units);
//! }
//! if let Some(reason) = &found.detail {
//!     eprintln!("{reason}");
//! }
//! # }
//! ```
//!
//! # Features
//!
//! - `opencl` (default): `platforms` and the `opencl3_012` module, which ask real drivers. Without
//!   it, [`OpenCLDevice`] can still be built, stored and hashed.
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod device;
#[cfg(feature = "opencl")]
pub mod opencl3_012;
mod platform;

pub use device::{OpenCLDevice, OpenCLDeviceInfo, OpenCLDeviceType};
pub use hwid_core::Target;
pub use platform::{Platform, Platforms};

/// Every platform and its devices. One broken platform does not hide the others.
///
/// This loads every installed driver into the process, where a broken one can hang or crash. The
/// `hwid` binary calls it in a child process for that reason.
#[cfg(feature = "opencl")]
#[doc(alias = "clinfo", alias = "clGetPlatformIDs")]
pub fn platforms() -> Platforms {
    opencl3_012::enumerate().0
}
