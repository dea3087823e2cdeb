//! Which modules Python imports during a command. After `pip install`, it finds the user's code from
//! any folder, so a revision's benchmarks may time that in place of their own.

use std::fs;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::process::Command;

/// A folder in which every interpreter stores each module that it compiles, under the module's own path.
pub(crate) struct Imports(PathBuf);

impl Imports {
    /// Has `command` record its imports in `folder`, which does not exist yet.
    pub(crate) fn record(command: &mut Command, folder: PathBuf) -> Self {
        command.env("PYTHONPYCACHEPREFIX", &folder).env_remove("PYTHONDONTWRITEBYTECODE");
        Self(folder)
    }

    /// The source of each module. There is none if the command ran no Python.
    pub(crate) fn sources(&self) -> Vec<PathBuf> {
        let mut sources = Vec::new();
        let mut folders = vec![(self.0.clone(), PathBuf::from(MAIN_SEPARATOR_STR))];
        while let Some((compiled, own)) = folders.pop() {
            for entry in fs::read_dir(compiled).into_iter().flatten().flatten() {
                let name = entry.file_name();
                if entry.path().is_dir() {
                    folders.push((entry.path(), own.join(name)));
                } else if let Some((module, _interpreter)) = name.to_string_lossy().split_once('.')
                {
                    sources.push(own.join(format!("{module}.py")));
                }
            }
        }
        sources
    }
}

/// Whether `imported` is the file `edited`, or a copy of it. Empty modules are all alike.
pub(crate) fn is_same_module(imported: &Path, edited: &Path) -> bool {
    imported.file_name() == edited.file_name()
        && fs::read(edited).is_ok_and(|text| {
            !text.is_empty() && fs::read(imported).is_ok_and(|other| other == text)
        })
}
