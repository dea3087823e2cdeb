//! Which records compete, and which of them is the better.
//!
//! Two records of one key have the same *slot* if they are of the same product, limits, inputs,
//! checks and space. Only the best of a slot is listed and shipped. A cache also keeps the best of
//! each driver, or two machines that share it would tune again for ever.

use std::borrow::Borrow;
use std::cmp::{Ordering, Reverse};

use hwid_core::{Digest, FieldHasher};

use crate::Record;
use crate::storage::format;

/// How far a record can be relied on. The greater is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Quality {
    is_unrefuted: bool,
    is_verified: bool,
    /// If today's rules have failed to verify a spec, it is no help that older ones did.
    has_had_todays_checks: bool,
    verified_by_older_rules: Option<u32>,
    is_settled: bool,
}

impl Record {
    /// Stands for what it is the answer to: its key, product, limits, inputs, checks and space. A
    /// [`Bundle`](crate::Bundle) holds only the best record of each slot.
    #[doc(hidden)]
    pub fn slot(&self) -> Digest {
        let mut hasher = FieldHasher::new("hwid/slot/v1");
        hasher.bytes(self.target.topology_hash.digest().as_bytes()).bytes(self.key.as_str());
        hasher.bytes(&self.product).number(self.max_invocations);
        let described = self.inputs.map(|inputs| inputs.described);
        let files = self.inputs.and_then(|inputs| inputs.files);
        for digest in [described, files, self.checks, self.space] {
            hasher.bytes(digest.as_ref().map_or(&[][..], |digest| digest.as_bytes()));
        }
        hasher.finish()
    }

    /// Whether it is in the slot of `other`, which has its key. That may say less: earlier
    /// releases stored no inputs or space, and a program that runs a spec itself has no checks.
    pub(crate) fn competes_with(&self, other: &Self) -> bool {
        let has_its_data = if other.inputs.is_some() {
            self.inputs == other.inputs && (self.checks == other.checks || other.has_only_inputs())
        } else {
            self.checks == other.checks && !self.has_only_inputs()
        };
        has_its_data
            && (other.space.is_none() || self.space == other.space)
            && self.max_invocations == other.max_invocations
            && self.product == other.product
    }

    /// Whether it is of a spec's inputs, but was checked by a program's own runner.
    pub(crate) fn has_only_inputs(&self) -> bool {
        self.inputs.is_some() && self.checks.is_none()
    }

    pub(crate) fn quality(&self) -> Quality {
        Quality {
            is_unrefuted: !self.refuted,
            is_verified: self.verified,
            has_had_todays_checks: self.verified
                || (self.checks.is_some() && self.rules >= Some(Self::RULES)),
            verified_by_older_rules: self.was_verified.then(|| self.rules.unwrap_or(1)),
            is_settled: !self.provisional,
        }
    }

    /// Whether `other` is of no use beside it.
    fn supersedes(&self, other: &Self) -> bool {
        self.competes_with(other)
            && self.quality().cmp(&other.quality()).then_with(|| by_recency(self, other)).is_ge()
    }

    fn has_driver_of(&self, other: &Self) -> bool {
        (&self.target.name, &self.target.driver) == (&other.target.name, &other.target.driver)
    }
}

/// One that was measured here counts as later than any import. The order is total, so that the
/// order of merging does not matter.
fn by_recency(a: &Record, b: &Record) -> Ordering {
    let recency = |record: &Record| {
        // Of two copies of one row, the shorter has had travellers withdrawn.
        let row = record.row.as_ref().map(|row| (row.table, Reverse(row.travellers.len())));
        (!record.imported, record.measured_at, row)
    };
    let by_text = || format::body(a).ok().cmp(&format::body(b).ok());
    recency(a).cmp(&recency(b)).then_with(by_text)
}

/// Adds `record` to the best of each slot of its key. They are in the order of a bundle: from the
/// highest limits, and then from the latest.
pub(crate) fn keep_best<R: Borrow<Record>>(best: &mut Vec<R>, record: R) {
    let new = record.borrow();
    if best.iter().any(|old| old.borrow().supersedes(new)) {
        return;
    }
    best.retain(|old| !new.supersedes(old.borrow()));
    let place = best.partition_point(|old| {
        let old = old.borrow();
        old.max_invocations.cmp(&new.max_invocations).then_with(|| by_recency(old, new)).is_gt()
    });
    best.insert(place, record);
}

/// Puts a record that has just been measured first among a cache's records of its key.
///
/// It is kept even beside a better one, because it tells that a search like its own has been done.
pub(crate) fn insert(records: &mut Vec<Record>, new: Record) {
    let is_replaced = |old: &Record| {
        new.competes_with(old) && new.has_driver_of(old) && new.quality() >= old.quality()
    };
    records.retain(|old| !is_replaced(old));
    records.insert(0, new);
}

/// Adds an imported record to a cache's records of its key, and says whether it was of any use.
pub(crate) fn import(
    records: &mut Vec<Record>,
    new: &Record,
    is_refuted: impl Fn(&Record) -> bool,
) -> bool {
    if records.iter().any(|old| old.has_driver_of(new) && old.supersedes(new) && !is_refuted(old)) {
        return false;
    }
    records.retain(|old| !(new.has_driver_of(old) && new.supersedes(old)));
    let place = records.iter().position(|old| by_recency(new, old).is_gt());
    records.insert(place.unwrap_or(records.len()), new.clone());
    true
}
