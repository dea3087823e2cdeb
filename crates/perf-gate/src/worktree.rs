//! Another revision of the user's repository, in a temporary folder.

use std::collections::HashMap;
use std::env;
use std::ffi::{OsStr, OsString};
use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::atomic::AtomicBool;

use serde::Deserialize;
use tempfile::TempDir;

use crate::error::GateError;
use crate::mirror::{Mirror, within};
use crate::process;
use crate::python::{self, Imports};

/// Git sets these for a hook. They would lead from the worktree back to the user's own files.
const GIT_VARIABLES: [&str; 3] = ["GIT_DIR", "GIT_INDEX_FILE", "GIT_WORK_TREE"];
const TARGET_VARIABLES: [&str; 2] = ["CARGO_TARGET_DIR", "CARGO_BUILD_TARGET_DIR"];

/// It is removed when this is dropped.
pub(crate) struct Worktree {
    /// Holds the tree, and what cargo builds for it.
    scratch: TempDir,
    pub mirror: Mirror,
}

impl Worktree {
    /// Checks out `revision` of the repository that the current folder is in.
    pub(crate) fn new(revision: &str, stop: Option<&AtomicBool>) -> Result<Self, GateError> {
        let ask = |question: &[&str]| {
            let mut command = git();
            command.arg("rev-parse").args(question);
            Ok(process::run(command, stop)?.stdout()?.trim_end_matches(['\r', '\n']).to_owned())
        };
        let checkout = PathBuf::from(ask(&["--show-toplevel"])?);
        let subfolder = ask(&["--show-prefix"])?.into();
        let verify = |name: &str| ask(&["--verify", "--end-of-options", name]);
        // Git takes any whole hash for an object, until it is asked for a kind.
        let commit = match verify(revision).and_then(|hash| verify(&format!("{hash}^{{commit}}"))) {
            Err(GateError::Command { .. }) => Err(GateError::Revision(format!(
                "this repository has no revision `{revision}`; a clone for CI may have to fetch it first"
            ))),
            other => other,
        }?;
        let scratch = tempfile::Builder::new().prefix("hwid-base-").tempdir().map_err(|error| {
            GateError::Revision(format!("there is no place to check out `{revision}`: {error}"))
        })?;
        let shared_target = shared_target(&checkout, stop);

        let (tree, target) = (scratch.path().join("tree"), scratch.path().join("target"));
        let mirror = Mirror { checkout, subfolder, shared_target, tree, target };
        let worktree = Self { scratch, mirror };
        worktree.check_out(&commit, stop)?;
        if !worktree.mirror.folder().is_dir() {
            let folder = worktree.mirror.subfolder.display();
            return Err(GateError::Revision(format!("`{revision}` has no folder {folder}")));
        }
        Ok(worktree)
    }

    /// The same command, for this tree. `program` is from [`Mirror::program`].
    pub(crate) fn command(&self, program: &OsStr, arguments: &[OsString]) -> Command {
        let mirror = &self.mirror;
        let mut command = Command::new(program);
        command.args(arguments.iter().map(|word| mirror.word(word)));
        command.current_dir(mirror.folder()).env("PWD", mirror.folder());
        for (variable, value) in env::vars_os() {
            // These say where code is found. Others may name a cache that both sides need.
            if variable.as_encoded_bytes().to_ascii_uppercase().ends_with(b"PATH") {
                command.env(variable, mirror.word(&value));
            }
        }
        for variable in GIT_VARIABLES {
            command.env_remove(variable);
        }
        // In one folder, cargo would take one tree's build for the other's, and time it twice.
        command.env("CARGO_BUILD_BUILD_DIR", &mirror.target);
        if mirror.shared_target.is_some() {
            command.env("CARGO_TARGET_DIR", &mirror.target);
        }
        command
    }

    /// Has `command` record what Python imports. A worktree has room for one such record.
    pub(crate) fn record_imports(&self, command: &mut Command) -> Imports {
        Imports::record(command, self.scratch.path().join("imports"))
    }

    /// The first of the `imported` modules that is the repository's, but is not from this tree.
    pub(crate) fn stray_among<'a>(
        &self,
        imported: &'a [PathBuf],
        stop: Option<&AtomicBool>,
    ) -> Result<Option<&'a PathBuf>, GateError> {
        let Mirror { checkout, tree, .. } = &self.mirror;
        let mut own_by_name: HashMap<OsString, Vec<PathBuf>> = HashMap::new();
        for root in [checkout, tree] {
            let mut list = git();
            list.args(["ls-files", "-z", "--", "*.py"]).current_dir(root);
            for file in process::run(list, stop)?.stdout()?.split_terminator('\0').map(Path::new) {
                let name = file.file_name().unwrap_or_default();
                own_by_name.entry(name.into()).or_default().push(root.join(file));
            }
        }
        let is_stray = |module: &&PathBuf| {
            let namesakes = module.file_name().and_then(|name| own_by_name.get(name));
            namesakes.into_iter().flatten().any(|own| python::is_same_module(module, own))
                && within(module, self.scratch.path()).is_none()
        };
        Ok(imported.iter().find(is_stray))
    }

    fn check_out(&self, commit: &str, stop: Option<&AtomicBool>) -> Result<(), GateError> {
        // A hook could do anything to the user's checkout.
        let mut no_hooks = OsString::from("core.hooksPath=");
        no_hooks.push(self.scratch.path().join("no-hooks"));
        let mut add = git();
        add.arg("-c").arg(no_hooks).args(["worktree", "add", "--detach", "--"]);
        add.arg(&self.mirror.tree).arg(commit);
        process::run(add, stop)?;
        if self.mirror.tree.join(".gitmodules").exists() {
            // Without `--init`, these are the ones that the user has, and git's settings stay.
            let mut update = git();
            update.args(["submodule", "update", "--recursive"]).current_dir(&self.mirror.tree);
            process::run(update, stop)?;
        }
        Ok(())
    }
}

impl Drop for Worktree {
    fn drop(&mut self) {
        // Git refuses a tree whose checkout was cut short, but not one that is gone.
        let _ = fs::remove_dir_all(&self.mirror.tree);
        let mut remove = git();
        remove.args(["worktree", "remove", "--force", "--force", "--"]).arg(&self.mirror.tree);
        // A flag that is never set keeps a second Ctrl-C from reaching git.
        let _ = process::run(remove, Some(&AtomicBool::new(false)));
    }
}

fn git() -> Command {
    let mut git = Command::new("git");
    for variable in GIT_VARIABLES {
        git.env_remove(variable);
    }
    git
}

fn shared_target(checkout: &Path, stop: Option<&AtomicBool>) -> Option<PathBuf> {
    #[derive(Deserialize)]
    struct CargoMetadata {
        target_directory: PathBuf,
    }
    if let Some(folder) = TARGET_VARIABLES.iter().find_map(env::var_os) {
        return std::path::absolute(folder).ok();
    }
    // A file of settings can name one too. This fails where there is no cargo or no package.
    let mut cargo = Command::new("cargo");
    cargo.args(["metadata", "--no-deps", "--format-version=1"]);
    let json = process::run(cargo, stop).ok()?.stdout().ok()?;
    let folder = serde_json::from_str::<CargoMetadata>(&json).ok()?.target_directory;
    within(&folder, checkout).is_none().then_some(folder)
}
