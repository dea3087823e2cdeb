//! Operations on a whole cache: list, export and prune.

use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use hwid_core::TopologyHash;

use crate::records::dates;
use crate::records::record::names_device;
use crate::storage::journal::{self, Header};
use crate::storage::store::{self, DISPLACED, Store, TEMPORARY_SUFFIX};
use crate::upkeep::refutation;
use crate::{Bundle, CacheError, Record, TunerCache};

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
            && self.older_than.is_none_or(|limit| date.elapsed().is_ok_and(|age| age > limit))
    }
}

impl TunerCache {
    /// Every usable record, by topology hash and then key. A key has one for each
    /// [limit](Record::max_invocations) that it was tuned within. The bundle's are not among them.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn records(&self) -> Result<Vec<Record>, CacheError> {
        let records = self.own_records("")?;
        dates::warn_of_future_dates(records.iter());
        Ok(records)
    }

    /// Whether its folder has files, and none of them is a cache's. The path may then be a mistake.
    pub fn is_foreign_folder(&self) -> bool {
        let Some(Ok(entries)) = self.dir().map(fs::read_dir) else { return false };
        // A device's folder and its lock both start with its topology hash.
        let is_ours = |entry: fs::DirEntry| {
            let name = entry.file_name().to_string_lossy().into_owned();
            name.split('-').next().is_some_and(|hash| hash.parse::<TopologyHash>().is_ok())
        };
        let mut entries = entries.flatten().peekable();
        entries.peek().is_some() && !entries.any(is_ours)
    }

    /// [`Self::records`] as a bundle.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn export(&self) -> Result<Bundle, CacheError> {
        Ok(self.records()?.into_iter().collect())
    }

    /// Removes the records that `prune` selects with their journals, and returns the records. It
    /// also clears away what killed writers left, and the journals of unfinished searches that
    /// `prune` selects. Damaged records, and files of a newer version, stay.
    ///
    /// # Errors
    ///
    /// If a folder cannot be listed or a record cannot be removed.
    pub fn prune(&self, prune: &Prune) -> Result<Vec<Record>, CacheError> {
        let mut selected = self.own_records("")?;
        selected.retain(|record| prune.selects(record));
        if prune.is_dry_run {
            return Ok(selected);
        }
        let remove = |records: &mut Vec<Record>| records.retain(|record| !prune.selects(record));
        for record in &selected {
            let topology = record.target.topology_hash;
            self.change_in_memory(record, remove);
            let Some(store) = &self.store else { continue };
            // It may have been measured again since it was listed, or never have been saved.
            let path = store.path(topology, &record.key);
            if store.read(topology, &record.key).is_some()
                && store.update(topology, &record.key, remove)?
                && !path.exists()
            {
                remove_journal(&path.with_extension(journal::EXTENSION), topology, &Prune::all())?;
            }
        }
        if let Some(store) = &self.store {
            sweep(store, prune)?;
        }
        self.refresh();
        Ok(selected)
    }
}

fn sweep(store: &Store, prune: &Prune) -> Result<(), CacheError> {
    let age = |path: &Path| fs::metadata(path).ok()?.modified().ok()?.elapsed().ok();
    for topology in store.topologies()? {
        let folder = store.folder(topology);
        for name in store::names(&folder)? {
            let is_scratch = name.ends_with(TEMPORARY_SUFFIX) || name.ends_with(".lock");
            let key =
                name.strip_suffix(DISPLACED).and_then(|key| key.strip_suffix('.')?.parse().ok());
            if let Some(key) = key {
                match store.update(topology, &key, |all| all.retain(|each| !prune.selects(each))) {
                    Ok(_) | Err(CacheError::NewerVersion(_)) => {}
                    Err(error) => return Err(error),
                }
            }
            let path = folder.join(name);
            if is_scratch && age(&path) > Some(ABANDONED_AFTER) {
                let _ = fs::remove_file(&path);
            }
            // Such a mark stays right however old it is, so only emptying the cache removes it.
            if path.extension() == Some(refutation::EXTENSION.as_ref()) && *prune == Prune::all() {
                fs::remove_file(&path).map_err(CacheError::at(&path))?;
            }
            let is_journal = path.extension() == Some(journal::EXTENSION.as_ref());
            if is_journal && !path.with_extension("toml").exists() {
                remove_journal(&path, topology, prune)?;
            }
        }
    }
    Ok(())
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
    let device = journal::parse_line::<Header>(&first_line).map(|header| header.device);
    let written = file.metadata().and_then(|data| data.modified()).map_err(CacheError::at(path))?;
    if prune.selects_work(&device.unwrap_or_default(), topology, written) {
        fs::remove_file(path).map_err(CacheError::at(path))?;
    }
    Ok(())
}
