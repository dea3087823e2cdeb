//! Checks that programs written against a release, and the files that they stored, still work.

mod api;
mod manifest;
mod old_tests;
mod releases;
mod semver;

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use xshell::{Shell, cmd};

use crate::install;
use releases::{RELEASES, Release};

/// The quickest come first, so that a break shows early.
const PARTS: [&str; 4] = ["api", "cli", "old-tests", "semver"];

/// Runs the parts that are named, or all of them if none is.
pub(crate) fn run(sh: &Shell, wanted: &[String]) -> Result<()> {
    for part in wanted {
        if !PARTS.contains(&part.as_str()) {
            bail!("compat has no part `{part}`; its parts are {}", PARTS.join(", "));
        }
    }
    let is_wanted = |part: &str| wanted.is_empty() || wanted.iter().any(|name| name == part);

    for release in RELEASES {
        unpack(sh, release, &source_folder(sh, release)?)?;
    }
    if is_wanted("api") {
        for_each_release(sh, "the listing of the API", api::check)?;
    }
    if is_wanted("cli") {
        check_command_line(sh)?;
    }
    if is_wanted("old-tests") {
        for_each_release(sh, "the tests and examples", old_tests::check)?;
    }
    if is_wanted("semver") {
        for_each_release(sh, "cargo-semver-checks", semver::check)?;
    }
    Ok(())
}

fn for_each_release(
    sh: &Shell,
    what: &str,
    check: fn(&Shell, &Release) -> Result<()>,
) -> Result<()> {
    for release in RELEASES {
        let version = release.version;
        println!("Checking against release {version}: {what}");
        check(sh, release).with_context(|| {
            format!(
                "{what} failed for release {version}; see Compatibility in docs/contributing.md"
            )
        })?;
    }
    Ok(())
}

/// Runs the tests of flags, JSON, digests and stored files, which read every release's listings.
fn check_command_line(sh: &Shell) -> Result<()> {
    build_hwid(sh)?;
    cmd!(sh, "cargo test --locked --workspace --all-features --test it")
        .args(["--", "--include-ignored", "released::", "formats::"])
        .run()?;
    Ok(())
}

/// Builds today's binary, installs the drivers that it is tested on, and returns its path.
fn build_hwid(sh: &Shell) -> Result<PathBuf> {
    install::ensure(sh, &[install::VULKAN, install::OPENCL, install::CLINFO])?;
    // Naming a test turns on the features that `cargo test` does, so nothing is built twice.
    cmd!(sh, "cargo build --locked --workspace --all-features --bin hwid --test it").run()?;
    Ok(crate::target_dir(sh)?.join(format!("debug/hwid{}", std::env::consts::EXE_SUFFIX)))
}

/// Where the task keeps its tool and all that it generates.
fn work_folder(sh: &Shell) -> Result<PathBuf> {
    Ok(crate::target_dir(sh)?.join("compat"))
}

/// The files of a release as they were committed.
fn source_folder(sh: &Shell, release: &Release) -> Result<PathBuf> {
    Ok(work_folder(sh)?.join(release.version).join("source"))
}

fn unpack(sh: &Shell, release: &Release, folder: &Path) -> Result<()> {
    let Release { version, commit, .. } = *release;
    if cmd!(sh, "git cat-file -e {commit}").quiet().ignore_stderr().run().is_err() {
        bail!(
            "this clone lacks commit {commit}, which is release {version}. If the clone is \
             shallow, run `git fetch --unshallow`, or `git fetch --depth=1 origin {commit}`"
        );
    }
    // The files get the time of the commit, so unpacking them again rebuilds nothing.
    sh.remove_path(folder)?;
    sh.create_dir(folder)?;
    let archive = folder.with_extension("tar");
    cmd!(sh, "git archive --output {archive} {commit}").quiet().run()?;
    cmd!(sh, "tar -xf {archive} -C {folder}").quiet().run()?;
    Ok(())
}
