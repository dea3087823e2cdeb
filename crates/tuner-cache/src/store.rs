//! The folder of record files: `<topology hash>/<key>.toml`.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use hwid_core::TopologyHash;

use crate::error::shown;
use crate::format::{self, Flat};
use crate::{CacheError, Record, TunerProgramKey, Turn};

const MAX_RECORD_BYTES: usize = 64 << 10;
/// A writer holds a key's lock for one write. One that holds it longer is stopped or stuck.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
pub(crate) const TEMPORARY_SUFFIX: &str = ".tmp";

#[derive(Debug)]
pub(crate) struct Store {
    pub dir: PathBuf,
    warned: Mutex<HashSet<PathBuf>>,
}

impl Store {
    pub(crate) fn new(dir: PathBuf) -> Self {
        Self { dir, warned: Mutex::default() }
    }

    pub(crate) fn folder(&self, topology: TopologyHash) -> PathBuf {
        self.dir.join(topology.to_string())
    }

    pub(crate) fn path(&self, topology: TopologyHash, key: &TunerProgramKey) -> PathBuf {
        self.folder(topology).join(format!("{key}.toml"))
    }

    /// `Ok(None)` if there is no such file.
    pub(crate) fn try_read(
        &self,
        topology: TopologyHash,
        key: &TunerProgramKey,
    ) -> Result<Option<Record>, CacheError> {
        let path = self.path(topology, key);
        // On NFS, a file that is replaced while it is read gives a stale handle.
        let is_stale = |result: &io::Result<_>| matches!(result, Err(e) if e.kind() == ErrorKind::StaleNetworkFileHandle);
        let attempt = (0..3).map(|_| read_start(&path)).find(|result| !is_stale(result));
        let bytes = match attempt.unwrap_or_else(|| read_start(&path)) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            result => result.map_err(CacheError::at(&path))?,
        };
        // A newer format may be larger, or not text, and must not be taken for damage.
        format::check_version(&String::from_utf8_lossy(&bytes), key.version())?;
        let text = hwid_core::text::read(&bytes[..], MAX_RECORD_BYTES as u64);
        let text = text.map_err(|error| CacheError::Malformed(error.to_string()))?;
        let record = Record::try_from(format::parse::<Flat>(&text, key.version())?)?;
        if record.key != *key || record.target.topology_hash != topology {
            return Err(CacheError::Malformed("it belongs to another key or device".into()));
        }
        Ok(Some(record))
    }

    /// Takes an unusable file for a miss, with one warning.
    pub(crate) fn read(&self, topology: TopologyHash, key: &TunerProgramKey) -> Option<Record> {
        self.try_read(topology, key).unwrap_or_else(|error| {
            let path = self.path(topology, key);
            if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(path.clone()) {
                match error {
                    CacheError::Io { cause, .. } => {
                        log::warn!("ignoring the record {}: {cause}", shown(&path))
                    }
                    _ => log::warn!("ignoring the record {}: {error}", shown(&path)),
                }
            }
            None
        })
    }

    /// Keeps other writers of this one key out, so that what was read is what gets replaced.
    fn lock(&self, topology: TopologyHash, key: &TunerProgramKey) -> Turn {
        Turn::take(&self.path(topology, key).with_extension("lock"), LOCK_PATIENCE)
    }

    /// Writes `record` unless there is one that `replaces` wants kept, and says whether it did.
    pub(crate) fn write(
        &self,
        record: &Record,
        replaces: impl FnOnce(&Record) -> bool,
    ) -> Result<bool, CacheError> {
        let text = format::header(record.key.version()) + &format::body(record)?;
        if text.len() > MAX_RECORD_BYTES {
            return Err(CacheError::Malformed(format!(
                "a record is limited to {MAX_RECORD_BYTES} bytes"
            )));
        }
        let topology = record.target.topology_hash;
        let folder = self.folder(topology);
        if !folder.is_dir() {
            fs::create_dir_all(&folder).map_err(CacheError::at(&folder))?;
            sync_folder(&self.dir);
        }
        let _turn = self.lock(topology, &record.key);
        match self.try_read(topology, &record.key) {
            Ok(Some(old)) if !replaces(&old) => return Ok(false),
            Ok(_) | Err(CacheError::Malformed(_)) => {}
            Err(error) => return Err(error),
        }
        let path = self.path(topology, &record.key);
        replace(&folder, &path, &text).map_err(CacheError::at(&path))?;
        Ok(true)
    }

    /// Removes the record of `key` if there is one that `is_unwanted`, and says whether it did.
    pub(crate) fn remove_if(
        &self,
        topology: TopologyHash,
        key: &TunerProgramKey,
        is_unwanted: impl FnOnce(&Record) -> bool,
    ) -> Result<bool, CacheError> {
        let _turn = self.lock(topology, key);
        if !self.read(topology, key).is_some_and(|current| is_unwanted(&current)) {
            return Ok(false);
        }
        let path = self.path(topology, key);
        fs::remove_file(&path).map_err(CacheError::at(&path))?;
        Ok(true)
    }

    pub(crate) fn topologies(&self) -> Result<Vec<TopologyHash>, CacheError> {
        Ok(names(&self.dir)?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// The keys that start with `prefix`, from file names alone.
    pub(crate) fn keys(
        &self,
        topology: TopologyHash,
        prefix: &str,
    ) -> Result<Vec<TunerProgramKey>, CacheError> {
        let names = names(&self.folder(topology))?;
        let wanted = names.iter().filter(|name| name.starts_with(prefix));
        Ok(wanted.filter_map(|name| name.strip_suffix(".toml")?.parse().ok()).collect())
    }

    /// The usable records of every device whose keys start with `prefix`.
    pub(crate) fn records(&self, prefix: &str) -> Result<Vec<Record>, CacheError> {
        let mut records = Vec::new();
        for topology in self.topologies()? {
            records.extend(
                self.keys(topology, prefix)?.iter().filter_map(|key| self.read(topology, key)),
            );
        }
        Ok(records)
    }
}

/// As much of a file as a record may be, and one byte more.
fn read_start(path: &Path) -> io::Result<Vec<u8>> {
    // Opening a pipe would block.
    if !fs::metadata(path)?.is_file() {
        return Err(io::Error::other("not a regular file"));
    }
    let mut bytes = Vec::with_capacity(4096);
    File::open(path)?.take(MAX_RECORD_BYTES as u64 + 1).read_to_end(&mut bytes)?;
    Ok(bytes)
}

fn replace(folder: &Path, path: &Path, text: &str) -> io::Result<()> {
    // A random name, created exclusively, cannot collide across hosts. Opening it ourselves keeps
    // the umask's permissions, so that other users of a shared cache can read the record.
    let mut builder = tempfile::Builder::new();
    let mut file = builder
        .prefix(".")
        .rand_bytes(20)
        .suffix(TEMPORARY_SUFFIX)
        .make_in(folder, |p| File::create_new(p))?;
    file.write_all(text.as_bytes())?;
    file.as_file().sync_all()?;
    file.persist(path)?;
    Ok(())
}

/// Makes renames survive a power cut. Windows and some file systems cannot, and the record is
/// there.
pub(crate) fn sync_folder(folder: &Path) {
    let _ = File::open(folder).and_then(|folder| folder.sync_all());
}

/// The sorted names in a folder, which need not exist.
pub(crate) fn names(folder: &Path) -> Result<Vec<String>, CacheError> {
    let entries = match fs::read_dir(folder) {
        Err(error) if error.kind() == ErrorKind::NotFound => return Ok(Vec::new()),
        result => result.map_err(CacheError::at(folder))?,
    };
    let names = entries.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned()));
    let mut names = names.collect::<io::Result<Vec<_>>>().map_err(CacheError::at(folder))?;
    names.sort_unstable();
    Ok(names)
}
