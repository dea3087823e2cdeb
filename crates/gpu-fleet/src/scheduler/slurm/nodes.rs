//! Reads `sinfo`'s plain listing, whose shape stays the same between versions where its JSON does not.

use std::collections::BTreeMap;
use std::time::Duration;

use super::Slurm;
use crate::names;
use crate::remedy::{Advisor, Remedy};
use crate::scheduler::{GpuPlace, SlurmPartition};

/// The node, its partition, whether that is up, its time limit, the node's state, its resources, its features, and
/// an administrator's reason, which may itself hold `|`.
pub(super) const FORMAT: &str = "%N|%P|%a|%l|%T|%G|%f|%E";

/// The resource of a node whose GPUs have no type. Asking for it gets a GPU of any type.
pub(super) const ANY_GPU: &str = "gpu";

/// The states in which a node takes a job, now or once it is free or has booted.
const WORKING_STATES: [&str; 10] = [
    "idle",
    "mixed",
    "allocated",
    "completing",
    "planned",
    "blocked",
    "reserved",
    "power_down",
    "powered_down",
    "powering_up",
];

/// One node in one partition.
struct SinfoRow<'a> {
    partition: &'a str,
    is_default_partition: bool,
    is_partition_up: bool,
    longest_job: Option<Duration>,
    state: &'a str,
    resources: &'a str,
    features: &'a str,
    reason: &'a str,
}

/// The nodes of a partition that the user has named count even if the cluster does not schedule GPUs.
pub(super) fn places(listing: &str, slurm: &Slurm, advisor: Advisor) -> Vec<GpuPlace> {
    let chosen: Vec<&str> = slurm.partition.iter().flat_map(|list| list.split(',')).collect();
    let mut nodes: BTreeMap<&str, Vec<SinfoRow>> = BTreeMap::new();
    for (node, row) in listing.lines().filter_map(row) {
        nodes.entry(node).or_default().push(row);
    }
    let has_gpus = nodes.values().any(|rows| !gpu_resources(rows[0].resources).is_empty());
    let mut places = Vec::new();
    for (node, mut rows) in nodes {
        let rank = |row: &SinfoRow| chosen.iter().position(|name| *name == row.partition);
        rows.sort_by_key(|row| (!row.is_partition_up, rank(row), !row.is_default_partition));
        let usable =
            rows.iter().filter(|row| row.is_partition_up && names::is_plain(row.partition));
        let partitions: Vec<_> = usable
            .map(|row| SlurmPartition { name: row.partition.into(), longest_job: row.longest_job })
            .collect();
        let resources = if !chosen.is_empty() && !has_gpus {
            vec![String::new()]
        } else {
            gpu_resources(rows[0].resources)
        };
        for resource in resources {
            places.push(GpuPlace {
                node: node.into(),
                label: label(&resource, rows[0].features),
                partitions: partitions.clone(),
                obstacle: obstacle(node, &resource, &rows[0], slurm.wakes_nodes, advisor),
                is_busy: !rows[0].state.starts_with("idle"),
                resource,
                ..GpuPlace::default()
            });
        }
    }
    places
}

/// `None` for a line that is no row, such as the heading of a cluster or the rest of a reason.
fn row(line: &str) -> Option<(&str, SinfoRow<'_>)> {
    let cells: Vec<_> = line.splitn(8, '|').map(str::trim).collect();
    let [node, partition, availability, time_limit, state, resources, features, reason] = cells[..]
    else {
        return None;
    };
    let row = SinfoRow {
        partition: partition.trim_end_matches('*'),
        is_default_partition: partition.ends_with('*'),
        is_partition_up: availability == "up",
        longest_job: duration(time_limit),
        state,
        resources,
        features,
        reason,
    };
    Some((node, row))
}

/// Reads `2-12:00:00`, `4:00:00` or `30:00`. `None` for `infinite`.
fn duration(text: &str) -> Option<Duration> {
    let (days, clock) = text.split_once('-').unwrap_or(("0", text));
    let mut seconds = u64::from(days.parse::<u32>().ok()?) * 24 * 3600;
    for (part, unit) in clock.rsplit(':').zip([1, 60, 3600]) {
        seconds += u64::from(part.parse::<u32>().ok()?) * unit;
    }
    (seconds > 0).then(|| Duration::from_secs(seconds))
}

/// `gpu:p100` and `gpu:rtx`, for `gpu:p100:6(S:0,2),gpu:rtx:2(S:0),shard:8`.
fn gpu_resources(list: &str) -> Vec<String> {
    // Every second piece is within parentheses.
    let bare: String = list.split(['(', ')']).step_by(2).collect();
    let mut resources = Vec::new();
    for entry in bare.split(',') {
        let parts: Vec<_> = entry.split(':').filter(|&part| part != "no_consume").collect();
        let resource = match parts[..] {
            [ANY_GPU, .., "0"] => continue,
            [ANY_GPU, kind, _] => format!("{ANY_GPU}:{kind}"),
            [ANY_GPU] | [ANY_GPU, _] => ANY_GPU.into(),
            _ => continue,
        };
        if !resources.contains(&resource) {
            resources.push(resource);
        }
    }
    resources
}

/// A site that gives its GPUs no types tells them apart by features.
fn label(resource: &str, features: &str) -> Option<String> {
    match (resource, features) {
        ("" | ANY_GPU, "" | "(null)") => None,
        ("" | ANY_GPU, _) => Some(format!("the features {features}")),
        _ => Some(resource.into()),
    }
}

