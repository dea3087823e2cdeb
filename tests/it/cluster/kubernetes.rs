//! Each node has one GPU. The T4's node, `small1`, has the taint that marks GPU nodes.

use super::{
    Login, a_client_under_nohup_outlives_its_terminal, another_node_takes_over,
    from_a_survey_to_a_gate, in_cluster, no_job_outlives_its_client, pull_the_plug, shell,
    wait_until,
};
use crate::support::rows_of;

const KUBECTL: &str = "kubectl --namespace=benchmarks";
const PODS: &str = "kubectl --namespace=benchmarks get pods --field-selector=status.phase!=Succeeded,status.phase!=Failed --output=name";

fn login(options: &str) -> Login {
    wait_until("the cluster is idle", || shell(PODS).is_empty());
    let patch = in_cluster("pod-patch.json");
    let cluster = format!("--on kubernetes --namespace benchmarks --pod-patch {}", patch.display());
    Login::new(format!("{cluster} --image localhost/node:test {options}").trim())
}

fn on_the_pair() -> Login {
    login("--exclude small1,lost1").surveyed()
}

#[test]
#[ignore = "needs `cargo xtask cluster kubernetes`"]
fn a_survey_finds_the_kinds_and_the_broken_node_and_leaves_nothing() {
    let (code, survey) = login("").start("survey", None).finish();
    assert_eq!(
        rows_of(&survey["kinds"], &["model", "nodes"]),
        [r#"h100-pcie ["big1","big2"]"#, r#"t4 ["small1"]"#],
        "{survey}"
    );
    assert_eq!((code, rows_of(&survey["broken"], &["name"])), (Some(1), vec!["lost1".into()]));
    assert_eq!(shell(&format!("{KUBECTL} get jobs --output=name")), "");
}

#[test]
#[ignore = "needs `cargo xtask cluster kubernetes`"]
fn each_kind_is_tuned_and_gated_with_no_shared_folder() {
    from_a_survey_to_a_gate(&login("").surveyed(), &["h100-pcie", "t4"]);
}

#[test]
#[ignore = "needs `cargo xtask cluster kubernetes`"]
fn a_job_that_is_evicted_moves_to_another_node() {
    another_node_takes_over(&on_the_pair(), |node| {
        shell(&format!("kubectl drain {node} --force && kubectl uncordon {node}"));
    });
}

#[test]
#[ignore = "needs `cargo xtask cluster kubernetes`"]
fn a_job_that_cannot_start_is_unreached_with_the_reason_of_kubernetes() {
    let mut login = on_the_pair();
    let reason = |login: &Login| {
        let (code, rows) = login.start("run --queue-timeout 6", Some("true")).finish();
        assert_eq!((code, rows_of(&rows, &["status"])), (Some(1), vec!["unreached".into()]));
        rows_of(&rows, &["reason"]).remove(0)
    };
    let with_patch =
        login.options.replace(in_cluster("pod-patch.json").to_str().unwrap(), "patch.yaml");
    login.options = with_patch;
    login.scratch.write(
        "patch.yaml",
        "spec:\n  containers:\n  - name: hwid\n    resources: {requests: {cpu: 9999}}\n",
    );
    let too_large = reason(&login);
    assert!(too_large.contains("Insufficient cpu"), "{too_large}");

    login.scratch.write("patch.yaml", "spec:\n  runtimeClassName: absent\n");
    let refused = reason(&login);
    assert!(refused.contains(r#"RuntimeClass "absent" not found"#), "{refused}");
}

#[test]
#[ignore = "needs `cargo xtask cluster kubernetes`"]
fn ctrl_c_or_the_death_of_the_client_leaves_no_pod() {
    no_job_outlives_its_client(&on_the_pair(), PODS);
}

#[test]
#[ignore = "needs `cargo xtask cluster kubernetes`"]
fn a_hang_up_does_not_stop_a_client_under_nohup() {
    a_client_under_nohup_outlives_its_terminal(&on_the_pair());
}

/// The tests run in the order of their names, and no node comes back from this one.
#[test]
#[ignore = "needs `cargo xtask cluster kubernetes`"]
fn when_its_node_is_killed_a_job_moves_to_another() {
    another_node_takes_over(&on_the_pair(), pull_the_plug);
}
