use std::collections::BTreeSet;
use std::fmt;

use hwid_core::{WorkgroupSize, text::printable};
use serde::Serialize;

use crate::error::shown;
use crate::{CacheError, Query, Record, Staleness, TunerCache};

/// Why a look-up hits or misses.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Explanation {
    /// The record that the look-up returns. `None` for a miss.
    pub record: Option<Record>,
    /// For a miss, every cause that was found. For a hit, why tuning would look at it again.
    pub reasons: Vec<Reason>,
}

/// One part of an [`Explanation`]. It displays as a sentence.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "reason", content = "detail", rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Reason {
    /// Something has changed since the record was measured: what, and from what to what.
    Stale(Staleness, String),
    /// The record's timings were noisy or cut short.
    Provisional,
    /// The record's file is damaged, unreadable or of a newer version, as this says.
    Unusable(String),
    /// The record's size is past the query's limits, or does not divide its work items.
    DoesNotFit(WorkgroupSize),
    /// This device has a record under this kernel's name, but of other code or options.
    SourceChanged,
    /// This kernel was tuned on this device, but only for these shapes.
    OtherShapes(Vec<String>),
    /// This kernel was tuned on these other devices.
    OtherDevices(Vec<String>),
    /// Nothing like it was ever tuned.
    NeverTuned,
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&printable(&match self {
            Self::Stale(staleness, change) => format!("stale since {staleness}{change}"),
            Self::Provisional => "provisional: its timings were noisy or its budget ran out".into(),
            Self::Unusable(cause) => format!("its record is unusable: {cause}"),
            Self::DoesNotFit(size) => {
                format!("the stored size {size} does not fit these limits or this shape")
            }
            Self::SourceChanged => {
                "the source, constants or build options changed since it was tuned".into()
            }
            Self::OtherShapes(shapes) => {
                format!("tuned only for these shapes: {}", shapes.join(", "))
            }
            Self::OtherDevices(devices) => {
                format!("tuned on another device: {}", devices.join(", "))
            }
            Self::NeverTuned => "this kernel was never tuned".into(),
        }))
    }
}

impl TunerCache {
    /// Why `query` hits or misses. A miss reads every record.
    ///
    /// # Errors
    ///
    /// If the cache's folders cannot be listed.
    pub fn explain(&self, query: &Query) -> Result<Explanation, CacheError> {
        if let Some(record) = self.reload(query) {
            let stale = record.staleness(query).map(|staleness| stale(staleness, &record, query));
            let reasons = stale
                .into_iter()
                .chain(record.provisional.then_some(Reason::Provisional))
                .collect();
            return Ok(Explanation { record: Some(Record::clone(&record)), reasons });
        }
        let topology = query.target.topology_hash;
        let mut reasons = Vec::new();
        if let Some(store) = &self.store
            && let Err(error) = store.try_read(topology, &query.key)
        {
            reasons.push(Reason::Unusable(format!(
                "{}: {error}",
                shown(&store.path(topology, &query.key))
            )));
        }
        let (mut shapes, mut devices, mut was_other_source) =
            (BTreeSet::new(), BTreeSet::new(), false);
        for record in self.records()?.iter().chain(self.bundle().records()) {
            match (record.target.topology_hash == topology, record.fingerprint == query.fingerprint)
            {
                (true, true) if record.key == query.key => {
                    reasons.push(Reason::DoesNotFit(record.workgroup_size))
                }
                (true, true) => shapes.extend([record.shape]),
                (true, false) => was_other_source |= record.kernel == query.kernel,
                (false, true) => {
                    devices.extend([format!("{} ({})", record.target.name, record.target.api)])
                }
                (false, false) => {}
            }
        }
        if !shapes.is_empty() {
            let spelled = shapes.iter().map(|shape| match shape.buffer_bytes {
                Some(bytes) if shape.items == query.shape.items => {
                    format!("{shape} with {bytes} bytes of buffers")
                }
                _ => shape.to_string(),
            });
            reasons.push(Reason::OtherShapes(spelled.collect()));
        } else if was_other_source && reasons.is_empty() {
            reasons.push(Reason::SourceChanged);
        }
        if !devices.is_empty() {
            reasons.push(Reason::OtherDevices(devices.into_iter().collect()));
        }
        if reasons.is_empty() {
            reasons.push(Reason::NeverTuned);
        }
        Ok(Explanation { record: None, reasons })
    }
}

fn stale(staleness: Staleness, record: &Record, query: &Query) -> Reason {
    let (old, new) = (&record.target, &query.target);
    let change = |old: Option<&String>, new: Option<&String>| {
        let [old, new] = [old, new].map(|text| text.map_or("unknown", String::as_str));
        format!(" from `{old}` to `{new}`")
    };
    let change = match staleness {
        Staleness::Driver => change(old.driver.as_ref(), new.driver.as_ref()),
        Staleness::DeviceName => change(Some(&old.name), Some(&new.name)),
        Staleness::Checks | Staleness::Limits => String::new(),
    };
    Reason::Stale(staleness, change)
}
