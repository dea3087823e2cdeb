use std::fs::File;
use std::path::{Path, PathBuf};

use hwid_core::text;

use crate::lex::c;
use crate::{CacheError, Program};

const MAX_BYTES: usize = 16 << 20;
const MAX_DEPTH: usize = 64;

/// OpenCL C with each `#include` replaced by its file, directly or not.
///
/// Give the result both to [`Program::opencl`] and to the compiler. An edit to a header then
/// changes the key, and no driver's own search can build another header than the one that was
/// hashed.
///
/// A file is sought beside the header that names it, then in `folders`. One that is nowhere becomes
/// an `#error`, which counts only if it is reached.
/// `name` is what the compiler's messages call `source`.
///
/// # Errors
///
/// If a file cannot be read, an `#include` names its file through a macro, or the result is past
/// 16 MiB or 64 levels.
pub fn inline_includes(
    source: &str,
    name: &str,
    folders: &[impl AsRef<Path>],
) -> Result<String, CacheError> {
    let mut inliner = Inliner {
        folders: folders.iter().map(AsRef::as_ref).collect(),
        open: Vec::new(),
        out: String::new(),
    };
    inliner.add(source, name)?;
    Ok(inliner.out)
}

struct Inliner<'a> {
    folders: Vec<&'a Path>,
    /// The headers that are being added, innermost last.
    open: Vec<PathBuf>,
    out: String,
}

impl Inliner<'_> {
    fn add(&mut self, source: &str, name: &str) -> Result<(), CacheError> {
        let joined = c::join_lines(source);
        let is_once = |tokens: &[&str]| tokens == ["#", "pragma", "once"];
        let is_guarded = c::lines(&joined).any(|(_, tokens)| is_once(&tokens));
        if is_guarded {
            let guard = format!("HWID_ONCE_{:.16}", Program::opencl(source, "").fingerprint());
            self.out += &format!("#ifndef {guard}\n#define {guard}\n");
        }
        let mut number = 1;
        self.out += &format!("#line 1 {name:?}\n");
        for (line, tokens) in c::lines(&joined) {
            number += line.matches('\n').count();
            match tokens[..] {
                ["#", "include_next" | "import", ..] => self.include(line.trim())?,
                ["#", "include", operand, ..] => self.include(operand)?,
                _ if is_once(&tokens) => {}
                _ => {
                    self.out += line;
                    continue;
                }
            }
            self.out += &format!("\n#line {number} {name:?}\n");
        }
        self.out += if is_guarded { "\n#endif\n" } else { "\n" };
        Ok(())
    }

    fn include(&mut self, operand: &str) -> Result<(), CacheError> {
        let refused = |cause| {
            Err(CacheError::Malformed(format!(
                "the include `{}` {cause}",
                text::excerpt(operand, 80)
            )))
        };
        if !operand.starts_with(['"', '<']) {
            return refused("cannot be followed; use a plain #include that names the file");
        }
        if self.open.len() > MAX_DEPTH || self.out.len() > MAX_BYTES {
            return refused("makes the source too deep or too large");
        }
        let name = operand.trim_matches(['"', '<', '>']);
        let folders = self
            .open
            .last()
            .and_then(|header| header.parent())
            .into_iter()
            .chain(self.folders.iter().copied());
        match folders
            .filter_map(|folder| folder.join(name).canonicalize().ok())
            .find(|path| path.is_file())
        {
            // A header that includes itself does so behind its guard.
            Some(path) if self.open.contains(&path) => {}
            Some(path) => {
                let source = File::open(&path)
                    .and_then(|file| text::read(file, MAX_BYTES as u64))
                    .map_err(CacheError::at(&path))?;
                self.open.push(path);
                self.add(&source, name)?;
                self.open.pop();
            }

            None => self.out += &format!("#error cannot find the header {operand}"),
        }
        Ok(())
    }
}
