//! Holds today's binary to the listings of every release, which are in `tests/released`.

mod digests;
#[cfg(unix)]
mod environment;
mod flags;
mod json;
mod stored;

use std::fs;
use std::path::{Path, PathBuf};

use workspace_tests::in_repository;

use crate::support::Scratch;

/// The folder of each release.
fn releases() -> Vec<PathBuf> {
    let mut folders = entries(&in_repository("tests/released"));
    folders.retain(|path| path.is_dir());
    assert!(!folders.is_empty());
    folders
}

/// The lines of a listing, without its comments and blank lines.
fn listing(release: &Path, name: &str) -> Vec<String> {
    let text = fs::read_to_string(release.join(name)).unwrap();
    let lines = text.lines().filter(|line| !line.is_empty() && !line.starts_with('#'));
    let lines: Vec<_> = lines.map(String::from).collect();
    assert!(!lines.is_empty(), "{name} of {} lists nothing", release.display());
    lines
}

fn entries(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    paths
}

/// Gives the scratch machine the release's inputs, and the samples of stored files in `formats`.
fn copy_inputs(release: &Path, scratch: &Scratch) {
    copy_folder(&release.join("inputs"), &scratch.path(""));
    copy_folder(&in_repository("tests/fixtures/formats"), &scratch.path("formats"));
}

fn copy_folder(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for path in entries(from) {
        let copy = to.join(path.file_name().unwrap());
        if path.is_dir() {
            copy_folder(&path, &copy);
        } else {
            fs::copy(path, copy).unwrap();
        }
    }
}
