//! Odd answers from a healthy driver, systems on a chip, and vendors beyond the big four.

use gpu_probe::{MemoryClass, Requirement, Vendor, Verdict};
use serde_json::json;

use super::{GIB, check_requirements, edited, given, set, verdict};
use crate::support::detect;

#[test]
fn one_odd_cell_is_not_a_lost_gpu_and_nvidia_smi_has_what_nvml_lacks() {
    const L4: &str = "l4-with-odd-cells";
    let inventory = detect(L4);
    assert_eq!((given(&inventory), inventory.gpus.len()), (vec!["l4"], 1));
    assert_eq!(inventory.gpus[0].memory_bytes, Some(23034 << 20));

    let many_odd_cells = edited(L4, |evidence| {
        evidence.remove("ask nvml");
        let row = &mut evidence["run nvidia-smi query"][1];
        *row = row.as_str().unwrap().replace("23034", "[Unknown Error]").into();
    });
    assert!(many_odd_cells.gpus[0].broken);
}

#[test]
fn a_carve_out_is_not_all_that_a_unified_part_can_use() {
    const N1X: &str = "n1x-with-a-carve-out";
    let gpu = &detect(N1X).gpus[0];
    assert_eq!((gpu.memory_bytes, gpu.carve_out_bytes), (None, Some(8 * GIB)));
    check_requirements(&[(N1X, "--min-memory 40GiB", 0, "45.0 GiB")]);

    let without_cuda = edited(N1X, |evidence| drop(evidence.remove("ask cuda")));
    let needs = |bytes| verdict(&without_cuda, Requirement::new().min_memory(bytes));
    assert_eq!([needs(8 * GIB), needs(40 * GIB)], [Verdict::Met, Verdict::Unknown]);
}

#[test]
fn a_jetson_is_found_where_docker_hides_the_device_tree() {
    const JETSON: &str = "jetson-orin-in-docker";
    assert_eq!(given(&detect(JETSON)), ["jetson-orin"]);
    check_requirements(&[(JETSON, "--runs sm_87", 0, "8.7")]);

    let not_passed_in =
        edited(JETSON, |evidence| drop(evidence.remove("open /dev/nvgpu/igpu0/ctrl")));
    assert_eq!(not_passed_in.gpus[0].accessible, Some(false));

    let by_its_chip = edited(JETSON, |evidence| {
        evidence.retain(|question, _| !question.contains("/platform/"));
        set(evidence, "read /sys/devices/soc0/family", "Tegra");
        set(evidence, "read /sys/devices/soc0/soc_id", "35");
    });
    assert_eq!(given(&by_its_chip), ["jetson-orin"]);
}

#[test]
fn a_gpu_with_no_drm_driver_is_found_by_its_platform_driver() {
    const MALI: &str = "mali-with-vendor-driver";
    assert_eq!(given(&detect(MALI)), ["mali-g610"]);
    let by_files = edited(MALI, |evidence| drop(evidence.remove("ask opencl")));
    let gpu = &by_files.gpus[0];
    assert_eq!(
        (gpu.vendor, gpu.memory_class, gpu.visible),
        (Some(Vendor::Arm), Some(MemoryClass::Unified), Some(true))
    );
}

#[test]
fn another_vendor_s_card_is_a_gpu_and_a_server_s_display_chip_is_not() {
    const MACHINE: &str = "moore-threads-and-an-unknown-maker";
    let gpus = json!(detect(MACHINE).gpus);
    assert_eq!(
        json!([gpus[0]["vendor"], gpus[0]["model"], gpus[1]["name"], gpus[2]]),
        json!(["moore-threads", "mtt-s80", "pci:0x1f3f:0x0001", null])
    );
    check_requirements(&[(MACHINE, "--vendor moore-threads --min-memory 16GiB", 0, "found 1")]);
}
