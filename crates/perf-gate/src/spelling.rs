//! Finds slips of the hand in a baseline's keys, each of which could let a regression pass.

use toml::{Table, Value};

use crate::unit::to_digits;
use crate::words::{Cause, about_benchmark};

/// The keys of one kind of table, and how to name that place.
struct TableKind {
    name: &'static str,
    keys: &'static [&'static str],
}

const TOP: TableKind = TableKind {
    name: "at the top of the file",
    keys: &["version", "shared", "hardware", "benchmarks"],
};
const HARDWARE: TableKind = TableKind {
    name: "in `[hardware]`",
    keys: &["gpu", "model", "is_slice", "driver", "gpu_count"],
};
const BENCHMARK: TableKind = TableKind {
    name: "in each benchmark's table",
    keys: &["value", "unit", "better", "tolerance", "noise", "runs", "exit_code"],
};

/// Returns the keys that are like no known one. The format allows those, as a user's own remarks.
pub(crate) fn check(file: &Table) -> Result<Vec<String>, Cause> {
    let mut remarks = Vec::new();
    check_keys(file, &TOP, &mut remarks)?;
    if let Some(Value::Table(hardware)) = file.get("hardware") {
        check_keys(hardware, &HARDWARE, &mut remarks)?;
    }
    for (name, entry) in file.get("benchmarks").and_then(Value::as_table).into_iter().flatten() {
        match entry {
            Value::Table(entry) => check_keys(entry, &BENCHMARK, &mut remarks)
                .and_then(|()| check_fractions(entry))
                .map_err(|cause| about_benchmark(name, cause))?,
            _ => {
                return Err(misplaced(name)
                    .unwrap_or(about_benchmark(name, "it is no table"))
                    .into());
            }
        }
    }
    remarks.sort();
    remarks.dedup();
    Ok(remarks)
}

fn check_keys(table: &Table, place: &TableKind, remarks: &mut Vec<String>) -> Result<(), String> {
    for (key, value) in table.iter().filter(|(key, _)| !place.keys.contains(&key.as_str())) {
        if let Some(meant) = place.keys.iter().find(|known| resembles(key, known)) {
            return Err(format!("`{key}` means nothing here; did you mean `{meant}`?"));
        }
        if has_a_benchmark(value) {
            return Err(format!(
                "the table `{key}` would not be judged; did you mean `[benchmarks.\"NAME\"]`, with the whole name in quotes?"
            ));
        }
        if let Some(cause) = misplaced(key) {
            return Err(cause);
        }
        remarks.push(key.clone());
    }
    Ok(())
}

fn misplaced(key: &str) -> Option<String> {
    [TOP, HARDWARE, BENCHMARK].iter().find_map(|place| {
        let meant = place.keys.iter().find(|known| resembles(key, known))?;
        Some(format!("`{key}` means nothing here; did you mean `{meant}` {}?", place.name))
    })
}

/// Whether `key` is `known` with a typing error, cut short, or by the word that other tools use.
fn resembles(key: &str, known: &str) -> bool {
    let key = key.to_lowercase();
    let most_errors = 1 + known.len() / 7;
    let is_mistyped = key.len().abs_diff(known.len()) <= most_errors
        && strsim::osa_distance(&key, known) <= most_errors;
    is_mistyped
        || (key.len() >= 3 && known.starts_with(&key))
        || (known == "tolerance" && (key.contains(known) || key == "threshold"))
}

fn has_a_benchmark(value: &Value) -> bool {
    match value {
        Value::Table(table) => table.contains_key("value") || table.values().any(has_a_benchmark),
        Value::Array(tables) => tables.iter().any(has_a_benchmark),
        _ => false,
    }
}

fn check_fractions(entry: &Table) -> Result<(), String> {
    for key in ["tolerance", "noise"] {
        let percent = match entry.get(key) {
            Some(&Value::Integer(whole @ 1..)) => Some(whole as f64),
            // A tool's spread can pass 100%, and an update writes it with a decimal point.
            Some(&Value::Float(number @ 1.0..)) if key == "tolerance" => Some(number),
            Some(Value::String(text)) => {
                text.strip_suffix('%').and_then(|digits| digits.trim().parse().ok())
            }
            _ => None,
        };
        if let Some(percent) = percent {
            return Err(format!(
                "its `{key}` must be a fraction below 1; for {percent}%, write {}",
                to_digits(percent / 100.0, 12)
            ));
        }
    }
    Ok(())
}
