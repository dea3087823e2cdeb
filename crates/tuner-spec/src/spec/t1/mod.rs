//! T1 files, the JSON in which Kernel Tuner and KTT describe a tuning.
//!
//! One is turned into a spec's TOML when it is loaded. Each line of that ends in a comment with the
//! field that it came from, which errors name in place of the line.

#[cfg(feature = "replay")]
mod reading;
mod requests;

use std::path::Path;

use gpu_tuner::Error;
pub(crate) use requests::Requests;

use super::Snapshot;

/// What stands between a line of the TOML and its field.
const BEFORE_FIELD: &str = " # ";
/// What the name of a data file starts with, where an expression in `i` takes the file's place.
const BEFORE_GENERATOR: &str = "the generator ";

/// Whether the spec of this name is a T1 file.
pub(super) fn is_t1(name: &str) -> bool {
    Path::new(name).extension().is_some_and(|own| own.eq_ignore_ascii_case("json"))
}

/// The field that the TOML `text` of a T1 file has at `offset`.
pub(super) fn field_at(text: &str, offset: usize) -> &str {
    let line = text.get(offset..).and_then(|rest| rest.lines().next()).unwrap_or_default();
    line.rsplit_once(BEFORE_FIELD).map_or("", |(_, field)| field)
}

impl Snapshot {
    /// Itself, with TOML for its text if it is a T1 file.
    pub(super) fn in_toml(self) -> Result<Self, Error> {
        if !is_t1(&self.name) {
            return Ok(self);
        }
        #[cfg(feature = "replay")]
        return reading::translate(self);
        #[cfg(not(feature = "replay"))]
        Err(self.document().error("a T1 file needs the feature `replay` of tuner-spec"))
    }

    /// The expression that gives each element of the data `file`, if that is no real file.
    pub(super) fn generator<'a>(&self, file: &'a str) -> Option<&'a str> {
        file.strip_prefix(BEFORE_GENERATOR).filter(|_| is_t1(&self.name))
    }
}
