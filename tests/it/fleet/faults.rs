//! What counts as a success, and when a job is tried again.

use std::fs;

use super::stand_in::StandIn;
use crate::support::rows_of;

const ENDING: &[&str] = &["status", "node", "attempts"];
/// As when its node dies: the output ends, and srun exits 0.
const DIES: &str = "echo hwid-fleet-started $node; exit 0";

fn four_alike() -> StandIn {
    StandIn::new(&["a", "b", "c", "d"].map(|name| (name, "h100"))).surveyed()
}

#[test]
fn a_lost_node_a_broken_gpu_or_another_kind_is_tried_elsewhere_twice_at_most() {
    let cluster = four_alike();
    cluster.write("a.before", DIES);
    cluster.become_machine("b", "mi300x");
    let (code, rows) = cluster.run_rows("", "echo 1 >out");
    assert_eq!((code, rows_of(&rows, ENDING)), (0, vec!["done c 3".into()]));

    cluster.become_machine("c", "nvidia-version-mismatch");
    let (code, rows) = cluster.run_rows("--force", "echo 1 >out");
    assert_eq!((code, rows_of(&rows, ENDING)), (1, vec!["failed c 3".into()]));
    let reason = rows[0]["reason"].as_str().unwrap();
    for words in
        ["mismatch", "on b, the job was given a mi300x", "on a, the job ended before its result"]
    {
        assert!(reason.contains(words), "{reason}");
    }
    // The earlier result must not pass a gate in place of this one.
    assert!(!cluster.path("fleet-results/h100-sxm/machine.json").exists());
    assert_eq!(cluster.take_jobs().concat(), "aabbcc");
}

#[test]
fn a_command_s_own_failure_is_not_tried_again() {
    let cluster = four_alike();
    let (code, rows) = cluster.run_rows("", "echo half >out; echo no such kernel >&2; exit 3");
    assert_eq!(
        (code, rows_of(&rows, &["status", "attempts", "exit", "machine"])),
        (1, vec!["failed 1 3 null".into()])
    );
    assert!(rows[0]["reason"].as_str().unwrap().ends_with("no such kernel"));
    assert!(cluster.path("fleet-results/h100-sxm/files/out").exists());
    assert_eq!(cluster.take_jobs(), ["a"]);
}

#[test]
fn the_only_node_of_a_kind_gets_another_job_after_pre_emption() {
    let cluster = StandIn::new(&[("a", "h100")]).surveyed();
    cluster.write("a.before", format!(r#"rm "$home/a.before"; {DIES}"#));
    assert_eq!(rows_of(&cluster.run_rows("", "true").1, ENDING), ["done a 2"]);
}

#[test]
fn a_command_that_traps_the_scheduler_s_signal_has_not_succeeded() {
    let cluster = four_alike();
    let on_a = r#"echo half >out; [ $SLURMD_NODENAME != a ] || (sleep 0.1; kill $PPID) &"#;
    assert_eq!(rows_of(&cluster.run_rows("", on_a).1, ENDING), ["done b 2"]);
}

#[test]
fn a_job_that_waits_too_long_is_unreached_and_a_second_run_does_only_that_kind() {
    let cluster = StandIn::new(&[("a", "h100"), ("b", "mi300x")]).surveyed();
    cluster.write("b.before", "exec sleep 600");
    let (code, rows) = cluster.run_rows("--queue-timeout 3", "echo 1 >out");
    assert_eq!(
        (code, rows_of(&rows, &["status", "reason"])),
        (1, vec!["done null".into(), "unreached not started after 3 s: Priority".into()])
    );
    assert_eq!(fs::read_to_string(cluster.path("cancelled")).unwrap().lines().count(), 1);

    fs::remove_file(cluster.path("b.before")).unwrap();
    cluster.take_jobs();
    let (code, rows) = cluster.run_rows("", "echo 1 >out");
    assert_eq!(
        (code, rows_of(&rows, &["status", "files"])[0].as_str()),
        (0, r#"kept ["fleet-results/h100-sxm/files/out"]"#)
    );
    assert_eq!(cluster.take_jobs(), ["b"]);
    assert_eq!(rows_of(&cluster.run_rows("", "echo 2 >out").1, &["status"]), ["done"; 2]);
}

#[test]
fn a_job_past_its_time_limit_or_one_that_is_refused_is_not_tried_again() {
    let cluster = four_alike();
    let rows = cluster.run_rows("--time-limit 2", "exec sleep 600").1;
    assert_eq!(rows_of(&rows, &["attempts", "reason"]), ["1 the job passed its time limit of 2 s"]);

    cluster.write("a.before", "echo 'srun: error: Invalid account' >&2; exit 1");
    let rows = cluster.run_rows("", "true").1;
    assert_eq!(
        rows_of(&rows, &["status", "attempts", "reason"]),
        ["unreached 1 the job was refused: srun: error: Invalid account"]
    );
}

#[test]
fn a_binary_that_is_missing_on_a_node_makes_that_node_broken() {
    let cluster = StandIn::new(&[("a", "h100")]);
    let ran = cluster.run("fleet survey --on slurm --remote-hwid /no/such/hwid");
    assert!(
        ran.code == Some(1) && ran.stdout.contains("hwid does not run there"),
        "{}",
        ran.stdout
    );
}

#[test]
fn a_type_of_node_that_the_survey_missed_is_a_row_that_is_missing() {
    let cluster = StandIn::new(&[("a", "h100"), ("b", "h100"), ("c", "mi300x")]);
    cluster.edit("nodes", "b|main*|up|idle", "b|main*|up|drained");
    cluster.edit("nodes", "c|main*|up|idle|gpu:1", "c|main*|up|drained|gpu:amd:1");
    let cluster = cluster.surveyed();
    let (code, rows) = cluster.run_rows("", "true");
    assert_eq!(code, 1);
    assert_eq!(
        rows_of(&rows, &["model", "status", "node", "reason"]),
        [
            "h100-sxm done a null",
            "null unreached c the survey probed no node with gpu:amd: drained"
        ]
    );
    assert_eq!(cluster.run_rows("--exclude c", "true").0, 0);
}
