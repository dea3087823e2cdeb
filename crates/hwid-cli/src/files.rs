//! The files that flags name for results.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use gpu_fleet::Survey;
use hwid_core::text;
use hwid_files::OutputError;
use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use tuner_cache::Bundle;
use tuner_spec::Sweep;

/// Enough to hold a page's title or a table's header.
const START_BYTES: u64 = 64 << 10;

/// A file that a command may write. It is the only way to write one, so none goes unchecked.
pub(crate) struct Destination {
    /// The flag and its value.
    subject: String,
    path: PathBuf,
}

/// What a flag writes.
#[derive(Clone, Copy)]
pub(crate) enum FileKind {
    Trials,
    Report,
    Benchmarks,
    Selftest,
    Survey,
    Bundle,
}

/// What a command reads.
#[derive(Clone, Copy, Default)]
pub(crate) struct InputFiles<'a> {
    /// Their sources, headers and data count too.
    pub specs: &'a [PathBuf],
    pub others: &'a [Option<&'a Path>],
}

impl Destination {
    /// Finds out before any long work that `path` cannot be written, is one of the `inputs`, or
    /// holds something of another `kind`. In `--trials a.toml b.toml`, the first spec would be lost.
    pub(crate) fn new(flag: &str, path: &Path, kind: FileKind, inputs: InputFiles) -> Result<Self> {
        let subject = format!("{flag} {}", path.display());
        match hwid_files::check_output(path, || inputs.all(), |path| kind.is_of(path)) {
            Ok(()) => Ok(Self { subject, path: path.into() }),
            Err(OutputError::HoldsSomethingElse) => {
                bail!("{subject}: that file exists, and is no {}", kind.name())
            }
            Err(error) => Err(error).context(subject),
        }
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    /// Whether `path` leads to the same file.
    pub(crate) fn is_at(&self, path: &Path) -> bool {
        hwid_files::is_same_file(&self.path, path)
    }

    /// Gives it these contents whole, or leaves it as it was.
    pub(crate) fn write(&self, contents: impl AsRef<[u8]>) -> Result<()> {
        hwid_files::replace(&self.path, contents.as_ref()).context(self.subject.clone())
    }
}

impl InputFiles<'_> {
    fn all(&self) -> Vec<PathBuf> {
        let mut all = self.specs.to_vec();
        all.extend(self.others.iter().flatten().map(PathBuf::from));
        // The fault of a spec is told when it is used.
        for sweep in self.specs.iter().filter_map(|path| Sweep::load(path).ok()) {
            all.extend(sweep.files().unwrap_or_default());
        }
        all
    }
}

impl FileKind {
    fn name(self) -> &'static str {
        match self {
            Self::Trials => "table of trials",
            Self::Report => "tuning report",
            Self::Benchmarks => "result of `hwid bench`",
            Self::Selftest => "report of `hwid selftest`",
            Self::Survey => "survey",
            Self::Bundle => "whole bundle",
        }
    }

    /// It goes by the contents, since a name such as `data.json` says nothing of whose a file is.
    fn is_of(self, path: &Path) -> bool {
        #[derive(Deserialize)]
        struct Benchmark {
            #[serde(rename = "extra")]
            _extra: Extra,
        }
        #[derive(Deserialize)]
        struct Extra {
            #[serde(rename = "spec")]
            _spec: IgnoredAny,
        }
        #[derive(Deserialize)]
        struct BugReport {
            #[serde(rename = "selftest")]
            _selftest: IgnoredAny,
        }
        match self {
            Self::Trials => tuner_spec::is_table_of_trials(&start_of(path)),
            Self::Report => tuner_report::Page::is_start_of_one(&start_of(path)),
            Self::Benchmarks => is_json_of::<Vec<Benchmark>>(path),
            Self::Selftest => is_json_of::<BugReport>(path),
            Self::Survey => Survey::load(path).is_ok(),
            Self::Bundle => Bundle::load(path).is_ok(),
        }
    }
}

fn start_of(path: &Path) -> String {
    let start = File::open(path)
        .and_then(|file| text::read_source(text::decoded(file).take(START_BYTES), START_BYTES));
    start.unwrap_or_default()
}

fn is_json_of<T: DeserializeOwned>(path: &Path) -> bool {
    let Ok(file) = File::open(path) else { return false };
    serde_json::from_reader::<_, T>(std::io::BufReader::new(text::decoded(file))).is_ok()
}
