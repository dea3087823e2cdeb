//! Files the records of a bundle in a cache.

use std::borrow::Cow;
use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

use crate::cache::locked;
use crate::records::{dates, slot};
use crate::storage::format;
use crate::storage::store::RecordStore;
use crate::storage::sync::{FileSystem, sync_folder};
use crate::{Bundle, CacheError, Record, TunerCache};

/// A file system commits the syncs that wait together at the cost of one.
const WRITERS: usize = 32;
/// The files that are written before their file system is synced, and that a killed import may leave
/// behind. That sync waits for other programs' writes too, so a smaller import syncs each file.
const BATCH: usize = 1000;

/// What [`TunerCache::import`] did, in records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Imported {
    /// New, or better than the record that was here.
    pub written: usize,
    /// Left out for an equal or better record, or for a file of a newer version.
    pub kept: usize,
    /// Left out because a check here has refuted them.
    pub refuted: usize,
}

impl TunerCache {
    /// Files each of the bundle's records under the device that it was measured on. Once this
    /// returns `Ok`, they survive a crash.
    ///
    /// Of two in one slot, verified beats unverified, settled beats provisional, one
    /// that was measured here beats an import, and then newer beats older. So importing twice
    /// changes nothing, and the order of imports does not matter.
    ///
    /// # Errors
    ///
    /// If a record is too large to store, and then nothing is written. Or if the disk refuses one;
    /// others may then have been written, and importing again is safe.
    pub fn import(&self, bundle: &Bundle) -> Result<Imported, CacheError> {
        self.check_has_cache_dir()?;
        dates::warn_of_future_dates(bundle.records());
        let lineups: Vec<_> = bundle.lineups().collect();
        let refuted = sum_in_parallel(&lineups, |lineup| {
            lineup.iter().try_for_each(|record| format::file(record).map(drop))?;
            Ok(lineup.iter().filter(|record| self.is_refuted(record)).count())
        })?;
        let mut unrefuted = Cow::Borrowed(bundle);
        if refuted > 0 {
            unrefuted.to_mut().retain(|record| !self.is_refuted(record));
        }

        let written = match &self.store {
            Some(store) => self.write(store, &unrefuted),
            None => Ok(unrefuted.lineups().map(|lineup| self.import_into_memory(lineup)).sum()),
        };
        self.refresh();
        let wanted = unrefuted.records().len();
        written.map(|written| Imported { written, kept: wanted - written, refuted })
    }

    fn import_into_memory(&self, lineup: &[Arc<Record>]) -> usize {
        let place = (lineup[0].target.topology_hash, lineup[0].key.clone());
        let before = locked(&self.unsaved).records.get(&place).cloned().unwrap_or_default();
        // Looking for marks takes the same lock, so it is done first.
        let refuted: Vec<_> = before.into_iter().filter(|old| self.is_refuted(old)).collect();
        let mut unsaved = locked(&self.unsaved);
        add_all(unsaved.records.entry(place).or_default(), lineup, |old| refuted.contains(old))
    }

    fn write(&self, store: &RecordStore, bundle: &Bundle) -> Result<usize, CacheError> {
        let lineups: Vec<_> = bundle.lineups().collect();
        let topologies = lineups.iter().map(|lineup| lineup[0].target.topology_hash);
        let topologies = Vec::from_iter(topologies.collect::<BTreeSet<_>>());
        sum_in_parallel(&topologies, |&topology| store.make_folder(topology).map(|_| 1))?;
        let written = match FileSystem::of(&store.dir).filter(|_| lineups.len() >= BATCH) {
            Some(file_system) => {
                let write = |batch| self.write_batch(store, batch, Some(&file_system));
                lineups.chunks(BATCH).map(write).sum()
            }
            None => sum_in_parallel(&lineups, |&lineup| self.write_batch(store, &[lineup], None)),
        }?;
        sum_in_parallel(&topologies, |&topology| {
            sync_folder(&store.folder(topology));
            Ok(1)
        })?;
        Ok(written)
    }

    /// Stores `lineups`, and counts the records that were taken. No file gets its name until it is
    /// synced, with the whole `file_system` or else by itself.
    fn write_batch(
        &self,
        store: &RecordStore,
        lineups: &[&[Arc<Record>]],
        file_system: Option<&FileSystem>,
    ) -> Result<usize, CacheError> {
        let (mut drafts, mut to_merge) = (Vec::new(), Vec::new());
        for &lineup in lineups {
            if let [only] = lineup
                && let Some(draft) = store.draft_first(only)?
            {
                if file_system.is_none() {
                    draft.as_file().sync_all().map_err(CacheError::at(draft.path()))?;
                }
                drafts.push((lineup, draft.into_temp_path()));
            } else {
                to_merge.push(lineup);
            }
        }
        if let Some(file_system) = file_system.filter(|_| !drafts.is_empty()) {
            file_system.sync().map_err(CacheError::at(&store.dir))?;
        }

        let mut created = 0;
        for (lineup, draft) in drafts {
            let path = store.path(lineup[0].target.topology_hash, &lineup[0].key);
            match draft.persist_noclobber(path) {
                Ok(()) => created += 1,
                // Another writer has taken the key meanwhile.
                Err(_) => to_merge.push(lineup),
            }
        }
        Ok(created + sum_in_parallel(&to_merge, |lineup| self.merge(store, lineup))?)
    }

    /// Adds `lineup` to whatever is under its key, and counts the records that were taken.
    fn merge(&self, store: &RecordStore, lineup: &[Arc<Record>]) -> Result<usize, CacheError> {
        let mut written = 0;
        let add = |records: &mut _| written = add_all(records, lineup, |old| self.is_refuted(old));
        match store.update(lineup[0].target.topology_hash, &lineup[0].key, add) {
            Ok(()) => Ok(written),
            Err(CacheError::NewerVersion(_)) => Ok(0),
            Err(error) => Err(error),
        }
    }
}

/// Adds a bundle's `lineup` to the cache's `records` of that key, and counts those that it takes.
fn add_all(
    records: &mut Vec<Record>,
    lineup: &[Arc<Record>],
    is_refuted: impl Fn(&Record) -> bool,
) -> usize {
    lineup.iter().filter(|new| slot::import(records, new, &is_refuted)).count()
}

/// Does `work` on each item in several threads, and adds up what it gives. It stops at the first
/// error.
fn sum_in_parallel<T: Sync>(
    items: &[T],
    work: impl Fn(&T) -> Result<usize, CacheError> + Sync,
) -> Result<usize, CacheError> {
    let queue = Mutex::new(items.iter());
    let left = || locked(&queue);
    let drain = || {
        let mut count = 0;
        loop {
            let Some(item) = left().next() else { return Ok(count) };
            match work(item) {
                Ok(done) => count += done,
                Err(error) => {
                    // Emptying the queue stops the other threads too.
                    *left() = [].iter();
                    return Err(error);
                }
            }
        }
    };
    std::thread::scope(|scope| {
        // This thread works too, so it does no harm if others cannot be started.
        let start = |_| std::thread::Builder::new().spawn_scoped(scope, drain).ok();
        let helpers: Vec<_> = (1..WRITERS.min(items.len() / 4)).filter_map(start).collect();
        let mut count = drain()?;
        for helper in helpers {
            count += helper.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic))?;
        }
        Ok(count)
    })
}
