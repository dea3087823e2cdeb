//! Kernels as people really write them: in steps, in variants, on textures, and at many problems.

mod arrays;
mod defaults;
mod images;
mod named;
mod preprocessed;
mod refusals;
mod shaders;
mod sources;
mod steps;
mod sweeps;
mod t1;
mod textures;

use std::fs;

use serde_json::Value;
use workspace_tests::in_repository;

use crate::support::Scratch;

/// A scratch machine with the bundled specs and their kernels.
fn with_bundled() -> Scratch {
    let scratch = Scratch::new();
    let entries = fs::read_dir(in_repository("crates/tuner-spec/kernels")).unwrap().flatten();
    for file in entries.filter(|entry| entry.path().is_file()) {
        fs::copy(file.path(), scratch.path(&file.file_name().to_string_lossy())).unwrap();
    }
    scratch
}

#[test]
#[ignore = "needs Vulkan and OpenCL drivers"]
fn every_bundled_kernel_tunes_and_verifies() {
    let scratch = with_bundled();
    let files = fs::read_dir(scratch.path("")).unwrap().flatten();
    let names = files.map(|file| file.file_name().into_string().unwrap());
    // CUDA has a test of its own, and so have the matrix products, at a smaller size.
    let is_for_these_drivers =
        |name: &str| name.ends_with("-cl.toml") || name.ends_with("-wgsl.toml");
    let specs: Vec<_> =
        names.filter(|name| is_for_these_drivers(name) && !name.starts_with("gemm")).collect();
    assert!(specs.len() >= 8, "{specs:?}");
    let answers = scratch.json(&format!("tune {} --budget 4", specs.join(" ")));
    for answer in answers.as_array().unwrap() {
        let mut trials = answer["trials"].as_array().unwrap().iter();
        assert!(trials.all(|trial| trial["status"] != "wrong-result"), "{answer:#}");
        assert!(answer["verified"] == true && answer["gb_per_s"].is_number(), "{answer:#}");
        assert!(!answer["notes"].to_string().contains("give"), "{answer:#}");
    }
    let again = scratch.json(&format!("tune {} --budget 4", specs.join(" ")));
    let is_cached = |answer: &Value| answer["from"] == "cache" && answer["gb_per_s"].is_number();
    assert!(again.as_array().unwrap().iter().all(is_cached), "{again:#}");
}
