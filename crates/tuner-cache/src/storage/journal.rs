//! The trials of a search, kept beside its record so that no configuration is tried twice.

use std::fs::{File, TryLockError};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};

use hwid_core::text::printable;
use hwid_core::{Configuration, Digest, FieldHasher};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::internal::Inputs;
use crate::storage::format;
use crate::{CacheError, Query, TunerCache};

pub(crate) const EXTENSION: &str = "journal";
const VERSION: u64 = 1;
/// Enough for about half a million trials. A journal that has grown past this starts afresh.
const MAX_BYTES: u64 = 256 << 20;

/// An open journal, to which only its holder writes. See [`open_journal`].
#[derive(Debug)]
pub struct Journal {
    file: File,
    path: PathBuf,
    header_bytes: u64,
}

/// One line of a [`Journal`]: something that happened to one configuration.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct JournalEntry {
    /// What happened.
    #[serde(flatten)]
    pub event: JournalEvent,
    /// The configuration that it happened to.
    #[serde(flatten)]
    pub configuration: Configuration,
}

/// What a [`JournalEntry`] tells. Every event but `Began`, `Reported` and `Disturbed` ends a trial.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(tag = "event", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum JournalEvent {
    /// It is about to be built and launched. With no later event, the process ended meanwhile.
    Began,
    /// The search stopped before it had a result, through no fault of its own.
    Abandoned,
    /// It ran.
    Timed {
        /// What its trial measured.
        #[serde(flatten)]
        median: Median,
    },
    /// It ran, and its output agreed with a reference that nobody had declared.
    Agreed {
        /// What its trial measured.
        #[serde(flatten)]
        median: Median,
        /// The search's default configuration, whose output may have been the reference.
        default: Option<Configuration>,
    },
    /// It wrote outside a buffer.
    OutOfBounds {
        /// Where it wrote.
        detail: String,
    },
    /// Its output differed from the reference.
    WrongResult {
        /// How it differed.
        detail: String,
        /// The search's default configuration, whose output may have been the reference.
        default: Option<Configuration>,
    },
    /// It did not build.
    NotBuilt {
        /// The compiler's message.
        detail: String,
    },
    /// It did not launch.
    Failed {
        /// The driver's message.
        detail: String,
    },
    /// It crashed its process, or lost the device.
    Crashed {
        /// What is known of the crash.
        detail: String,
    },
    /// A build or launch of it was given up on.
    TimedOut {
        /// How long it was waited for, in milliseconds.
        after_ms: u64,
        /// The whole message, where more is known, such as what a program last printed.
        #[serde(skip_serializing_if = "Option::is_none")]
        detail: Option<String>,
    },
    /// The search has ended, and gave another time for it than its trial did, from more samples.
    Reported {
        /// What the search reported.
        #[serde(flatten)]
        median: Median,
    },
    /// The search has ended, and the device was shared or changed its speed. A later search tries
    /// it again.
    Disturbed {
        /// What the search reported.
        #[serde(flatten)]
        median: Median,
    },
}

/// The figure of a [`JournalEvent`], which is stored under the name of its kind.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Median {
    /// The time of one launch in nanoseconds.
    TimeNs(u64),
    /// The score by a [metric](crate::Metric) that is no time.
    Score(f64),
}

/// The first line. Trials count only for a search that would write the same one.
#[derive(Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct JournalHeader {
    version: u64,
    pub device: String,
    driver: Option<String>,
    conditions: Option<Digest>,
}

/// What is read of a header before its version is known.
#[derive(Deserialize)]
struct Versioned {
    version: u64,
}

/// Opens the journal of `query`, and returns it with the entries that it already has.
///
/// Each set of [inputs](Query::with_inputs) has a journal of its own. `conditions` stands for
/// whatever else the trials depend on, such as how they are checked. A
/// journal of other conditions, or of another driver, is emptied. A line that cannot be read,
/// such as the last one of a killed process, is left out.
///
/// The result is `None` for a cache in memory, and while another search holds this journal.
///
/// # Errors
///
/// If the file cannot be read or written, or a newer release wrote it.
pub fn open_journal(
    cache: &TunerCache,
    query: &Query,
    conditions: Option<Digest>,
) -> Result<Option<(Journal, Vec<JournalEntry>)>, CacheError> {
    let Some(store) = cache.store.as_ref().filter(|_| !query.target.is_anonymous()) else {
        return Ok(None);
    };
    let topology = query.target.topology_hash;
    store.make_folder(topology)?;

    let path = path(&store.path(topology, &query.key), query.inputs);
    let opened = File::options().read(true).write(true).create(true).truncate(false).open(&path);
    let file = opened.map_err(CacheError::at(&path))?;
    crate::storage::sharing::share(&path);
    // Where locks do not work, the search goes on without one.
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Ok(None);
    }
    let header = JournalHeader {
        version: VERSION,
        device: printable(&query.target.name),
        driver: query.target.driver.as_deref().map(printable),
        conditions,
    };
    let mut journal = Journal { file, path, header_bytes: 0 };
    let entries = journal.resume(&header)?;
    Ok(Some((journal, entries)))
}

