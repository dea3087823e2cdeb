//! A capture hides what identifies a machine, and replays as the machine did.

use gpu_probe::{Inventory, Probe};
use serde_json::json;
use workspace_tests::machines;

use crate::support::{Scratch, capture_of, detect, replay, with_variables};

/// Takes every UUID out of the inventory, and returns them.
fn take_uuids(inventory: &mut Inventory) -> Vec<String> {
    let mut uuids = Vec::new();
    for gpu in &mut inventory.gpus {
        uuids.extend(
            gpu.uuid
                .take()
                .into_iter()
                .chain(gpu.partitions.iter_mut().filter_map(|part| part.uuid.take())),
        );
        gpu.notes
            .iter_mut()
            .for_each(|note| note.truncate(note.find("DEVICES=").unwrap_or(note.len())));
    }
    let targets =
        inventory.gpus.iter_mut().flat_map(|gpu| &mut gpu.targets).chain(&mut inventory.unmatched);
    uuids.extend(targets.filter_map(|target| Some(target.uuid.take()?.to_string())));
    uuids
}

#[test]
fn every_machine_is_the_same_after_capturing_but_for_its_uuids() {
    let prefix = detect("h100-x8").gpus[3].uuid.clone().unwrap()[..10].to_owned();
    let by_prefix = [
        with_variables("h100-x8", &[("CUDA_VISIBLE_DEVICES", &prefix)]),
        with_variables("mi300x-x4", &[("ROCR_VISIBLE_DEVICES", "gpu-B3,GPU-a")]),
    ];
    for original in machines::names()
        .unwrap()
        .iter()
        .map(|name| machines::replay(name).unwrap())
        .chain(by_prefix)
    {
        let text = original.capture().to_string();
        let copy = Probe::new().replay(text.parse().unwrap());
        let (mut before, mut after) = (original.detect(), copy.detect());
        let (old, new) = (take_uuids(&mut before), take_uuids(&mut after));
        assert_eq!((before, original.hardware(), old.len()), (after, copy.hardware(), new.len()));
        assert!(old.iter().all(|uuid| !new.contains(uuid) && !text.contains(&uuid[4..])), "{text}");
    }
}

#[test]
fn serial_numbers_and_host_names_are_replaced() {
    let mut capture = capture_of("amd-smi-6");
    let evidence = &mut capture["evidence"];
    evidence["read /proc/sys/kernel/hostname"] = "secret-node".into();
    evidence["run nvidia-smi query"] = json!({ "stdout": "secret-node: no driver", "exit": 1 });
    evidence["run amd-smi static"]["json"][0]["board"]["product_serial"] = "secret-serial".into();
    evidence["run amd-smi static"]["json"][0]["driver"]["version"] =
        "Linuxversion6.1(me@secret-builder)".into();
    evidence["run system_profiler displays"] = json!({ "json": { "SPDisplaysDataType": [{ "spdisplays_ndrvs": [{ "_name": "secret" }] }] } });
    let text = replay(&capture).capture().to_string();
    assert!(text.contains("product_serial") && !text.contains("secret"), "{text}");
}

#[test]
fn a_bad_capture_or_root_is_an_error_that_names_it() {
    let scratch = Scratch::bare();
    scratch.write("cut.json", "{\n\"hwid_capture\": 1,");
    scratch.write("newer.json", r#"{"hwid_capture": 2}"#);
    scratch.refuses("probe --replay cut.json", &["cut.json", "line 2"]);
    scratch.refuses("probe --replay newer.json", &["newer.json", "version 2"]);
    scratch.refuses("probe --root nowhere", &["nowhere"]);
}
