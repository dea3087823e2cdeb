//! Replaces what identifies one machine, while keeping equal ids equal and prefixes prefixes, so
//! that joins and `*_VISIBLE_DEVICES` work on a capture as they did on the machine.

use std::collections::BTreeMap;

use hwid_core::{Digest, FieldHasher};
use serde_json::Value;

use super::host::{HostAnswer, HostFault, RecordedHost};
use super::private_names::PrivateNames;
use super::sources::nvidia_smi;
use super::sources::text::{find_json, to_json};

/// A JSON field whose name has one of these words in it identifies the machine.
const IDENTIFYING_WORDS: [&str; 4] = ["serial", "hostname", "host name", "fru_id"];
const UUID_PREFIXES: [&str; 3] = ["MIG-GPU-", "GPU-", "MIG-"];
const UUID_GROUP_LENGTHS: [usize; 5] = [8, 4, 4, 4, 12];

pub(crate) fn evidence(evidence: RecordedHost, names: &PrivateNames) -> RecordedHost {
    let mut scrubber = Scrubber::new(&to_json(&evidence), names);
    let mut scrubbed = RecordedHost::new();
    for (question, recorded) in evidence {
        let answer = scrubber.answer(&question, recorded.into());
        scrubbed.insert(question, answer.into());
    }
    scrubbed
}

pub(crate) fn message(text: &str, names: &PrivateNames) -> String {
    Scrubber::new(text, names).message(text)
}

fn is_code(text: &str) -> bool {
    text.chars().all(|c| c.is_ascii_lowercase() || c == '-')
}

struct Scrubber<'a> {
    secret: Digest,
    names: &'a PrivateNames,
    /// The number that stands for each serial number, so that equal ones stay equal.
    serials: BTreeMap<String, usize>,
}

impl<'a> Scrubber<'a> {
    /// The key is a hash of the `original` text, so only someone who already knows the ids could
    /// undo the replacement.
    fn new(original: &str, names: &'a PrivateNames) -> Self {
        let secret = FieldHasher::new("hwid/anonymize").bytes(original).finish();
        Self { secret, names, serials: BTreeMap::new() }
    }

    fn answer(&mut self, question: &str, answer: HostAnswer) -> HostAnswer {
        match answer {
            Ok(mut reply) => {
                reply.text = self.output(question, &reply.text);
                reply.stderr = self.printed(&reply.stderr);
                Ok(reply)
            }
            Err(HostFault::Failed(cause)) => Err(HostFault::Failed(self.message(&cause))),
            Err(fault) => Err(fault),
        }
    }

    /// The contents of a file, or what a tool printed.
    fn output(&mut self, question: &str, text: &str) -> String {
        if question.ends_with("/unique_id") {
            return self.amd_id(text.trim());
        }
        // NVIDIA's banner names the user and the host that built the module.
        if question.ends_with("/nvidia/version") {
            let words = text.split_inclusive(char::is_whitespace);
            return words.filter(|word| !word.contains('@')).collect();
        }
        if let Some(mut json) = find_json(text) {
            self.json("", &mut json);
            return json.to_string();
        }
        if !["read ", "list ", "env "].iter().any(|verb| question.starts_with(verb)) {
            return self.printed(text);
        }
        let lines: Vec<String> = text.lines().map(|line| self.line(line)).collect();
        lines.join("\n")
    }

    /// Only nvidia-smi gives facts in lines and not in JSON, and it does so even when it fails.
    fn printed(&self, text: &str) -> String {
        let scrub =
            |line| if nvidia_smi::is_fact(line) { self.data(line) } else { self.message(line) };
        text.lines().map(scrub).collect::<Vec<_>>().join("\n")
    }

    fn line(&self, line: &str) -> String {
        // KFD prints in decimal the ids that the other sources print in hex.
        if let Some((key @ ("unique_id" | "hive_id"), value)) = line.split_once(' ')
            && let Ok(id) = value.trim().parse::<u64>()
        {
            let replaced = self.amd_id(&format!("{id:x}"));
            return format!("{key} {}", u64::from_str_radix(&replaced, 16).unwrap_or(0));
        }
        self.data(line)
    }

