//! `cache export` and `cache import`, and the folders that they are given.

use std::fs;

use serde_json::json;
use tuner_cache::Record;
use workspace_tests::in_repository;

use crate::support::Scratch;

/// It has a settled record of saxpy on lavapipe, and a provisional one of a stencil on PoCL.
fn older_sample() -> String {
    fs::read_to_string(in_repository("tests/fixtures/formats/v1/bundle.toml")).unwrap()
}

/// The same, as if this release had verified and written it.
fn sample() -> String {
    let text = older_sample().replace("version = 1", "version = 2");
    text.replace("finalists =", &format!("rules = {}\nfinalists =", Record::RULES))
}

fn with_imported(bundle: impl AsRef<[u8]>) -> (Scratch, String) {
    let scratch = Scratch::bare();
    scratch.write("in.toml", bundle);
    let ran = scratch.run("cache import in.toml");
    assert_eq!(ran.code, Some(0), "{}", ran.stderr);
    (scratch, ran.stderr)
}

#[test]
fn an_export_is_filtered_and_warns_of_what_should_not_ship() {
    let (scratch, _) = with_imported(sample().replacen("verified = true", "verified = false", 1));
    let all = scratch.run("cache export --output out.toml");
    assert!(all.stderr.contains("1 provisional record (stencil.cl:stencil)"), "{}", all.stderr);
    assert!(all.stderr.contains("1 unverified record (saxpy.wgsl:main)"), "{}", all.stderr);
    assert_eq!(
        fs::read_to_string(scratch.path("out.toml")).unwrap(),
        scratch.run("cache export").stdout
    );

    for (filter, kept) in [
        ("--kernel saxpy", "saxpy"),
        ("--device LLVMPIPE", "saxpy"),
        ("--settled", "saxpy"),
        ("--verified", "stencil"),
    ] {
        fs::remove_file(scratch.path("out.toml")).unwrap();
        assert_eq!(scratch.json(&format!("cache export --output out.toml {filter}"))["records"], 1);
        assert!(fs::read_to_string(scratch.path("out.toml")).unwrap().contains(kept), "{filter}");
    }
    for useless in ["--kernel saxpy --kernel stencel", "--device absent", "--settled --verified"] {
        assert_eq!(scratch.run(&format!("cache export --output out.toml {useless}")).code, Some(2));
        assert!(
            fs::read_to_string(scratch.path("out.toml")).unwrap().contains("stencil"),
            "{useless}"
        );
    }
}

#[test]
fn an_export_keeps_what_the_file_holds_for_other_kernels_and_devices() {
    let (scratch, _) = with_imported(sample());
    let file = || fs::read_to_string(scratch.path("in.toml")).unwrap();
    assert_eq!(scratch.json("cache export --output in.toml --kernel saxpy")["records"], 2);
    scratch.json("cache prune --device llvmpipe");
    assert_eq!(scratch.json("cache export --output in.toml")["records"], 2);
    assert_eq!(file(), sample());

    // The cache still has the provisional record, so the file can do without it.
    scratch.json("cache import in.toml");
    assert_eq!(scratch.json("cache export --output in.toml --settled")["records"], 1);
    assert!(file().contains("saxpy"));
}

#[test]
fn a_record_of_older_rules_is_neither_listed_nor_exported_as_verified() {
    let (scratch, _) = with_imported(older_sample());
    assert_eq!(scratch.run("cache list").stdout.matches("unverified older-rules").count(), 2);
    let listed = scratch.json("cache list")[0].take();
    assert_eq!([&listed["verified"], &listed["was_verified"]], [false, true]);
    assert!(!scratch.run("cache export").stdout.contains("\nverified = true"));
    assert!(!scratch.run("cache export --verified").stdout.contains("[[record]]"));
}

#[test]
fn what_powershell_writes_is_the_same_bundle() {
    let text = format!("\u{feff}{}", sample().replace('\n', "\r\n"));
    for bytes in [u16::to_le_bytes, u16::to_be_bytes] {
        let (scratch, _) = with_imported(text.encode_utf16().flat_map(bytes).collect::<Vec<_>>());
        assert_eq!(scratch.run("cache export").stdout, sample());
    }
}

#[test]
fn one_record_that_is_too_large_refuses_the_file_and_is_found_by_its_line() {
    let scratch = Scratch::bare();
    scratch.write("in.toml", sample().replace("stencil.cl:stencil", &"x".repeat(70_000)));
    let line =
        sample().lines().enumerate().filter(|(_, line)| *line == "[[record]]").nth(1).unwrap().0
            + 1;
    scratch.refuses("cache import in.toml", &["in.toml", &format!("line {line}:"), "limited to"]);
}

#[test]
fn a_date_in_the_future_gets_a_warning() {
    let (scratch, stderr) = with_imported(sample().replacen("2026-", "2226-", 1));
    for stderr in [stderr, scratch.run("cache list").stderr] {
        assert!(stderr.contains("1 record dated in the future, such as saxpy"), "{stderr}");
    }
}

#[test]
fn a_folder_that_is_no_cache_gets_a_warning() {
    let (scratch, stderr) = with_imported(sample());
    assert!(stderr.contains("a new one is started"), "{stderr}");
    assert_eq!(scratch.run("cache list").stderr, "");
    for (folder, words) in [("cahce", "does not exist"), ("root", "is it the right folder?")] {
        let ran = scratch.run(&format!("cache list --json --cache-dir {folder}"));
        assert!(
            ran.stderr.starts_with("warning: ") && ran.stderr.contains(words),
            "{}",
            ran.stderr
        );
        assert_eq!((ran.code, ran.stdout.parse().ok()), (Some(0), Some(json!([]))));
    }
}

#[test]
fn a_flag_never_replaces_a_file_of_another_kind() {
    let (scratch, _) = with_imported(sample());
    scratch.write("spec.toml", "source = 'k.cl'");
    for command in ["cache export --output spec.toml", "tune --trials spec.toml other.toml"] {
        let ran = scratch.run(command);
        assert!(ran.code == Some(2) && ran.stderr.contains("that file exists"), "{}", ran.stderr);
    }
    assert_eq!(fs::read_to_string(scratch.path("spec.toml")).unwrap(), "source = 'k.cl'");
    assert_eq!(scratch.json("cache export --output in.toml")["records"], 2);
}
