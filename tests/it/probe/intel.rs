//! The memory of Intel's cards, and `ZE_AFFINITY_MASK`.

use super::{GIB, check_requirements, given};
use crate::support::{capture_of, detect, replay, with_variables};

const ARCS: &str = "arc-x3-and-an-igpu";
const MASK: &str = "ZE_AFFINITY_MASK";

#[test]
fn memory_comes_from_sysfs_opencl_or_vulkan() {
    let memory: Vec<_> = detect(ARCS).gpus.iter().map(|gpu| gpu.memory_bytes).collect();
    assert_eq!(memory, [None, Some(32 * GIB), Some(12168933376), Some(17079205888)]);
    check_requirements(&[
        (ARCS, "--min-memory 15GiB --min-count 3", 0, "found 3"),
        (ARCS, "--min-memory 15GiB --min-count 3 --dedicated", 1, "shares the host's memory"),
    ]);
}

#[test]
fn the_mask_counts_cards_before_the_integrated_gpu() {
    for (mask, expected) in [
        ("1", &["arc-b580"][..]),
        ("2,0", &["arc-pro-b70", "arc-a770"]),
        ("0,9", &["arc-pro-b70"]),
        ("9", &[]),
    ] {
        assert_eq!(given(&with_variables(ARCS, &[(MASK, mask)]).detect()), expected, "{mask}");
    }
    assert_eq!(given(&with_variables(ARCS, &[(MASK, "")]).detect()).len(), 4);

    let by_address = [(MASK, "1"), ("ZE_ENABLE_PCI_ID_DEVICE_ORDER", "1")];
    assert_eq!(given(&with_variables(ARCS, &by_address).detect()), ["arc-pro-b70"]);
    let malformed = with_variables(ARCS, &[(MASK, "first")]).detect();
    assert!(malformed.gpus.iter().all(|gpu| gpu.visible.is_none()));
}

#[test]
fn a_job_that_gets_one_tile_gets_half_of_a_card() {
    const MAX: &str = "max-1550-x2";
    assert_eq!(given(&detect(MAX)), ["max-1550-tile"]);
    check_requirements(&[(MAX, "--min-memory 100GiB", 1, "64.0 GiB")]);
    for (mask, hierarchy, expected) in [
        ("0,1", "FLAT", &["max-1550"][..]),
        ("1", "COMPOSITE", &["max-1550"]),
        ("0.1,1", "COMPOSITE", &["max-1550-tile", "max-1550"]),
    ] {
        let variables = [(MASK, mask), ("ZE_FLAT_DEVICE_HIERARCHY", hierarchy)];
        assert_eq!(given(&with_variables(MAX, &variables).detect()), expected, "{mask}");
    }
}

#[test]
fn an_api_s_figure_for_a_tile_is_not_halved_again() {
    let mut capture = capture_of("max-1550-x2");
    let mut opencl = capture_of(ARCS)["evidence"]["ask opencl"].take();
    opencl["json"]["targets"][0]["name"] = "Intel(R) Data Center GPU Max 1550".into();
    opencl["json"]["targets"][0]["pci_address"] = "0000:29:00.0".into();
    opencl["json"]["facts"][0]["memory_bytes"] = (60 * GIB).into();
    capture["target_sources"] = ["opencl"].into();
    capture["evidence"]["ask opencl"] = opencl;
    capture["evidence"].as_object_mut().unwrap().retain(|question, _| !question.contains("lmem"));
    assert_eq!(replay(&capture).detect().gpus[0].partitions[1].memory_bytes, Some(60 * GIB));
}