    fn json(&mut self, key: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => {
                // These are the monitors, with their serial numbers, and the running processes.
                fields.retain(|key, _| key != "spdisplays_ndrvs" && !key.starts_with("PID"));
                for (key, value) in fields {
                    self.json(&key.to_lowercase(), value);
                }
            }
            Value::Array(items) => {
                for item in items {
                    self.json(key, item);
                }
            }
            Value::String(text) if text == "N/A" => {}
            Value::String(text) if matches!(key, "unique id" | "asic_serial") => {
                *text = format!("0x{}", self.amd_id(text));
            }
            _ if IDENTIFYING_WORDS.iter().any(|word| key.contains(word)) => {
                *value = self.serial(value.to_string()).into();
            }
            // A kernel's banner goes on to name the host that built it.
            Value::String(text) if text.starts_with("Linux") && text.contains('@') => {
                text.truncate(text.find(['(', '@']).unwrap_or(0));
            }
            // NVML's error is a code such as `no-driver`, or else a message under `other`.
            Value::String(text) if key == "error" && is_code(text) => {}
            Value::String(text) if matches!(key, "detail" | "error" | "other") => {
                *text = self.message(text);
            }
            Value::String(text) => *text = self.data(text),
            _ => {}
        }
    }

    fn serial(&mut self, original: String) -> String {
        let next = self.serials.len() + 1;
        let number = self.serials.entry(original).or_insert(next);
        format!("replaced-{number}")
    }

    fn message(&self, text: &str) -> String {
        self.names.without_any(&self.uuids(text))
    }

    /// Unlike a message it keeps every name, because a host may well be called `h100` or `nvidia`.
    fn data(&self, text: &str) -> String {
        self.names.without_homes(&self.uuids(text))
    }

    /// Replaces each UUID, and each prefix of one that follows `GPU-` or `MIG-`.
    fn uuids(&self, text: &str) -> String {
        let is_separator = |c: char| !c.is_ascii_alphanumeric() && c != '-';
        let mut replaced = String::new();
        for piece in text.split_inclusive(is_separator) {
            let word = piece.trim_end_matches(is_separator);
            replaced += &self.word(word);
            replaced += &piece[word.len()..];
        }
        replaced
    }

    fn word(&self, word: &str) -> String {
        let upper = word.to_ascii_uppercase();
        let known_prefix = UUID_PREFIXES.iter().find(|prefix| upper.starts_with(**prefix));
        let (prefix, id) = word.split_at(known_prefix.map_or(0, |prefix| prefix.len()));

        let is_hex = id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
        let is_whole_uuid = id.split('-').map(str::len).eq(UUID_GROUP_LENGTHS);
        if is_hex && (!prefix.is_empty() || is_whole_uuid) {
            format!("{prefix}{}", self.scramble(id))
        } else {
            word.into()
        }
    }

    fn amd_id(&self, hex: &str) -> String {
        self.scramble(&format!("{:0>16}", hex.trim_start_matches("0x")))
    }

    /// Shifts each hex digit by a secret amount that depends on the digits before it.
    fn scramble(&self, id: &str) -> String {
        // A whole id of zeros means that there is none.
        if id.len() >= 16 && id.chars().all(|c| c == '0' || c == '-') {
            return id.into();
        }
        let mut state = FieldHasher::new("hwid/scramble");
        state.bytes(self.secret.as_bytes());
        let mut scrambled = String::new();
        for c in id.chars() {
            let Some(digit) = c.to_digit(16) else {
                scrambled.push(c);
                continue;
            };
            let shift = u32::from(state.finish().as_bytes()[0]);
            scrambled += &format!("{:x}", (digit + shift) % 16);
            state.number(digit);
        }
        scrambled
    }
}
