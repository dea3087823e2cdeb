//! Judges an inventory: whether its GPUs meet a requirement, and which builds run on them.

pub(crate) mod build;
mod judgement;
pub(crate) mod require;
