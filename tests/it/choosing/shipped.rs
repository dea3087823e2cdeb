//! `hwid ship`, and its check.

use std::fs;

use serde_json::json;
use tuner_cache::Bundle;
use tuner_spec::Sweep;
use workspace_tests::in_repository;

use super::{chosen, read, recorded, tuned_on};
use crate::support::Scratch;

const KERNEL: &str = "kernel void k(global int *y) { y[0] = TILE * BITS; }";

/// `k.toml` and `wide.toml`, which are of one kernel and differ in a constant.
fn two_specs() -> Scratch {
    let scratch = recorded();
    scratch.write("k.cl", KERNEL);
    let keys = format!("source = 'k.cl'\n{}", read(&scratch, "k.toml"));
    scratch.write("k.toml", format!("{keys}constants = {{ BITS = 32 }}"));
    scratch.write("wide.toml", format!("{keys}constants = {{ BITS = 64 }}"));
    scratch.json("tune k.toml wide.toml --replay k.csv --gpu RTX3090");
    scratch
}

/// The spec, its constants and the GPU of each record in `tuned.toml`, each once.
fn contents(scratch: &Scratch) -> Vec<String> {
    let bundle = Bundle::load(scratch.path("tuned.toml")).unwrap();
    let records = bundle.records();
    let mut lines: Vec<_> = records
        .map(|r| format!("{} {} {}", r.spec.as_ref().unwrap(), r.constants, r.target().name))
        .collect();
    lines.sort();
    lines.dedup();
    lines
}

#[test]
fn a_bundle_answers_any_problem_and_is_the_same_when_shipped_again() {
    let scratch = tuned_on("RTX3090");
    assert_eq!(
        scratch.json("ship k.toml --output tuned.toml"),
        json!([{ "spec": "k.toml", "records": 3, "gpus": ["RTX3090"], "travels": true, "outdated": 0, "outdated_gpus": [], "refuted": 0, "doubtful": 0 }])
    );
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    let flags = "--bundle tuned.toml --gpu RTX3090";
    assert_eq!(chosen(&scratch, "TILE", flags, &[64, 5000]), ["16 bundle", "512 nearby-problem"]);

    scratch.json("ship k.toml --bundle tuned.toml --output copy.toml");
    scratch.json("ship k.toml --output copy.toml");
    assert_eq!(read(&scratch, "copy.toml"), read(&scratch, "tuned.toml"));
}

#[test]
fn an_edit_fails_the_check_and_shipping_again_replaces_only_that_spec() {
    let scratch = two_specs();
    scratch.json("tune k.toml --replay k.csv --gpu H100 --cache-dir other");
    scratch.json("ship k.toml wide.toml --output tuned.toml");
    scratch.json("ship k.toml --output tuned.toml --cache-dir other");
    let before = ["k.toml BITS=32 H100", "k.toml BITS=32 RTX3090", "wide.toml BITS=64 RTX3090"];
    assert_eq!(contents(&scratch), before);

    let check = || scratch.run("ship k.toml wide.toml --output tuned.toml --check");
    scratch.edit("k.cl", "{", "{ // A comment changes nothing.\n");
    assert_eq!(check().code, Some(0));
    scratch.edit("k.toml", "BITS = 32", "BITS = 16");
    assert_eq!(check().code, Some(1));
    assert!(check().stdout.starts_with("k.toml: only records of an older version"));
    let bundle = read(&scratch, "tuned.toml").parse().unwrap();
    let found = Sweep::load(scratch.path("k.toml")).unwrap().shipped_in(&bundle).unwrap();
    assert_eq!((found.records, found.outdated), (0, 6));

    let untuned = scratch.run("ship k.toml --output tuned.toml");
    assert!(
        untuned.code == Some(2) && untuned.stderr.contains("tune it first"),
        "{}",
        untuned.stderr
    );
    assert_eq!(contents(&scratch), before);

    scratch.json("tune k.toml --replay k.csv --gpu RTX3090");
    let shipped = &scratch.json("ship k.toml --output tuned.toml")[0];
    assert_eq!((&shipped["outdated"], &shipped["outdated_gpus"]), (&json!(6), &json!(["H100"])));
    assert_eq!(contents(&scratch), ["k.toml BITS=16 RTX3090", "wide.toml BITS=64 RTX3090"]);
    assert_eq!(check().code, Some(0));
}

#[test]
fn the_check_warns_of_a_table_that_no_longer_holds() {
    let scratch = tuned_on("RTX3090");
    scratch.json("ship k.toml --output tuned.toml");
    scratch.edit("k.toml", "n % 2 == 0", "True");
    let ran = scratch.run("ship k.toml --output tuned.toml --check");
    assert!(ran.code == Some(0) && ran.stderr.contains("no winner may serve"), "{}", ran.stderr);

    scratch.json("tune k.toml --replay k.csv --gpu RTX3090");
    assert_eq!(scratch.json("ship k.toml --output tuned.toml")[0]["travels"], true);
}

