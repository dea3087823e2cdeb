//! Every environment variable in `environment.txt` is still read.

use std::fs;

use serde_json::Value;
use workspace_tests::in_repository;

use super::{listing, releases};
use crate::support::Scratch;

/// A machine with an NVIDIA and an AMD GPU, because a variable is read only where it matters.
fn machine_with_both_vendors() -> Scratch {
    let scratch = Scratch::bare();
    scratch.pci_card("0000:01:00.0", "0x10de", "0x2330", "nvidia");
    let path = in_repository("tests/fixtures/formats/v1/captures/strix-halo.json");
    let capture: Value = serde_json::from_slice(&fs::read(path).unwrap()).unwrap();
    for (question, answer) in capture["evidence"].as_object().unwrap() {
        if let Some(file) = question.strip_prefix("read ") {
            let lines = match answer {
                Value::Array(lines) => lines.iter().map(|line| line.as_str().unwrap()).collect(),
                line => vec![line.as_str().unwrap()],
            };
            scratch.write(&format!("root{file}"), lines.join("\n"));
        }
    }
    scratch
}

#[test]
fn a_probe_still_reads_each_variable() {
    let scratch = machine_with_both_vendors();
    for release in releases() {
        for line in listing(&release, "environment.txt") {
            let (name, value) = line.split_once('=').unwrap();
            let mut command = scratch.command("capture --passive --root root");
            let output = command.env(name, value).output().unwrap();
            let capture: Value = serde_json::from_slice(&output.stdout).unwrap();
            assert_eq!(capture["evidence"][format!("env {name}")], value, "{name} is not read");
        }
    }
}

#[test]
fn records_are_still_sought_in_the_same_places() {
    let scratch = Scratch::bare();
    let bundle = in_repository("tests/fixtures/formats/v1/bundle.toml");
    fs::copy(bundle, scratch.path("bundle.toml")).unwrap();

    scratch.json("cache import bundle.toml --cache-dir chosen");
    assert!(scratch.path("chosen").is_dir() && !scratch.path("cache").exists());

    // The scratch machine sets `HWID_CACHE_DIR` to this folder.
    scratch.json("cache import bundle.toml");
    assert!(scratch.path("cache").is_dir());

    let mut import = scratch.command("cache import bundle.toml");
    import.env_remove("HWID_CACHE_DIR").env_remove("XDG_CACHE_HOME");
    assert!(import.env("HOME", scratch.path("home")).output().unwrap().status.success());
    let usual = if cfg!(target_os = "macos") { "Library/Caches/hwid" } else { ".cache/hwid" };
    assert!(scratch.path("home").join(usual).is_dir());
}
