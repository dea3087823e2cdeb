//! Winners at other problems and on other devices.

use std::sync::Arc;

use hwid_core::Configuration;
use serde::{Deserialize, Serialize};

use crate::records::renamed::is_renamed;
use crate::{Query, Record, TunerCache};

/// How the record behind a [hint](Query::with_hints) is related to a query. Sorts from the closest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kinship {
    /// This kind of device, at another shape.
    NearbyShape,
    /// The same product, through another API or with other limits.
    SameModel,
    /// Another product with the same instruction set.
    SameArchitecture,
    /// Any other device. Such a hint only starts a search, and is never an answer.
    OtherDevice,
}

/// A record of the same kernel at another problem, or on another device.
#[derive(Debug)]
pub(crate) struct Relative {
    record: Arc<Record>,
    kinship: Kinship,
}

impl Relative {
    fn fits(&self, query: &Query) -> bool {
        query.accepts(self.record.workgroup_size) && self.record.fits_memory(query)
    }

    /// Whether its winner may be used for `query` with no measuring.
    fn may_answer(&self, query: &Query, permits: Option<&dyn Fn(&Configuration) -> bool>) -> bool {
        let (record, filter) = (&self.record, query.hint_filter.as_ref());
        let is_safe = if record.key == query.key {
            record.may_be_for(query)
        } else {
            filter.is_some() || permits.is_some() || holds_at_other_problem(record, query)
        };
        is_safe
            && self.kinship != Kinship::OtherDevice
            && self.fits(query)
            && filter.is_none_or(|filter| filter.permits(&record.configuration()))
            && permits.is_none_or(|permits| permits(&record.configuration()))
    }
}

/// Whether the winner can be launched at the query's problem, as far as is known without a filter.
fn holds_at_other_problem(record: &Record, query: &Query) -> bool {
    // Earlier releases did not store whether a spec is guarded, or has restrictions.
    let says_too_little = record.checks.is_some() && record.rules < Some(Record::RULES);
    let may_be_unguarded = record.unguarded || says_too_little;
    let may_be_restricted = record.restricted || (says_too_little && record.space.is_some());
    let is_exact = query.knows_items && record.workgroup_size.divides(query.items());
    !may_be_restricted && (is_exact || !may_be_unguarded)
}

/// The winners at other problems and on other devices that `query` accepts, closest first. They may
/// be wrong for it, but a search does well to try them first.
///
/// This lists the cache's folders, but opens only the files of this kernel.
pub fn starting_points(cache: &TunerCache, query: &Query) -> Vec<Configuration> {
    let fitting = cache.relatives(query).into_iter().filter(|each| each.fits(query));
    fitting.map(|each| each.record.configuration()).collect()
}

/// The winner that `permits` accepts at the closest other problem on this kind of device, if `query` is of
/// a spec that varies a figure. Like any [starting point](starting_points), it may be wrong here.
pub fn nearest_winner(
    cache: &TunerCache,
    query: &Query,
    permits: impl Fn(&Configuration) -> bool,
) -> Option<Configuration> {
    query.family.as_ref().filter(|(family, _)| family.varies)?;
    let nearby =
        cache.relatives(query).into_iter().filter(|each| each.kinship == Kinship::NearbyShape);
    nearby.map(|each| each.record.configuration()).find(permits)
}

impl TunerCache {
    /// The closest record whose winner may answer `query`, if that allows hints.
    pub(crate) fn hint_to_answer(
        &self,
        query: &Query,
        permits: Option<&dyn Fn(&Configuration) -> bool>,
    ) -> Option<(Arc<Record>, Kinship)> {
        if !query.allows_hints {
            return None;
        }
        let relatives = self.remembered_relatives(query);
        let closest = relatives.iter().find(|each| each.may_answer(query, permits))?;
        Some((closest.record.clone(), closest.kinship))
    }

    fn remembered_relatives(&self, query: &Query) -> Arc<[Relative]> {
        if let Some(relatives) = self.with_memo(query, |memo| memo.relatives.clone()) {
            return relatives;
        }
        let relatives: Arc<[Relative]> = self.relatives(query).into();
        if let Some(memo) = self.memos_mut().get_mut(&query.ids.memo) {
            memo.relatives = Some(relatives.clone());
        }
        relatives
    }

    /// Closest first, whatever the query's limits.
    fn relatives(&self, query: &Query) -> Vec<Relative> {
        // Hints are a convenience, so a folder that cannot be listed just has none.
        let own = self.best_records(query.key.program_prefix()).unwrap_or_default();
        let mut relatives = Vec::new();
        for record in own.iter().chain(self.bundled_records()) {
            let is_same_kernel = record.fingerprint == query.fingerprint
                && record.signature.param_names == query.signature.param_names;
            if is_same_kernel
                && let Some(kinship) = kinship(record, query)
                && !self.is_refuted(record)
            {
                relatives.push(Relative { record: Arc::new(record.clone()), kinship });
            }
        }
        relatives.sort_by(|a, b| {
            let by_distance = distance(&a.record, query).total_cmp(&distance(&b.record, query));
            a.kinship.cmp(&b.kinship).then(by_distance)
        });
        relatives
    }
}

/// `None` for the query's own record.
fn kinship(record: &Record, query: &Query) -> Option<Kinship> {
    if query.target.is_anonymous() {
        return Some(Kinship::OtherDevice);
    }
    if record.target.topology_hash == query.target.topology_hash
        || is_renamed(&query.target, &record.target)
    {
        return (record.key != query.key).then_some(Kinship::NearbyShape);
    }
    let (ours, theirs) = (query.target.identity(), record.target.identity());
    if ours.model.is_some() && ours.model == theirs.model {
        Some(Kinship::SameModel)
    } else if ours.arch.is_some() && ours.arch == theirs.arch {
        Some(Kinship::SameArchitecture)
    } else {
        Some(Kinship::OtherDevice)
    }
}

/// How many doublings lie between the problem of a record and that of the query.
fn distance(record: &Record, query: &Query) -> f64 {
    let doublings = |a: f64, b: f64| (a.max(1.0).log2() - b.max(1.0).log2()).abs();
    let mut total = 0.0;
    for (theirs, ours) in record.shape.items.into_iter().zip(query.shape.items) {
        total += doublings(theirs.into(), ours.into());
    }
    for (name, ours) in query.signature.problem.iter() {
        total += match (record.problem().float(name), ours.as_f64()) {
            (Some(theirs), Some(ours)) => doublings(theirs, ours),
            _ if record.problem().get(name) == Some(ours) => 0.0,
            _ => 1.0,
        };
    }
    total
}
