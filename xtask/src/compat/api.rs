//! Compiles the listing of a release's API against today's libraries.
//!
//! Each file of the listing is a package of its own, with one feature of one library or none. So an
//! item that moves behind a feature is a break too.

use anyhow::{Result, ensure};
use toml::toml;
use xshell::{Shell, cmd};

use super::manifest::{self, Dependency, Package};
use super::releases::Release;

pub(super) fn check(sh: &Shell, release: &Release) -> Result<()> {
    let today = manifest::packages(sh, &sh.current_dir())?;
    let released = manifest::packages(sh, &super::source_folder(sh, release)?)?;
    let root = super::work_folder(sh)?.join(release.version).join("api");
    let listings = sh.current_dir().join(release.listings).join("api");

    let mut members = Vec::new();
    for library in released.iter().filter(|package| package.is_public_library()) {
        check_features(library, manifest::find(&today, &library.name)?)?;
        let mut feature_sets = vec![("no-features".to_owned(), Vec::new())];
        for feature in library.named_features() {
            feature_sets.push((feature.clone(), vec![feature]));
        }
        for (stem, features) in feature_sets {
            let file = listings.join(&library.name).join(format!("{stem}.rs"));
            cmd!(sh, "rustfmt --check {file} --edition").arg(&library.edition).quiet().run()?;

            let mut dependencies = crates_named_in(&sh.read_file(&file)?, library);
            dependencies.push(library.as_dependency(features));
            let name = format!("api-{}-{}-{stem}", release.version.replace('.', "-"), library.name);
            let mut manifest = manifest::package(&name, &library.edition, &dependencies, &today)?;
            let path = file.display().to_string();
            manifest.insert("lib".into(), toml! { path = path }.into());
            sh.write_file(root.join(&name).join("Cargo.toml"), manifest.to_string())?;
            members.push(name);
        }
    }
    manifest::write_workspace(sh, &root, members.clone())?;

    let _target = sh.push_env("CARGO_TARGET_DIR", crate::target_dir(sh)?);
    let _root = sh.push_dir(&root);
    // One command for them all would merge their features.
    for name in members {
        // A deprecated item still works.
        cmd!(sh, "cargo clippy --quiet --package {name} -- -D warnings -A deprecated").run()?;
    }
    Ok(())
}

/// Every feature must remain, and must still turn on the features that it did. That goes for
/// `default` too.
fn check_features(released: &Package, today: &Package) -> Result<()> {
    let name = &released.name;
    for (feature, implied) in &released.features {
        ensure!(today.features.contains_key(feature), "{name} has lost the feature `{feature}`");
        // The other entries are about dependencies, which users do not see.
        for other in implied.iter().filter(|other| released.features.contains_key(*other)) {
            ensure!(
                today.features[feature].contains(other),
                "the feature `{feature}` of {name} no longer turns on `{other}`"
            );
        }
    }
    Ok(())
}

/// The dependencies of `library` whose types or traits the listing names.
fn crates_named_in(listing: &str, library: &Package) -> Vec<Dependency> {
    let mut named = library.dependencies.clone();
    named
        .retain(|dependency| listing.contains(&format!("{}::", dependency.name.replace('-', "_"))));
    for dependency in &mut named {
        // The library has to turn on whatever its own signatures need.
        dependency.features.clear();
        dependency.uses_default_features = false;
    }
    named
}
