//! Profiles of real adapters, through wgpu 31. Every version gives an adapter the same hash.

#[path = "wgpu_common.rs"]
#[allow(clippy::duplicate_mod, reason = "each version of wgpu gets its own copy")]
mod common;

use ::wgpu;
pub use common::{adapters, profile, survey, target, workgroup_limits};
