//! What the excerpts take for granted.

use hwid_core::WorkgroupSize;

pub(crate) type Outcome = Result<(), Box<dyn std::error::Error>>;

pub(crate) const SHADER: &str = include_str!("../scale/scale.wgsl");
pub(crate) const SPEC: &str = include_str!("../scale/scale.toml");
pub(crate) const SOURCE: &str = SHADER;
pub(crate) const DEFAULT: WorkgroupSize = WorkgroupSize::new([64, 1, 1]).unwrap();
