//! Summarises a machine in the few facts that are stored beside its benchmark results.

#[cfg(feature = "http")]
pub(crate) mod fetch;
pub(crate) mod hardware;
mod machine;
