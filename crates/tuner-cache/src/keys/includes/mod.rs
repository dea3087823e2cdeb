//! Puts the headers of C source into its text.

mod files;
mod outline;

use std::collections::{HashMap, HashSet};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::rc::Rc;

pub use files::{included_cuda_files, included_files};
use hwid_core::text;
use outline::{FileOutline, Guard, Include, Piece};

use crate::CacheError;
use crate::keys::lex::c::{Dialect, INLINER};

const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 64;
/// How often a file with no guard may be open at once. The text has every branch of an `#if`, so
/// one that includes itself would otherwise never end.
const MAX_PASSES: usize = 2;

/// OpenCL C with each `#include` replaced by its file, directly or not, and each `__has_include`
/// by its answer.
///
/// Give the result both to [`Program::opencl`](crate::Program::opencl) and to the compiler. An edit
/// to a header then changes the key, and no driver's own search can build another header than the
/// one that was hashed.
///
/// A file is sought beside the header that names it, then in `folders`. One that is nowhere becomes
/// an `#error`, which counts only if it is reached. So does a file that includes itself a second
/// time with no guard.
/// `name` is what the compiler's messages call `source`.
///
/// # Errors
///
/// If a file cannot be read or is named through a macro, or if the result is past 16 MiB or 64
/// levels. A header with an include guard or `#pragma once` counts once towards that size.
pub fn inline_includes(
    source: &str,
    name: &str,
    folders: &[impl AsRef<Path>],
) -> Result<String, CacheError> {
    inline(source, name, folders, Dialect::OpenCL)
}

/// Like [`inline_includes`], for [`Program::cuda`](crate::Program::cuda). A header that is in none of
/// these places is left for the compiler to find among its own, as `cuda_fp16.h` is.
///
/// # Errors
///
/// As for [`inline_includes`].
pub fn inline_cuda_includes(
    source: &str,
    name: &str,
    folders: &[impl AsRef<Path>],
) -> Result<String, CacheError> {
    inline(source, name, folders, Dialect::Cuda)
}

fn inline(
    source: &str,
    name: &str,
    folders: &[impl AsRef<Path>],
    dialect: Dialect,
) -> Result<String, CacheError> {
    let folders: Vec<_> = folders.iter().map(AsRef::as_ref).collect();
    let outline = FileOutline::new(source, &folders, dialect)?;
    let source_path = folders.first().and_then(|folder| folder.join(name).canonicalize().ok());
    let mut inliner = Inliner { folders, dialect, source_path, ..Inliner::default() };
    // Stored keys are of the text in which every `#include` is written out. So repeated headers are
    // left out only where that text is too large to have had a key.
    let mut result = inliner.inline(&outline, name, Repeats::WrittenOut);
    if matches!(result, Err(Stop::TooLarge(_))) && inliner.has_read_a_guarded_header() {
        result = inliner.inline(&outline, name, Repeats::LeftOut);
    }
    result.map_err(|stop| match stop {
        Stop::TooLarge(error) | Stop::Failed(error) => error,
    })
}

/// What becomes of a guarded header that has been included already.
#[derive(Clone, Copy, Default, PartialEq)]
enum Repeats {
    #[default]
    WrittenOut,
    LeftOut,
}

enum Stop {
    TooLarge(CacheError),
    Failed(CacheError),
}

#[derive(Default)]
struct Inliner<'a> {
    folders: Vec<&'a Path>,
    dialect: Dialect,
    /// Each header is read once, however often it is included.
    headers: HashMap<PathBuf, Rc<FileOutline>>,
    header_bytes: usize,
    /// The source's own file, if it is in the first folder.
    source_path: Option<PathBuf>,
    repeats: Repeats,
    /// The headers that are being added, innermost last. They are compared by identity, because
    /// comparing paths would take most of the time where headers are included very often.
    open: Vec<Rc<FileOutline>>,
    /// For the whole text and for each open branch of an `#if`, the guards that are defined there.
    /// A header that was included in a branch which has ended may never have been compiled.
    defined: Vec<HashSet<String>>,
    out: String,
}

