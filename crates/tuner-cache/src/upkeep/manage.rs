//! Operations on a whole cache: list and prune.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use hwid_core::TopologyHash;

use crate::cache::locked;
use crate::records::record::names_device;
use crate::records::{dates, slot};
use crate::storage::journal::{self, JournalHeader};
use crate::storage::store::{self, RecordStore, TEMPORARY_SUFFIX};
use crate::upkeep::refutation;
use crate::{CacheError, Record, TunerCache, TunerProgramKey};

/// No write takes this long, so an older temporary file was left by a killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// Which records [`TunerCache::prune`] removes: those that meet every condition that is set.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Prune {
    older_than: Option<Duration>,
    device: Option<String>,
    is_dry_run: bool,
}

impl Prune {
    /// Every record.
    pub fn all() -> Self {
        Self { older_than: None, device: None, is_dry_run: false }
    }

    /// Only records measured longer ago than `age`.
    #[must_use]
    pub fn older_than(self, age: Duration) -> Self {
        Self { older_than: Some(age), ..self }
    }

    /// Only records whose device's name contains `text` in any case, or whose topology hash starts
    /// with it, if it is at least eight digits.
    #[must_use]
    pub fn device(self, text: &str) -> Self {
        Self { device: Some(text.into()), ..self }
    }

    /// Whether to only report what would be removed.
    #[must_use]
    pub fn dry_run(self, is_dry_run: bool) -> Self {
        Self { is_dry_run, ..self }
    }

    fn selects(&self, record: &Record) -> bool {
        self.selects_work(&record.target.name, record.target.topology_hash, record.measured_at)
    }

    fn selects_work(&self, device: &str, topology: TopologyHash, date: SystemTime) -> bool {
        self.device.as_ref().is_none_or(|text| names_device(text, device, topology))
            && self.older_than.is_none_or(|limit| dates::age_of(date) > Some(limit))
    }
}

impl TunerCache {
    /// The best record of each slot, by topology hash and then key. Some may be
    /// [refuted](Record::refuted). The bundle's are not among them.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn records(&self) -> Result<Vec<Record>, CacheError> {
        let records = self.best_records("")?;
        dates::warn_of_future_dates(records.iter());
        Ok(records)
    }

    /// [`Self::records`] whose keys start with `prefix`.
    pub(crate) fn best_records(&self, prefix: &str) -> Result<Vec<Record>, CacheError> {
        let mut records = Vec::new();
        for lineup in self.own_records(prefix)? {
            let mut best = Vec::new();
            lineup.into_iter().for_each(|record| slot::keep_best(&mut best, record));
            records.append(&mut best);
        }
        Ok(records)
    }

    /// Whether its folder has files, and none of them is a cache's. The path may then be a mistake.
    pub fn is_foreign_folder(&self) -> bool {
        let Some(Ok(entries)) = self.dir().map(fs::read_dir) else { return false };
        // A device's folder and a card's lock both start with a hash.
        let is_ours = |entry: fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.split('-').next().is_some_and(|hash| hash.parse::<TopologyHash>().is_ok())
        };
        let mut entries = entries.flatten().peekable();
        entries.peek().is_some() && !entries.any(is_ours)
    }

    /// Removes the records that `prune` selects with their journals, and returns the records. It
    /// also clears away what killed writers left, and the journals of unfinished searches that
    /// `prune` selects. Damaged records, and files of a newer version, stay.
    ///
    /// # Errors
    ///
    /// If a folder cannot be listed or a record cannot be removed.
    pub fn prune(&self, prune: &Prune) -> Result<Vec<Record>, CacheError> {
        let mut selected: Vec<_> = self.own_records("")?.into_iter().flatten().collect();
        selected.retain(|record| prune.selects(record));
        if prune.is_dry_run {
            return Ok(selected);
        }
        for records in locked(&self.unsaved).records.values_mut() {
            records.retain(|record| !prune.selects(record));
        }
        if let Some(store) = &self.store {
            selected.iter().try_for_each(|record| remove(store, record, prune))?;
            sweep(store, prune)?;
        }
        self.refresh();
        Ok(selected)
    }
}

