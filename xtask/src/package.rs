//! Uses the committed crates as a user would, from outside the checkout.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::{alone, install};

/// For each library, what else its user's manifest needs.
fn other_dependencies(library: &str) -> &'static str {
    match library {
        "forge-profile" => {
            r#"wgpu = { version = "31", default-features = false, features = ["vulkan", "metal", "dx12"] }"#
        }
        _ => "",
    }
}

pub(crate) fn run(sh: &Shell) -> Result<()> {
    install::ensure(sh, &[install::VULKAN, install::OPENCL])?;
    ensure!(
        cmd!(sh, "git status --porcelain").read()?.is_empty(),
        "commit first: a git URL sees only commits"
    );
    let (root, scratch, target) =
        (sh.current_dir(), sh.create_temp_dir()?, crate::target_dir(sh)?.join("outside"));
    let url = format!("file://{}", root.display());
    let _target = sh.push_env("CARGO_TARGET_DIR", &target);
    let _no_debug_info = sh.push_env("CARGO_PROFILE_DEV_DEBUG", "false");
    let _cache = sh.push_env("HWID_CACHE_DIR", scratch.path().join("cache"));
    let version = version(sh)?;
    // The two installs below are the verification.
    let packages = unpack_all(sh, scratch.path())?;
    let _outside = sh.push_dir(scratch.path());

    for library in alone::libraries() {
        use_from_git(sh, library, &url, &root)?;
    }

    let mut patches = Vec::new();
    for (name, unpacked) in packages.iter().filter(|(name, _)| *name != "hwid-cli") {
        patches.push(format!("--config=patch.crates-io.{name}.path='{}'", unpacked.display()));
    }
    let kernels = scratch.path().join(format!("tuner-spec-{version}/kernels/size-only"));
    install_and_ship(sh, "from-git", &["--git".into(), url, "hwid-cli".into()], &kernels)?;
    let unpacked = format!("hwid-cli-{version}");
    check_gpu_probe_is_ours(sh, &unpacked, &version, &patches)?;
    install_and_ship(
        sh,
        "from-package",
        &[&["--path".into(), unpacked], &patches[..]].concat(),
        &kernels,
    )
}

fn version(sh: &Shell) -> Result<String> {
    let metadata = crate::metadata(sh)?;
    Ok(metadata["packages"][0]["version"].as_str().context("the workspace has no version")?.into())
}

/// Packages every crate, and unpacks it under `folder`. It returns each one's name and its own folder.
pub(crate) fn unpack_all(sh: &Shell, folder: &Path) -> Result<Vec<(&'static str, PathBuf)>> {
    let unpublished =
        ["soften", "xtask", "workspace-tests"].map(|name| format!("--exclude={name}"));
    cmd!(sh, "cargo package --quiet --no-verify --workspace {unpublished...}").run()?;
    let (version, archives) = (version(sh)?, crate::target_dir(sh)?.join("package"));
    let mut packages = Vec::new();
    for name in alone::libraries().chain(["hwid-cli"]) {
        cmd!(sh, "tar -xzf {archives}/{name}-{version}.crate -C {folder}").run()?;
        packages.push((name, folder.join(format!("{name}-{version}"))));
    }
    Ok(packages)
}

/// Builds and runs a program that depends on `library` alone. `root` is the checkout.
fn use_from_git(sh: &Shell, library: &str, url: &str, root: &Path) -> Result<()> {
    let runs_kernels = library == "tuner-spec";
    let features = if runs_kernels { r#", features = ["opencl"]"# } else { "" };
    let manifest = format!(
        "[package]\nname = \"uses-{library}\"\nedition = \"2024\"\n\n[dependencies]\n{library} = {{ git = \"{url}\"{features} }}\n{}\n",
        other_dependencies(library)
    );
    let module = library.replace('-', "_");
    let program = sh.read_file(root.join(format!("tests/examples/alone/{module}.rs")))?;
    sh.write_file(format!("{library}/Cargo.toml"), manifest)?;
    sh.write_file(format!("{library}/src/main.rs"), program)?;
    Ok(cmd!(sh, "cargo run --quiet --manifest-path {library}/Cargo.toml").run()?)
}

/// crates.io has an unrelated `gpu-probe`, which only the exact version keeps out.
fn check_gpu_probe_is_ours(
    sh: &Shell,
    unpacked: &str,
    version: &str,
    patches: &[String],
) -> Result<()> {
    let manifest = sh.read_file(format!("{unpacked}/Cargo.toml"))?;
    ensure!(
        manifest.contains(&format!("[dependencies.gpu-probe]\nversion = \"={version}\"")),
        "gpu-probe is not pinned exactly"
    );
    let tree = cmd!(
        sh,
        "cargo tree --manifest-path {unpacked}/Cargo.toml --depth 1 --prefix none {patches...}"
    )
    .read()?;
    let resolved = tree.lines().find(|line| line.starts_with("gpu-probe ")).unwrap_or_default();
    ensure!(
        resolved.ends_with(&format!("gpu-probe-{version})")),
        "gpu-probe resolves to `{resolved}`, which is not ours"
    );
    Ok(())
}

fn install_and_ship(sh: &Shell, root: &str, source: &[String], kernels: &Path) -> Result<()> {
    cmd!(sh, "cargo install --quiet --debug --root {root} {source...}").run()?;
    let (hwid, spec) =
        (sh.current_dir().join(root).join("bin/hwid"), kernels.join("saxpy-wgsl.toml"));
    let answer: serde_json::Value =
        serde_json::from_str(&cmd!(sh, "{hwid} tune --json --force {spec}").read()?)?;
    ensure!(answer[0]["from"] == "measured", "the hwid {root} did not tune: {answer}");
    for file in ["toml", "py"].map(|extension| format!("{root}.{extension}")) {
        cmd!(sh, "{hwid} ship {spec} --output {file}").run()?;
        cmd!(sh, "{hwid} ship {spec} --output {file} --check").run()?;
    }
    println!("the hwid {root} tuned and shipped saxpy, at {}", answer[0]["workgroup_size"]);
    Ok(())
}
