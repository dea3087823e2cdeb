//! Builds with other targets and toolchains: rustup's if it has them, and else conda-forge's.

use std::path::PathBuf;

use anyhow::{Context, Result, bail};
use xshell::{Shell, cmd};

use crate::alone::FOR_THE_WEB;
use crate::install::has_program;

const TARGETS: [&str; 2] = ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"];
const WEB: &str = "wasm32-unknown-unknown";
/// A version of Rust for which conda-forge has the standard library of each of those.
const CONDA_VERSION: &str = "1.94";

pub(crate) fn web(sh: &Shell) -> Result<()> {
    let _rustc = compiler_for(sh, WEB)?.map(|rustc| sh.push_env("RUSTC", rustc));
    let dir = crate::target_dir(sh)?.join("web");
    let library = ["--package", FOR_THE_WEB, "--no-default-features"];
    Ok(cmd!(
        sh,
        "cargo build --locked {library...} --profile unoptimised --target {WEB} --target-dir {dir}"
    )
    .run()?)
}

pub(crate) fn targets(sh: &Shell) -> Result<()> {
    for target in TARGETS {
        let rustc = compiler_for(sh, target)?;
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
        Err(_) if has_program(sh, "micromamba") => from_conda(sh, version, None)?,
        Err(_) => bail!("run `rustup toolchain install {version}`, or install micromamba"),
    };
    check(sh, Some(rustc), &[])
}

fn check(sh: &Shell, rustc: Option<PathBuf>, options: &[String]) -> Result<()> {
    let _rustc = rustc.map(|rustc| sh.push_env("RUSTC", rustc));
    let dir = crate::target_dir(sh)?.join("cross");
    Ok(cmd!(sh, "cargo check --locked --workspace --all-features --all-targets --target-dir {dir} {options...}").run()?)
}

/// The path of a rustc that can build for `target`, or `None` if the usual one can.
fn compiler_for(sh: &Shell, target: &str) -> Result<Option<PathBuf>> {
    if sh.path_exists(cmd!(sh, "rustc --print target-libdir --target {target}").read()?) {
        return Ok(None);
    }
    if has_program(sh, "micromamba") {
        return from_conda(sh, CONDA_VERSION, Some(target)).map(Some);
    }
    let add = cmd!(sh, "rustup target add {target}");
    add.run().with_context(|| format!("install Rust's library for {target}, or micromamba"))?;
    Ok(None)
}

/// The path of a rustc of `version`, which can also build for `target`.
fn from_conda(sh: &Shell, version: &str, target: Option<&str>) -> Result<PathBuf> {
    let prefix = crate::target_dir(sh)?.join(format!("rust-{version}"));
    let rustc = prefix.join("bin/rustc");
    let host = format!("{}-unknown-linux-gnu", std::env::consts::ARCH);
    let targets: Vec<_> = [host.as_str()].into_iter().chain(target).collect();
    let has_library = |target: &&str| prefix.join("lib/rustlib").join(target).exists();
    if rustc.exists() && targets.iter().all(has_library) {
        return Ok(rustc);
    }
    let mut packages = vec![format!("rust={version}")];
    packages.extend(targets.iter().map(|target| format!("rust-std-{target}={version}")));
    let verb = if prefix.exists() { "install" } else { "create" };
    // Without dependencies, which would bring a second C toolchain.
    cmd!(sh, "micromamba {verb} --quiet --yes --no-deps --prefix {prefix} --channel conda-forge {packages...}").run()?;
    Ok(rustc)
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
