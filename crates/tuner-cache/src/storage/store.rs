//! The folder of record files. The latest record of a key is `<topology hash>/<key>.toml`, and any
//! others are beside it in `<key>.displaced`.
//!
//! A writer creates a randomly named file exclusively, syncs it and renames it, so readers take no lock.
//! Writers of one key take a lock, and go on without it where locks do not work. Pruning clears the
//! temporary files of killed writers after an hour.

use std::collections::{BTreeSet, HashSet};
use std::fs::{self, File};
use std::io::{self, ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use hwid_core::TopologyHash;
use tempfile::NamedTempFile;

use crate::error::shown;
use crate::internal::Turn;
use crate::storage::format::{self, MAX_RECORD_BYTES};
use crate::storage::sharing::share;
use crate::storage::stream;
use crate::storage::sync::sync_folder;
use crate::upkeep::refutation;
use crate::{Bundle, CacheError, Record, TunerProgramKey};

const DISPLACED: &str = "displaced";
/// A writer holds a key's lock for one write. One that holds it longer is stopped or stuck.
const LOCK_PATIENCE: Duration = Duration::from_secs(2);
pub(crate) const TEMPORARY_SUFFIX: &str = ".tmp";

#[derive(Debug)]
pub(crate) struct RecordStore {
    pub dir: PathBuf,
    warned: Mutex<HashSet<PathBuf>>,
}

impl RecordStore {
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
        let bytes = match read_start_with_retries(&path) {
            Err(error)
                if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) =>
            {
                return Ok(None);
            }
            result => result.map_err(CacheError::at(&path))?,
        };
        // A newer format may be larger, or not text, and must not be taken for damage.
        format::check_version(&String::from_utf8_lossy(&bytes))?;
        let text = hwid_core::text::read(&bytes[..], MAX_RECORD_BYTES as u64);
        let text = text.map_err(|error| CacheError::Malformed(error.to_string()))?;
        let record = Record::try_from(format::parse(&text)?)?;
        if record.key != *key || record.target.topology_hash != topology {
            return Err(CacheError::Malformed("it belongs to another key or device".into()));
        }
        Ok(Some(record))
    }

    /// Takes an unusable file for a miss, with one warning.
    pub(crate) fn read(&self, topology: TopologyHash, key: &TunerProgramKey) -> Option<Record> {
        match self.try_read(topology, key) {
            Ok(record) => record,
            Err(error) => {
                self.warn_once(&self.path(topology, key), &error);
                None
            }
        }
    }

    /// Every usable record of `key`, from the latest.
    pub(crate) fn read_all(&self, topology: TopologyHash, key: &TunerProgramKey) -> Vec<Record> {
        let displaced = self.read_displaced(topology, key);
        self.read(topology, key).into_iter().chain(displaced).collect()
    }

    /// Those behind the latest. An unusable file has none, and gets one warning.
    pub(crate) fn read_displaced(
        &self,
        topology: TopologyHash,
        key: &TunerProgramKey,
    ) -> Vec<Record> {
        self.try_read_displaced(topology, key).unwrap_or_else(|error| {
            self.warn_once(&self.path(topology, key).with_extension(DISPLACED), &error);
            Vec::new()
        })
    }

    fn try_read_displaced(
        &self,
        topology: TopologyHash,
        key: &TunerProgramKey,
    ) -> Result<Vec<Record>, CacheError> {
        let path = self.path(topology, key).with_extension(DISPLACED);
        let mut records = Vec::new();
        // Opening a pipe would block.
        if path.is_file() {
            let file = File::open(&path).map_err(CacheError::at(&path))?;
            stream::read_records(file.take(Bundle::MAX_BYTES), |record| records.push(record))?;
        }
        records.retain(|record| record.key == *key && record.target.topology_hash == topology);
        Ok(records)
    }

    /// Moves a damaged file of displaced records out of the way. It may be all that is left of other
    /// specs' tunings, and most of it can be mended by hand.
    fn set_aside(&self, path: &Path, cause: &CacheError) -> Result<(), CacheError> {
        let mut names = (1..).map(|number| path.with_extension(format!("damaged-{number}")));
        let aside = names.find(|name| !name.exists()).unwrap_or_default();
        fs::rename(path, &aside).map_err(CacheError::at(path))?;
        log::warn!("the damaged records of {} are now in {}: {cause}", shown(path), shown(&aside));
        Ok(())
    }

    fn warn_once(&self, path: &Path, error: &CacheError) {
        if self.warned.lock().unwrap_or_else(PoisonError::into_inner).insert(path.into()) {
            match error {
                CacheError::Io { cause, .. } => {
                    log::warn!("ignoring the record {}: {cause}", shown(path))
                }
                _ => log::warn!("ignoring the record {}: {error}", shown(path)),
            }
        }
    }

    /// Keeps other writers of this one key out, so that what was read is what gets replaced.
    fn lock(&self, topology: TopologyHash, key: &TunerProgramKey) -> Turn {
        Turn::take(&self.path(topology, key).with_extension("lock"), LOCK_PATIENCE)
    }

    pub(crate) fn make_folder(&self, topology: TopologyHash) -> Result<PathBuf, CacheError> {
        let folder = self.folder(topology);
        let is_new = !folder.is_dir();
        if is_new {
            fs::create_dir_all(&folder).map_err(CacheError::at(&folder))?;
        }
        share(&folder);
        if is_new {
            sync_folder(&self.dir);
        }
        Ok(folder)
    }

    /// The file of `record` under a temporary name, not yet synced. `None` if anything is under its
    /// key. A first record needs no lock, which makes this quicker than [`Self::update`].
    pub(crate) fn draft_first(&self, record: &Record) -> Result<Option<NamedTempFile>, CacheError> {
        let path = self.path(record.target.topology_hash, &record.key);
        if path.exists() || path.with_extension(DISPLACED).exists() {
            return Ok(None);
        }
        write_beside(&path, &format::file(record)?).map(Some).map_err(CacheError::at(&path))
    }

    /// Lets `change` edit the records of `key`. To add one, the device's folder must have been made.
    ///
    /// An import may create the key's first file meanwhile, and `change` is then called again with that.
    pub(crate) fn update(
        &self,
        topology: TopologyHash,
        key: &TunerProgramKey,
        mut change: impl FnMut(&mut Vec<Record>),
    ) -> Result<(), CacheError> {
        let _turn = self.lock(topology, key);
        while !self.try_update(topology, key, &mut change)? {}
        Ok(())
    }

    /// `false` if nothing was written, because another has created the key's first file.
    fn try_update(
        &self,
        topology: TopologyHash,
        key: &TunerProgramKey,
        change: &mut impl FnMut(&mut Vec<Record>),
    ) -> Result<bool, CacheError> {
        let path = self.path(topology, key);
        let is_new = path.symlink_metadata().is_err();
        let first = match self.try_read(topology, key) {
            Err(CacheError::Malformed(_)) => None,
            result => result?,
        };
        let displaced = match self.try_read_displaced(topology, key) {
            Err(error @ CacheError::Malformed(_)) => {
                self.set_aside(&path.with_extension(DISPLACED), &error)?;
                Vec::new()
            }
            result => result?,
        };
        let mut after: Vec<_> = first.iter().chain(&displaced).cloned().collect();
        change(&mut after);

        let new_first = after.first().filter(|&new| Some(new) != first.as_ref());
        let text = new_first.map(format::file).transpose()?;
        let is_created = is_new && first.is_none() && displaced.is_empty();
        if let Some(text) = text.as_deref().filter(|_| is_created)
            && !create(&path, text)?
        {
            return Ok(false);
        }
        // The displaced go first, so that a crash between the two files loses no record.
        let rest = after.get(1..).unwrap_or_default();
        if rest != displaced {
            let text = format::file_of_many(rest.iter(), Record::clone)?;
            write_or_remove(&path.with_extension(DISPLACED), (!rest.is_empty()).then_some(&text))?;
        }
        if after.first() != first.as_ref() && !is_created {
            write_or_remove(&path, text.as_deref())?;
        }
        Ok(true)
    }

    pub(crate) fn topologies(&self) -> Result<Vec<TopologyHash>, CacheError> {
        Ok(names(&self.dir)?.iter().filter_map(|name| name.parse().ok()).collect())
    }

    /// The keys of one device that have records, and start with `prefix`.
    pub(crate) fn keys(&self, topology: TopologyHash, prefix: &str) -> Result<Keys, CacheError> {
        let mut keys = Keys::default();
        for name in names(&self.folder(topology))?.iter().filter(|name| name.starts_with(prefix)) {
            let Some((key, extension)) = name.split_once('.') else { continue };
            let Ok(key) = key.parse() else { continue };
            if extension == "toml" || extension == DISPLACED {
                keys.all.insert(key);
            } else if extension.ends_with(refutation::EXTENSION) {
                keys.marked.insert(key);
            }
        }
        Ok(keys)
    }
}

