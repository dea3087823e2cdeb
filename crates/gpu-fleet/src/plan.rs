use std::fmt;

use hwid_core::text::printable;
use serde::{Deserialize, Serialize};

/// What a dry run found for one node or kind. It displays as a comment and then the command, and is
/// then safe to print.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Planned {
    /// The node of a survey, or else the kind's model.
    pub subject: String,
    /// What the job is for, or why there would be none.
    pub detail: String,
    /// What would be submitted, as a shell takes it. `None` if nothing would be.
    pub command: Option<String>,
}

impl Planned {
    pub(crate) fn without_job(subject: &str, detail: impl Into<String>) -> Self {
        Self { subject: subject.into(), detail: detail.into(), command: None }
    }
}

impl fmt::Display for Planned {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&format!("# {}: {}", self.subject, self.detail)))?;
        let mut lines = self.command.iter().flat_map(|command| command.lines());
        lines.try_for_each(|line| write!(f, "\n{}", printable(line)))
    }
}
