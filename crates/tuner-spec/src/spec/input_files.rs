//! The files that a spec's commands read: those that `inputs` lists, and those that a command names.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{self, Read};
use std::path::{Component, Path, PathBuf};

use glob::{MatchOptions, Pattern};
use gpu_tuner::Error;
use hwid_core::{Digest, FieldHasher};
use toml::{Spanned, Value};
use tuner_space::Space;

use super::Snapshot;
use super::command::{CommandLine, Template};
use super::figures::file_at;
use super::raw::as_list;
use super::source::MAX_SOURCE_BYTES;

const MOST_FILES: usize = 10_000;
/// What may stand before or after a file's name within one argument, as in `--from=a.c`, `@flags` or
/// a line for `sh -c`.
const SEPARATORS: [char; 15] =
    [' ', '\t', '\n', '=', ',', ':', ';', '@', '<', '|', '&', '(', ')', '"', '\''];
/// As in a shell, a wildcard passes over hidden files, such as an editor's.
const AS_IN_A_SHELL: MatchOptions = MatchOptions {
    case_sensitive: true,
    require_literal_separator: true,
    require_literal_leading_dot: true,
};

/// Each file is known by its path from the spec's folder, so a copy of that folder has the same key.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct InputFiles {
    common: BTreeMap<String, Digest>,
    /// Those whose names have a figure in them. They are data, and differ from problem to problem.
    of_problem: BTreeMap<String, Digest>,
}

impl InputFiles {
    /// Finds and hashes the files of `inputs`, and those beside the spec that `commands` name. What
    /// follows `-o` in a command that is not the last is built and not read, and so is each of `products`.
    pub(super) fn find(
        snapshot: &Snapshot,
        inputs: Option<&Spanned<Value>>,
        commands: &[&CommandLine],
        products: &[&Template],
        space: &Space,
    ) -> Result<Self, Error> {
        let (document, folder) = (snapshot.document(), Folder::of(snapshot));
        // Each name, and whether it follows the problem.
        let mut found = BTreeSet::new();
        if let Some(inputs) = inputs {
            for entry in as_list(inputs.get_ref()) {
                let listed = match entry.as_str() {
                    Some(pattern) => folder.listed(pattern, space),
                    None => Err("must be a list of files or patterns".into()),
                };
                let refuse = |cause| document.error_at(inputs, format!("`inputs` {cause}"));
                found.extend(listed.map_err(refuse)?);
            }
        }

        let mut written: BTreeSet<_> = folder.own_name().into_iter().collect();
        let pairs = commands.iter().rev().skip(1).flat_map(|command| command.words.windows(2));
        let after_o = pairs.filter(|pair| pair[0].written == "-o").map(|pair| &pair[1]);
        for product in after_o.chain(products.iter().copied()) {
            written.extend(product.spellings(space).iter().filter_map(|name| folder.beside(name)));
        }
        for word in commands.iter().flat_map(|command| &command.words) {
            found.extend(folder.named_by(word, space));
        }

        let mut files = Self::default();
        for (name, follows_problem) in found {
            // A name that is common to all problems comes first.
            if written.contains(&name) || files.common.contains_key(&name) {
                continue;
            }
            let unreadable = |error| document.error(format!("{name}: {error}"));
            let digest = folder.digest(&name).map_err(unreadable)?;
            let group = if follows_problem { &mut files.of_problem } else { &mut files.common };
            group.insert(name, digest);
        }
        Ok(files)
    }

    pub(super) fn extend(&mut self, other: Self) {
        self.common.extend(other.common);
        self.of_problem.extend(other.of_problem);
    }

    /// Stands for the names and contents of the files that are the same at every problem.
    pub(super) fn digest(&self) -> Digest {
        digest_of(&self.common)
    }

    /// Stands for the files whose names follow the problem, if there are any.
    pub(super) fn digest_of_problem(&self) -> Option<Digest> {
        (!self.of_problem.is_empty()).then(|| digest_of(&self.of_problem))
    }

    /// The name of a file that is no longer as it was hashed, if there is one.
    #[cfg(feature = "run")]
    pub(crate) fn first_changed(&self, snapshot: &Snapshot) -> Option<&str> {
        let (folder, mut all) = (Folder::of(snapshot), self.common.iter().chain(&self.of_problem));
        let changed = all.find(|(name, digest)| {
            let on_disk = File::open(folder.path.join(name)).and_then(digest_of_contents);
            on_disk.ok() != Some(**digest)
        });
        changed.map(|(name, _)| name.as_str())
    }

    /// Those that are on the disk, as [`Spec::files`](super::Spec::files) gives them.
    pub(crate) fn paths(&self, snapshot: &Snapshot) -> Vec<PathBuf> {
        let folder = Folder::of(snapshot);
        let names = self.common.keys().chain(self.of_problem.keys());
        names
            .filter(|name| folder.given(name).is_none())
            .map(|name| folder.path.join(name))
            .collect()
    }
}

fn digest_of(files: &BTreeMap<String, Digest>) -> Digest {
    let mut hasher = FieldHasher::new("hwid/named-files/v1");
    for (name, contents) in files {
        hasher.bytes(name).bytes(contents.as_bytes());
    }
    hasher.finish()
}

/// The spec's folder. Sources that the caller gave as text count as files in it.
struct Folder<'a> {
    path: &'a Path,
    snapshot: &'a Snapshot,
}

