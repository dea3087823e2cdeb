//! The real nvml-wrapper, against a stub library.

use serde_json::json;

use crate::support::{Scratch, source};

fn with_stub() -> Scratch {
    let mut scratch = Scratch::bare();
    scratch.use_nvml_stub();
    scratch
}

#[test]
fn cards_slices_and_a_lost_gpu_come_through_with_no_tool_and_no_chatter() {
    let scratch = with_stub();
    scratch.tool("nvidia-smi", "touch ran");
    let inventory = scratch.json("probe --root root");
    let fields = |at: usize, names: &[&str]| {
        json!(names.iter().map(|name| &inventory["gpus"][at][name]).collect::<Vec<_>>())
    };
    assert_eq!(
        fields(
            0,
            &[
                "model",
                "arch",
                "pci_address",
                "driver",
                "cuda_version",
                "memory_bytes",
                "free_memory_bytes"
            ]
        ),
        json!(["h100-pcie", "sm_90", "0000:0a:00.0", "580.95.05", "12.8", 81559u64 << 20, 1 << 30])
    );
    let slices = inventory["gpus"][0]["partitions"].as_array().unwrap();
    assert_eq!(
        (slices.len(), &slices[1]["model"], &slices[1]["memory_bytes"]),
        (2, &json!("h100-pcie-mig-1g.10gb"), &json!(9728u64 << 20))
    );
    assert_eq!(
        fields(1, &["model", "pci_address", "memory_class", "memory_bytes"]),
        json!(["gb10", "000f:01:00.0", "unified", null])
    );
    assert_eq!(fields(2, &["vendor", "broken"]), json!(["nvidia", true]));
    assert!(
        source(&inventory, "nvml").starts_with("failed: the GPU is lost")
            && !scratch.path("ran").exists()
    );

    let (quiet, verbose) =
        (scratch.run("probe --root root"), scratch.run("probe --root root --verbose"));
    assert_eq!(
        [quiet.stdout, quiet.stderr, verbose.stdout, verbose.stderr]
            .map(|text| text.contains("chatter")),
        [false, false, false, true]
    );

    scratch.write("capture.json", scratch.run("capture --root root").stdout);
    let replayed = scratch.json("probe --replay capture.json");
    assert_eq!(replayed["sources"], inventory["sources"]);
    assert_ne!(replayed["gpus"][0]["uuid"], inventory["gpus"][0]["uuid"]);
}

#[test]
fn a_library_that_hangs_crashes_or_refuses_leaves_the_card_listed() {
    let mut scratch = with_stub();
    scratch.pci_card("0000:0a:00.0", "0x10de", "0x2331", "nvidia");
    for (fault, said) in [
        ("hang", "timed-out"),
        ("crash", "failed: crashed"),
        ("18", "failed: version mismatch"),
        ("9", "failed: the NVIDIA kernel driver"),
    ] {
        scratch.set("NVML_STUB", fault);
        let inventory = scratch.json("probe --root root --timeout 2");
        assert!(source(&inventory, "nvml").starts_with(said), "{inventory:#}");
        assert_eq!(inventory["gpus"][0]["model"], "h100-pcie");
        assert_eq!(scratch.run("require --root root --timeout 2").code, Some(2));
    }
}
