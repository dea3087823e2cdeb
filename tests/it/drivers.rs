//! The inventory commands on real drivers.

use serde_json::{Value, json};

use crate::support::{Scratch, source};

#[test]
#[ignore = "needs an OpenCL driver and clinfo"]
fn opencl_agrees_with_clinfo_on_all_13_fields() {
    let raw = std::process::Command::new("clinfo").arg("--json").output().unwrap().stdout;
    let clinfo: Value = serde_json::from_slice(&raw).unwrap();
    let flatten = |lists: &Value, key: &str| {
        lists
            .as_array()
            .unwrap()
            .iter()
            .flat_map(|list| list[key].as_array().unwrap().clone())
            .collect::<Vec<_>>()
    };
    let (theirs, ours) = (
        flatten(&clinfo["devices"], "online"),
        flatten(&Scratch::new().json("opencl")["platforms"], "devices"),
    );
    assert!(!ours.is_empty() && ours.len() == theirs.len());
    for (index, (ours, theirs)) in ours.iter().zip(theirs).enumerate() {
        let get = |name: &str| &theirs[format!("CL_DEVICE_{name}")];
        let extensions: Vec<_> = get("EXTENSIONS").as_str().unwrap().split_whitespace().collect();
        let expected = json!({
            "device_id": index,
            "name": get("NAME").as_str().unwrap().trim(),
            "vendor": get("VENDOR"),
            "device_type": if get("TYPE").to_string().contains("CPU") { "CPU" } else { "GPU" },
            "compute_units": get("MAX_COMPUTE_UNITS"),
            "max_work_group_size": get("MAX_WORK_GROUP_SIZE"),
            "max_work_item_dimensions": get("MAX_WORK_ITEM_DIMENSIONS"),
            "max_work_item_sizes": get("MAX_WORK_ITEM_SIZES"),
            "global_memory_size": get("GLOBAL_MEM_SIZE"),
            "local_memory_size": get("LOCAL_MEM_SIZE"),
            "max_constant_buffer_size": get("MAX_CONSTANT_BUFFER_SIZE"),
            "supports_double": extensions.contains(&"cl_khr_fp64"),
            "extensions": extensions,
        });
        for (field, value) in expected.as_object().unwrap() {
            assert_eq!(&ours[field], value, "{field}");
        }
    }
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn probe_profile_and_a_replay_agree() {
    let scratch = Scratch::new();
    let (inventory, profile) = (scratch.json("probe"), scratch.json("profile"));
    assert!(
        source(&inventory, "wgpu").starts_with("ok")
            && source(&inventory, "opencl").starts_with("ok")
    );
    assert!(inventory.to_string().contains(profile["topology_hash"].as_str().unwrap()));
    scratch.write("capture.json", scratch.run("capture").stdout);
    let replayed = scratch.json("probe --replay capture.json");
    assert_eq!(
        [&replayed["sources"], &replayed["software"]],
        [&inventory["sources"], &inventory["software"]]
    );
    scratch.refuses(
        "profile --device no-such-gpu",
        &["no-such-gpu", profile["profile"]["adapter"]["name"].as_str().unwrap()],
    );
}
