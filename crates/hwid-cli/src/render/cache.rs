//! `hwid cache`.

use std::collections::BTreeMap;

use gpu_tuner::Space;
use hwid_core::text::printable;
use tuner_cache::{Explanation, L2Cache, Query, Record};

use super::phrases::{or_dash, title, winning_time};
use super::table::table;

/// A table for each device, each followed by a blank line.
pub(crate) fn records(records: &[Record]) -> String {
    // Several products may have one topology hash.
    let mut by_device = BTreeMap::<_, Vec<_>>::new();
    for record in records {
        let target = record.target();
        by_device.entry((target.topology_hash, &target.name)).or_default().push(record);
    }
    by_device.values().map(|records| records_of_device(records)).collect()
}

fn records_of_device(records: &[&Record]) -> String {
    let target = records[0].target();
    let name = printable(&target.name);
    let mut rows: Vec<_> = records.iter().copied().map(row).collect();
    rows.sort();
    let rows = table(&["kernel", "problem", "winner", "median", "measured", ""], rows);
    format!("{name} ({}, {:.12})\n{rows}\n\n", target.api, target.topology_hash)
}

fn row(record: &Record) -> Vec<String> {
    let problem = if record.params.is_empty() && record.problem().is_empty() {
        record.shape().to_string()
    } else {
        record.problem().to_string()
    };
    let mut day = humantime::format_rfc3339_seconds(record.measured_at).to_string();
    day.truncate("2026-01-31".len());
    let mut kernel = record.kernel.clone();
    if let Some(spec) = &record.spec {
        kernel += &format!(" ({spec})");
    }
    // A constant that is computed is the same text in all of a kernel's records.
    for (name, value) in record.constants.iter().filter(|(_, value)| value.as_f64().is_some()) {
        kernel += &format!(" {name}={value}");
    }
    vec![
        kernel,
        problem,
        record.configuration().to_string(),
        or_dash(winning_time(record)),
        day,
        flags(record).join(" "),
    ]
}

fn flags(record: &Record) -> Vec<&'static str> {
    let mut flags = Vec::new();
    if record.refuted {
        flags.push("refuted");
    }
    if !record.verified {
        flags.push("unverified");
    }
    if record.was_verified {
        flags.push("older-rules");
    }
    if record.provisional {
        flags.push("provisional");
    }
    if record.l2 == Some(L2Cache::Cold) {
        flags.push("cold-l2");
    }
    if record.imported {
        flags.push("imported");
    }
    flags
}

pub(crate) fn explanation(
    query: &Query,
    space: &Space,
    explanation: &Explanation,
    would_measure: bool,
) -> String {
    let verdict = match &explanation.record {
        Some(record) => format!(
            "hit: {}, measured at {}",
            record.configuration(),
            humantime::format_rfc3339_seconds(record.measured_at)
        ),
        None => "miss".into(),
    };
    let reasons: String =
        explanation.reasons.iter().map(|reason| format!("\n  {reason}")).collect();
    let next = if would_measure { "measure it" } else { "launch nothing" };
    format!("{}\n{verdict}{reasons}\n`hwid tune` would {next}", title(query, space))
}
