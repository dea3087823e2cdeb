//! Type-checks with other targets and toolchains: rustup's if it has them, and else conda-forge's.

use std::path::PathBuf;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::install::has_program;

/// Each with a version of Rust for which conda-forge has its standard library.
const TARGETS: [(&str, &str); 2] =
    [("x86_64-pc-windows-msvc", "1.94"), ("aarch64-apple-darwin", "1.94")];

pub(crate) fn targets(sh: &Shell) -> Result<()> {
    let installed = cmd!(sh, "rustup target list --installed").read().unwrap_or_default();
    for (target, version) in TARGETS {
        let standard_library = format!("rust-std-{target}");
        let remedy = format!("rustup target add {target}");
        let rustc = (!installed.contains(target))
            .then(|| from_conda(sh, version, Some(&standard_library), &remedy))
            .transpose()?;
        // Checking links nothing, so the C in dependencies, which would need a cross compiler, is
        // not built.
        let stand_in = sh.current_dir().join("xtask/src/no-c-tools");
        let _compiler = sh.push_env(format!("CC_{target}"), &stand_in);
        let _archiver = sh.push_env(format!("AR_{target}"), &stand_in);
        // blake3 and aws-lc want an assembler too. The first is told to use only Rust, and the
        // build script of the second is not run.
        let _pure = sh.push_env("CARGO_FEATURE_PURE", "1");
        let links = links_of(sh, "aws-lc-sys")?.context("aws-lc-sys is no dependency")?;
        let skips = ["include=''".into(), format!("rustc-cfg=['{}']", target.replace('-', "_"))]
            .map(|key| format!("--config=target.{target}.{links}.{key}"));
        check(sh, rustc, &[&["--target".into(), target.into()], skips.as_slice()].concat())?;
    }
    Ok(())
}

pub(crate) fn minimum_version(sh: &Shell) -> Result<()> {
    let metadata = crate::metadata(sh)?;
    let version = metadata["packages"][0]["rust_version"]
        .as_str()
        .context("the workspace has no rust-version")?;
    let rustc = match cmd!(sh, "rustup which --toolchain {version} rustc").ignore_stderr().read() {
        Ok(path) => path.into(),
        Err(_) => from_conda(sh, version, None, &format!("rustup toolchain install {version}"))?,
    };
    check(sh, Some(rustc), &[])
}

fn check(sh: &Shell, rustc: Option<PathBuf>, options: &[String]) -> Result<()> {
    let _rustc = rustc.map(|rustc| sh.push_env("RUSTC", rustc));
    let dir = crate::target_dir(sh)?.join("cross");
    Ok(cmd!(sh, "cargo check --locked --workspace --all-features --all-targets --target-dir {dir} {options...}").run()?)
}

/// The path of a rustc of `version`, which has `extra` in its sysroot.
fn from_conda(sh: &Shell, version: &str, extra: Option<&str>, remedy: &str) -> Result<PathBuf> {
    ensure!(has_program(sh, "micromamba"), "run `{remedy}`, or install micromamba");
    let prefix = crate::target_dir(sh)?.join(format!("rust-{version}"));
    let host_library = format!("rust-std-{}-unknown-linux-gnu", std::env::consts::ARCH);
    let packages: Vec<_> = ["rust", &host_library]
        .into_iter()
        .chain(extra)
        .map(|package| format!("{package}={version}"))
        .collect();
    let verb = if prefix.exists() { "install" } else { "create" };
    // Without dependencies, which would bring a second C toolchain.
    cmd!(sh, "micromamba {verb} --quiet --yes --no-deps --prefix {prefix} --channel conda-forge {packages...}").run()?;
    Ok(prefix.join("bin/rustc"))
}

/// The `links` key of a dependency, by which its build script can be replaced.
fn links_of(sh: &Shell, name: &str) -> Result<Option<String>> {
    let metadata: serde_json::Value = serde_json::from_str(
        &cmd!(sh, "cargo metadata --format-version 1 --all-features").read()?,
    )?;
    let package = metadata["packages"]
        .as_array()
        .into_iter()
        .flatten()
        .find(|package| package["name"] == name);
    Ok(package.and_then(|package| package["links"].as_str()).map(Into::into))
}
