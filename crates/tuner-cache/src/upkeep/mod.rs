//! Changes to many records, or from outside a tuning: import, prune and refute.

pub(crate) mod import;
pub(crate) mod manage;
pub(crate) mod refutation;
