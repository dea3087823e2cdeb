//! Each spec in `specs/digests.txt` still gets the same `key` and `checks`.
//!
//! Another key would lose every record that users have stored, and other checks would make them
//! all stale. Neither depends on the device.

use std::fs;

use workspace_tests::in_repository;

use crate::support::Scratch;

/// Writes the data files that the specs name, which are binary and in part too large to commit.
fn write_data(scratch: &Scratch) {
    let pattern = |len: usize| (0..len).map(|at| (at % 251) as u8);
    scratch.write("small.bin", pattern(256).collect::<Vec<_>>());
    scratch.write("large.bin", pattern((2 << 20) + 64).collect::<Vec<_>>());
    scratch.write("large-reversed.bin", pattern((2 << 20) + 64).rev().collect::<Vec<_>>());
}

#[test]
#[ignore = "needs a Vulkan and an OpenCL driver"]
fn specs_keep_their_keys_and_checks() {
    let folder = in_repository("tests/it/released/specs");
    let listing = fs::read_to_string(folder.join("digests.txt")).unwrap();
    let expected: Vec<_> = listing.lines().filter(|line| !line.starts_with('#')).collect();
    assert!(!expected.is_empty());
    let mut found = Vec::new();
    for line in &expected {
        let spec = line.split(' ').next().unwrap();
        let scratch = Scratch::new();
        for file in fs::read_dir(&folder).unwrap().flatten() {
            fs::copy(file.path(), scratch.path("").join(file.file_name())).unwrap();
        }
        write_data(&scratch);

        let answer = &scratch.json(&format!("tune {spec} --budget 0.2"))[0];
        let key = answer["key"].as_str().unwrap();
        let topology = answer["topology_hash"].as_str().unwrap();
        let record = fs::read_to_string(scratch.path(&format!("cache/{topology}/{key}.toml")));
        let record = record.expect("the record is filed under its topology hash and key");
        let checks = record.lines().find_map(|line| line.strip_prefix("checks = ")).unwrap();
        found.push(format!("{spec} {key} {}", checks.trim_matches('"')));
    }
    assert_eq!(found, expected);
}
