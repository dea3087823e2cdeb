//! `hwid cache`.

use gpu_tuner::Space;
use hwid_core::text::printable;
use tuner_cache::{Explanation, L2Cache, Query, Record};

use super::{or_dash, table, time, title};

/// A table for each device, each followed by a blank line.
pub(crate) fn records(records: &[Record]) -> String {
    let row = |record: &Record| {
        let winner = record.configuration();
        let timing = record.timings().find(|(finalist, _)| *finalist == winner);
        let median = timing.map(|(_, timing)| time(timing.median_ns));
        let problem = if record.params.is_empty() {
            record.shape().to_string()
        } else {
            record.problem().to_string()
        };
        let flags = [
            (!record.verified, "unverified"),
            (record.provisional, "provisional"),
            (record.l2 == Some(L2Cache::Cold), "cold-l2"),
            (record.imported, "imported"),
        ];
        let flags: Vec<_> =
            flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
        let day =
            format!("{:.10}", humantime::format_rfc3339_seconds(record.measured_at).to_string());
        vec![
            record.kernel.clone(),
            problem,
            winner.to_string(),
            or_dash(median),
            day,
            flags.join(" "),
        ]
    };
    let section = |records: &[Record]| {
        let target = records[0].target();
        let mut rows: Vec<_> = records.iter().map(row).collect();
        rows.sort();
        let rows = table(&["kernel", "problem", "winner", "median", "measured", ""], rows);
        format!(
            "{} ({}, {:.12})\n{rows}\n\n",
            printable(&target.name),
            target.api,
            target.topology_hash
        )
    };
    records
        .chunk_by(|a, b| a.target().topology_hash == b.target().topology_hash)
        .map(section)
        .collect()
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
