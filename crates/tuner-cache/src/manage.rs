//! Operations on a whole cache: list, export, import and prune.

use std::collections::BTreeSet;
use std::fs::{self, File, TryLockError};
use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::time::{Duration, SystemTime};

use hwid_core::TopologyHash;
use serde::Serialize;

use crate::bundle::supersedes;
use crate::journal::{self, Header};
use crate::query::slot_id;
use crate::store::{self, Store, TEMPORARY_SUFFIX};
use crate::{Bundle, CacheError, Record, TunerCache, refutation};

/// No write takes this long, so an older temporary file was left by a killed process.
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// What [`TunerCache::import`] did, in records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Imported {
    /// New, or better than an earlier import.
    pub written: usize,
    /// Left out for a record measured here, an equal or better import, or a file of a newer
    /// version.
    pub kept: usize,
    /// Left out because a check here has [refuted](TunerCache::refute) them.
    pub refuted: usize,
}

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
        Self { device: Some(text.to_lowercase()), ..self }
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
        let is_device = |text: &String| {
            device.to_lowercase().contains(text)
                || (text.len() >= 8 && topology.to_string().starts_with(text))
        };
        self.device.as_ref().is_none_or(is_device)
            && self.older_than.is_none_or(|limit| date.elapsed().is_ok_and(|age| age > limit))
    }
}

impl TunerCache {
    /// Every usable record, by topology hash and then key. The bundle's are not among them.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn records(&self) -> Result<Vec<Record>, CacheError> {
        self.own_records("")
    }

    /// [`Self::records`] as a bundle.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn export(&self) -> Result<Bundle, CacheError> {
        Ok(self.records()?.into_iter().collect())
    }

    /// Files each of the bundle's records under the device that it was measured on.
    ///
    /// A record measured into this cache always stays. Between imports, verified beats unverified,
    /// later rules beat earlier, settled beats provisional, and then newer beats older. So
    /// importing twice changes nothing, and the order of imports does not matter.
    ///
    /// # Errors
    ///
    /// If a record cannot be written. Those before it stay, and importing again is safe.
    pub fn import(&self, bundle: &Bundle) -> Result<Imported, CacheError> {
        self.check_home()?;
        let refuted = bundle.records().filter(|record| self.is_refuted(record)).count();
        let mut written = 0;
        for record in bundle.records().filter(|record| !self.is_refuted(record)) {
            written += usize::from(match &self.store {
                Some(store) => match store.write(record, |old| supersedes(record, old)) {
                    Err(CacheError::NewerVersion(_)) => false,
                    result => result?,
                },
                None => self.import_into_memory(record),
            });
        }
        if let Some(store) = &self.store {
            let topologies: BTreeSet<_> =
                bundle.records().map(|record| record.target.topology_hash).collect();
            topologies.into_iter().for_each(|topology| store::sync_folder(&store.folder(topology)));
        }
        self.refresh();
        Ok(Imported { written, kept: bundle.records.len() - written - refuted, refuted })
    }

    fn import_into_memory(&self, record: &Record) -> bool {
        let id = slot_id(record.target.topology_hash, &record.key);
        let old = self.slots().get(&id).and_then(|slot| slot.own.clone());
        let is_better = old.is_none_or(|old| supersedes(record, &old));
        if is_better {
            self.remember(record.clone(), true);
        }
        is_better
    }

    /// Removes the records that `prune` selects with their journals, and returns the records. It
    /// also clears away what killed writers left, and the journals of unfinished searches that
    /// `prune` selects. Damaged records, and files of a newer version, stay.
    ///
    /// # Errors
    ///
    /// If a folder cannot be listed or a record cannot be removed.
    pub fn prune(&self, prune: &Prune) -> Result<Vec<Record>, CacheError> {
        let mut selected = self.records()?;
        selected.retain(|record| prune.selects(record));
        if prune.is_dry_run {
            return Ok(selected);
        }
        for record in &selected {
            let topology = record.target.topology_hash;
            // It may have been measured again since it was listed.
            if let Some(store) = &self.store
                && store.remove_if(topology, &record.key, |current| prune.selects(current))?
            {
                let path = store.path(topology, &record.key).with_extension(journal::EXTENSION);
                remove_journal(&path, topology, &Prune::all())?;
            }
            self.slots_mut().remove(&slot_id(topology, &record.key));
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
