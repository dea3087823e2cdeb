//! Follows OpenCL's `#include` lines, so that an edit to a header changes the fingerprint.

use std::collections::{HashSet, VecDeque};
use std::fs::File;
use std::path::{Path, PathBuf};

use hwid_core::text;

use crate::lex::c;
use crate::program::hash_tokens;
use crate::{CacheError, Program};

const MAX_HEADER_BYTES: u64 = 16 << 20;

/// The token after each `#include`.
pub(crate) fn operands(tokens: &[&str]) -> Vec<String> {
    let lines = tokens.windows(4).filter(|line| line[..3] == [c::DIRECTIVE_EDGE, "#", "include"]);
    lines.map(|line| line[3].into()).collect()
}

impl Program {
    /// Adds the tokens of every file that the source includes, directly or not.
    ///
    /// Files are sought beside the header that names them and in `folders`. Every match counts,
    /// because compilers differ in which they take. A file that is nowhere is left to the compiler:
    /// it may be built in, or behind an `#if`.
    ///
    /// # Errors
    ///
    /// If a file cannot be read or is past 16 MiB, or an `#include` names its file through a macro.
    pub fn with_included_files(mut self, folders: &[impl AsRef<Path>]) -> Result<Self, CacheError> {
        let mut wanted: VecDeque<(String, Option<PathBuf>)> =
            self.include_lines.iter().map(|operand| (operand.clone(), None)).collect();
        let mut seen = HashSet::new();
        self.included.clear();
        while let Some((operand, beside)) = wanted.pop_front() {
            if !operand.starts_with(['"', '<']) {
                let name = text::excerpt(&operand, 80);
                return Err(CacheError::Malformed(format!(
                    "cannot follow `#include {name}`; name the file itself"
                )));
            }
            for folder in beside.as_deref().into_iter().chain(folders.iter().map(AsRef::as_ref)) {
                let Ok(path) = folder.join(operand.trim_matches(['"', '<', '>'])).canonicalize()
                else {
                    continue;
                };
                if !path.is_file() || !seen.insert(path.clone()) {
                    continue;
                }
                let source = File::open(&path).and_then(|file| text::read(file, MAX_HEADER_BYTES));
                let joined = c::join_lines(&source.map_err(CacheError::at(&path))?);
                let tokens = c::tokens(&joined);
                self.included.push(hash_tokens("opencl", &tokens));
                wanted.extend(
                    operands(&tokens).into_iter().map(|next| (next, path.parent().map(Into::into))),
                );
            }
        }
        Ok(self)
    }
}
