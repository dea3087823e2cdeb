//! `hwid tune` and `hwid cache`.

use std::time::Duration;

use console::style;
use hwid_core::text::printable;
use tuner_cache::{Explanation, Query, Record, StaticProgramShape};
use workgroup_tuner::{Candidate, Gain, Outcome, Provenance, Status};

use super::{or_dash, table};

const BAR_WIDTH: u64 = 36;

fn title(query: &Query) -> String {
    let target = query.target();
    printable(&format!(
        "{} over {} on {} ({})",
        query.kernel(),
        StaticProgramShape::new(query.items()),
        target.name,
        target.api
    ))
}

pub(crate) fn outcome(query: &Query, outcome: &Outcome) -> String {
    let mut lines = vec![title(query)];
    let best = style(format!("best: {}", outcome.workgroup_size)).green().bold();
    if outcome.from == Provenance::Cache {
        lines.push(format!("{best}, from the cache, with no launch"));
    } else {
        lines.push(candidates(outcome));
        lines.push(format!(
            "{best}{}",
            outcome.gain.map(|gain| against_default(gain, outcome)).unwrap_or_default()
        ));
        let verified = if outcome.verified { "verified" } else { "not verified" };
        lines.push(format!(
            "{} with {} launches on the {} clock, and {verified}",
            outcome.from, outcome.launches, outcome.timer
        ));
    }
    if outcome.provisional {
        lines.push("provisional: the timings were noisy or cut short; tune again with a larger --budget, or --force".into());
    }
    lines.join("\n")
}

fn candidates(outcome: &Outcome) -> String {
    let slowest = outcome
        .candidates
        .iter()
        .filter_map(|candidate| candidate.median_ns)
        .max()
        .unwrap_or(1)
        .max(1);
    let row = |candidate: &Candidate| {
        let is_default = outcome.gain.and_then(|gain| gain.over) == Some(candidate.size);
        let mark = if candidate.size == outcome.workgroup_size {
            " best"
        } else if is_default {
            " default"
        } else {
            ""
        };
        let picture = match (candidate.median_ns, &candidate.detail) {
            (Some(time), _) => {
                "█".repeat(time.saturating_mul(BAR_WIDTH).div_ceil(slowest) as usize) + mark
            }
            (None, Some(detail)) => format!("{}: {detail}", candidate.status),
            (None, None) => candidate.status.to_string(),
        };
        let spread = candidate
            .spread_ns
            .zip(candidate.median_ns)
            .map(|(spread, time)| format!("±{:.0}%", spread as f64 * 100.0 / time.max(1) as f64));
        vec![
            candidate.size.to_string(),
            or_dash(candidate.median_ns.map(time)),
            or_dash(spread),
            candidate.samples.to_string(),
            picture,
        ]
    };
    table(&["size", "median", "spread", "samples", ""], outcome.candidates.iter().map(row))
}

fn against_default(gain: Gain, outcome: &Outcome) -> String {
    let default =
        gain.over.map_or("the driver's choice".into(), |size| format!("the default {size}"));
    let figure = format!("{:.2}× ± {:.2}", gain.speedup, gain.uncertainty);
    if gain.over == Some(outcome.workgroup_size)
        && outcome.candidates.iter().any(|candidate| candidate.status == Status::Untried)
    {
        ", the default; not every size was tried".into()
    } else if gain.over == Some(outcome.workgroup_size) {
        ", the default; no other size gives a real gain".into()
    } else if gain.is_real {
        format!(", {figure} as fast as {default}")
    } else {
        format!(", with no real gain over {default} ({figure})")
    }
}

fn time(nanoseconds: u64) -> String {
    format!("{:.2?}", Duration::from_nanos(nanoseconds))
}

/// A table for each device, each followed by a blank line.
pub(crate) fn records(records: &[Record]) -> String {
    let row = |record: &Record| {
        let median = record
            .finalists
            .iter()
            .find(|finalist| finalist.size == record.workgroup_size)
            .map(|finalist| time(finalist.median_ns));
        let flags = [
            (!record.verified, "unverified"),
            (record.provisional, "provisional"),
            (record.imported, "imported"),
        ];
        let flags: Vec<_> =
            flags.into_iter().filter_map(|(is_set, flag)| is_set.then_some(flag)).collect();
        let day =
            format!("{:.10}", humantime::format_rfc3339_seconds(record.measured_at).to_string());
        vec![
            record.kernel.clone(),
            record.shape().to_string(),
            record.workgroup_size.to_string(),
            or_dash(median),
            day,
            flags.join(" "),
        ]
    };
    let section = |records: &[Record]| {
        let target = records[0].target();
        let mut rows: Vec<_> = records.iter().map(row).collect();
        rows.sort();
        let rows = table(&["kernel", "items", "size", "median", "measured", ""], rows);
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

pub(crate) fn explanation(query: &Query, explanation: &Explanation, would_measure: bool) -> String {
    let verdict = match &explanation.record {
        Some(record) => format!(
            "hit: {}, measured at {}",
            record.workgroup_size,
            humantime::format_rfc3339_seconds(record.measured_at)
        ),
        None => "miss".into(),
    };
    let reasons: String =
        explanation.reasons.iter().map(|reason| format!("\n  {reason}")).collect();
    let next = if would_measure { "measure it" } else { "launch nothing" };
    format!("{}\n{verdict}{reasons}\n`hwid tune` would {next}", title(query))
}