fn obstacle(
    node: &str,
    resource: &str,
    row: &SinfoRow,
    wakes_nodes: bool,
    advisor: Advisor,
) -> Option<String> {
    let resource_parts = resource.split(':').filter(|part| !part.is_empty());
    if ![node, row.partition].into_iter().chain(resource_parts).all(names::is_plain) {
        return Some("its name, partition or GPU type cannot be given to srun safely".into());
    }
    if !row.is_partition_up {
        return Some(format!("the partition {} is not up", row.partition));
    }
    // Signs after the state are flags. Of those, `*` means no response, and `$` maintenance.
    let state = row.state.trim_end_matches(|c: char| !c.is_ascii_alphabetic());
    let is_powered_down = row.state.contains(['~', '%']) || state == "powered_down";
    let mut obstacle = match state {
        _ if row.state.contains('*') => format!("{state} and not responding"),
        _ if row.state.contains('$') => format!("{state} and reserved for maintenance"),
        // On a cloud, to wake a node is to rent it.
        _ if !wakes_nodes && is_powered_down && WORKING_STATES.contains(&state) => {
            return Some(advisor.advise("powered down", &Remedy::WakeNodes));
        }
        _ if WORKING_STATES.contains(&state) => return None,
        _ => state.into(),
    };
    if !matches!(row.reason, "" | "none" | "(null)") {
        obstacle += &format!(": {}", row.reason);
    }
    Some(obstacle)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn places(listing: &str, slurm: &Slurm) -> Vec<GpuPlace> {
        super::places(listing, slurm, Advisor(Some(|remedy| format!("{remedy:?}"))))
    }

    #[test]
    fn gpus_are_read_from_each_spelling_of_a_node_s_resources() {
        for (list, expected) in [
            ("gpu:8(S:0-3)", "gpu"),
            ("gpu:p100:6(S:0,2),gpu:rtx:2(S:0)", "gpu:p100 gpu:rtx"),
            ("gpu:h100:2(S:0),gpu:h100:2(S:1),shard:h100:64,mps:400", "gpu:h100"),
            ("gpu:nvidia_h100_nvl_1g.12gb:7", "gpu:nvidia_h100_nvl_1g.12gb"),
            ("gpu:2080:no_consume:4", "gpu:2080"),
            ("gpu", "gpu"),
            ("gpu:0,gpumem:40G,(null)", ""),
        ] {
            assert_eq!(gpu_resources(list).join(" "), expected, "{list}");
        }
    }

    #[test]
    fn a_node_is_listed_once_for_each_type_in_its_best_partition() {
        let listing = "CLUSTER: lab\n\
            n1|urgent|up|1-02:03:04|idle|gpu:a100:1,gpu:t4:1|(null)|none\n\
            n1|main*|up|infinite|idle|gpu:a100:1,gpu:t4:1|(null)|none\n\
            n2|main*|down|infinite|idle|gpu:2|v100,ib|none\n\
            n2|old|up|infinite|idle|gpu:2|v100,ib|none\n\
            cpu1|main*|up|infinite|mixed|(null)|(null)|none\n";
        let line = |place: &GpuPlace| {
            let partitions: Vec<_> = place.partitions.iter().map(|own| &own.name).collect();
            format!("{} {} {partitions:?}", place.node, place.label.as_ref().unwrap())
        };
        let places = places(listing, &Slurm::new());
        assert_eq!(
            places.iter().map(line).collect::<Vec<_>>(),
            [
                r#"n1 gpu:a100 ["main", "urgent"]"#,
                r#"n1 gpu:t4 ["main", "urgent"]"#,
                r#"n2 the features v100,ib ["old"]"#,
            ]
        );
        assert_eq!(places[0].partitions[1].longest_job, Some(Duration::from_secs(93_784)));
        assert!(places.iter().all(|place| place.obstacle.is_none()));
    }

    #[test]
    fn a_node_that_takes_no_job_has_the_scheduler_s_reason() {
        for (row, expected) in [
            ("n1|p|up|infinite|drained|gpu:1|a|fan | ticket 7", "drained: fan | ticket 7"),
            (
                "n1|p|up|infinite|down*|gpu:1|a|Not responding",
                "down and not responding: Not responding",
            ),
            ("n1|p|up|infinite|idle$|gpu:1|a|none", "idle and reserved for maintenance"),
            ("n1|p|up|infinite|idle~|gpu:1|a|none", "powered down; WakeNodes"),
            ("n1|p|inact|infinite|idle|gpu:1|a|none", "the partition p is not up"),
            (
                "--all|p|up|infinite|idle|gpu:1|a|none",
                "its name, partition or GPU type cannot be given to srun safely",
            ),
        ] {
            assert_eq!(places(row, &Slurm::new())[0].obstacle.as_deref(), Some(expected));
        }
    }

    #[test]
    fn nodes_that_list_no_gpu_count_only_in_a_chosen_partition_that_lists_none() {
        let plain = "n1|p|up|infinite|idle|(null)|k80|none\n";
        assert!(places(plain, &Slurm::new()).is_empty());
        assert_eq!(
            places(plain, &Slurm::new().partition("p"))[0].label.as_deref(),
            Some("the features k80")
        );
        assert_eq!(
            places(
                &format!("{plain}n2|p|up|infinite|idle|gpu:1|a|none"),
                &Slurm::new().partition("p")
            )
            .len(),
            1
        );
    }
}
