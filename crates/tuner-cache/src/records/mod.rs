//! Records, and the rules for which of them may be used.

pub(crate) mod bundle;
pub(crate) mod dates;
pub(crate) mod metric;
pub(crate) mod objection;
pub(crate) mod record;
pub(crate) mod renamed;
pub(crate) mod slot;
pub(crate) mod travel;
