//! The files of a cache, and how several processes share them safely.

pub(crate) mod escape;
pub(crate) mod format;
pub(crate) mod journal;
pub(crate) mod lock;
pub(crate) mod sharing;
pub(crate) mod store;
pub(crate) mod stream;
pub(crate) mod sync;
