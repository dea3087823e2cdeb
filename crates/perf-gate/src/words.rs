//! How names and other untrusted text appear in messages.

use std::fmt::{self, Display};
use std::path::Path;

use hwid_core::text::{count, excerpt, printable};

/// So many unknown keys get a note each.
pub(crate) const MOST_UNKNOWN_KEYS: usize = 10;

/// What is wrong, from code that does not know with which file or command. Its caller adds that,
/// and makes a [`GateError`](crate::GateError) of it.
#[derive(Debug)]
pub(crate) struct Cause(String);

impl<Text: Into<String>> From<Text> for Cause {
    fn from(text: Text) -> Self {
        Self(text.into())
    }
}

impl Display for Cause {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

pub(crate) fn about(path: &Path, cause: impl Display) -> String {
    format!("{}: {cause}", path.display())
}

pub(crate) fn about_benchmark(name: &str, cause: impl Display) -> String {
    format!("benchmark `{name}`: {cause}")
}

/// Such as "`a` and 2 other benchmarks", so that a large suite does not bury its verdict. `None`
/// if there are no names.
pub(crate) fn some_of<'a>(names: impl IntoIterator<Item = &'a String>) -> Option<String> {
    let mut names = names.into_iter();
    let first = excerpt(names.next()?, 200);
    Some(match names.count() {
        0 => format!("`{first}`"),
        others => format!("`{first}` and {}", count(others, "other benchmark")),
    })
}

/// `text` as one line that neither a terminal nor GitHub Actions obeys. Its runner takes `::` at
/// the start of a line for a command, and `##[` anywhere in it.
pub(crate) fn inert(text: &str) -> String {
    let line = printable(text).replace("##[", r"##\[");
    if line.trim_start().starts_with("::") { line.replacen("::", r"\::", 1) } else { line }
}

/// A URL less its user and password, for messages that end up in CI logs. Other text is unchanged.
#[doc(hidden)]
pub fn without_credentials(url: &str) -> String {
    if let Some((scheme, rest)) = url.split_once("://")
        && let Some((_, host)) = rest.rsplit_once('@')
    {
        return format!("{scheme}://{host}");
    }
    url.into()
}
