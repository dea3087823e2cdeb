//! Lists the headers of C source, so that they can be copied to another machine.

use std::collections::HashSet;
use std::fs::File;
use std::path::{Path, PathBuf};

use hwid_core::text;

use super::outline::{FileOutline, Piece, file_name};
use super::{MAX_BYTES, MAX_DEPTH};
use crate::CacheError;
use crate::keys::lex::c::Dialect;

/// The files that [`inline_includes`](crate::inline_includes) reads or finds by `__has_include`.
///
/// Each has the path by which it is reached, which is one of `folders` or the folder of another header,
/// and then the name in the source. Copies at those paths give the same text, even where the originals
/// are behind links.
///
/// # Errors
///
/// If a file cannot be read, or is named through a macro.
pub fn included_files(
    source: &str,
    folders: &[impl AsRef<Path>],
) -> Result<Vec<PathBuf>, CacheError> {
    list(source, folders, Dialect::OpenCL)
}

/// Like [`included_files`], for [`inline_cuda_includes`](crate::inline_cuda_includes).
///
/// # Errors
///
/// As for [`included_files`].
pub fn included_cuda_files(
    source: &str,
    folders: &[impl AsRef<Path>],
) -> Result<Vec<PathBuf>, CacheError> {
    list(source, folders, Dialect::Cuda)
}

fn list(
    source: &str,
    folders: &[impl AsRef<Path>],
    dialect: Dialect,
) -> Result<Vec<PathBuf>, CacheError> {
    let folders = folders.iter().map(AsRef::as_ref).collect();
    let mut lister =
        Lister { folders, dialect, open: Vec::new(), seen: HashSet::new(), found: Vec::new() };
    lister.add(source, None)?;
    Ok(lister.found)
}

struct Lister<'a> {
    folders: Vec<&'a Path>,
    dialect: Dialect,
    /// The real paths of the headers that are being read, innermost last.
    open: Vec<PathBuf>,
    seen: HashSet<PathBuf>,
    found: Vec<PathBuf>,
}

impl Lister<'_> {
    /// `header` is the path by which `source` was reached, if it is a header.
    fn add(&mut self, source: &str, header: Option<&Path>) -> Result<(), CacheError> {
        let real_folder = self.open.last().and_then(|path| path.parent()).map(PathBuf::from);
        let searched: Vec<&Path> =
            real_folder.as_deref().into_iter().chain(self.folders.clone()).collect();
        let as_reached: Vec<&Path> =
            header.and_then(Path::parent).into_iter().chain(self.folders.clone()).collect();
        let outline = FileOutline::new(source, &searched, self.dialect)?;

        let included = outline.pieces.iter().filter_map(|piece| match piece {
            Piece::Include(include) => Some((include, true)),
            _ => None,
        });
        for (include, is_read) in included.chain(outline.tested.iter().map(|each| (each, false))) {
            let Some(real_path) = &include.path else { continue };
            let name = file_name(&include.operand);
            let has_it =
                |folder: &&Path| folder.join(name).canonicalize().ok().as_ref() == Some(real_path);
            let Some(position) = searched.iter().position(has_it) else { continue };
            let path = as_reached[position].join(name);
            if !self.found.contains(&path) {
                self.found.push(path.clone());
            }
            // Headers that include each other through `..` would otherwise get ever longer paths.
            let is_open = self.open.contains(real_path) || self.open.len() > MAX_DEPTH;
            if is_read && !is_open && self.seen.insert(plain(&path)) {
                let text = File::open(real_path)
                    .and_then(|file| text::read_source(file, MAX_BYTES as u64))
                    .map_err(CacheError::at(real_path))?;
                self.open.push(real_path.clone());
                self.add(&text, Some(&path))?;
                self.open.pop();
            }
        }
        Ok(())
    }
}

/// `path` without the folders that a `..` leaves again.
fn plain(path: &Path) -> PathBuf {
    let mut plain = PathBuf::new();
    for part in path.components() {
        if part == std::path::Component::ParentDir && plain.file_name().is_some() {
            plain.pop();
        } else {
            plain.push(part);
        }
    }
    plain
}
