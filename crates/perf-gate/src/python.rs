//! Which modules Python imports during a command. After `pip install`, it finds the user's code from
//! any folder, so a revision's benchmarks may time that in place of their own.

use std::fs;
use std::path::{MAIN_SEPARATOR_STR, Path, PathBuf};
use std::process::Command;
use std::time::SystemTime;

pub(crate) struct Imports {
    /// Every interpreter stores here each module that it compiles, under the module's own path.
    folder: PathBuf,
    start: SystemTime,
}

impl Imports {
    /// Has `command` record its imports in `folder`, which does not exist yet.
    pub(crate) fn record(command: &mut Command, folder: PathBuf) -> Self {
        command.env("PYTHONPYCACHEPREFIX", &folder).env_remove("PYTHONDONTWRITEBYTECODE");
        Self { folder, start: SystemTime::now() }
    }

    /// The source of each module, less those that the command itself has installed. There is none if it
    /// ran no Python.
    pub(crate) fn sources(&self) -> Vec<PathBuf> {
        let mut sources = Vec::new();
        let mut folders = vec![(self.folder.clone(), PathBuf::from(MAIN_SEPARATOR_STR))];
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
        let is_new = |source: &Path| source.metadata()?.modified().map(|time| time >= self.start);
        sources.retain(|source| !is_new(source).unwrap_or(false));
        sources
    }
}

/// The path by which `file` is imported, which starts at its outermost package.
fn import_path(file: &Path) -> &Path {
    let root = file.ancestors().skip(1).find(|folder| !folder.join("__init__.py").is_file());
    root.and_then(|root| file.strip_prefix(root).ok()).unwrap_or(file)
}

/// Whether `imported` is `own`, or a copy of it that was installed.
pub(crate) fn is_same_module(imported: &Path, own: &Path) -> bool {
    import_path(imported) == import_path(own)
        && fs::read(own).is_ok_and(|text| fs::read(imported).is_ok_and(|other| other == text))
}
