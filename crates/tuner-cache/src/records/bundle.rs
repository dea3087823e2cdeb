//! The records that ship with a program.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use hwid_core::TopologyHash;

use crate::error::shown;
use crate::storage::{format, stream};
use crate::{CacheError, Record, TunerProgramKey};

/// Records of many devices in one sorted file, for git and `include_str!`.
///
/// Parse one with [`str::parse`], which refuses the whole text if any of it is malformed. Collect
/// records into one to merge them: the result does not depend on their order.
///
/// It holds one record for each device, key and [limit](Record::max_invocations).
#[derive(Clone, Debug, Default, PartialEq)]
#[doc(alias = "ship", alias = "pretuned", alias = "ahead of time")]
pub struct Bundle {
    records: BTreeMap<(TopologyHash, TunerProgramKey, Reverse<u32>), Arc<Record>>,
}

impl Bundle {
    /// The largest bundle that is parsed: 128 MiB, or about 130,000 records.
    pub const MAX_BYTES: u64 = 128 << 20;

    /// Reads a bundle's file, a record at a time. It may be UTF-8, or UTF-16 as PowerShell writes it.
    ///
    /// # Errors
    ///
    /// If the file cannot be read, or any of it is malformed. All but
    /// [`CacheError::NewerVersion`] name the file.
    pub fn load(path: impl AsRef<Path>) -> Result<Self, CacheError> {
        let path = path.as_ref();
        let file = File::open(path).map_err(CacheError::at(path))?;
        let len = file.metadata().map_err(CacheError::at(path))?.len();
        // A pipe does not tell its length, so the reading is limited too.
        let mut limited = file.take(Self::MAX_BYTES + 1);
        let mut result = check_size(len).and_then(|()| Self::read(&mut limited));
        // A file that was cut off at the limit looks malformed, but its size is the real cause.
        let bytes_read = Self::MAX_BYTES + 1 - limited.limit();
        if let Err(too_large) = check_size(bytes_read) {
            result = Err(too_large);
        }
        match result {
            Err(CacheError::Malformed(cause)) => {
                Err(CacheError::Malformed(format!("{}: {cause}", shown(path))))
            }
            other => other,
        }
    }

    fn read(file: impl Read) -> Result<Self, CacheError> {
        let mut bundle = Self::default();
        stream::read_records(file, |record| bundle.extend([record]))?;
        Ok(bundle)
    }

    /// Adds the records of `other`. Of two for the same thing, it keeps the one that an
    /// [import](crate::TunerCache::import) would.
    pub fn merge(&mut self, other: Self) {
        for record in other.records.into_values() {
            self.add(record);
        }
    }

    fn add(&mut self, record: Arc<Record>) {
        let place =
            (record.target.topology_hash, record.key.clone(), Reverse(record.max_invocations));
        let kept = self.records.entry(place).or_insert_with(|| record.clone());
        if !Arc::ptr_eq(&record, kept) && supersedes(&record, kept) {
            *kept = record;
        }
    }

    /// The records of one key on one kind of device, from that with the highest limits.
    pub(crate) fn lineup(
        &self,
        topology: TopologyHash,
        key: &TunerProgramKey,
    ) -> impl Iterator<Item = &Arc<Record>> {
        let place = |limit| (topology, key.clone(), Reverse(limit));
        self.records.range(place(u32::MAX)..=place(0)).map(|(_, record)| record)
    }

    /// The records, by topology hash and then key.
    pub fn records(&self) -> impl ExactSizeIterator<Item = &Record> {
        self.records.values().map(|record| &**record)
    }

    /// The file's text. The same records always give the same bytes.
    ///
    /// # Errors
    ///
    /// If the text would be past [`Self::MAX_BYTES`], and so could not be read back.
    pub fn to_toml(&self) -> Result<String, CacheError> {
        let records = self.records.values().map(|record| &**record);
        let text =
            format::file_of_many(records, |record| Record { imported: false, ..record.clone() })?;
        check_size(text.len() as u64)?;
        Ok(text)
    }
}

fn check_size(bytes: u64) -> Result<(), CacheError> {
    if bytes > Bundle::MAX_BYTES {
        let cause = format!("a bundle is limited to {} bytes", Bundle::MAX_BYTES);
        return Err(CacheError::Malformed(cause));
    }
    Ok(())
}

/// Whether `new` should take the place of `old`. A total order, so merging is order-independent.
pub(crate) fn supersedes(new: &Record, old: &Record) -> bool {
    let rank = |record: &Record| {
        (!record.imported, record.verified, record.rules, !record.provisional, record.measured_at)
    };
    let by_text = || format::body(new).ok().cmp(&format::body(old).ok());
    new != old && rank(new).cmp(&rank(old)).then_with(by_text).is_gt()
}

impl Extend<Record> for Bundle {
    fn extend<I: IntoIterator<Item = Record>>(&mut self, records: I) {
        for record in records {
            self.add(Arc::new(Record { imported: true, ..record }));
        }
    }
}

impl FromIterator<Record> for Bundle {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut bundle = Self::default();
        bundle.extend(records);
        bundle
    }
}

impl FromStr for Bundle {
    type Err = CacheError;

    fn from_str(text: &str) -> Result<Self, CacheError> {
        check_size(text.len() as u64)?;
        Self::read(text.as_bytes())
    }
}
