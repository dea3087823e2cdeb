//! Answers kept for later, and the hosts that keep and replay them.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use serde::{Deserialize, Serialize};

use super::{Host, HostAnswer, HostFault, HostReply, Question};

/// An answer in whichever form reads best in a file.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(untagged)]
pub(crate) enum RecordedAnswer {
    Line(String),
    Lines(Vec<String>),
    Json { json: serde_json::Value },
    Fault(HostFault),
    Reply(HostReply),
}

impl From<HostAnswer> for RecordedAnswer {
    fn from(answer: HostAnswer) -> Self {
        let reply = match answer {
            Ok(reply) => reply,
            Err(fault) => return Self::Fault(fault),
        };
        let is_only_text = reply.exit == 0 && reply.stderr.is_empty() && reply.found_at.is_none();
        if !is_only_text {
            return Self::Reply(reply);
        }
        if let Ok(json) = serde_json::from_str::<serde_json::Value>(&reply.text)
            && (json.is_object() || json.is_array())
        {
            return Self::Json { json };
        }
        if reply.text.lines().count() > 1 {
            Self::Lines(reply.text.lines().map(Into::into).collect())
        } else {
            Self::Line(reply.text.trim_end_matches('\n').into())
        }
    }
}

impl From<RecordedAnswer> for HostAnswer {
    fn from(recorded: RecordedAnswer) -> Self {
        match recorded {
            RecordedAnswer::Line(line) => Ok(line.into()),
            RecordedAnswer::Lines(lines) => Ok(lines.join("\n").into()),
            RecordedAnswer::Json { json } => Ok(json.to_string().into()),
            RecordedAnswer::Fault(fault) => Err(fault),
            RecordedAnswer::Reply(reply) => Ok(reply),
        }
    }
}

/// Answers by question. What is not here was absent.
pub(crate) type RecordedHost = BTreeMap<String, RecordedAnswer>;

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

/// Gives the answer to opening the first of `files` to each of the others that has none.
pub(crate) fn copy_first_answer(evidence: &mut RecordedHost, files: &[String]) {
    let Some((first, others)) = files.split_first() else { return };
    let Some(answer) = evidence.get(&key(Question::Open(first))).cloned() else { return };
    for file in others {
        evidence.entry(key(Question::Open(file))).or_insert_with(|| answer.clone());
    }
}

impl Host for RecordedHost {
    fn ask(&self, question: Question) -> HostAnswer {
        match self.get(&key(question)) {
            Some(recorded) => recorded.clone().into(),
            None => Err(HostFault::Absent),
        }
    }
}

type Pending = BTreeMap<String, Arc<OnceLock<HostAnswer>>>;

/// Passes each question on once, and keeps the answer.
pub(crate) struct Recorder {
    host: Arc<dyn Host>,
    answers: Mutex<Pending>,
}

impl Recorder {
    pub(crate) fn new(host: Arc<dyn Host>) -> Self {
        Self { host, answers: Mutex::default() }
    }

    pub(crate) fn evidence(&self) -> RecordedHost {
        let mut evidence = RecordedHost::new();
        for (key, pending) in self.answers().iter() {
            let answer = pending.get().cloned().unwrap_or(Err(HostFault::TimedOut));
            // A device file that is missing is kept, to tell it from one that was never asked about.
            if answer != Err(HostFault::Absent) || key.starts_with("open /dev/") {
                evidence.insert(key.clone(), answer.into());
            }
        }
        evidence
    }

    fn answers(&self) -> MutexGuard<'_, Pending> {
        self.answers.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Host for Recorder {
    fn ask(&self, question: Question) -> HostAnswer {
        let answer = self.answers().entry(key(question)).or_default().clone();
        answer.get_or_init(|| self.host.ask(question)).clone()
    }
}
