//! Each command in `json.txt` and `json-on-drivers.txt` keeps its exit code and its JSON fields.
//!
//! The commands of a listing run in order on one scratch machine. Under each `$ COMMAND` are claims:
//!
//! - `exit 1` gives the exit code.
//! - `.gpus[].name: string` says that the field is there, and has no other type but null.
//! - `.driver: string or null` is for a field that only some machines fill in.
//! - `.gpus[].model = "h100-sxm"` says that the field has this value in at least one element.

use std::collections::BTreeMap;
use std::path::Path;

use serde_json::Value;

use super::{copy_inputs, listing, releases};
use crate::support::{Ran, Scratch};

/// The values in a document, by their path.
type Fields = BTreeMap<String, Vec<Value>>;

fn gather(value: &Value, path: &str, fields: &mut Fields) {
    let name = if path.is_empty() { "." } else { path };
    fields.entry(name.into()).or_default().push(value.clone());
    match value {
        Value::Object(members) => {
            for (key, member) in members {
                gather(member, &format!("{path}.{key}"), fields);
            }
        }
        Value::Array(elements) => {
            for element in elements {
                gather(element, &format!("{path}[]"), fields);
            }
        }
        _ => {}
    }
}

fn type_of(value: &Value) -> &'static str {
    match value {
        Value::Null => "null",
        Value::Bool(_) => "boolean",
        Value::Number(number) if number.is_f64() => "float",
        Value::Number(_) => "integer",
        Value::String(_) => "string",
        Value::Array(_) => "array",
        Value::Object(_) => "object",
    }
}

/// What was found in place of the claim, if it does not hold.
fn contradiction(claim: &str, ran: &Ran) -> Option<String> {
    if let Some(code) = claim.strip_prefix("exit ") {
        let holds = ran.code == Some(code.parse().unwrap());
        return (!holds).then(|| format!("exit {:?}: {}", ran.code, ran.stderr));
    }
    let Ok(document) = serde_json::from_str(&ran.stdout) else {
        return Some("no JSON".into());
    };
    let mut fields = Fields::new();
    gather(&document, "", &mut fields);

    let (path, rest) = claim.split_once(' ').unwrap();
    let Some(values) = fields.get(path.trim_end_matches(':')) else {
        return Some("no such field".into());
    };
    let holds = if let Some(wanted) = rest.strip_prefix("= ") {
        values.contains(&serde_json::from_str(wanted).unwrap())
    } else {
        let types: Vec<_> = rest.split(" or ").collect();
        let is_listed = |value: &Value| types.contains(&type_of(value));
        values.iter().any(is_listed)
            && values.iter().all(|value| value.is_null() || is_listed(value))
    };
    (!holds).then(|| Value::from(values.clone()).to_string())
}

fn check(release: &Path, name: &str, scratch: &Scratch) {
    copy_inputs(release, scratch);
    let mut broken = Vec::new();
    let mut latest = None;
    for line in listing(release, name) {
        if let Some(command) = line.strip_prefix("$ ") {
            latest = Some((command.to_owned(), scratch.run(command)));
            continue;
        }
        let (command, ran) = latest.as_ref().expect("a listing starts with a command");
        if let Some(found) = contradiction(&line, ran) {
            broken.push(format!("`hwid {command}` promised `{line}`, but gave {found}"));
        }
    }
    assert!(broken.is_empty(), "{}:\n{}", release.join(name).display(), broken.join("\n"));
}

#[test]
fn commands_keep_their_fields_and_exit_codes() {
    for release in releases() {
        check(&release, "json.txt", &Scratch::bare());
    }
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn commands_on_drivers_keep_their_fields_and_exit_codes() {
    for release in releases() {
        check(&release, "json-on-drivers.txt", &Scratch::new());
    }
}

#[test]
fn a_claim_allows_additions_and_nothing_else() {
    let stdout =
        r#"{"new": 1, "gpus": [{"name": "a", "count": 1.0}, {"name": null}], "key": null}"#;
    let ran = Ran { code: Some(1), stdout: stdout.into(), stderr: String::new() };
    for claim in [
        "exit 1",
        ".: object",
        ".gpus[].name: string",
        r#".gpus[].name = "a""#,
        ".key: string or null",
    ] {
        assert_eq!(contradiction(claim, &ran), None, "{claim}");
    }
    for claim in [
        "exit 0",
        ".gpus[].count: integer",
        r#".gpus[].name = "b""#,
        ".key: string",
        ".gone: string or null",
    ] {
        assert!(contradiction(claim, &ran).is_some(), "{claim}");
    }
}
