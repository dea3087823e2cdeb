use hwid_core::WorkgroupSize;
use serde::Serialize;

use crate::{Query, Record, StaticProgramShape, TunerCache};

/// The winner of the same kernel at another shape, or on a related device. A good first guess, but
/// never measured or verified for the query.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub struct Hint {
    /// The size that won there.
    pub size: WorkgroupSize,
    /// How that record is related to the query.
    pub kinship: Kinship,
    /// The shape that it won at.
    pub shape: StaticProgramShape,
    /// The name of the device that it won on.
    pub device: String,
}

/// How a [`Hint`] is related to a query. Sorts from the closest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Kinship {
    /// This kind of device, at another shape.
    NearbyShape,
    /// The same product, through another API or with other limits.
    SameModel,
    /// Another product with the same instruction set.
    SameArchitecture,
}

impl TunerCache {
    /// The hints in the cache and the bundle that `query` accepts, closest first.
    ///
    /// This lists the cache's folders, but opens only the files of this kernel.
    pub fn hints(&self, query: &Query) -> Vec<Hint> {
        let mut hints = self.all_hints(query);
        hints.retain(|hint| query.accepts(hint.size));
        hints
    }

    pub(crate) fn all_hints(&self, query: &Query) -> Vec<Hint> {
        let identity = query.target.identity();
        let kinship = |record: &Record| {
            if record.target.topology_hash == query.target.topology_hash {
                return (record.key != query.key).then_some(Kinship::NearbyShape);
            }
            let other = record.target.identity();
            if identity.model.is_some() && identity.model == other.model {
                return Some(Kinship::SameModel);
            }
            (identity.arch.is_some() && identity.arch == other.arch)
                .then_some(Kinship::SameArchitecture)
        };
        // Hints are a convenience, so a folder that cannot be listed just has none.
        let own = self.own_records(query.key.program_prefix()).unwrap_or_default();
        let same_kernel = own
            .iter()
            .chain(self.bundle().records())
            .filter(|r| r.fingerprint == query.fingerprint);
        let mut hints: Vec<_> = same_kernel
            .filter_map(|record| {
                let device = record.target.name.clone();
                Some(Hint {
                    size: record.workgroup_size,
                    kinship: kinship(record)?,
                    shape: record.shape,
                    device,
                })
            })
            .collect();
        let distance = |hint: &Hint| distance(hint.shape, query.shape);
        hints.sort_by(|a, b| a.kinship.cmp(&b.kinship).then(distance(a).total_cmp(&distance(b))));
        hints
    }
}

/// How many doublings lie between two shapes.
fn distance(a: StaticProgramShape, b: StaticProgramShape) -> f64 {
    let log = |items: u32| f64::from(items.max(1)).log2();
    a.items.into_iter().zip(b.items).map(|(a, b)| (log(a) - log(b)).abs()).sum()
}
