//! Files the records of a bundle in a cache.

use std::collections::BTreeSet;
use std::sync::{Mutex, PoisonError};

use serde::{Deserialize, Serialize};

use crate::records::{dates, lineup};
use crate::storage::format;
use crate::storage::store::{self, Store};
use crate::{Bundle, CacheError, Record, TunerCache};

/// A file system commits the syncs that wait together at the cost of one.
const WRITERS: usize = 32;

/// What [`TunerCache::import`] did, in records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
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

impl TunerCache {
    /// Files each of the bundle's records under the device that it was measured on. Once this
    /// returns `Ok`, they survive a crash.
    ///
    /// A record measured into this cache always stays. Between imports, verified beats unverified,
    /// later rules beat earlier, settled beats provisional, and then newer beats older. So
    /// importing twice changes nothing, and the order of imports does not matter. Records that were
    /// tuned within different limits are all kept.
    ///
    /// # Errors
    ///
    /// If a record is too large to store, and then nothing is written. Or if the disk refuses one;
    /// others may then have been written, and importing again is safe.
    pub fn import(&self, bundle: &Bundle) -> Result<Imported, CacheError> {
        self.check_has_cache_dir()?;
        dates::warn_of_future_dates(bundle.records());
        let records: Vec<_> = bundle.records().collect();
        let refuted = count_in_parallel(&records, |record| {
            format::file(record)?;
            Ok(self.is_refuted(record))
        })?;
        let wanted: Vec<_> =
            records.into_iter().filter(|record| refuted == 0 || !self.is_refuted(record)).collect();

        let written = match &self.store {
            Some(store) => write(store, &wanted),
            None => Ok(wanted.iter().filter(|record| self.import_into_memory(record)).count()),
        };
        self.refresh();
        written.map(|written| Imported { written, kept: wanted.len() - written, refuted })
    }

    fn import_into_memory(&self, record: &Record) -> bool {
        self.change_in_memory(record, |records| lineup::import(records, record))
    }
}

fn write(store: &Store, records: &[&Record]) -> Result<usize, CacheError> {
    let topologies: BTreeSet<_> = records.iter().map(|each| each.target.topology_hash).collect();
    let topologies = Vec::from_iter(topologies);
    count_in_parallel(&topologies, |&topology| store.make_folder(topology).map(|_| true))?;
    let written = count_in_parallel(records, |record| {
        if store.create(record)? {
            return Ok(true);
        }
        let add = |records: &mut _| lineup::import(records, record);
        match store.update(record.target.topology_hash, &record.key, add) {
            Err(CacheError::NewerVersion(_)) => Ok(false),
            result => result,
        }
    })?;
    count_in_parallel(&topologies, |&topology| {
        store::sync_folder(&store.folder(topology));
        Ok(true)
    })?;
    Ok(written)
}

/// Does `work` on each item in several threads, and counts those for which it gives `true`. It
/// stops at the first error.
fn count_in_parallel<T: Sync>(
    items: &[T],
    work: impl Fn(&T) -> Result<bool, CacheError> + Sync,
) -> Result<usize, CacheError> {
    let queue = Mutex::new(items.iter());
    let left = || queue.lock().unwrap_or_else(PoisonError::into_inner);
    let drain = || {
        let mut count = 0;
        loop {
            let Some(item) = left().next() else { return Ok(count) };
            match work(item) {
                Ok(true) => count += 1,
                Ok(false) => {}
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
