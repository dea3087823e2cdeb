//! Winners at other problems and on other devices.

use std::sync::Arc;

use hwid_core::{Configuration, Params, WorkgroupSize};
use serde::{Deserialize, Serialize};

use crate::{Query, Record, StaticProgramShape, TunerCache};

/// The winner of the same kernel at another shape, or on a related device. A good first guess, but
/// never measured or verified for the query.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Hint {
    /// The size that won there.
    pub size: WorkgroupSize,
    /// The parameters that won there. There are none if only the size was tuned.
    pub params: Params,
    /// How that record is related to the query.
    pub kinship: Kinship,
    /// The shape that it won at.
    pub shape: StaticProgramShape,
    /// The figures of the problem that it won at.
    pub problem: Params,
    /// The name of the device that it won on.
    pub device: String,
}

impl Hint {
    /// The size and the parameters together.
    pub fn configuration(&self) -> Configuration {
        Configuration { workgroup_size: self.size, params: self.params.clone() }
    }
}

/// How a [`Hint`] is related to a query. Sorts from the closest.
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

impl TunerCache {
    /// The hints in the cache and the bundle that `query` accepts, closest first.
    ///
    /// This lists the cache's folders, but opens only the files of this kernel.
    pub fn hints(&self, query: &Query) -> Vec<Hint> {
        let mut hints = self.starting_points(query);
        hints.retain(|hint| hint.kinship != Kinship::OtherDevice);
        hints
    }

    /// Like [`Self::hints`], followed by the winners on unrelated devices. A search does well to
    /// try them first.
    pub fn starting_points(&self, query: &Query) -> Vec<Hint> {
        let mut hints = self.all_hints(query);
        hints.retain(|hint| query.accepts(hint.size));
        hints
    }

    /// The hints from related devices, whatever the query's limits. They are read only once.
    pub(crate) fn remembered_hints(&self, query: &Query) -> Arc<[Hint]> {
        if let Some(hints) = self.with_slot(query, |slot| slot.hints.clone()) {
            return hints;
        }
        let all = self.all_hints(query).into_iter();
        let related: Arc<[Hint]> =
            all.filter(|hint| hint.kinship != Kinship::OtherDevice).collect();
        if let Some(slot) = self.slots_mut().get_mut(&query.ids.slot) {
            slot.hints = Some(related.clone());
        }
        related
    }

    fn all_hints(&self, query: &Query) -> Vec<Hint> {
        // Hints are a convenience, so a folder that cannot be listed just has none.
        let own = self.own_records(query.key.program_prefix()).unwrap_or_default();
        let mut hints = Vec::new();
        for record in own.iter().chain(self.bundle().records()) {
            let is_same_kernel = record.fingerprint == query.fingerprint
                && record.signature.param_names == query.signature.param_names;
            if is_same_kernel
                && record.fits_memory(query)
                && let Some(kinship) = kinship(record, query)
                && !(record.imported && self.is_refuted(record))
            {
                hints.push(Hint {
                    size: record.workgroup_size,
                    params: record.params.clone(),
                    kinship,
                    shape: record.shape,
                    problem: record.signature.problem.clone(),
                    device: record.target.name.clone(),
                });
            }
        }
        hints.sort_by(|a, b| {
            let by_distance = distance(a, query).total_cmp(&distance(b, query));
            a.kinship.cmp(&b.kinship).then(by_distance)
        });
        hints
    }
}

/// `None` for the query's own record.
fn kinship(record: &Record, query: &Query) -> Option<Kinship> {
    if record.target.topology_hash == query.target.topology_hash {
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

/// How many doublings lie between the problem of a hint and that of the query.
fn distance(hint: &Hint, query: &Query) -> f64 {
    let doublings = |a: f64, b: f64| (a.max(1.0).log2() - b.max(1.0).log2()).abs();
    let mut total = 0.0;
    for (theirs, ours) in hint.shape.items.into_iter().zip(query.shape.items) {
        total += doublings(theirs.into(), ours.into());
    }
    for (name, ours) in query.signature.problem.iter() {
        total += match (hint.problem.float(name), ours.as_f64()) {
            (Some(theirs), Some(ours)) => doublings(theirs, ours),
            _ if hint.problem.get(name) == Some(ours) => 0.0,
            _ => 1.0,
        };
    }
    total
}