impl<'a> Folder<'a> {
    fn of(snapshot: &'a Snapshot) -> Self {
        Self { path: Path::new(&snapshot.folder), snapshot }
    }

    fn own_name(&self) -> Option<String> {
        Some(Path::new(&self.snapshot.name).file_name()?.to_str()?.into())
    }

    fn given(&self, name: &str) -> Option<&'a String> {
        let mut all = self.snapshot.given.iter();
        all.find(|(own, _)| normalized(Path::new(own)) == name).map(|(_, text)| text)
    }

    fn has_file(&self, name: &str) -> bool {
        self.given(name).is_some() || self.path.join(name).is_file()
    }

    fn has_folder(&self, name: &str) -> bool {
        let is_within = |given: &String| Path::new(&normalized(Path::new(given))).starts_with(name);
        self.path.join(name).join(".").is_dir() || self.snapshot.given.keys().any(is_within)
    }

    /// `None` for an absolute path that leads elsewhere, such as a compiler's.
    fn beside(&self, name: &str) -> Option<String> {
        let path = Path::new(name);
        if path.is_relative() {
            return Some(normalized(path));
        }
        let folder = std::path::absolute(self.path.join(".")).ok()?;
        path.strip_prefix(folder).ok().map(normalized)
    }

    /// The files that one argument names, and whether their names follow the problem.
    fn named_by(&self, word: &Template, space: &Space) -> Vec<(String, bool)> {
        let spellings = word.spellings(space);
        let mut parts = BTreeSet::new();
        for spelling in &spellings {
            parts.insert(spelling.as_str());
            parts.extend(spelling.split(SEPARATORS));
        }
        let mut named = Vec::new();
        for part in parts {
            if let Some(name) = self.beside(part).filter(|name| self.has_file(name)) {
                named.push((name, word.follows_problem() && !word.written.contains(part)));
            }
        }
        named
    }

    /// The files of one entry of `inputs`, and whether their names follow the problem.
    fn listed(&self, written: &str, space: &Space) -> Result<Vec<(String, bool)>, String> {
        let pattern = file_at(written, space.problem());
        let follows_problem = pattern != written;
        let name = normalized(Path::new(&pattern));
        let names = if self.has_file(&name) {
            vec![name]
        } else if self.has_folder(&name) {
            self.matching(&normalized(&Path::new(&Pattern::escape(&name)).join("**/*")))?
        } else if name.ends_with("**") {
            self.matching(&format!("{name}/*"))?
        } else {
            self.matching(&name)?
        };
        let may_lack_data = self.snapshot.may_lack_data || self.snapshot.tuned_problem.is_some();
        if names.is_empty() && !(follows_problem && may_lack_data) {
            return Err(format!("has `{pattern}`, which matches no file"));
        }
        Ok(names.into_iter().map(|name| (name, follows_problem)).collect())
    }

    fn matching(&self, pattern: &str) -> Result<Vec<String>, String> {
        let invalid = |error: glob::PatternError| format!("has `{pattern}`: {}", error.msg);
        let matcher = Pattern::new(pattern).map_err(invalid)?;
        let folder = self.path.to_str().ok_or("needs a folder whose name is UTF-8")?;
        let whole = Path::new(&Pattern::escape(folder)).join(pattern);
        let on_disk = glob::glob(&whole.to_string_lossy()).map_err(invalid)?;

        let mut names: Vec<_> =
            self.snapshot.given.keys().map(|name| normalized(Path::new(name))).collect();
        let prefix = PathBuf::from(normalized(self.path));
        for (count, path) in on_disk.enumerate() {
            if count == MOST_FILES {
                return Err(format!("has `{pattern}`, which matches over {MOST_FILES} files"));
            }
            let path = path.map_err(|error| format!("has `{pattern}`: {error}"))?;
            if path.is_file() {
                let name = PathBuf::from(normalized(&path));
                let from_folder = name.strip_prefix(&prefix).ok();
                let from_folder = from_folder.filter(|_| Path::new(pattern).is_relative());
                names.push(normalized(from_folder.unwrap_or(&name)));
            }
        }
        names.retain(|name| matcher.matches_with(name, AS_IN_A_SHELL));
        Ok(names)
    }

    fn digest(&self, name: &str) -> io::Result<Digest> {
        match self.given(name) {
            Some(text) => digest_of_contents(text.as_bytes()),
            None => digest_of_contents(File::open(self.path.join(name))?),
        }
    }
}

/// In a text, neither the byte-order mark nor the kind of line end counts, as editors and git change
/// those unasked.
fn digest_of_contents(mut contents: impl Read) -> io::Result<Digest> {
    let (mut hasher, mut chunk) = (FieldHasher::new("hwid/file/v1"), Vec::new());
    while contents.by_ref().take(MAX_SOURCE_BYTES).read_to_end(&mut chunk)? > 0 {
        match str::from_utf8(&chunk) {
            Ok(text) if !text.contains('\0') => {
                hasher.bytes(text.trim_start_matches('\u{feff}').replace("\r\n", "\n"))
            }
            _ => hasher.bytes(&chunk),
        };
        chunk.clear();
    }
    Ok(hasher.finish())
}

/// With no `./`, and with `/` on every system.
fn normalized(path: &Path) -> String {
    let plain: PathBuf = path.components().filter(|part| *part != Component::CurDir).collect();
    plain.to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/")
}
