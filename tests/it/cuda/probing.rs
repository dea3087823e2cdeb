//! The probe's `cuda` source, through the real binding.

use serde_json::json;

use super::stand_in::StandIn;
use crate::support::source;

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn the_driver_s_answer_is_in_the_inventory_and_in_a_capture() {
    let scratch = StandIn::new();
    let inventory = scratch.json("probe --root root");
    let gpu = &inventory["gpus"][0];
    assert_eq!(json!([gpu["cuda"]["index"], gpu["cuda_version"]]), json!([0, "12.4"]));
    assert!(gpu["cuda"]["memory_bytes"].is_u64() && gpu["arch"].is_string(), "{gpu}");

    scratch.write("capture.json", scratch.run("capture --root root").stdout);
    let replayed = scratch.json("probe --replay capture.json");
    assert_eq!((&replayed["gpus"][0]["cuda"], &replayed["gpus"][1]), (&gpu["cuda"], &json!(null)));
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn a_driver_that_refuses_or_a_prohibited_card_meets_no_requirement() {
    let mut scratch = StandIn::new();
    assert_eq!(scratch.run("require --root root --min-cc 7.0").code, Some(0));

    scratch.set("STAND_IN_QUIRK", "prohibited");
    let ran = scratch.run("require --root root --min-cc 7.0");
    assert!(ran.code == Some(1) && ran.stdout.contains("prohibited"), "{}", ran.stdout);

    // This would end the probe itself if the driver were loaded into its process.
    scratch.set("STAND_IN_QUIRK", "crash");
    assert!(source(&scratch.json("probe --root root"), "cuda").starts_with("failed: crashed"));

    scratch.set("STAND_IN_QUIRK", "mismatch");
    scratch.pci_card("0000:0a:00.0", "0x10de", "0x2331", "nvidia");
    let inventory = scratch.json("probe --root root");
    assert!(source(&inventory, "cuda").starts_with("failed: CUDA does not start"), "{inventory}");
    assert_eq!(scratch.run("require --root root --min-cc 7.0").code, Some(2));
}
