//! Summarises a machine in the few facts that are stored beside its benchmark results.

pub(crate) mod checked;
#[cfg(feature = "http")]
pub(crate) mod fetch;
pub(crate) mod hardware;
mod machine;
