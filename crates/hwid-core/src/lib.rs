//! Turns any spelling of a GPU into one model and architecture, and holds the ids and hashes that
//! the other hwid crates share. It never touches the machine.
//!
//! ```
//! use hwid_core::identify;
//!
//! for spelling in ["NVIDIA H100 80GB HBM3", "GH100 [H100 SXM5 80GB]", "pci:0x10de:0x2330"] {
//!     let identity = identify(spelling);
//!     assert_eq!(identity.model.as_deref(), Some("h100-sxm"));
//!     assert_eq!(identity.arch.unwrap().to_string(), "sm_90");
//! }
//! ```
//!
//! - [`identify`] classifies a name or a PCI id.
//! - [`ids`] names the class of a machine, such as `h100`.
//! - [`Target`] is a device as one API sees it. The other crates meet in it.
//! - [`Configuration`] is what tuning finds: a workgroup size, and values for named parameters.
//! - [`FieldHasher`] makes the hashes that outlive a build.
//!
//! # Features
//!
//! - `utf16`: the hwid crates that read files then take UTF-16 too. They turn it on themselves.
#![forbid(unsafe_code)]
#![cfg_attr(docsrs, feature(doc_cfg))]

mod address;
mod arch;
mod configuration;
mod error;
mod hash;
mod identity;
pub mod ids;
mod machine;
mod macros;
mod naming;
mod params;
mod pci;
mod survey;
mod target;
pub mod text;
mod vendor;
mod workgroup;

pub use address::{PciAddress, Uuid};
pub use arch::Arch;
pub use configuration::{Configuration, Launch};
pub use error::ParseError;
pub use hash::{Digest, FieldHasher, TopologyHash};
pub use identity::{DeviceKind, Identity, MemoryClass, identify};
pub use machine::Machine;
pub use params::{ParamValue, Params};
pub use pci::PciId;
pub use survey::{RuntimeAnswer, TargetFacts, TargetList};
pub use target::{Api, Target, TargetKind, select_target};
pub use vendor::Vendor;
pub use workgroup::{WorkgroupLimits, WorkgroupSize};
// Only the other hwid crates call these.
#[doc(hidden)]
pub use {
    naming::spellings,
    pci::lists_model,
    target::{matching_targets, opencl_topology_hash},
};
