//! Reads the packages of a workspace, and writes manifests that build old code on today's crates.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use serde::Deserialize;
use toml::{Table, toml};
use xshell::{Shell, cmd};

/// A package as `cargo metadata` describes it.
#[derive(Deserialize)]
pub(super) struct Package {
    pub name: String,
    pub edition: String,
    pub features: BTreeMap<String, Vec<String>>,
    pub dependencies: Vec<Dependency>,
    pub targets: Vec<Target>,
    manifest_path: PathBuf,
    /// An empty list for `publish = false`.
    publish: Option<Vec<String>>,
}

#[derive(Clone, Deserialize)]
pub(super) struct Dependency {
    pub name: String,
    pub features: Vec<String>,
    pub uses_default_features: bool,
    /// Present for a crate of the workspace.
    pub path: Option<PathBuf>,
    req: String,
}

#[derive(Deserialize)]
pub(super) struct Target {
    pub name: String,
    pub kind: Vec<String>,
    pub src_path: PathBuf,
}

impl Package {
    pub(super) fn folder(&self) -> PathBuf {
        self.manifest_path.with_file_name("")
    }

    /// Whether users can depend on it.
    pub(super) fn is_public_library(&self) -> bool {
        self.publish.is_none() && self.targets.iter().any(|target| target.kind == ["lib"])
    }

    /// Its features, apart from `default`.
    pub(super) fn named_features(&self) -> Vec<String> {
        self.features.keys().filter(|name| *name != "default").cloned().collect()
    }

    /// A dependency on this package with only these features.
    pub(super) fn as_dependency(&self, features: Vec<String>) -> Dependency {
        Dependency {
            name: self.name.clone(),
            features,
            uses_default_features: false,
            path: Some(self.folder()),
            req: "*".into(),
        }
    }
}

/// The members of the workspace at `root`.
pub(super) fn packages(sh: &Shell, root: &Path) -> Result<Vec<Package>> {
    #[derive(Deserialize)]
    struct Metadata {
        packages: Vec<Package>,
    }
    let _root = sh.push_dir(root);
    let json = cmd!(sh, "cargo metadata --format-version 1 --no-deps").read()?;
    Ok(serde_json::from_str::<Metadata>(&json)?.packages)
}

pub(super) fn find<'a>(today: &'a [Package], name: &str) -> Result<&'a Package> {
    let found = today.iter().find(|package| package.name == name);
    found.with_context(|| format!("the workspace no longer has the crate {name}"))
}

/// A manifest with no targets yet. Each dependency on a crate of ours is on today's.
pub(super) fn package(
    name: &str,
    edition: &str,
    dependencies: &[Dependency],
    today: &[Package],
) -> Result<Table> {
    let mut table = Table::new();
    for dependency in dependencies {
        // A manifest names a crate once, so it gets all that any mention of it asks for.
        let mut features = Vec::new();
        let mut uses_defaults = false;
        for mention in dependencies.iter().filter(|other| other.name == dependency.name) {
            features.extend(mention.features.clone());
            uses_defaults |= mention.uses_default_features;
        }
        let mut entry = toml! {
            features = features
            default-features = uses_defaults
        };
        if dependency.path.is_some() {
            let folder = find(today, &dependency.name)?.folder();
            entry.insert("path".into(), folder.display().to_string().into());
        } else {
            entry.insert("version".into(), dependency.req.clone().into());
        }
        table.insert(dependency.name.clone(), entry.into());
    }
    let mut manifest = toml! {
        [package]
        name = name
        edition = edition
    };
    manifest.insert("dependencies".into(), table.into());
    Ok(manifest)
}

/// Makes a workspace of these folders under `root`. It has today's profiles and versions of
/// dependencies, so that cargo reuses what it has built.
pub(super) fn write_workspace(sh: &Shell, root: &Path, members: Vec<String>) -> Result<()> {
    let mut manifest = toml! {
        [workspace]
        resolver = "3"
        members = members
    };
    let mut today: Table = sh.read_file("Cargo.toml")?.parse()?;
    if let Some(profiles) = today.remove("profile") {
        manifest.insert("profile".into(), profiles);
    }
    sh.write_file(root.join("Cargo.toml"), manifest.to_string())?;
    sh.copy_file("Cargo.lock", root.join("Cargo.lock"))?;
    Ok(())
}
