//! Finding the driver and NVRTC, and joining a CUDA device to its GPU.

use std::os::unix::fs::symlink;

use serde_json::json;

use super::stand_in::{StandIn, libraries};
use super::{packages, real_nvrtc};
use crate::support::{Scratch, source};

const KERNEL: &str =
    "#include <cuda_fp16.h>\n__global__ void k(half *y) { y[threadIdx.x] = __float2half(7); }";
const KEYS: &str = "size = [64]\nworkgroup = [64]\narg = [{ type = 'f16', len = 64 }]";

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn each_thing_that_is_missing_has_its_own_message() {
    let refuses = |variable, value: &str, words: &[&str]| {
        let mut scratch = StandIn::with_spec(KERNEL, KEYS);
        scratch.set(variable, value);
        scratch.refuses("tune k.toml", words);
    };
    refuses(
        "STAND_IN_QUIRK",
        "stub",
        &["NVIDIA's driver was not found", "only the toolkit's stub"],
    );
    refuses("STAND_IN_QUIRK", "mismatch", &["cuInit", "CUDA_ERROR_SYSTEM_DRIVER_MISMATCH"]);
    refuses("STAND_IN_QUIRK", "cuda-11", &["runs only CUDA 11.8", "update it"]);
    refuses("HWID_NVRTC", "/nowhere", &["HWID_NVRTC is /nowhere, where there is no NVRTC"]);
    let newer =
        ["the toolkit is newer than the driver", "runs up to CUDA 12.4", "nvidia-cuda-nvrtc-cu12"];
    refuses("HWID_NVRTC", real_nvrtc(13).to_str().unwrap(), &newer);

    let scratch = StandIn::with_spec(KERNEL, KEYS);
    let hidden = scratch.command("tune k.toml").env("CUDA_VISIBLE_DEVICES", "3").output().unwrap();
    assert!(String::from_utf8(hidden.stderr).unwrap().contains("CUDA_VISIBLE_DEVICES is `3`"));
}

#[test]
fn a_driver_that_cannot_be_loaded_is_an_error_and_no_panic() {
    let mut scratch = Scratch::with_spec("cu", KERNEL, KEYS);
    scratch.write("libcuda.so.1", "not a library");
    scratch.set("LD_LIBRARY_PATH", scratch.path(""));
    scratch.refuses("tune k.toml", &["NVIDIA's driver was not found", "libcuda.so.1"]);
}

#[test]
#[ignore = "needs Python and `cargo xtask nvrtc`"]
fn nvrtc_and_its_headers_are_found_in_the_packages_of_pip() {
    for major in [12, 13] {
        for variable in ["VIRTUAL_ENV", "CONDA_PREFIX"] {
            let mut scratch = Scratch::with_spec("cu", KERNEL, KEYS);
            scratch.write("env/lib/python3.12/.keep", "");
            symlink(packages(major), scratch.path("env/lib/python3.12/site-packages")).unwrap();
            for other in ["HWID_NVRTC", "CUDA_HOME", "CUDA_PATH", "CUDA_ROOT", "VIRTUAL_ENV"] {
                scratch.set(other, "");
            }
            scratch.set(variable, scratch.path("env"));
            let answer = scratch.json("tune k.toml --compile-for sm_90")[0].take();
            assert!(answer["compiler"].as_str().unwrap().starts_with(&format!("NVRTC {major}.")));
        }
    }
    // Python alone knows of this folder. Only a toolkit of this machine's could come before it.
    let mut scratch = Scratch::with_spec("cu", KERNEL, KEYS);
    scratch.set("PYTHONPATH", packages(13));
    assert_eq!(scratch.json("tune k.toml --compile-for sm_110")[0]["trials"][0]["status"], "ok");
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn a_toolkit_that_is_too_new_gives_way_to_one_that_suits() {
    let mut scratch = StandIn::with_spec(KERNEL, KEYS);
    scratch.set("HWID_NVRTC", "");
    scratch.set("CUDA_HOME", packages(13).join("nvidia/cu13"));
    scratch.set("CUDA_PATH", libraries().parent().unwrap());
    assert_eq!(scratch.json("tune k.toml")[0]["verified"], true);
}

#[test]
#[ignore = "needs `cargo xtask nvrtc`"]
fn missing_headers_come_with_the_package_that_has_them() {
    let mut scratch = Scratch::with_spec("cu", KERNEL, KEYS);
    scratch.write("lib/.keep", "");
    for file in ["libnvrtc.so.12", "libnvrtc-builtins.so.12.9"] {
        let (from, to) = (real_nvrtc(12).join(file), scratch.path("lib").join(file));
        std::fs::hard_link(&from, &to).or_else(|_| std::fs::copy(from, to).map(drop)).unwrap();
    }
    scratch.set("HWID_NVRTC", scratch.path("lib"));
    let stderr = scratch.run("tune k.toml --compile-for sm_90").stderr;
    assert!(
        stderr.contains("cuda_fp16.h") && stderr.contains("nvidia-cuda-runtime-cu12"),
        "{stderr}"
    );
}

#[test]
#[ignore = "needs g++ and `cargo xtask nvrtc`"]
fn a_target_joins_its_gpu_by_uuid_and_a_slice_has_another_hash() {
    let mut hashes = Vec::new();
    for quirk in ["", "slice"] {
        let mut scratch = StandIn::new();
        scratch.set("STAND_IN_QUIRK", quirk);
        // Neither the name nor the address is the stand-in's, so only a UUID can join them.
        let mut capture = crate::support::capture_of("h100");
        let card = &mut capture["evidence"]["ask nvml"]["json"]["devices"][0];
        card["uuid"] = "GPU-11111111-1111-1111-1111-111111111111".into();
        if quirk == "slice" {
            card["mig_enabled"] = true.into();
            card["mig_devices"] = json!([{ "name": "NVIDIA H100 80GB HBM3 MIG 1g.10gb", "uuid": "MIG-22222222-2222-2222-2222-222222222222" }]);
        }
        let live = scratch.json("probe --root root");
        assert_eq!(source(&live, "cuda"), "ok: 1 target");
        let target = live["gpus"][0]["targets"][0].clone();
        capture["target_sources"] = json!(["cuda"]);
        capture["evidence"]["ask cuda"] = json!({ "json": { "targets": [target] } });

        let inventory = crate::support::replay(&capture).detect();
        assert_eq!((inventory.gpus.len(), inventory.unmatched.len()), (1, 0));
        hashes.push(inventory.gpus[0].targets[0].topology_hash);
    }
    assert_ne!(hashes[0], hashes[1]);
}
