//! Follows the tutorial on a copy of the example application, outside the checkout.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::install;

const FILES: [&str; 4] = ["soften.wgsl", "soften.toml", "src/main.rs", "src/filter.rs"];
const EMPTY_BUNDLE: &str = "version = 1\n[end]\n";

pub(crate) fn run(sh: &Shell) -> Result<()> {
    install::ensure(sh, &[install::VULKAN])?;
    cmd!(sh, "cargo build --quiet --package hwid-cli").run()?;
    let (root, target, outside) = (sh.current_dir(), crate::target_dir(sh)?, sh.create_temp_dir()?);
    let (hwid, example) = (target.join("debug/hwid"), root.join("tests/examples/soften"));
    let _outside = sh.push_dir(outside.path());
    for file in FILES {
        sh.write_file(file, sh.read_file(example.join(file))?)?;
    }
    let crates = root.join("crates").display().to_string().replace('\\', "/");
    let manifest = sh.read_file(example.join("Cargo.toml"))?.replace("../../../crates", &crates);
    sh.write_file("Cargo.toml", manifest)?;
    sh.copy_file(root.join("Cargo.lock"), "Cargo.lock")?;
    let _target = sh.push_env("CARGO_TARGET_DIR", target.join("outside"));
    let _no_debug_info = sh.push_env("CARGO_PROFILE_DEV_DEBUG", "false");

    let tree = cmd!(sh, "cargo tree --prefix=none").read()?;
    ensure!(!tree.contains("wgpu v31"), "the example builds wgpu 31 too");

    sh.write_file("tuned.toml", EMPTY_BUNDLE)?;
    let without_bundle = play(sh, "first")?;
    ensure!(
        without_bundle.contains("from Default") && without_bundle.contains("from Cache"),
        "it did not tune in the background"
    );
    expect_no_tuning(&play(sh, "first")?, "Cache")?;

    cmd!(sh, "{hwid} --cache-dir tuning tune soften.toml --limits webgpu").run()?;
    cmd!(sh, "{hwid} --cache-dir tuning ship soften.toml --output tuned.toml").run()?;
    cmd!(sh, "{hwid} ship soften.toml --output tuned.toml --check").run()?;
    let with_bundle = play(sh, "second")?;
    ensure!(with_bundle.contains("from NearbyProblem"), "the resized picture got no winner");
    expect_no_tuning(&with_bundle, "Bundle")
}

/// Runs the application as a user whose cache is in `folder`, and returns what it printed.
fn play(sh: &Shell, folder: &str) -> Result<String> {
    let printed = cmd!(sh, "cargo run --quiet").env("HWID_CACHE_DIR", folder).read()?;
    println!("{printed}\n");
    ensure!(sh.read_binary_file("softened.png")?.starts_with(b"\x89PNG"), "it saved no picture");
    Ok(printed)
}

fn expect_no_tuning(printed: &str, origin: &str) -> Result<()> {
    let first_line = printed.lines().next().unwrap_or_default();
    ensure!(first_line.ends_with(origin), "its first frame is not from the {origin}");
    ensure!(printed.contains("with 0 launches"), "it tuned, although the {origin} has its answer");
    Ok(())
}
