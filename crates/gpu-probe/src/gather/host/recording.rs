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

/// Gives the answer to opening the first of `files` to each of the others that has none.
pub(crate) fn copy_first_answer(evidence: &mut Evidence, files: &[String]) {
    let Some((first, others)) = files.split_first() else { return };
    let Some(answer) = evidence.get(&key(Question::Open(first))).cloned() else { return };
    for file in others {
        evidence.entry(key(Question::Open(file))).or_insert_with(|| answer.clone());
    }
}

impl Host for Evidence {
    fn ask(&self, question: Question) -> Answer {
        match self.get(&key(question)) {
            Some(recorded) => recorded.clone().into(),
            None => Err(Fault::Absent),
        }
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
        let mut evidence = Evidence::new();
        for (key, pending) in self.answers().iter() {
            let answer = pending.get().cloned().unwrap_or(Err(Fault::TimedOut));
            // A device file that is missing is kept, to tell it from one that was never asked about.
            if answer != Err(Fault::Absent) || key.starts_with("open /dev/") {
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
    fn ask(&self, question: Question) -> Answer {
        let answer = self.answers().entry(key(question)).or_default().clone();
        answer.get_or_init(|| self.host.ask(question)).clone()
    }
}
