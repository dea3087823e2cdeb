//! The records that ship with a program.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;
use std::str::FromStr;
use std::sync::Arc;

use hwid_core::TopologyHash;

use crate::error::shown;
use crate::records::slot;
use crate::storage::{format, stream};
use crate::{CacheError, Record, TunerProgramKey};

/// Records of many devices in one sorted file, for git and `include_str!`.
///
/// Parse one with [`str::parse`], which refuses the whole text if any of it is malformed. Collect
/// records into one to merge them: the result does not depend on their order.
///
/// It holds the best record of each slot, and none that is
/// [refuted](Record::refuted).
#[derive(Clone, Debug, Default, PartialEq)]
#[doc(alias = "ship", alias = "pretuned", alias = "ahead of time")]
pub struct Bundle {
    records: BTreeMap<(TopologyHash, TunerProgramKey), Vec<Arc<Record>>>,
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
        match Self::from_file(&file) {
            Err(CacheError::Malformed(cause)) => {
                Err(CacheError::Malformed(format!("{}: {cause}", shown(path))))
            }
            other => other,
        }
    }

    pub(crate) fn from_file(file: &File) -> Result<Self, CacheError> {
        check_size(file.metadata().map_or(0, |data| data.len()))?;
        // A pipe does not tell its length, so the reading is limited too.
        let mut limited = file.take(Self::MAX_BYTES + 1);
        let result = Self::read(&mut limited);
        // A file that was cut off at the limit looks malformed, but its size is the real cause.
        check_size(Self::MAX_BYTES + 1 - limited.limit())?;
        result
    }

    fn read(file: impl Read) -> Result<Self, CacheError> {
        let mut bundle = Self::default();
        stream::read_records(file, |record| bundle.extend([record]))?;
        Ok(bundle)
    }

    /// Adds the records of `other`. Of two in one slot, verified beats unverified, settled beats
    /// provisional, and then newer beats older.
    pub fn merge(&mut self, other: Self) {
        for record in other.records.into_values().flatten() {
            self.add(record);
        }
    }

    fn add(&mut self, record: Arc<Record>) {
        let place = (record.target.topology_hash, record.key.clone());
        slot::keep_best(self.records.entry(place).or_default(), record);
    }

    pub(crate) fn retain(&mut self, keeps: impl Fn(&Record) -> bool) {
        self.records.retain(|_, lineup| {
            lineup.retain(|record| keeps(record));
            !lineup.is_empty()
        });
    }

    /// The records of one key on one kind of device.
    pub(crate) fn lineup(&self, topology: TopologyHash, key: &TunerProgramKey) -> &[Arc<Record>] {
        self.records.get(&(topology, key.clone())).map_or(&[], Vec::as_slice)
    }

    /// The [lineup](Self::lineup) of each key. None is empty.
    pub(crate) fn lineups(&self) -> impl Iterator<Item = &[Arc<Record>]> {
        self.records.values().map(Vec::as_slice)
    }

    /// The records, by topology hash and then key.
    pub fn records(&self) -> impl ExactSizeIterator<Item = &Record> {
        self.lineups().flatten().map(|record| &**record).collect::<Vec<_>>().into_iter()
    }

    /// The file's text. The same records always give the same bytes.
    ///
    /// # Errors
    ///
    /// If the text would be past [`Self::MAX_BYTES`], and so could not be read back.
    pub fn to_toml(&self) -> Result<String, CacheError> {
        let records = self.records.values().flatten().map(|record| &**record);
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

impl Extend<Record> for Bundle {
    fn extend<I: IntoIterator<Item = Record>>(&mut self, records: I) {
        for record in records.into_iter().filter(|record| !record.refuted) {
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
