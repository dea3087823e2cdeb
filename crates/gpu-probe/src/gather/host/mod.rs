//! The one interface through which sources read a machine, live or recorded.

mod live;
mod recording;

use std::str::FromStr;

pub(crate) use live::{DriverLibrary, Live};
pub(crate) use recording::{RecordedHost, Recorder, copy_first_answer};
use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug)]
pub(crate) enum Question<'a> {
    Read(&'a str),
    /// The names in a folder, sorted, one to a line.
    List(&'a str),
    /// Whether a device file may be opened. Asking does not wake the device.
    Open(&'a str),
    Variable(&'a str),
    /// `label` names the question in captures, so that the arguments can change between releases.
    Run {
        program: &'a str,
        label: &'a str,
        args: &'a [&'a str],
    },
    /// What a driver library says, as JSON.
    Driver(&'a str),
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct HostReply {
    #[serde(rename = "stdout")]
    pub text: String,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub stderr: String,
    pub exit: i32,
    /// Where a tool was found, if not on PATH.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub found_at: Option<String>,
}

impl From<String> for HostReply {
    fn from(text: String) -> Self {
        Self { text, ..Self::default() }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "fault", content = "detail", rename_all = "kebab-case")]
pub(crate) enum HostFault {
    Absent,
    Denied,
    TimedOut,
    Skipped(String),
    Failed(String),
}

pub(crate) type HostAnswer = Result<HostReply, HostFault>;

pub(crate) trait Host: Send + Sync {
    fn ask(&self, question: Question) -> HostAnswer;
}

impl dyn Host + '_ {
    /// A file's text, trimmed. `None` if it is unreadable or blank.
    pub(crate) fn read(&self, path: &str) -> Option<String> {
        let reply = self.ask(Question::Read(path)).ok()?;
        let text = reply.text.trim();
        if text.is_empty() { None } else { Some(text.into()) }
    }

    pub(crate) fn parse<T: FromStr>(&self, path: &str) -> Option<T> {
        self.read(path)?.parse().ok()
    }

    pub(crate) fn list(&self, folder: &str) -> Result<Vec<String>, HostFault> {
        Ok(self.ask(Question::List(folder))?.text.lines().map(Into::into).collect())
    }

    pub(crate) fn variable(&self, name: &str) -> Option<String> {
        self.ask(Question::Variable(name)).ok().map(|reply| reply.text)
    }

    pub(crate) fn run(&self, program: &str, label: &str, args: &[&str]) -> HostAnswer {
        self.ask(Question::Run { program, label, args })
    }
}
