//! Keeps a record that has been shown wrong from being answered or exported.
//!
//! The cache's own record can simply be removed. A copy in a bundle cannot, and would come back
//! with the next import, so an empty file named for the record's text stays behind.

use std::fs::File;
use std::path::PathBuf;
use std::sync::PoisonError;

use hwid_core::{Digest, FieldHasher};

use crate::records::lineup;
use crate::storage::format;
use crate::storage::store::{self, Store};
use crate::{CacheError, Query, Record, TunerCache};

pub(crate) const EXTENSION: &str = "refuted";

impl TunerCache {
    /// Takes `record` out of use, because its winner or its verification has been found wrong.
    ///
    /// It is removed from the cache, and copies of it in bundles are passed over by look-ups and by
    /// imports. A later record of the same kernel is not affected.
    ///
    /// # Errors
    ///
    /// If the folder cannot be written. This value still passes over the record.
    pub fn refute(&self, record: &Record) -> Result<(), CacheError> {
        let (topology, refuted) = (record.target.topology_hash, identity(record));
        self.refuted.lock().unwrap_or_else(PoisonError::into_inner).insert(refuted);
        let withdraw =
            |records: &mut _| lineup::withdraw(records, |each| identity(each) == refuted);
        self.change_in_memory(record, withdraw);

        let Some(store) = &self.store else { return Ok(()) };
        store.make_folder(topology)?;
        // Another process may have stored a new record meanwhile.
        match store.update(topology, &record.key, withdraw) {
            Ok(_) | Err(CacheError::NewerVersion(_)) => {}
            Err(error) => return Err(error),
        }
        let mark = mark(store, record, refuted);
        if mark.exists() {
            return Ok(());
        }
        File::create(&mark).map(drop).map_err(CacheError::at(&mark))
    }

    /// Whether a record from a bundle has been refuted here.
    pub(crate) fn is_refuted(&self, record: &Record) -> bool {
        let identity = identity(record);
        self.refuted.lock().unwrap_or_else(PoisonError::into_inner).contains(&identity)
            || self.store.as_ref().is_some_and(|store| mark(store, record, identity).exists())
    }

    /// Whether any record that would have answered `query` has been refuted here.
    pub(crate) fn has_any_refutation(&self, query: &Query) -> bool {
        let topology = query.target.topology_hash;
        let names = self.store.as_ref().and_then(|own| store::names(&own.folder(topology)).ok());
        let is_mark =
            |name: &String| name.starts_with(query.key.as_str()) && name.ends_with(EXTENSION);
        let mut bundled = self.bundle().lineup(topology, &query.key);
        names.iter().flatten().any(is_mark) || bundled.any(|each| self.has_refuted(each))
    }

    /// Whether this value has refuted `record`, whose file it may have been unable to remove.
    pub(crate) fn has_refuted(&self, record: &Record) -> bool {
        let refuted = self.refuted.lock().unwrap_or_else(PoisonError::into_inner);
        !refuted.is_empty() && refuted.contains(&identity(record))
    }
}

/// The same for a record and for its copies in bundles.
fn identity(record: &Record) -> Digest {
    let text = format::body(&Record { imported: false, ..record.clone() });
    FieldHasher::new("hwid/refuted/v1").bytes(text.unwrap_or_default()).finish()
}

fn mark(store: &Store, record: &Record, identity: Digest) -> PathBuf {
    let path = store.path(record.target.topology_hash, &record.key);
    path.with_extension(format!("{identity:.16}.{EXTENSION}"))
}
