//! The hardware profile of a wgpu adapter, and a hash of it that stays put when the driver or wgpu
//! is updated. Key anything that you measure on a GPU by that hash.
//!
//! ```
//! # #[cfg(feature = "wgpu")]
//! for adapter in forge_profile::wgpu31::adapters() {
//!     let profile = forge_profile::wgpu31::profile(&adapter);
//!     println!("{}: {}", profile.adapter.name, profile.topology_hash()?);
//! }
//! # Ok::<(), forge_profile::ForgeError>(())
//! ```
//!
//! # Features
//!
//! - `wgpu` (default): the `wgpu31` module, which profiles real adapters. It turns on none of wgpu's
//!   back ends: your own dependency on wgpu chooses them.
//! - `wgpu30`: the same for wgpu 30, as the `wgpu30` module. Turn the default off to leave wgpu 31 out.
//!
//! For any other version of wgpu, [`PlainAdapter`] makes the same [`Target`] with no feature.
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod adapter;
mod error;
mod plain;
mod profile;
#[cfg(feature = "wgpu30")]
pub mod wgpu30;
#[cfg(feature = "wgpu")]
pub mod wgpu31;

pub use adapter::{AdapterConstraints, AdapterIdentity, DeviceType};
pub use error::ForgeError;
pub use hwid_core::{Api, Target, WorkgroupLimits};
pub use plain::PlainAdapter;
pub use profile::HardwareProfile;
