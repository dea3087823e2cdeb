//! The files that a job needs.
//!
//! A file with a relative path travels, and has the same path on the node. One with an absolute path
//! cannot be put there, so the node must have it already. Both sorts are checked by their contents.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use hwid_core::{Digest, FieldHasher};
use walkdir::WalkDir;

use crate::job::{Connection, Setback};
use crate::protocol::{AgentReply, AgentRequest, Chunk};
use crate::{FleetError, files};

const MAX_FILES: usize = 100_000;

#[derive(Clone, Debug)]
pub(crate) struct Parcel {
    /// The names in the path of this process's working folder.
    working_folder: Vec<String>,
    files: BTreeMap<String, Item>,
}

#[derive(Clone, Debug)]
struct Item {
    local_path: PathBuf,
    digest: Digest,
    is_executable: bool,
}

impl Parcel {
    /// Each of `paths` is a file, or a folder with all that is in it.
    pub(crate) fn of(
        paths: impl IntoIterator<Item = impl AsRef<Path>>,
    ) -> Result<Self, FleetError> {
        let here =
            std::env::current_dir().map_err(|error| FleetError::file(".".as_ref(), error))?;
        let names = here.components().filter(|part| matches!(part, Component::Normal(_)));
        let working_folder = names.map(|name| name.as_os_str().to_string_lossy().into()).collect();
        let mut parcel = Self { working_folder, files: BTreeMap::new() };
        for path in paths {
            parcel.add_tree(path.as_ref())?;
        }
        Ok(parcel)
    }

    fn add_tree(&mut self, root: &Path) -> Result<(), FleetError> {
        // They are counted first, so that a folder which is far too large is refused quickly.
        let mut found = Vec::new();
        for entry in WalkDir::new(root).follow_links(true) {
            let entry = entry.map_err(|error| match (error.path(), error.io_error()) {
                (Some(path), Some(cause)) => FleetError::file(path, cause),
                _ => FleetError::file(root, &error),
            })?;
            if entry.file_type().is_file() {
                found.push(entry.into_path());
            }
            if self.files.len() + found.len() > MAX_FILES {
                return Err(FleetError::file(
                    root,
                    format!("a job takes at most {MAX_FILES} files"),
                ));
            }
        }
        found.into_iter().try_for_each(|path| self.add_file(path))
    }

    fn add_file(&mut self, local_path: PathBuf) -> Result<(), FleetError> {
        let about = |error| FleetError::file(&local_path, error);
        let is_executable = files::is_executable(&local_path.metadata().map_err(about)?);
        let digest = files::digest(&local_path).map_err(about)?;
        self.files
            .insert(self.remote_path(&local_path)?, Item { local_path, digest, is_executable });
        Ok(())
    }

    /// `path` as the node spells it.
    pub(crate) fn remote_path(&self, path: &Path) -> Result<String, FleetError> {
        let text = path.to_str().ok_or_else(|| FleetError::file(path, "its name is not UTF-8"))?;
        if path.is_relative() && self.leads_above_the_root(path) {
            return Err(FleetError::file(path, "it has more `..` than there are folders"));
        }
        Ok(text.replace(std::path::MAIN_SEPARATOR, "/"))
    }

    fn leads_above_the_root(&self, relative_path: &Path) -> bool {
        let mut depth = self.working_folder.len();
        for part in relative_path.components() {
            match part {
                Component::ParentDir if depth == 0 => return true,
                Component::ParentDir => depth -= 1,
                Component::Normal(_) => depth += 1,
                _ => {}
            }
        }
        false
    }

    pub(crate) fn remove_under(&mut self, folder: &Path) {
        let Ok(folder) = folder.canonicalize() else { return };
        let is_under =
            |path: &Path| path.canonicalize().is_ok_and(|real| real.starts_with(&folder));
        // The output may be the working folder itself, and then holds the input too.
        if !is_under(".".as_ref()) {
            self.files.retain(|_, item| !is_under(&item.local_path));
        }
    }

    pub(crate) fn merge(&mut self, other: &Self) {
        self.files.extend(other.files.clone());
    }

    /// Stands for the path and the contents of every file, and for the `words` that go with them.
    pub(crate) fn digest<'a>(&self, words: impl IntoIterator<Item = &'a String>) -> Digest {
        let mut hasher = FieldHasher::new("hwid/fleet/parcel");
        hasher.number(self.files.len() as u64);
        for (path, item) in &self.files {
            hasher.bytes(path.trim_start_matches("./")).bytes(item.digest.as_bytes());
        }
        for word in words {
            hasher.bytes(word);
        }
        hasher.finish()
    }

    /// For a plan: `gemm.toml, gemm.cl`.
    pub(crate) fn describe(&self) -> String {
        const MOST_NAMED: usize = 20;
        let mut names: Vec<_> = self.files.keys().take(MOST_NAMED).cloned().collect();
        if self.files.len() > MOST_NAMED {
            names.push(format!("{} more", self.files.len() - MOST_NAMED));
        }
        if names.is_empty() { "no files".into() } else { names.join(", ") }
    }

    pub(crate) fn deliver(
        &self,
        job: &mut Connection,
        allows_software: bool,
    ) -> Result<(), Setback> {
        job.send(&AgentRequest::Enter { folder: self.working_folder.join("/"), allows_software })?;
        for (path, item) in self.files.iter().filter(|(_, item)| item.local_path.is_relative()) {
            let mut is_first = true;
            let on_error = |error| Setback::Failed(format!("{path}: {error}"));
            files::for_each_chunk(&item.local_path, on_error, |bytes| {
                let is_first = std::mem::take(&mut is_first);
                let is_executable = item.is_executable;
                job.send(&AgentRequest::Put(Chunk {
                    path: path.clone(),
                    is_first,
                    is_executable,
                    bytes,
                }))
            })?;
        }

        let files = self.files.iter().map(|(path, item)| (path.clone(), item.digest)).collect();
        match job.ask(&AgentRequest::Check { files })? {
            AgentReply::Checked { differing: None } => Ok(()),
            AgentReply::Checked { differing: Some(path) } if path.starts_with('/') => {
                Err(Setback::Failed(format!(
                    "{path} is missing or different on the node; a file travels only if its path is relative"
                )))
            }
            AgentReply::Checked { differing: Some(path) } => {
                Err(Setback::Failed(format!("{path} changed while its job was waiting")))
            }
            _ => Err(Setback::out_of_turn()),
        }
    }
}

/// `path` as it is reached from the working folder, so that it travels even if it was absolute.
///
/// # Errors
///
/// If the working folder cannot be told.
pub fn relative_path(path: &Path) -> Result<PathBuf, FleetError> {
    if path.is_relative() {
        return Ok(path.into());
    }
    let here = std::env::current_dir().map_err(|error| FleetError::file(".".as_ref(), error))?;
    let shared = here.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    let up = here.components().skip(shared).map(|_| Component::ParentDir);
    Ok(up.chain(path.components().skip(shared)).collect())
}
