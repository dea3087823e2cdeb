//! Compares each released library with today's by cargo-semver-checks.
//!
//! The tool could run rustdoc itself, but would resolve and build the dependencies anew for each
//! library. Given rustdoc's JSON, it needs no network and both sides keep their locked versions.

use std::path::{Path, PathBuf};

use anyhow::Result;
use xshell::{Shell, cmd};

use super::manifest;
use super::releases::Release;

/// Each version reads the JSON of only some versions of Rust. This one reads that of 1.95.
const TOOL_VERSION: &str = "0.51.0";

pub(super) fn check(sh: &Shell, release: &Release) -> Result<()> {
    let tool = install(sh)?;
    let source = super::source_folder(sh, release)?;
    let mut libraries = Vec::new();
    for package in manifest::packages(sh, &source)? {
        let is_skipped = release.skipped_by_semver_checks.contains(&package.name.as_str());
        if package.is_public_library() && !is_skipped {
            libraries.push(package.name);
        }
    }

    let (old, new) = (source.with_file_name("old-json"), source.with_file_name("new-json"));
    // The release's JSON is kept for as long as nothing that it depends on changes.
    let rustc = cmd!(sh, "rustc --version").read()?;
    let stamp = format!("{} {rustc} {libraries:?}", release.commit);
    if !sh.read_file(old.join("stamp")).is_ok_and(|found| found == stamp) {
        document(sh, &source, &libraries, &old)?;
        sh.write_file(old.join("stamp"), stamp)?;
    }
    document(sh, &sh.current_dir(), &libraries, &new)?;

    for library in &libraries {
        let (old, new) = (old.join(json_name(library)), new.join(json_name(library)));
        // Left to the version numbers, the tool would let 0.3 break all that 0.2 had.
        cmd!(sh, "{tool} semver-checks --release-type minor")
            .arg("--baseline-rustdoc")
            .arg(old)
            .arg("--current-rustdoc")
            .arg(new)
            .run()?;
    }
    Ok(())
}

fn install(sh: &Shell) -> Result<PathBuf> {
    let root = super::work_folder(sh)?.join(format!("cargo-semver-checks-{TOOL_VERSION}"));
    let tool = root.join(format!("bin/cargo-semver-checks{}", std::env::consts::EXE_SUFFIX));
    if !sh.path_exists(&tool) {
        // The tool's own debug profile optimizes its dependencies, which takes far longer to build
        // than it saves in a run.
        let unoptimized = [
            r#"--config=profile.dev.package."*".opt-level=0"#,
            r#"--config=profile.dev.package."*".debug-assertions=false"#,
            "--config=profile.dev.debug=false",
            "--config=profile.dev.incremental=false",
        ];
        cmd!(sh, "cargo install --locked --debug cargo-semver-checks --version {TOOL_VERSION}")
            .arg("--root")
            .arg(root)
            .args(unoptimized)
            .run()?;
    }
    Ok(tool)
}

/// Puts the JSON of these libraries of the workspace at `root`, with all features, into `output`.
fn document(sh: &Shell, root: &Path, libraries: &[String], output: &Path) -> Result<()> {
    // The JSON is unstable, and the variable that allows it makes many build scripts run again. In
    // the usual target folder, that would rebuild most dependencies on every run.
    let target = super::work_folder(sh)?.join("rustdoc");
    let _target = sh.push_env("CARGO_TARGET_DIR", &target);
    let _root = sh.push_dir(root);

    // Cargo cannot tell a release's package from today's of the same name, version and folder.
    let mut members = Vec::new();
    for package in manifest::packages(sh, root)? {
        members.push(format!("--package={}", package.name));
    }
    cmd!(sh, "cargo clean --quiet --locked {members...}").quiet().run()?;

    let packages = libraries.iter().map(|library| format!("--package={library}"));
    cmd!(sh, "cargo doc --quiet --locked --no-deps --all-features {packages...}")
        .env("RUSTC_BOOTSTRAP", "1")
        .env(
            "RUSTDOCFLAGS",
            "-Zunstable-options --output-format=json --cap-lints=allow \
             --document-private-items --document-hidden-items",
        )
        .run()?;
    sh.create_dir(output)?;
    for library in libraries {
        let name = json_name(library);
        std::fs::rename(target.join("doc").join(&name), output.join(&name))?;
    }
    Ok(())
}

fn json_name(library: &str) -> String {
    format!("{}.json", library.replace('-', "_"))
}
