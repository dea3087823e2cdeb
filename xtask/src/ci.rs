//! The checks of every change, and the slow ones that only a release needs.

use std::time::Instant;

use anyhow::{Context, Result, ensure};
use xshell::{Shell, cmd};

use crate::tests::Built;
use crate::{alone, cross, docs, example, install, languages, nvrtc, package, paths};

type Step = (&'static str, fn(&Shell) -> Result<()>);

/// The quickest come first, so that most mistakes show within seconds.
const FOR_A_CHANGE: &[Step] = &[
    ("rustfmt", rustfmt),
    ("paths", paths::check),
    ("licences", docs::check_licences),
    ("dependencies", alone::check_dependencies),
    ("scripts", languages::lint_scripts),
    ("clippy", clippy),
    ("rustdoc", rustdoc),
    ("wasm", cross::web),
    ("tests", tests),
];

/// Packaging comes first, because it refuses a checkout with changes.
const FOR_A_RELEASE: &[Step] = &[
    ("package", package::run),
    ("docs", docs::run),
    ("alone", alone::check_builds),
    ("example", example::run),
    ("msrv", cross::minimum_version),
    ("cross", cross::targets),
];

pub(crate) fn check_change(sh: &Shell, chosen: &[String]) -> Result<()> {
    run(sh, FOR_A_CHANGE, chosen)
}

pub(crate) fn check_release(sh: &Shell, chosen: &[String]) -> Result<()> {
    run(sh, FOR_A_RELEASE, chosen)
}

/// Runs the steps that are `chosen`, or all if none is. It stops at the first that fails.
fn run(sh: &Shell, steps: &[Step], chosen: &[String]) -> Result<()> {
    let names: Vec<_> = steps.iter().map(|(name, _)| *name).collect();
    for name in chosen {
        ensure!(names.contains(&name.as_str()), "the steps are {}", names.join(", "));
    }
    let mut times = Vec::new();
    for (name, check) in steps {
        if !chosen.is_empty() && !chosen.iter().any(|each| each == name) {
            continue;
        }
        let start = Instant::now();
        check(sh).with_context(|| format!("the step `{name}` failed"))?;
        times.push(format!("{name} {} s", start.elapsed().as_secs()));
    }
    println!("These passed: {}.", times.join(", "));
    Ok(())
}

fn tests(sh: &Shell) -> Result<()> {
    install::ensure(sh, &[install::VULKAN, install::OPENCL, install::CLINFO])?;
    nvrtc::install(sh)?;
    languages::install(sh)?;
    Built::new(sh)?.run(sh)
}

fn rustfmt(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo fmt --all --check").run()?)
}

fn clippy(sh: &Shell) -> Result<()> {
    Ok(cmd!(sh, "cargo clippy --locked --workspace --all-targets --all-features -- -D warnings")
        .run()?)
}

fn rustdoc(sh: &Shell) -> Result<()> {
    let doc = cmd!(sh, "cargo doc --locked --workspace --all-features --lib --no-deps");
    Ok(doc.env("RUSTDOCFLAGS", "-D warnings").run()?)
}