impl Journal {
    /// Adds one line. It survives the end of this process, but is not synced to the disk.
    ///
    /// # Errors
    ///
    /// If the file cannot be written, or any text in the entry has a line break.
    pub fn append(
        &mut self,
        configuration: &Configuration,
        event: JournalEvent,
    ) -> Result<(), CacheError> {
        self.write_line(&JournalEntry { event, configuration: configuration.clone() })
    }

    /// Forgets every entry.
    ///
    /// # Errors
    ///
    /// If the file cannot be written.
    pub fn clear(&mut self) -> Result<(), CacheError> {
        self.truncate(self.header_bytes)
    }

    /// Reads the entries, and leaves the file ready for the next one.
    fn resume(&mut self, wanted: &JournalHeader) -> Result<Vec<JournalEntry>, CacheError> {
        let bytes = self.read().map_err(CacheError::at(&self.path))?;
        let mut lines = bytes.split_inclusive(|&byte| byte == b'\n');
        let first_line = lines.next().unwrap_or_default();
        if let Some(version) = newer_version(first_line) {
            return Err(CacheError::NewerVersion(version));
        }
        let is_ours =
            first_line.ends_with(b"\n") && parse_line(first_line).as_ref() == Some(wanted);
        if !is_ours || bytes.len() as u64 > MAX_BYTES {
            self.truncate(0)?;
            self.write_line(wanted)?;
            self.header_bytes = self.file.stream_position().map_err(CacheError::at(&self.path))?;
            return Ok(Vec::new());
        }

        self.header_bytes = first_line.len() as u64;
        let mut whole_bytes = self.header_bytes;
        let mut entries = Vec::new();
        for line in lines.filter(|line| line.ends_with(b"\n")) {
            whole_bytes += line.len() as u64;
            entries.extend(parse_line(line));
        }
        // The next entry would be lost too if it were appended to a torn line.
        self.truncate(whole_bytes)?;
        Ok(entries)
    }

    fn read(&self) -> io::Result<Vec<u8>> {
        // Reading a pipe would block.
        if !self.file.metadata()?.is_file() {
            return Err(io::Error::other("not a regular file"));
        }
        let mut bytes = Vec::new();
        (&self.file).take(MAX_BYTES + 1).read_to_end(&mut bytes)?;
        Ok(bytes)
    }

    fn truncate(&mut self, length: u64) -> Result<(), CacheError> {
        self.file.set_len(length).map_err(CacheError::at(&self.path))?;
        self.file.seek(SeekFrom::Start(length)).map_err(CacheError::at(&self.path))?;
        Ok(())
    }

    fn write_line(&mut self, value: &impl Serialize) -> Result<(), CacheError> {
        let line = format::inline(value)?;
        if line.contains('\n') {
            return Err(CacheError::Malformed("a journal entry cannot hold a line break".into()));
        }
        self.file.write_all((line + "\n").as_bytes()).map_err(CacheError::at(&self.path))
    }
}

/// The journal of `inputs`, beside the file of a record.
pub(crate) fn path(record: &Path, inputs: Option<Inputs>) -> PathBuf {
    let Some(Inputs { described, files }) = inputs else { return record.with_extension(EXTENSION) };
    let mut hasher = FieldHasher::new("hwid/journal/v1");
    for digest in [described].into_iter().chain(files) {
        hasher.bytes(digest.as_bytes());
    }
    record.with_extension(format!("{:.16}.{EXTENSION}", hasher.finish()))
}

/// The version in a journal's first line, if this release does not know it.
pub(crate) fn newer_version(first_line: &[u8]) -> Option<u64> {
    let Versioned { version } = parse_line(first_line)?;
    (version > VERSION).then_some(version)
}

/// Each line is one inline table of TOML.
pub(crate) fn parse_line<T: DeserializeOwned>(line: &[u8]) -> Option<T> {
    let text = std::str::from_utf8(line).ok()?.trim_start_matches('\u{feff}').trim();
    T::deserialize(toml::de::ValueDeserializer::parse(text).ok()?).ok()
}
