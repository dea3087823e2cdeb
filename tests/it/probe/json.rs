//! What the binary prints as JSON is read back by the libraries' own types.

use gpu_probe::{Assessment, Hardware, Inventory, Requirement};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use workspace_tests::machines;

use crate::support::{Scratch, detect};

/// Reads `printed` as a `T`, and checks that no field was lost or changed.
#[track_caller]
fn read_back<T: DeserializeOwned + Serialize>(printed: &Value) -> T {
    let value: T = serde_json::from_value(printed.clone()).unwrap();
    assert_eq!(json!(value), *printed);
    value
}

#[test]
fn every_inventory_and_its_assessment_are_read_back_whole() {
    let needs = Requirement::new().min_memory(1).dedicated().runs("sm_90,gfx942".parse().unwrap());
    for name in machines::names().unwrap() {
        let inventory = detect(&name);
        let copy: Inventory = read_back(&json!(inventory));
        assert_eq!(copy, inventory, "{name}");
        let assessment = needs.check(&copy);
        assert_eq!(read_back::<Assessment>(&json!(assessment)), assessment);
    }
}

#[test]
fn an_inventory_from_release_0_2_is_read_and_its_faults_still_count() {
    let old = json!({
        "gpus": [], "software": [], "unmatched": [],
        "sources": [{ "name": "nvml", "status": "timed-out", "detail": "no answer" }],
    });
    let inventory: Inventory = serde_json::from_value(old).unwrap();
    assert_eq!(Requirement::new().check(&inventory).verdict, gpu_probe::Verdict::Unknown);
}

#[test]
fn the_results_of_the_commands_that_need_no_driver() {
    let scratch = Scratch::bare();
    scratch.machine("h100-mig");
    read_back::<Inventory>(&scratch.json("probe --replay h100-mig.json"));
    read_back::<Hardware>(&scratch.json("hardware --replay h100-mig.json"));
    let conditions =
        "--model h100-sxm-mig* --arch sm_90 --vendor nvidia --min-cc 9.0 --min-driver 570";
    let printed = scratch.json(&format!("require --replay h100-mig.json {conditions}"));
    assert_eq!(read_back::<Assessment>(&printed).found_count, 1);

    let identified: Vec<hwid_core::Identity> =
        serde_json::from_value(scratch.json("identify MI300X")).unwrap();
    assert_eq!(identified, [hwid_core::identify("MI300X")]);

    scratch.write("results.json", r#"[{"name": "a", "value": 1, "unit": "ms"}]"#);
    for update in [" --update", ""] {
        let command = format!("gate --hardware t4 --baselines baselines results.json{update}");
        assert!(read_back::<perf_gate::Report>(&scratch.json(&command)).passed);
    }
}

#[test]
#[ignore = "needs Vulkan and OpenCL drivers"]
fn the_results_of_the_commands_that_need_a_driver() {
    let scratch = Scratch::new();
    scratch.kernel("saxpy", "cl");
    read_back::<Vec<tuner_spec::Report>>(
        &scratch.json("tune saxpy-cl.toml --evaluations 2 --budget 1"),
    );
    read_back::<Vec<tuner_cache::Record>>(&scratch.json("cache list"));
    scratch.json("cache export --output bundle.toml");
    read_back::<tuner_cache::Imported>(&scratch.json("cache import bundle.toml"));
    read_back::<forge_profile::HardwareProfile>(&scratch.json("profile")["profile"]);

    // These two print more than their types hold.
    let platforms: opencl_info::Platforms = serde_json::from_value(scratch.json("opencl")).unwrap();
    assert!(platforms.devices().count() > 0);
    let explained = scratch.json("cache explain saxpy-cl.toml");
    let explanation: tuner_cache::Explanation = serde_json::from_value(explained).unwrap();
    assert!(explanation.record.is_some());
}
