//! The partition `pair` has `big1` and `big2`, and the jobs of `urgent` pre-empt others there.

use std::process::{Command, Stdio};

use super::{
    Login, a_client_under_nohup_outlives_its_terminal, another_node_takes_over,
    from_a_survey_to_a_gate, no_job_outlives_its_client, pull_the_plug, shell, wait_until,
};
use crate::support::rows_of;

const JOBS: &str = "squeue --noheader";

fn login(partition: &str) -> Login {
    // A node that has just been resumed is marked as not responding until it next does.
    let states = format!("sinfo --noheader --partition={partition} --format=%T");
    wait_until("the cluster is idle", || shell(JOBS).is_empty() && shell(&states) == "idle");
    Login::new(&format!("--on slurm --partition {partition}"))
}

/// Holds every processor of `nodes` until it is cancelled.
fn occupy(partition: &str, nodes: &str) -> std::process::Child {
    let mut srun = Command::new("srun");
    srun.args([
        "--job-name=other",
        "--exclusive",
        "--chdir=/",
        "--partition",
        partition,
        "--nodelist",
        nodes,
    ]);
    srun.args(["sleep", "300"]).stdout(Stdio::null()).stderr(Stdio::null()).spawn().unwrap()
}

fn release(mut other: std::process::Child) {
    shell("scancel --name=other");
    other.wait().unwrap();
}

#[test]
#[ignore = "needs `cargo xtask cluster slurm`"]
fn a_survey_goes_by_the_probe_and_not_by_slurm_s_types() {
    let mut login = login("main");
    // Neither of these may reach a job.
    login.scratch.set("SLURM_JOB_ID", "999");
    login.scratch.set("ZE_AFFINITY_MASK", "9");
    let (code, survey) = login.start("survey", None).finish();
    assert_eq!(
        rows_of(&survey["kinds"], &["model", "nodes"]),
        [r#"h100-pcie ["big1","big2"]"#, r#"l4 ["big3","mixed1"]"#, r#"t4 ["mixed1"]"#]
    );
    assert_eq!((code, rows_of(&survey["broken"], &["name"])), (Some(1), vec!["lost1".into()]));
    assert!(survey["broken"][0]["reason"].as_str().unwrap().contains("lost"));
}

#[test]
#[ignore = "needs `cargo xtask cluster slurm`"]
fn software_devices_are_kinds_only_if_they_are_allowed() {
    let mut login = login("cpu");
    let (code, survey) = login.start("survey", None).finish();
    assert_eq!(
        (code, rows_of(&survey["kinds"], &["nodes"])),
        (Some(0), vec![r#"["cpu1"]"#.into(), r#"["cpu2"]"#.into()])
    );

    login.options = login.options.replace(" --allow-software", "");
    let (code, survey) = login.start("survey", None).finish();
    assert_eq!(
        (code, rows_of(&survey["broken"], &["name"])),
        (Some(1), vec!["cpu1".into(), "cpu2".into()])
    );
}

#[test]
#[ignore = "needs `cargo xtask cluster slurm`"]
fn each_kind_is_tuned_and_gated_with_no_shared_folder() {
    let login = login("main").surveyed();
    login.scratch.write("here", "");
    let visible = format!(
        "srun --chdir=/ ls '{}' 2>/dev/null | grep here || true",
        login.scratch.path("").display()
    );
    assert_eq!(shell(&visible), "");
    from_a_survey_to_a_gate(&login, &["h100-pcie", "l4", "t4"]);
}

#[test]
#[ignore = "needs `cargo xtask cluster slurm`"]
fn a_job_that_is_pre_empted_moves_to_another_node() {
    let mut other = None;
    another_node_takes_over(&login("pair").surveyed(), |node| other = Some(occupy("urgent", node)));
    release(other.unwrap());
}

#[test]
#[ignore = "needs `cargo xtask cluster slurm`"]
fn a_job_whose_node_is_killed_moves_to_another_node() {
    another_node_takes_over(&login("doomed").surveyed(), |node| {
        pull_the_plug(node);
        shell(&format!("scontrol update NodeName={node} State=DOWN Reason=unplugged"));
    });
}

#[test]
#[ignore = "needs `cargo xtask cluster slurm`"]
fn a_kind_that_is_busy_or_drained_is_unreached_with_slurm_s_reason() {
    let login = login("pair").surveyed();
    let reason = || {
        let (code, rows) = login.start("run --queue-timeout 4", Some("true")).finish();
        assert_eq!((code, rows_of(&rows, &["status"])), (Some(1), vec!["unreached".into()]));
        rows_of(&rows, &["reason"]).remove(0)
    };
    let other = occupy("pair", "big1,big2");
    wait_until("the other job runs", || shell("squeue --noheader --format=%T") == "RUNNING");
    assert_eq!(reason(), "not started after 4 s: Resources");
    assert_eq!(shell("squeue --noheader --format=%j"), "other");
    release(other);

    wait_until("the cluster is idle", || shell(JOBS).is_empty());
    shell("scontrol update NodeName=big[1-2] State=DRAIN Reason='new fans | soon'");
    let when_drained = reason();
    shell("scontrol update NodeName=big[1-2] State=RESUME");
    assert_eq!(when_drained, "none of its 2 nodes takes a job; big1: drained: new fans | soon");
}

#[test]
#[ignore = "needs `cargo xtask cluster slurm`"]
fn ctrl_c_or_the_death_of_the_client_leaves_no_job() {
    let login = login("pair").surveyed();
    no_job_outlives_its_client(&login, JOBS);

    let other = occupy("pair", "big1,big2");
    wait_until("the other job runs", || shell("squeue --noheader --format=%T") == "RUNNING");
    let queued = login.start("run --time-limit 5m", Some("true"));
    wait_until("the job waits", || {
        shell("squeue --noheader --states=PENDING --format=%l") == "5:00"
    });
    queued.signal("INT");
    assert_eq!(queued.finish().0, Some(2));
    assert_eq!(shell("squeue --noheader --format=%j"), "other");
    release(other);
}

#[test]
#[ignore = "needs `cargo xtask cluster slurm`"]
fn a_hang_up_does_not_stop_a_client_under_nohup() {
    a_client_under_nohup_outlives_its_terminal(&login("pair").surveyed());
}
