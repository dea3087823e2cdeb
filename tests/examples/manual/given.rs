//! What the excerpts take for granted.

pub(crate) type Outcome = Result<(), Box<dyn std::error::Error>>;

pub(crate) const SHADER: &str = include_str!("../scale/scale.wgsl");
pub(crate) const SPEC: &str = include_str!("../scale/scale.toml");
pub(crate) const SOURCE: &str = SHADER;
