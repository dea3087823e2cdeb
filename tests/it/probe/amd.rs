//! AMD's partitions, PCI domains and names.

use gpu_probe::{Requirement, Verdict};
use serde_json::json;

use super::{check_requirements, edited, given, set, verdict};
use crate::support::{capture_of, detect, replay, with_variables};

const OWN_IDS: &str = "mi300x-partitions-with-own-ids";

#[test]
fn a_pod_gets_its_own_partition_whichever_that_is() {
    const POD: &str = "mi300x-third-partition-in-a-pod";
    assert_eq!(given(&detect(POD)), ["mi300x-cpx"]);
    check_requirements(&[
        (POD, "--min-memory 16GiB", 0, "24.0 GiB"),
        (POD, "--min-memory 64GiB", 1, "24.0 GiB"),
        (POD, "--min-count 2", 1, "found 1"),
    ]);
}

#[test]
fn a_partition_whose_render_node_is_missing_is_not_counted_or_numbered() {
    for missing in ["open /dev/dri/renderD128", "open /dev/dri/renderD129"] {
        let mut capture = capture_of(OWN_IDS);
        capture["evidence"][missing] = json!({ "fault": "absent" });
        capture["evidence"]["env ROCR_VISIBLE_DEVICES"] = "0,1".into();
        let recaptured = replay(&capture).capture().to_string();
        for capture in [capture, serde_json::from_str(&recaptured).unwrap()] {
            assert_eq!(given(&replay(&capture).detect()), ["mi300x-dpx"], "{missing}");
        }
    }
}

#[test]
fn an_old_capture_that_asked_about_one_render_node_keeps_all_its_partitions() {
    let evidence = &capture_of("mi300x-partitioned")["evidence"];
    assert!(evidence["open /dev/dri/renderD129"].is_null());
    assert_eq!(given(&detect("mi300x-partitioned")), ["mi300x-qpx"; 2]);
}

#[test]
fn a_partition_is_named_by_its_own_id() {
    let visible = |list| {
        let inventory = with_variables(OWN_IDS, &[("ROCR_VISIBLE_DEVICES", list)]).detect();
        inventory.gpus[0].partitions.iter().map(|part| part.visible.unwrap()).collect::<Vec<_>>()
    };
    assert_eq!(visible("GPU-b2b2b2b2b2b2b2b2"), [false, true]);
    assert_eq!(visible("GPU-a1a1"), [true, false]);
    assert_eq!(visible("GPU-b2,GPU-a1"), [true, true]);
}

#[test]
fn one_card_is_one_entry_outside_pci_domain_0() {
    const MACHINE: &str = "mi300x-in-two-pci-domains";
    let inventory = detect(MACHINE);
    let targets: Vec<_> = inventory.gpus.iter().map(|gpu| gpu.targets.len()).collect();
    assert_eq!((targets, inventory.unmatched.len()), (vec![1, 1], 0));

    // With both cards on bus 2, OpenCL's addresses cannot tell them apart.
    let text = capture_of(MACHINE).to_string();
    let text = text.replace(":03:00.0", ":02:00.0").replace("location_id 768", "location_id 512");
    let alike = replay(&serde_json::from_str(&text).unwrap()).detect();
    assert_eq!((alike.gpus.len(), alike.unmatched.len()), (2, 2));
}

#[test]
fn a_board_s_name_does_not_override_the_model_of_its_id() {
    let machine = detect("mi350x-with-a-board-name").machine().unwrap();
    assert_eq!(machine.keys()[0], "mi350x");
}

#[test]
fn a_build_s_features_must_match_those_that_rocm_runs_with() {
    check_requirements(&[
        ("mi300x-in-two-pci-domains", "--runs gfx942:sramecc+:xnack-", 0, "xnack-"),
        ("mi300x-in-two-pci-domains", "--runs gfx942:xnack+", 1, "xnack-"),
        ("mi300x-in-two-pci-domains", "--runs gfx942:sramecc-", 1, "sramecc+"),
        ("mi300x", "--runs gfx942:sramecc+", 2, "not known"),
        ("mi300x", "--runs gfx942:sramecc+;gfx942:sramecc-", 0, "gfx942"),
    ]);
    let with_xnack = edited(OWN_IDS, |evidence| set(evidence, "env HSA_XNACK", "1"));
    assert_eq!(
        [with_xnack.gpus[0].xnack, detect(OWN_IDS).gpus[0].xnack],
        [Some(true), Some(false)]
    );
}

#[test]
fn a_card_that_only_vulkan_reaches_is_not_known_to_run_a_build() {
    let without_kfd = edited("radeon-and-ryzen", |evidence| drop(evidence.remove("ask opencl")));
    assert_eq!(verdict(&without_kfd, Requirement::new()), Verdict::Met);
    let needs_rocm = Requirement::new().runs("gfx1100".parse().unwrap());
    assert_eq!(verdict(&without_kfd, needs_rocm.clone()), Verdict::Unknown);
    assert_eq!(verdict(&detect("radeon-and-ryzen"), needs_rocm), Verdict::Met);
}
