//! A survey, and the rows of a fleet's tuning or run.

use std::collections::BTreeMap;
use std::path::Path;

use gpu_fleet::{Ending, NodeTrouble, RunRow, Survey, TuneRow, node_list};
use hwid_core::text::{count, excerpt, printable};
use tuner_cache::Record;

use super::phrases::{or_dash, winning_time};
use super::table::table;

const LONGEST_NODE_LIST: usize = 120;
const MOST_REASONS: usize = 20;

/// One row for each kind, and one for each reason that nodes have in common.
pub(crate) fn survey(survey: &Survey) -> String {
    let rows = survey.kinds.iter().map(|kind| {
        let drivers = if kind.drivers.is_empty() {
            "-".into()
        } else {
            excerpt(&kind.drivers.join(", "), 80)
        };
        let nodes = short_list(kind.nodes.iter().map(String::as_str));
        vec![kind.model.clone(), kind.nodes.len().to_string(), drivers, nodes]
    });
    let mut parts = vec![if survey.kinds.is_empty() {
        "No kind was found.".into()
    } else {
        table(&["kind", "nodes", "drivers", "names"], rows)
    }];
    for (heading, troubles) in [("broken", &survey.broken), ("unreached", &survey.unreached)] {
        if !troubles.is_empty() {
            parts.push(by_reason(heading, troubles));
        }
    }
    parts.join("\n\n")
}

fn by_reason(heading: &str, troubles: &[NodeTrouble]) -> String {
    let mut nodes: BTreeMap<&str, Vec<&str>> = BTreeMap::new();
    for trouble in troubles {
        nodes.entry(&trouble.reason).or_default().push(&trouble.name);
    }
    let mut groups: Vec<_> = nodes.into_iter().collect();
    groups.sort_by_key(|(_, nodes)| std::cmp::Reverse(nodes.len()));
    let others = groups.split_off(groups.len().min(MOST_REASONS));
    let mut rows: Vec<_> = groups
        .into_iter()
        .map(|(reason, nodes)| vec![short_list(nodes), excerpt(reason, 400)])
        .collect();
    if !others.is_empty() {
        let nodes = short_list(others.into_iter().flat_map(|(_, nodes)| nodes));
        rows.push(vec![nodes, "other reasons, which --json has".into()]);
    }
    table(&[heading, "reason"], rows)
}

fn short_list<'a>(nodes: impl IntoIterator<Item = &'a str>) -> String {
    excerpt(&node_list(nodes), LONGEST_NODE_LIST)
}

/// Says which nodes a tuning or a run will not use. `None` if there are none.
pub(crate) fn left_out(survey: &Survey) -> Option<String> {
    if survey.is_whole() {
        return None;
    }
    let nodes = survey.broken.iter().chain(&survey.unreached).map(|trouble| trouble.name.as_str());
    Some(format!("the survey found these nodes broken or unreached: {}", short_list(nodes)))
}

pub(crate) fn tuning(rows: &[TuneRow], bundle: &Path) -> String {
    let cells = rows.iter().map(|row| {
        let result = row.ending.reason.clone().unwrap_or_else(|| winners(&row.records));
        let [kind, status, node] = ending_cells(&row.ending);
        vec![kind, row.spec.clone(), status, node, result]
    });
    let table = table(&["kind", "spec", "status", "node", "result"], cells);
    let missing = rows.iter().filter(|row| !row.ending.status.is_success()).count();
    let bundle = printable(&bundle.to_string_lossy());
    match missing {
        0 => format!("{table}\n\n{bundle} has the records of every row."),
        _ => format!(
            "{table}\n\n{bundle} lacks {}. Run this again, without --force, to do only what is missing.",
            count(missing, "row")
        ),
    }
}

fn winners(records: &[Record]) -> String {
    let mut result = match records {
        [only] => match winning_time(only) {
            Some(time) => format!("{}, {time}", only.configuration()),
            None => only.configuration().to_string(),
        },
        _ => count(records.len(), "problem"),
    };
    if let Some(record) = records.iter().find(|record| record.target().is_software()) {
        result += &format!(", on the software device {}", record.target().name);
    }
    if records.iter().any(|record| record.provisional) {
        result += ", provisional";
    }
    if records.iter().any(|record| !record.verified) {
        result += ", unverified";
    }
    result
}

pub(crate) fn run(rows: &[RunRow]) -> String {
    let cells = rows.iter().map(|row| {
        let folder = row.folder.as_ref().map(|folder| folder.display());
        let result = match (&row.ending.reason, folder) {
            (Some(reason), Some(folder)) => format!("{reason}; see {folder}"),
            (Some(reason), None) => reason.clone(),
            (None, folder) => format!("{} in {}", count(row.files.len(), "file"), or_dash(folder)),
        };
        [&ending_cells(&row.ending)[..], &[result]].concat()
    });
    table(&["kind", "status", "node", "result"], cells)
}

fn ending_cells(ending: &Ending) -> [String; 3] {
    let kind = ending.model.clone().unwrap_or("?".into());
    [kind, ending.status.to_string(), or_dash(ending.node.as_ref())]
}
