//! Withholds a record that a later tuning contradicts.
//!
//! The later tuning may be the one at fault, so the record stays. A *mark* beside it is named for
//! the record's text, and so covers its copies in bundles too. The mark lists the checks that have
//! contradicted it, one a line. An empty mark withholds it from everybody.

use std::fs::File;
use std::path::PathBuf;

use hwid_core::{Digest, FieldHasher, Params, text};

use crate::cache::locked;
use crate::storage::format;
use crate::storage::store::{self, RecordStore};
use crate::{CacheError, Query, Record, TunerCache};

pub(crate) const EXTENSION: &str = "refuted";
const MAX_MARK_BYTES: u64 = 1 << 20;

/// The checks that have contradicted a record. If they are not known, it is empty.
pub(crate) type Mark = Vec<Digest>;

/// Withholds `record`, because a check under `query` has found it wrong.
///
/// It and its copies in bundles are no longer exported, imported or given as hints. It answers
/// only a query that is known to have other checks than `query`. Nothing is deleted, and
/// [`reinstate`] undoes this.
///
/// # Errors
///
/// If the folder cannot be written. `cache` still withholds the record.
pub fn refute(cache: &TunerCache, record: &Record, query: &Query) -> Result<(), CacheError> {
    let mark = match (cache.mark_of(record), query.known_checks) {
        (None, Some(checks)) => vec![checks],
        (Some(mut mark), Some(checks)) => {
            if !mark.is_empty() && !mark.contains(&checks) {
                mark.push(checks);
            }
            mark
        }
        (_, None) => Mark::new(),
    };
    cache.set_mark(record, Some(mark))
}

/// Puts a [refuted](refute) record back into use, because its winner has passed again.
///
/// # Errors
///
/// If the folder cannot be written. `cache` still uses the record.
pub fn reinstate(cache: &TunerCache, record: &Record) -> Result<(), CacheError> {
    cache.set_mark(record, None)
}

/// Whether `record`, which may be a bundle's, has been [refuted](refute) in `cache`.
pub fn is_refuted(cache: &TunerCache, record: &Record) -> bool {
    cache.is_refuted(record)
}

impl TunerCache {
    fn set_mark(&self, record: &Record, mark: Option<Mark>) -> Result<(), CacheError> {
        let identity = identity(record);
        let saved = self.store.as_ref().map(|store| {
            store.make_folder(record.target.topology_hash)?;
            let lines = |mark: &Mark| mark.iter().map(|checks| format!("{checks}\n")).collect();
            let text: Option<String> = mark.as_ref().map(lines);
            store::write_or_remove(&path(store, record, identity), text.as_deref())
        });
        if let Some(Ok(())) = saved {
            locked(&self.unsaved).marks.remove(&identity);
        } else {
            locked(&self.unsaved).marks.insert(identity, mark);
        }
        // It may be a hint under any other key.
        self.refresh();
        saved.unwrap_or(Ok(()))
    }

    /// `record`, which says whether it has been refuted here.
    pub(crate) fn marked(&self, record: Record) -> Record {
        match self.mark_of(&record) {
            Some(mark) => Record { refuted: true, refuted_by: mark, ..record },
            None => record,
        }
    }

    pub(crate) fn is_refuted(&self, record: &Record) -> bool {
        self.mark_of(record).is_some()
    }

    fn mark_of(&self, record: &Record) -> Option<Mark> {
        let identity = identity(record);
        if let Some(unsaved) = locked(&self.unsaved).marks.get(&identity) {
            return unsaved.clone();
        }
        let path = path(self.store.as_ref()?, record, identity);
        if !path.is_file() {
            return None;
        }
        // One that cannot be read still tells that the record was contradicted.
        let text = File::open(path).and_then(|file| text::read(file, MAX_MARK_BYTES));
        let checks: Result<Mark, _> = text.unwrap_or_default().lines().map(str::parse).collect();
        Some(checks.unwrap_or_default())
    }

    /// Whether there is a mark under the key of `query`, even if its record is not here.
    pub(crate) fn has_any_mark(&self, query: &Query) -> bool {
        let topology = query.target.topology_hash;
        let names = self.store.as_ref().and_then(|own| store::names(&own.folder(topology)).ok());
        let is_mark =
            |name: &String| name.starts_with(query.key.as_str()) && name.ends_with(EXTENSION);
        names.iter().flatten().any(is_mark)
    }
}

/// The same for a record and for its copies in bundles, in every release.
pub(crate) fn identity(record: &Record) -> Digest {
    let verified = record.verified || record.was_verified;
    let as_first_written = Record {
        imported: false,
        verified,
        was_verified: false,
        // These may be added to a record later.
        spec: None,
        constants: Params::new(),
        figures: Params::new(),
        row: None,
        ..record.clone()
    };
    let text = format::body(&as_first_written);
    FieldHasher::new("hwid/refuted/v1").bytes(text.unwrap_or_default()).finish()
}

fn path(store: &RecordStore, record: &Record, identity: Digest) -> PathBuf {
    let path = store.path(record.target.topology_hash, &record.key);
    path.with_extension(format!("{identity:.16}.{EXTENSION}"))
}
