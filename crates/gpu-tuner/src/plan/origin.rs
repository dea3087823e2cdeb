//! Where the lines of a source come from, for messages that point at one.

use std::fmt;
use std::path::Path;

use hwid_core::text::{self, excerpt};

/// It displays as the name of the whole source.
#[derive(Clone, Debug)]
pub enum Origin {
    /// Each file that was joined, after the offset of its first line. There is at least one.
    Files(Vec<(usize, String)>),
    /// A preprocessor has printed it.
    Printed,
}

impl Origin {
    pub(super) fn of_file(path: &Path) -> Self {
        Self::Files(vec![(0, path.display().to_string())])
    }

    /// `message`, after the file and the line that `offset` is in. `code` is the source, or an edit of
    /// it in which every line has kept its number.
    pub fn locate(&self, code: &str, offset: Option<usize>, message: &str) -> String {
        let Some(before) = offset.and_then(|offset| code.get(..offset)) else {
            return format!("{self}: {}", text::locate(code, None, message));
        };
        let line = before.matches('\n').count();
        let Self::Files(files) = self else {
            // Its reader has no file to look the line up in.
            let shown = excerpt(code.lines().nth(line).unwrap_or_default().trim(), 80);
            return format!("{self}: {}, in `{shown}`", text::locate(code, offset, message));
        };
        let (first_line, file) =
            files.iter().rfind(|(first, _)| *first <= line).unwrap_or(&files[0]);
        let start: usize = before.split_inclusive('\n').take(*first_line).map(str::len).sum();
        format!("{file}: {}", text::locate(&code[start..], Some(before.len() - start), message))
    }
}

impl fmt::Display for Origin {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Files(files) => f.write_str(files.last().map_or("", |(_, file)| file)),
            Self::Printed => f.write_str("the output of `preprocess`"),
        }
    }
}