/// Removes what `prune` selects under the key of `record`, which may have been measured again since
/// it was listed, or never have been saved. Its journal goes too, unless another record has it.
fn remove(store: &RecordStore, record: &Record, prune: &Prune) -> Result<(), CacheError> {
    let (topology, key) = (record.target.topology_hash, &record.key);
    if !store.folder(topology).is_dir() {
        return Ok(());
    }
    let mut is_journal_shared = false;
    let updated = store.update(topology, key, |records| {
        records.retain(|each| !prune.selects(each));
        is_journal_shared = records.iter().any(|each| each.inputs == record.inputs);
    });
    match updated {
        Ok(()) if !is_journal_shared => {
            let journal = journal::path(&store.path(topology, key), record.inputs);
            remove_journal(&journal, topology, &Prune::all())
        }
        Ok(()) | Err(CacheError::NewerVersion(_)) => Ok(()),
        Err(error) => Err(error),
    }
}

fn sweep(store: &RecordStore, prune: &Prune) -> Result<(), CacheError> {
    let age = |path: &Path| fs::metadata(path).ok()?.modified().ok()?.elapsed().ok();
    for topology in store.topologies()? {
        let folder = store.folder(topology);
        for name in store::names(&folder)? {
            let is_scratch = name.ends_with(TEMPORARY_SUFFIX) || name.ends_with(".lock");
            let key = name.split('.').next().and_then(|key| key.parse().ok());
            let path = folder.join(name);
            if is_scratch && age(&path) > Some(ABANDONED_AFTER) {
                let _ = fs::remove_file(&path);
            }
            // A mark covers copies of its record elsewhere, so only emptying the cache removes it.
            if path.extension() == Some(refutation::EXTENSION.as_ref()) && *prune == Prune::all() {
                fs::remove_file(&path).map_err(CacheError::at(&path))?;
            }
            let is_journal = path.extension() == Some(journal::EXTENSION.as_ref());
            if is_journal && !key.is_some_and(|key| has_record(store, topology, &key, &path)) {
                remove_journal(&path, topology, prune)?;
            }
        }
    }
    Ok(())
}

/// Whether the journal at `path` belongs to a record, or may belong to one that cannot be read.
fn has_record(
    store: &RecordStore,
    topology: TopologyHash,
    key: &TunerProgramKey,
    path: &Path,
) -> bool {
    let (file, records) = (store.path(topology, key), store.read_all(topology, key));
    let is_unreadable = records.is_empty() && file.exists();
    is_unreadable || records.iter().any(|record| journal::path(&file, record.inputs) == path)
}

/// Removes the journal at `path`, if there is one that `prune` selects and no search is writing.
fn remove_journal(path: &Path, topology: TopologyHash, prune: &Prune) -> Result<(), CacheError> {
    const LONGEST_HEADER: u64 = 64 << 10;
    if !path.is_file() {
        return Ok(());
    }
    let file = File::open(path).map_err(CacheError::at(path))?;
    if let Err(TryLockError::WouldBlock) = file.try_lock() {
        return Ok(());
    }
    let mut first_line = Vec::new();
    let mut reader = BufReader::new((&file).take(LONGEST_HEADER));
    reader.read_until(b'\n', &mut first_line).map_err(CacheError::at(path))?;
    if journal::newer_version(&first_line).is_some() {
        return Ok(());
    }
    let device = journal::parse_line::<JournalHeader>(&first_line).map(|header| header.device);
    let written = file.metadata().and_then(|data| data.modified()).map_err(CacheError::at(path))?;
    if prune.selects_work(&device.unwrap_or_default(), topology, written) {
        fs::remove_file(path).map_err(CacheError::at(path))?;
    }
    Ok(())
}
