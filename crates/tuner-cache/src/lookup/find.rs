//! Which of a key's records answers a query.

use std::sync::Arc;

use hwid_core::Configuration;

use crate::cache::Lineup;
use crate::internal::Demands;
use crate::records::objection::Relevance;
use crate::{Miss, Origin, Query, Record, TunerCache};

/// How well a record suits a query, from what matters most. The greater is the better.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
struct Merit {
    has_no_objection: bool,
    is_fresh: bool,
    /// Two specs may share a key, and after a driver's update the records of both are stale.
    is_of_its_space: bool,
    is_of_its_product: bool,
    has_its_checks: bool,
    /// A record that was tuned within these very limits fits them in every step.
    has_its_limits: bool,
    is_best_of_slot: bool,
    is_verified: bool,
}

impl Merit {
    const HIGHEST: Self = Self {
        has_no_objection: true,
        is_fresh: true,
        is_of_its_space: true,
        is_of_its_product: true,
        has_its_checks: true,
        has_its_limits: true,
        is_best_of_slot: true,
        is_verified: true,
    };

    fn of(record: &Record, query: &Query, demands: &Demands, is_best_of_slot: bool) -> Self {
        Self {
            has_no_objection: record.objections(query, demands).next().is_none(),
            is_fresh: record.staleness(query).is_none(),
            is_of_its_space: !record.is_of_another_space(query),
            is_of_its_product: record.product == query.product,
            has_its_checks: record.has_only_inputs()
                || query.known_checks.is_none_or(|checks| record.checks == Some(checks)),
            has_its_limits: record.max_invocations == query.limits().max_invocations,
            is_best_of_slot,
            is_verified: record.verified,
        }
    }
}

/// The cache's and the bundle's records under the key and the device of one query.
pub(crate) struct Candidates<'a> {
    query: &'a Query,
    own: Lineup,
    bundled: Lineup,
}

impl Candidates<'_> {
    /// The cache's come first, and each are from the latest.
    pub(crate) fn all(&self) -> impl Iterator<Item = (&Arc<Record>, Origin)> {
        let own = self.own.iter().map(|record| (record, Origin::Cache));
        own.chain(self.bundled.iter().map(|record| (record, Origin::Bundle)))
    }

    fn records(&self) -> impl Iterator<Item = &Record> {
        self.all().map(|(record, _)| &**record)
    }

    /// The first of those with the most merit, among those that `is_usable`.
    pub(crate) fn best(
        &self,
        demands: &Demands,
        is_usable: impl Fn(&Record) -> bool,
    ) -> Option<(&Arc<Record>, Origin)> {
        let merit = |record: &Record| {
            let is_better = |other: &Record| {
                other.competes_with(record)
                    && other.quality() > record.quality()
                    && is_usable(other)
            };
            Merit::of(record, self.query, demands, !self.records().any(is_better))
        };
        let usable = self.all().filter(|(record, _)| is_usable(record));
        usable.min_by_key(|(record, _)| std::cmp::Reverse(merit(record)))
    }

    /// Whether `record` may give `configuration`, which is its winner or a finalist.
    ///
    /// A query may say too little of its inputs or its checks to tell the records of several specs apart.
    /// It then gets only a configuration that was found right for each of them.
    pub(crate) fn agree_on(&self, record: &Record, configuration: &Configuration) -> bool {
        self.rivals(record).all(|rival| {
            let is_of_its_spec = |each: &&Record| {
                each.inputs == rival.inputs && (each.checks == rival.checks || rival.refuted)
            };
            self.records()
                .filter(is_of_its_spec)
                .any(|each| !each.refuted && each.has_finalist(configuration))
        })
    }

    /// As [`Self::agree_on`] for its winner. It allocates nothing unless there are rivals.
    pub(crate) fn agree_on_winner(&self, record: &Record) -> bool {
        self.rivals(record).next().is_none() || self.agree_on(record, &record.configuration())
    }

    /// The records of other inputs or checks than `record` has, which may be the query's just as well.
    fn rivals<'a>(&'a self, record: &'a Record) -> impl Iterator<Item = &'a Record> {
        let is_in_doubt = |each: &Record| each.relevance(self.query) == Relevance::Unknown;
        let has_other_checks = |other: &Record| {
            let checks = other.checks.zip(record.checks);
            self.query.known_checks.is_none() && checks.is_some_and(|(other, own)| other != own)
        };
        self.records().filter(|other| other.inputs.is_some()).filter(move |other| {
            if other.inputs == record.inputs {
                // A refuted record vouches for nothing, and has been replaced.
                return !other.refuted && has_other_checks(other);
            }
            is_in_doubt(other) && is_in_doubt(record)
        })
    }
}

/// The best record for `query` in the cache and the bundle, of those whose use `demands` does not
/// [forbid](crate::internal::Objection). It is stale only if none is fresh.
pub fn find(cache: &TunerCache, query: &Query, demands: &Demands) -> Option<Arc<Record>> {
    let (record, _) = cache.winner(query, demands)?;
    Some(record)
}

/// The record that a program gets, which asks nothing beyond its query.
pub fn best_record(cache: &TunerCache, query: &Query) -> Option<Arc<Record>> {
    find(cache, query, &Demands::default())
}

/// Like [`best_record`], but reads the files of that key again.
pub fn reload(cache: &TunerCache, query: &Query) -> Option<Arc<Record>> {
    cache.memos_mut().remove(&query.ids.memo);
    best_record(cache, query)
}

/// Every record under the key and the device of `query`, in the cache and in the bundle, whether
/// or not it may be used. There are several if they were tuned with other inputs, checks, limits
/// or drivers.
pub fn all_records(cache: &TunerCache, query: &Query) -> Vec<Arc<Record>> {
    [cache.own_lineup(query), cache.bundled_lineup(query)].concat()
}

impl TunerCache {
    /// The record that [`find`] gives, and whether it is the cache's or the bundle's.
    pub(crate) fn winner(&self, query: &Query, demands: &Demands) -> Option<(Arc<Record>, Origin)> {
        // The caller's `permits` may use this cache too, so it must not run under the lock.
        let latest = self.with_memo(query, |memo| memo.latest.clone());
        // Nothing can beat such a record, so neither the others nor the bundle need be read.
        if let Some(record) = latest
            && record.relevance(query) == Relevance::Own
            && Merit::of(&record, query, demands, !record.provisional) == Merit::HIGHEST
        {
            return Some((record, Origin::Cache));
        }
        let candidates = self.candidates(query);
        let is_usable = |record: &Record| {
            record.is_usable(query, demands) && candidates.agree_on_winner(record)
        };
        candidates.best(demands, is_usable).map(|(record, origin)| (record.clone(), origin))
    }

    pub(crate) fn candidates<'a>(&self, query: &'a Query) -> Candidates<'a> {
        Candidates { query, own: self.own_lineup(query), bundled: self.bundled_lineup(query) }
    }

    /// Why no record answers `query`, given that none does.
    pub(crate) fn miss(&self, query: &Query) -> Miss {
        if self.bundle_error().is_some() {
            return Miss::BadBundle;
        }
        let candidates = self.candidates(query);
        let cause = |record: &Record| {
            if !record.may_be_for(query) || !candidates.agree_on_winner(record) {
                Miss::OtherInputs
            } else if record.is_withheld_from(query) {
                Miss::Refuted
            } else {
                Miss::DoesNotFit
            }
        };
        candidates.records().map(cause).max().unwrap_or(Miss::Untuned)
    }
}
