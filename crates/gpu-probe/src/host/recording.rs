//! Answers kept for later, and the hosts that keep and replay them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use super::{Answer, Fault, Host, Question, Reply};

/// An answer in whichever form reads best in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum Recorded {
    Line(String),
    Lines(Vec<String>),
    Json { json: serde_json::Value },
    Fault(Fault),
    Reply(Reply),
}

impl From<Answer> for Recorded {
    fn from(answer: Answer) -> Self {
        match answer {
            Err(fault) => Self::Fault(fault),
            Ok(reply)
                if reply.exit != 0 || !reply.stderr.is_empty() || reply.found_at.is_some() =>
            {
                Self::Reply(reply)
            }
            Ok(Reply { text, .. }) => match serde_json::from_str::<serde_json::Value>(&text) {
                Ok(json) if json.is_object() || json.is_array() => Self::Json { json },
                _ if text.lines().count() > 1 => {
                    Self::Lines(text.lines().map(Into::into).collect())
                }
                _ => Self::Line(text.trim_end_matches('\n').into()),
            },
        }
    }
}

impl From<Recorded> for Answer {
    fn from(recorded: Recorded) -> Self {
        match recorded {
            Recorded::Line(line) => Ok(line.into()),
            Recorded::Lines(lines) => Ok(lines.join("\n").into()),
            Recorded::Json { json } => Ok(json.to_string().into()),
            Recorded::Fault(fault) => Err(fault),
            Recorded::Reply(reply) => Ok(reply),
        }
    }
}

/// Answers by question. What is not here was absent.
pub(crate) type Evidence = BTreeMap<String, Recorded>;

/// Captures store these spellings.
fn key(question: Question) -> String {
    match question {
        Question::Read(path) => format!("read {path}"),
        Question::List(folder) => format!("list {folder}"),
        Question::Open(path) => format!("open {path}"),
        Question::Variable(name) => format!("env {name}"),
        Question::Run { program, label, .. } => format!("run {program} {label}"),
        Question::Driver(name) => format!("ask {name}"),
    }
}

/// Has each of `files` open as the first does, unless there is an answer for it.
pub(crate) fn assume_alike(evidence: &mut Evidence, files: &[String]) {
    let mut keys = files.iter().map(|file| key(Question::Open(file)));
    if let Some(answer) = keys.next().and_then(|first| evidence.get(&first).cloned()) {
        for other in keys {
            evidence.entry(other).or_insert_with(|| answer.clone());
        }
    }
}

impl Host for Evidence {
    fn ask(&self, question: Question) -> Answer {
        self.get(&key(question)).cloned().map_or(Err(Fault::Absent), Into::into)
    }
}

type Pending = BTreeMap<String, Arc<OnceLock<Answer>>>;

/// Passes each question on once, and keeps the answer.
pub(crate) struct Recorder {
    host: Arc<dyn Host>,
    answers: Mutex<Pending>,
}

impl Recorder {
    pub(crate) fn new(host: Arc<dyn Host>) -> Self {
        Self { host, answers: Mutex::default() }
    }

    pub(crate) fn evidence(&self) -> Evidence {
        let answers = self.answers();
        let settled = answers
            .iter()
            .map(|(key, answer)| (key, answer.get().cloned().unwrap_or(Err(Fault::TimedOut))));
        // A device file that is missing is kept, to tell it from one that was never asked about.
        settled
            .filter(|(key, answer)| *answer != Err(Fault::Absent) || key.starts_with("open /dev/"))
            .map(|(key, answer)| (key.clone(), answer.into()))
            .collect()
    }

    fn answers(&self) -> MutexGuard<'_, Pending> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for Recorder {
    fn ask(&self, question: Question) -> Answer {
        let answer = self.answers().entry(key(question)).or_default().clone();
        answer.get_or_init(|| self.host.ask(question)).clone()
    }
}
