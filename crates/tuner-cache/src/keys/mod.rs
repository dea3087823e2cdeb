//! Names a kernel and its problem: tokens make a fingerprint, and that makes a key.

pub(crate) mod family;
pub(crate) mod includes;
pub(crate) mod inputs;
pub(crate) mod key;
pub(crate) mod lex;
pub(crate) mod named;
pub(crate) mod program;
pub(crate) mod query;
pub(crate) mod source;
pub(crate) mod tunable;