#[test]
fn the_records_of_earlier_releases_pass_the_check() {
    for (folder, spec) in [("v2-fit", "reduce"), ("v2-cuda", "saxpy-cu"), ("v2-inputs", "file")] {
        let samples = in_repository("tests/fixtures/formats").join(folder);
        let sweep = Sweep::load(samples.join(format!("{spec}.toml"))).unwrap();
        let found = sweep.shipped_in(&Bundle::load(samples.join("bundle.toml")).unwrap());
        assert_ne!(found.unwrap().records, 0, "{folder}");
    }
}

#[test]
fn no_other_file_is_written_or_left_behind() {
    let scratch = recorded();
    scratch.write("Cargo.toml", "[package]");
    for (output, words) in [
        ("tuned.java", "ends in .toml"),
        ("k.toml", "overwrite an input"),
        ("Cargo.toml", "is no whole bundle"),
        ("tuned.toml", "no record is of k.toml"),
        ("tuned.toml --check", "tuned.toml"),
    ] {
        scratch.refuses(&format!("ship k.toml --output {output}"), &[words]);
    }
    assert!(!scratch.path("tuned.toml").exists());
}

#[test]
fn a_spec_of_the_same_name_in_another_folder_keeps_its_records() {
    let scratch = recorded();
    for (folder, bits) in [("blur", 1), ("sharp", 2)] {
        fs::create_dir(scratch.path(folder)).unwrap();
        let spec = format!("{}constants = {{ BITS = {bits} }}", read(&scratch, "k.toml"));
        scratch.write(&format!("{folder}/k.toml"), spec);
        scratch.json(&format!("tune {folder}/k.toml --replay k.csv --gpu H100"));
        scratch.json(&format!("ship {folder}/k.toml --output tuned.toml"));
    }
    assert_eq!(contents(&scratch), ["blur/k.toml BITS=1 H100", "sharp/k.toml BITS=2 H100"]);

    scratch.edit("blur/k.toml", "BITS = 1", "BITS = 3");
    scratch.json("tune blur/k.toml --replay k.csv --gpu H100");
    scratch.json("ship sharp/../blur/k.toml --output ./tuned.toml");
    assert_eq!(contents(&scratch), ["blur/k.toml BITS=3 H100", "sharp/k.toml BITS=2 H100"]);

    scratch.json("ship blur/k.toml --output sharp/tuned.toml");
    let outside = read(&scratch, "sharp/tuned.toml");
    assert!(
        outside.contains("spec = \"9a5af824/k.toml\"") && !outside.contains("blur"),
        "{outside}"
    );
}

#[test]
fn records_that_two_specs_share_stay_until_both_have_moved_on() {
    let scratch = two_specs();
    scratch.edit("wide.toml", "BITS = 64", "BITS = 32");
    scratch.json("ship k.toml --output tuned.toml");
    scratch.json("ship wide.toml --output tuned.toml");
    assert_eq!(contents(&scratch), ["k.toml, wide.toml BITS=32 RTX3090"]);

    scratch.edit("k.toml", "BITS = 32", "BITS = 64");
    scratch.json("ship k.toml --output tuned.toml");
    assert_eq!(contents(&scratch), ["k.toml BITS=64 RTX3090", "wide.toml BITS=32 RTX3090"]);
}

#[test]
fn a_later_table_does_not_bring_back_what_failed_at_a_problem_that_it_lacks() {
    let scratch = recorded();
    scratch.write(
        "wider.csv",
        read(&scratch, "k.csv") + "9000,1,2,ok\n9000,4,1,ok\n9000,512,,runtime\n",
    );
    scratch.json("tune k.toml --replay wider.csv --gpu H100 --problem n=4096 --problem n=9000");
    scratch.json("ship k.toml --output tuned.toml");
    scratch.json("tune k.toml --replay k.csv --gpu H100 --cache-dir other");
    scratch.json("ship k.toml --output tuned.toml --cache-dir other");
    fs::remove_dir_all(scratch.path("cache")).unwrap();
    let flags = "--bundle tuned.toml --gpu H100";
    assert_eq!(chosen(&scratch, "TILE", flags, &[9002]), ["16 nearby-problem"]);
}

#[test]
fn the_check_fails_for_another_fixed_figure_and_warns_of_each_gpu_without_a_table() {
    let scratch = tuned_on("RTX3090");
    scratch.json("tune k.toml --replay k.csv --gpu H100");
    scratch.json("ship k.toml --output tuned.toml");
    scratch.edit("k.toml", "k = 2", "k = 3");
    assert_eq!(scratch.run("ship k.toml --output tuned.toml --check").code, Some(1));

    scratch.edit("k.toml", "k = 3", "k = 2");
    scratch.edit("k.toml", "n % 2 == 0", "True");
    scratch.json("tune k.toml --replay k.csv --gpu H100");
    assert_eq!(scratch.json("ship k.toml --output tuned.toml")[0]["travels"], false);
}