#[derive(Default)]
pub(crate) struct Keys {
    pub all: BTreeSet<TunerProgramKey>,
    /// Those of which some record has been refuted.
    pub marked: BTreeSet<TunerProgramKey>,
}

/// Gives a file this text, or removes it.
pub(crate) fn write_or_remove(path: &Path, text: Option<&str>) -> Result<(), CacheError> {
    let done = match text {
        Some(text) => write_beside(path, text).and_then(|file| {
            file.as_file().sync_all()?;
            file.persist(path)?;
            Ok(())
        }),
        None => match fs::remove_file(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(()),
            result => result,
        },
    };
    done.map_err(CacheError::at(path))
}

/// Makes a file with this text. It returns `false` if one is there already.
fn create(path: &Path, text: &str) -> Result<bool, CacheError> {
    let created = write_beside(path, text).and_then(|file| {
        file.as_file().sync_all()?;
        match file.persist_noclobber(path) {
            Ok(_) => Ok(true),
            Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            // Where a file system cannot do that, an import takes the lock too.
            Err(refusal) => Ok(refusal.file.persist(path).map(|_| true)?),
        }
    });
    created.map_err(CacheError::at(path))
}

/// On NFS, a file that is replaced while it is read gives a stale handle, and a new read works.
fn read_start_with_retries(path: &Path) -> io::Result<Vec<u8>> {
    for _ in 0..3 {
        match read_start(path) {
            Err(error) if error.kind() == ErrorKind::StaleNetworkFileHandle => {}
            result => return result,
        }
    }
    read_start(path)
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

/// A temporary file in the folder of `path`, with this text.
fn write_beside(path: &Path, text: &str) -> io::Result<NamedTempFile> {
    let folder = path.parent().unwrap_or(Path::new("."));
    // A random name, created exclusively, cannot collide across hosts. Opening it ourselves keeps
    // the umask's permissions, so that other users of a shared cache can read the record.
    let mut builder = tempfile::Builder::new();
    let mut file = builder
        .prefix(".")
        .rand_bytes(20)
        .suffix(TEMPORARY_SUFFIX)
        .make_in(folder, |p| File::create_new(p))?;
    share(file.path());
    file.write_all(text.as_bytes())?;
    Ok(file)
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

#[cfg(test)]
mod tests {
    use hwid_core::{Api, FieldHasher, Target, TargetKind, WorkgroupLimits, WorkgroupSize};

    use super::*;
    use crate::{Program, Query, StaticProgramShape};

    #[test]
    fn a_first_file_that_is_imported_during_an_update_is_kept() {
        let topology = FieldHasher::new("").finish().into();
        let target = Target::new(Api::Other, "device", TargetKind::Discrete, topology);
        let (program, shape) = (Program::opaque("", "k"), StaticProgramShape::new([64, 1, 1]));
        let query = Query::new(&target, &program, shape, WorkgroupLimits::WEBGPU);
        let [imported, own] =
            [8, 16].map(|x| Record::new(&query, WorkgroupSize::new([x, 1, 1]).unwrap()));
        let dir = tempfile::tempdir().unwrap();
        let store = RecordStore::new(dir.path().into());
        store.make_folder(topology).unwrap();

        let add = |records: &mut Vec<Record>| {
            if let Some(draft) = store.draft_first(&imported).unwrap() {
                draft.persist_noclobber(store.path(topology, query.key())).unwrap();
            }
            records.push(own.clone());
        };
        store.update(topology, query.key(), add).unwrap();
        assert_eq!(store.read_all(topology, query.key()), [imported, own]);
    }
}
