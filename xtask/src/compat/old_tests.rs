//! Runs a release's own tests, examples and user programs on today's libraries and binary.
//!
//! Their sources are the release's, unchanged. Only the manifests are replaced: each package keeps
//! its tests and examples, and depends on today's library in place of its own.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use toml::{Table, toml};
use xshell::{Shell, cmd};

use super::manifest::{self, Package};
use super::releases::Release;

pub(super) fn check(sh: &Shell, release: &Release) -> Result<()> {
    let hwid = super::build_hwid(sh)?;
    let target = crate::target_dir(sh)?;
    let root = super::work_folder(sh)?.join(release.version).join("old-tests");
    super::unpack(sh, release, &root)?;
    let programs = rewrite_manifests(sh, release, &root)?;

    let cache = sh.create_temp_dir()?;
    let _cache = sh.push_env("HWID_CACHE_DIR", cache.path());
    let _target = sh.push_env("CARGO_TARGET_DIR", &target);
    // Cargo sets this only in the package that builds the binary.
    let _hwid = sh.push_env("CARGO_BIN_EXE_hwid", hwid);
    let _root = sh.push_dir(&root);

    let mut skips = Vec::new();
    for test in release.skipped_tests {
        skips.extend(["--skip", test]);
    }
    cmd!(sh, "cargo test --workspace --no-fail-fast -- --include-ignored --exact {skips...}")
        .run()?;

    // `cargo test` has built the examples. The user programs take the folder of kernels.
    let kernels = root.join("crates/workgroup-tuner/kernels");
    for name in programs {
        if !release.examples_only_built.contains(&name.as_str()) {
            let program = target.join("debug/examples").join(name);
            cmd!(sh, "{program} {kernels}").run()?;
        }
    }
    Ok(())
}

/// Returns the names of the examples, which include the user programs.
fn rewrite_manifests(sh: &Shell, release: &Release, root: &Path) -> Result<Vec<String>> {
    let today = manifest::packages(sh, &sh.current_dir())?;
    let released = manifest::packages(sh, root)?;
    // A package with the name and place of one of today's would share its files in `target`.
    let prefix = format!("released-{}", release.version.replace('.', "-"));
    let mut members = Vec::new();
    let mut examples = Vec::new();

    for package in released.iter().filter(|package| package.name != "xtask") {
        let mut dependencies = package.dependencies.clone();
        if package.is_public_library() {
            dependencies.push(package.as_dependency(package.named_features()));
        }
        let name = format!("{prefix}-{}", package.name);
        let mut manifest = manifest::package(&name, &package.edition, &dependencies, &today)?;
        examples.extend(keep_tests_and_examples(sh, package, &mut manifest)?);
        sh.write_file(package.folder().join("Cargo.toml"), manifest.to_string())?;
        members.push(package.folder());
    }

    let users = root.join("users");
    let mut dependencies = Vec::new();
    for library in released.iter().filter(|package| package.is_public_library()) {
        dependencies.push(library.as_dependency(library.named_features()));
        let name = format!("uses-{}", library.name);
        let program = root.join(format!("xtask/users/{}.rs", library.name));
        // A copy would be newer than the last build, and a link keeps the time of the commit.
        sh.create_dir(users.join("examples"))?;
        sh.hard_link(program, users.join(format!("examples/{name}.rs")))?;
        examples.push(name);
    }
    let edition = &released.first().context("the release has no package")?.edition;
    let manifest = manifest::package(&format!("{prefix}-users"), edition, &dependencies, &today)?;
    sh.write_file(users.join("Cargo.toml"), manifest.to_string())?;
    members.push(users);

    members.push(write_feature_matcher(sh, root, &today)?);
    let members = members.iter().map(|folder| folder.display().to_string()).collect();
    manifest::write_workspace(sh, root, members)?;
    Ok(examples)
}

/// Drops the targets that are the release's product, and returns the names of its examples.
fn keep_tests_and_examples(
    sh: &Shell,
    package: &Package,
    manifest: &mut Table,
) -> Result<Vec<String>> {
    let mut tests = Vec::new();
    let mut examples = Vec::new();
    for target in &package.targets {
        let (name, path) = (target.name.clone(), target.src_path.display().to_string());
        let entry = toml! {
            name = name
            path = path
        };
        match target.kind[0].as_str() {
            "test" => tests.push(entry),
            "example" => examples.push(target.name.clone()),
            // The library of a package that is not published holds what its tests share.
            "lib" if !package.is_public_library() => {
                manifest.insert("lib".into(), entry.into());
            }
            // Cargo finds a library or a binary by this file.
            _ => sh.remove_path(&target.src_path)?,
        }
    }
    manifest.insert("test".into(), tests.into());
    Ok(examples)
}

/// Writes an empty package that depends on all that today's workspace does, and returns its folder.
/// With it, every dependency gets the features that it is already built with.
fn write_feature_matcher(sh: &Shell, root: &Path, today: &[Package]) -> Result<PathBuf> {
    let mut dependencies = Vec::new();
    for package in today {
        dependencies.extend(package.dependencies.clone());
        if package.is_public_library() {
            dependencies.push(package.as_dependency(package.named_features()));
        }
    }
    let folder = root.join("feature-matcher");
    let manifest = manifest::package("feature-matcher", "2024", &dependencies, today)?;
    sh.write_file(folder.join("Cargo.toml"), manifest.to_string())?;
    sh.write_file(folder.join("src/lib.rs"), "")?;
    Ok(folder)
}
