//! Replaces what identifies one machine, while keeping equal ids equal and prefixes prefixes, so
//! that joins and `*_VISIBLE_DEVICES` work on a capture as they did on the machine.

use std::collections::BTreeMap;

use hwid_core::{Digest, FieldHasher};
use serde_json::Value;

use crate::host::{Answer, Evidence, Fault, Recorded};
use crate::sources::{find_json, to_json};

pub(crate) fn evidence(evidence: Evidence, host_name: Option<&str>) -> Evidence {
    // Undoing the replacement would take knowing the ids, because they are part of its key.
    let secret = FieldHasher::new("hwid/anonymize").bytes(to_json(&evidence)).finish();
    let mut scrubber = Scrubber { secret, host_name, serials: BTreeMap::new() };
    let scrub = |(question, recorded): (String, Recorded)| {
        let answer = match Answer::from(recorded) {
            Ok(mut reply) => {
                let is_message = reply.exit != 0;
                reply.text = scrubber.answer(&question, &reply.text, is_message);
                reply.stderr = scrubber.message(&reply.stderr);
                Ok(reply)
            }
            Err(Fault::Failed(cause)) => Err(Fault::Failed(scrubber.message(&cause))),
            fault => fault,
        };
        (question, answer.into())
    };
    evidence.into_iter().map(scrub).collect()
}

pub(crate) fn message(text: &str, host_name: Option<&str>, home: Option<&str>) -> String {
    let secret = FieldHasher::new("hwid/anonymize").bytes(text).finish();
    let text = match home.filter(|home| home.len() > 1) {
        Some(home) => text.replace(home, "~"),
        None => text.into(),
    };
    Scrubber { secret, host_name, serials: BTreeMap::new() }.message(&text)
}

struct Scrubber<'a> {
    secret: Digest,
    host_name: Option<&'a str>,
    serials: BTreeMap<String, usize>,
}

impl Scrubber<'_> {
    fn answer(&mut self, question: &str, text: &str, is_message: bool) -> String {
        if question.ends_with("/unique_id") {
            return self.amd_id(text.trim());
        }
        if let Some(mut json) = find_json(text) {
            self.json("", &mut json);
            return json.to_string();
        }
        if is_message {
            return self.message(text);
        }
        let line = |line: &str| match line
            .split_once(' ')
            .map(|(key, value)| (key, value.trim().parse::<u64>()))
        {
            Some((key @ ("unique_id" | "hive_id"), Ok(id))) => {
                format!(
                    "{key} {}",
                    u64::from_str_radix(&self.amd_id(&format!("{id:x}")), 16).unwrap_or(0)
                )
            }
            _ => self.uuids(line),
        };
        text.lines().map(line).collect::<Vec<_>>().join("\n")
    }

    fn json(&mut self, key: &str, value: &mut Value) {
        match value {
            Value::Object(fields) => {
                // Monitors, with their serial numbers, and running processes.
                fields.retain(|key, _| key != "spdisplays_ndrvs" && !key.starts_with("PID"));
                fields.iter_mut().for_each(|(key, value)| self.json(&key.to_lowercase(), value));
            }
            Value::Array(items) => items.iter_mut().for_each(|item| self.json(key, item)),
            Value::String(text) if text == "N/A" => {}
            Value::String(text) if matches!(key, "unique id" | "asic_serial") => {
                *text = format!("0x{}", self.amd_id(text))
            }
            _ if ["serial", "hostname", "host name", "fru_id"]
                .iter()
                .any(|word| key.contains(word)) =>
            {
                let next = self.serials.len() + 1;
                *value =
                    format!("replaced-{}", self.serials.entry(value.to_string()).or_insert(next))
                        .into();
            }
            // A kernel's banner goes on to name the host that built it.
            Value::String(text) if text.starts_with("Linux") && text.contains('@') => {
                text.truncate(text.find(['(', '@']).unwrap_or(0))
            }
            Value::String(text) if matches!(key, "detail" | "error") => *text = self.message(text),
            Value::String(text) => *text = self.uuids(text),
            _ => {}
        }
    }

    /// Only messages lose the host's name: a host may well be called `h100` or `nvidia`.
    fn message(&self, text: &str) -> String {
        let text = self.uuids(text);
        self.host_name
            .filter(|name| name.len() > 3)
            .map_or(text.clone(), |name| text.replace(name, "host"))
    }

    /// Replaces each UUID, and each prefix of one that follows `GPU-` or `MIG-`.
    fn uuids(&self, text: &str) -> String {
        let is_part = |c: char| c.is_ascii_alphanumeric() || c == '-';
        let replace = |piece: &str| {
            let word = piece.trim_end_matches(|c| !is_part(c));
            let upper = word.to_ascii_uppercase();
            let start = ["MIG-GPU-", "GPU-", "MIG-"]
                .iter()
                .find(|prefix| upper.starts_with(**prefix))
                .map_or(0, |p| p.len());
            let id = &word[start..];
            let is_hex = id.chars().all(|c| c.is_ascii_hexdigit() || c == '-');
            match is_hex && (start > 0 || id.split('-').map(str::len).eq([8, 4, 4, 4, 12])) {
                true => [&word[..start], &self.scramble(id), &piece[word.len()..]].concat(),
                false => piece.into(),
            }
        };
        text.split_inclusive(|c| !is_part(c)).map(replace).collect()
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
        let shift = |c: char| {
            let Some(digit) = c.to_digit(16) else { return c };
            let shifted = (digit + u32::from(state.finish().as_bytes()[0])) % 16;
            state.number(digit);
            char::from_digit(shifted, 16).unwrap_or(c)
        };
        id.chars().map(shift).collect()
    }
}
