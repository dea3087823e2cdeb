//! The blocks of Rust, each of which must be compiled somewhere.

use std::fs;

use workspace_tests::in_repository;

use super::page::{Page, files_in};

/// `code` without what rustfmt changes when the same lines are indented further.
fn without_layout(code: &str) -> String {
    code.replace(|c: char| c.is_whitespace() || c == ',', "")
}

#[test]
fn every_block_of_rust_is_an_excerpt_of_an_example() {
    let folders = ["tests/examples", "crates/gpu-probe/examples"];
    let mut examples = Vec::new();
    for file in files_in(&folders, "rs") {
        examples.push(without_layout(&fs::read_to_string(file).unwrap()));
    }
    for page in Page::all().into_iter().chain([Page::read("CHANGELOG.md")]) {
        for block in page.blocks_of("rust") {
            let is_compiled = examples.iter().any(|code| code.contains(&without_layout(block)));
            assert!(is_compiled, "no example has this block of {}:\n{block}", page.path.display());
        }
    }
}

#[test]
fn the_readme_shows_the_files_that_its_program_is_built_with() {
    let readme = Page::read("README.md");
    for name in ["scale.wgsl", "scale.toml"] {
        let built_with = fs::read_to_string(in_repository("tests/examples/scale").join(name));
        assert_eq!(readme.file(name), built_with.unwrap());
    }
}

#[test]
fn the_tutorial_shows_the_spec_that_its_application_is_built_with() {
    let spec = fs::read_to_string(in_repository("tests/examples/soften/soften.toml")).unwrap();
    assert!(Page::read("docs/guide/tutorial.md").blocks_of("toml").any(|block| block == spec));
}
