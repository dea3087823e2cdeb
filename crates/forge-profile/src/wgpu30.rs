//! Profiles of real adapters, through wgpu 30. Every version gives an adapter the same hash.

#[path = "wgpu_common.rs"]
#[allow(clippy::duplicate_mod, reason = "each version of wgpu gets its own copy")]
mod common;

use ::wgpu30 as wgpu;
pub use common::{adapters, profile, survey, target, workgroup_limits};
