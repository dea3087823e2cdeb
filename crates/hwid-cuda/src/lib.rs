//! CUDA's driver and its compiler NVRTC, both loaded at run time.
//!
//! Nothing here panics if either is missing, and no CUDA version is chosen at build time. One
//! program works with CUDA 12 and later.
//!
//! ```
//! match hwid_cuda::devices() {
//!     Ok(devices) => {
//!         for device in devices {
//!             println!("{}", device.info()?.name);
//!         }
//!     }
//!     Err(error) => println!("{error}"),
//! }
//! # Ok::<(), hwid_cuda::Error>(())
//! ```
//!
//! | to | use |
//! | --- | --- |
//! | get the [`Target`](hwid_core::Target) that tuning records are filed under | [`DeviceInfo::target`], [`survey`] |
//! | compile a kernel, even with no GPU | [`Nvrtc`] |
//! | launch it | [`Context`], [`Stream`], [`Memory`], [`Module`] |
//! | work in the context and stream of another binding, such as cudarc | [`Context::from_raw`], [`Stream::from_raw`] |
//!
//! Each call makes its context current, and puts the thread's own back afterwards. So the objects
//! can move between threads, and do not disturb other CUDA code.
#![allow(unsafe_code)]

mod context;
mod device;
mod driver;
mod error;
mod info;
mod latch;
mod memory;
mod module;
mod nvrtc;
mod stream;
mod sys;
mod version;

pub use context::Context;
pub use device::{DeviceHandle, devices, survey};
#[doc(hidden)]
pub use driver::is_driver_absent;
pub use error::{Error, ErrorKind};
pub use info::DeviceInfo;
#[doc(hidden)]
pub use latch::Latch;
pub use memory::Memory;
pub use module::{Function, Grid, Module};
pub use nvrtc::{Compilation, Compiled, Nvrtc, Resources, Variable, VariableSpace};
pub use stream::{Event, Stream};
pub use version::{Architecture, Version};
