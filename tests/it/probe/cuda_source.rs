//! Where CUDA's driver answers, it settles what a job gets. Our rules apply where it does not.

use gpu_probe::{Inventory, Requirement, Verdict};
use serde_json::json;

use super::{GIB, check_requirements, edited, given, set, verdict};
use crate::support::detect;

const MIXED: &str = "nvidia-mixed-models-with-cuda";
const SLICED: &str = "h100-slices-beside-a-whole-card";
const SLICES: [&str; 2] = ["h100-sxm-mig-3g.40gb", "h100-sxm-mig-2g.20gb"];

#[test]
fn it_settles_the_order_of_mixed_models() {
    let inventory = detect(MIXED);
    assert_eq!(given(&inventory), ["l4", "h100-pcie"]);
    assert_eq!(inventory.machine().unwrap().model.as_deref(), Some("l4"));
    assert_eq!(inventory.gpus[0].notes, ["hidden by CUDA_VISIBLE_DEVICES=1,0"]);
    assert!(inventory.unmatched.is_empty());
}

#[test]
fn a_cuda_that_hangs_leaves_the_order_to_our_rules() {
    let inventory =
        edited(MIXED, |evidence| set(evidence, "ask cuda", json!({ "fault": "timed-out" })));
    assert_eq!(inventory.gpus.len(), 3);
    assert!(inventory.gpus.iter().all(|gpu| gpu.visible.is_none()));
}

#[test]
fn it_settles_the_slices_and_the_memory_that_a_job_can_use() {
    let inventory = detect(SLICED);
    assert_eq!(given(&inventory), ["h100-sxm", SLICES[0], SLICES[1]]);
    assert_eq!(inventory.gpus.len(), 2);

    // The card has 79.6 GiB, of which CUDA can use 79.2.
    let needs = |bytes| verdict(&inventory, Requirement::new().min_memory(bytes));
    assert_eq!([needs(79 * GIB), needs(79 * GIB + GIB / 2)], [Verdict::Met, Verdict::NotMet]);
}

#[test]
fn a_card_that_nvml_lists_is_not_usable_if_cuda_does_not_start() {
    const MACHINE: &str = "h100-where-cuda-does-not-start";
    check_requirements(&[
        (MACHINE, "--min-cc 8.0", 2, "fabric manager"),
        (MACHINE, "--min-count 1", 2, "fabric manager"),
        (MACHINE, "--vendor amd", 1, "made by nvidia"),
    ]);
    assert!(detect(MACHINE).machine().is_err());
}

#[test]
fn a_card_that_nvml_has_lost_is_broken_even_if_cuda_lists_it() {
    let inventory = edited(MIXED, |evidence| {
        evidence["ask nvml"]["json"]["devices"][2]["error"] = "lost".into();
    });
    assert!(inventory.gpus[2].broken);
    assert_eq!(given(&inventory), ["h100-pcie"]);
}

#[test]
fn a_requirement_that_is_met_still_tells_that_cuda_gave_no_answer() {
    let inventory =
        edited(SLICED, |evidence| set(evidence, "ask cuda", json!({ "fault": "timed-out" })));
    let assessment = Requirement::new().check(&inventory);
    assert_eq!(assessment.verdict, Verdict::Met);
    assert!(assessment.to_string().contains("note: CUDA gave no answer"), "{assessment}");
}

#[test]
fn a_card_in_the_prohibited_mode_is_not_given_to_a_job() {
    let inventory = edited(MIXED, |evidence| {
        evidence["ask cuda"]["json"]["facts"][0]["is_prohibited"] = true.into();
    });
    assert_eq!(given(&inventory), ["h100-pcie"]);
    assert!(inventory.gpus[2].notes[0].contains("prohibited"));
}

/// The sliced machine, with this driver and no answer from CUDA.
fn by_our_rules(driver: &str, variable: Option<&str>) -> Inventory {
    edited(SLICED, |evidence| {
        evidence.remove("ask cuda");
        evidence["ask nvml"]["json"]["driver"] = driver.into();
        if let Some(list) = variable {
            set(evidence, "env CUDA_VISIBLE_DEVICES", list);
        }
    })
}

#[test]
fn from_r570_a_job_gets_several_slices_and_whole_cards_beside_them() {
    let cards = detect(SLICED).gpus;
    let uuids = [&cards[0].partitions[1].uuid, &cards[1].uuid, &cards[0].partitions[0].uuid];
    let list = uuids.map(|uuid| uuid.clone().unwrap()).join(",");

    assert_eq!(given(&by_our_rules("570.86.15", None)), [SLICES[0], SLICES[1], "h100-sxm"]);
    assert_eq!(given(&by_our_rules("570.86.15", Some(&list))), [SLICES[1], "h100-sxm", SLICES[0]]);
    assert_eq!(given(&by_our_rules("565.57.01", None)), [SLICES[0]]);
    assert_eq!(given(&by_our_rules("565.57.01", Some(&list))), [SLICES[1]]);

    // An index past 0 may count cards or slices.
    assert!(by_our_rules("570.86.15", Some("1")).gpus.iter().all(|gpu| gpu.visible.is_none()));
}