impl Inliner<'_> {
    fn inline(
        &mut self,
        outline: &FileOutline,
        name: &str,
        repeats: Repeats,
    ) -> Result<String, Stop> {
        self.repeats = repeats;
        self.open.clear();
        self.defined = vec![HashSet::new()];
        self.out.clear();
        self.add(outline, name)?;
        Ok(std::mem::take(&mut self.out))
    }

    fn add(&mut self, outline: &FileOutline, name: &str) -> Result<(), Stop> {
        if let Some(Guard::PragmaOnce(guard)) = &outline.guard {
            self.out += &format!("#ifndef {guard}\n#define {guard}\n");
        }
        if let (Some(guard), Some(branch)) = (&outline.guard, self.defined.last_mut()) {
            branch.insert(guard.name().into());
        }
        self.out += &format!("#line 1 {name:?}\n");
        for piece in &outline.pieces {
            match piece {
                Piece::Text(text) => self.out += text,
                Piece::Include(include) => self.include(include)?,
                Piece::Resume { line } => self.out += &format!("\n#line {line} {name:?}\n"),
                Piece::BranchBegins => self.defined.push(HashSet::new()),
                Piece::BranchEnds if self.defined.len() > 1 => drop(self.defined.pop()),
                Piece::BranchEnds => {}
                Piece::Undefines(name) => {
                    for branch in &mut self.defined {
                        branch.remove(name);
                    }
                }
            }
        }
        let has_added_guard = matches!(outline.guard, Some(Guard::PragmaOnce(_)));
        self.out += if has_added_guard { "\n#endif\n" } else { "\n" };
        Ok(())
    }

    fn include(&mut self, include: &Include) -> Result<(), Stop> {
        let Include { operand, path } = include;
        if self.open.len() > MAX_DEPTH || self.out.len() > MAX_BYTES {
            return Err(Stop::TooLarge(refusal(operand, "makes the source too deep or too large")));
        }
        let Some(path) = path else {
            self.out += &match self.dialect {
                Dialect::OpenCL => format!("#error cannot find the header {operand}"),
                // In angle brackets, it is not sought in the working folder.
                Dialect::Cuda => format!("#include <{}>", outline::file_name(operand)),
            };
            return Ok(());
        };
        let header = self.read(path).map_err(Stop::Failed)?;
        let guard = header.guard.as_ref().map(Guard::name);
        let guard = guard.filter(|guard| self.defined.iter().any(|branch| branch.contains(*guard)));
        let passes = self.open.iter().filter(|open| Rc::ptr_eq(open, &header)).count();
        if passes > 0 {
            if guard.is_some() {
                return Ok(());
            }
            if passes + usize::from(self.source_path.as_ref() == Some(path)) >= MAX_PASSES {
                self.out += &format!("#error {INLINER}: {operand} includes itself more than once");
                return Ok(());
            }
        }
        if let (Repeats::LeftOut, Some(guard)) = (self.repeats, guard) {
            // An option can switch off the header that was to include this one first.
            self.out += &format!("#ifndef {guard}\n#error include {operand} earlier\n#endif");
            return Ok(());
        }
        self.open.push(header.clone());
        self.add(&header, outline::file_name(operand))?;
        self.open.pop();
        Ok(())
    }

    fn has_read_a_guarded_header(&self) -> bool {
        self.headers.values().any(|header| header.guard.is_some())
    }

    fn read(&mut self, path: &Path) -> Result<Rc<FileOutline>, CacheError> {
        if let Some(header) = self.headers.get(path) {
            return Ok(header.clone());
        }
        let source = File::open(path)
            .and_then(|file| text::read_source(file, MAX_BYTES as u64))
            .map_err(CacheError::at(path))?;
        self.header_bytes += source.len();
        if self.header_bytes > MAX_BYTES {
            return Err(refusal(&path.to_string_lossy(), "takes the headers past 16 MiB"));
        }
        let folders: Vec<_> = path.parent().into_iter().chain(self.folders.clone()).collect();
        let header = Rc::new(FileOutline::new(&source, &folders, self.dialect)?);
        self.headers.insert(path.into(), header.clone());
        Ok(header)
    }
}

fn refusal(include: &str, cause: &str) -> CacheError {
    CacheError::Malformed(format!("the include `{}` {cause}", text::excerpt(include, 80)))
}
