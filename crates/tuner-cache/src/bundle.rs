use std::collections::BTreeMap;
use std::str::FromStr;
use std::sync::Arc;

use hwid_core::TopologyHash;
use serde::Deserialize;

use crate::format::{self, Flat};
use crate::{CacheError, Record, TunerProgramKey};

/// Records of many devices in one sorted file, for git and `include_str!`.
///
/// Parse one with [`str::parse`], which refuses the whole text if any of it is malformed. Collect
/// records into one to merge them: the result does not depend on their order.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Bundle {
    pub(crate) records: BTreeMap<(TopologyHash, TunerProgramKey), Arc<Record>>,
}

impl Bundle {
    /// The largest bundle that is parsed: 128 MiB, or about 130,000 records.
    pub const MAX_BYTES: u64 = 128 << 20;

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
        // The lowest version that holds every record lets the most releases read the bundle.
        let version = self.records().map(|record| record.key.version()).max().unwrap_or(1);
        let mut text = format::header(version);
        for record in self.records() {
            text += "\n[[record]]\n";
            text += &format::body(&Record { imported: false, ..record.clone() })?;
        }
        text += "\n[end]\n";
        check_size(&text)?;
        Ok(text)
    }
}

fn check_size(text: &str) -> Result<(), CacheError> {
    match text.len() as u64 {
        ..=Bundle::MAX_BYTES => Ok(()),
        _ => Err(CacheError::Malformed(format!(
            "a bundle is limited to {} bytes",
            Bundle::MAX_BYTES
        ))),
    }
}

/// Whether `new` should take the place of `old`. A total order, so merging is order-independent.
pub(crate) fn supersedes(new: &Record, old: &Record) -> bool {
    let rank = |record: &Record| {
        (!record.imported, record.verified, record.rules, !record.provisional, record.measured_at)
    };
    let by_text = || format::body(new).ok().cmp(&format::body(old).ok());
    new != old && rank(new).cmp(&rank(old)).then_with(by_text).is_gt()
}

impl FromIterator<Record> for Bundle {
    fn from_iter<I: IntoIterator<Item = Record>>(records: I) -> Self {
        let mut bundle = Self::default();
        for record in records {
            let record = Arc::new(Record { imported: true, ..record });
            let place = bundle.records.entry((record.target.topology_hash, record.key.clone()));
            let kept = place.or_insert_with(|| record.clone());
            if supersedes(&record, kept) {
                *kept = record;
            }
        }
        bundle
    }
}

impl FromStr for Bundle {
    type Err = CacheError;

    fn from_str(text: &str) -> Result<Self, CacheError> {
        #[derive(Deserialize)]
        struct File {
            #[serde(default)]
            record: Vec<Flat>,
            end: Option<serde::de::IgnoredAny>,
        }
        check_size(text)?;
        let file: File = format::parse(text, format::NEWEST_VERSION)?;
        if file.end.is_none() {
            return Err(CacheError::Malformed(
                "it has no `[end]` line, so it is cut short or is no bundle".into(),
            ));
        }
        file.record.into_iter().map(Record::try_from).collect()
    }
}
