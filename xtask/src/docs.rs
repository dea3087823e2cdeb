//! Holds each package to what crates.io and docs.rs need of it.

use anyhow::{Result, ensure};
use xshell::{Shell, cmd};

use crate::{alone, package};

const LICENCES: [&str; 2] = ["LICENSE-APACHE", "LICENSE-MIT"];

/// Each package has its own copies of the licences, because Windows may not check out a link.
pub(crate) fn check_licences(sh: &Shell) -> Result<()> {
    for folder in sh.read_dir("crates")? {
        for name in LICENCES {
            let copy = folder.join(name);
            let is_same = sh.read_file(&copy).ok() == Some(sh.read_file(name)?);
            ensure!(is_same, "{} must be a copy of {name}", copy.display());
        }
    }
    Ok(())
}

/// Builds the docs from the packages alone, with the features and flags of docs.rs.
pub(crate) fn run(sh: &Shell) -> Result<()> {
    let (metadata, target) = (crate::metadata(sh)?, crate::target_dir(sh)?.join("docs-rs"));
    let folder = target.join("packages");
    sh.remove_path(&folder)?;
    let packages = package::unpack_all(sh, &sh.create_dir(&folder)?)?;

    let (mut members, mut patches) = (Vec::new(), String::new());
    for (name, unpacked) in &packages {
        let listed = metadata["packages"]
            .as_array()
            .into_iter()
            .flatten()
            .find(|each| each["name"] == *name);
        for key in ["keywords", "categories"] {
            ensure!(listed.is_some_and(|own| own[key][0].is_string()), "{name} has no {key}");
        }
        for file in LICENCES.into_iter().chain(["README.md"]) {
            ensure!(sh.path_exists(unpacked.join(file)), "the package {name} has no {file}");
        }
        members.push(unpacked.display().to_string());
        patches += &format!("{name} = {{ path = {unpacked:?} }}\n");
    }
    let manifest = format!(
        "[workspace]\nresolver = \"3\"\nmembers = {members:?}\n[patch.crates-io]\n{patches}"
    );
    sh.write_file(folder.join("Cargo.toml"), manifest)?;
    sh.copy_file("Cargo.lock", &folder)?;

    // docs.rs has a nightly compiler, which alone marks the items that need a feature.
    let _packages = sh.push_dir(&folder);
    let doc =
        cmd!(sh, "cargo doc --quiet --workspace --all-features --no-deps --target-dir {target}");
    doc.env("RUSTC_BOOTSTRAP", "1").env("RUSTDOCFLAGS", "--cfg docsrs -D warnings").run()?;

    for name in alone::libraries() {
        let page =
            sh.read_file(target.join(format!("doc/{}/index.html", name.replace('-', "_"))))?;
        ensure!(page.contains("rust-example-rendered"), "the front page of {name} has no example");
    }
    let workers = sh.read_file(target.join("doc/tuner_spec/struct.Workers.html"))?;
    ensure!(workers.contains("stab portability"), "the docs do not mark features");
    Ok(())
}
