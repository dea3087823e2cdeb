//! The shell steps of the manual's workflow for GitHub Actions, run as a runner would run them.

use std::fs;
use std::process::{Command, Output};

use workspace_tests::in_repository;

use crate::support::Scratch;

const SOURCE: &str = "kernel void k(global const uint *x, global uint *y) {
    y[get_global_id(0)] = x[get_global_id(0)] * 3 + 1;
}";
const SPEC: &str = "source = 'k.cl'\nsize = [2048]\ncandidates = [32, 64]
    arg = [{ type = 'u32', len = 2048 }, { type = 'u32', len = 2048 }]";

/// The script of the step whose name starts with `name`.
fn script(name: &str) -> String {
    let page = fs::read_to_string(in_repository("docs/guide/gate.md")).unwrap();
    let (_, from_step) = page.split_once(&format!("- name: {name}")).unwrap();
    let (_, from_script) = from_step.split_once("run: |\n").unwrap();
    from_script.split_once("\n\n").unwrap().0.to_owned()
}

fn run_step(scratch: &Scratch, name: &str) -> Output {
    // The machine that runs this test may have no GPU, so the gate is given a key.
    let hwid = r#"hwid() { if [ "$1" = gate ]; then "$HWID" "$@" --hardware box; else "$HWID" "$@"; fi; }"#;
    Command::new("bash")
        .args(["-eo", "pipefail", "-c", &format!("{hwid}\n{}", script(name))])
        .current_dir(scratch.path(""))
        .env("HWID", workspace_tests::hwid())
        .env("HWID_CACHE_DIR", scratch.path("cache"))
        .env("GITHUB_STEP_SUMMARY", scratch.path("summary.md"))
        .env("LIMITS", "webgpu")
        .env("RUNS", "2")
        .output()
        .unwrap()
}

#[test]
#[ignore = "needs an OpenCL driver"]
fn it_records_a_baseline_and_fails_a_slower_run() {
    let scratch = Scratch::new();
    scratch.write("kernels/k.cl", SOURCE);
    scratch.write("kernels/k.toml", SPEC);
    for step in ["Tune", "Time", "Record", "Tune", "Check"] {
        let output = run_step(&scratch, step);
        assert!(output.status.success(), "{step}: {}", String::from_utf8_lossy(&output.stderr));
    }
    assert!(scratch.path("tuned.toml").is_file());

    scratch.write("baselines/box.toml", "version = 1\n[benchmarks.k]\nvalue = 1\nunit = 'ps'");
    assert_eq!(run_step(&scratch, "Check").status.code(), Some(1));
    let summary = fs::read_to_string(scratch.path("summary.md")).unwrap();
    assert!(summary.starts_with("**box: passed"), "{summary}");
    assert!(summary.contains("**box: failed, 1 regressed**"), "{summary}");
}
