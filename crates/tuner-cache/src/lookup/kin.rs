//! All that is stored of one spec for one GPU and for those like it, read once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::BuildHasher;
use std::sync::{Arc, PoisonError};

use foldhash::quality::FixedState;
use hwid_core::text::without_versions;
use hwid_core::{Api, Configuration, Params, Target, WorkgroupLimits};

use super::vote::TravelTable;
use crate::internal::Family;
use crate::keys::named::is_same_by_name;
use crate::records::renamed::is_renamed;
use crate::records::travel::empty_refuted_tables;
use crate::{Query, Record, TunerCache};

/// Each list is from the closest.
#[derive(Debug, Default)]
pub(crate) struct Kin {
    /// This kind of GPU, under whichever names and hashes its records have.
    pub own: Vec<TunedGpu>,
    /// Others of its architecture.
    pub similar: Vec<TunedGpu>,
    /// What has failed at some problem, on any GPU at all.
    failed: Vec<Configuration>,
}

/// What one GPU's records say of a spec.
#[derive(Debug)]
#[allow(missing_docs)]
pub struct TunedGpu {
    pub target: Target,
    /// The latest for each limit that it was tuned within.
    pub(crate) tables: Vec<TravelTable>,
    /// Those at which it has a record of the kernel.
    pub problems: HashSet<Params, FixedState>,
    /// What any of its tables has found wrong. A later one may not have been to the same problems.
    pub excluded: Vec<Configuration>,
}

impl TunerCache {
    /// `query` says which kernel is meant, whatever its own device and problem.
    pub(crate) fn kin(&self, family: &Family, query: &Query, target: &Target) -> Arc<Kin> {
        let prefix = prefix_of_records(family, query);
        let id = (family.hash, prefix, target.topology_hash, &target.name, target.device_id);
        let id = FixedState::default().hash_one(id);
        if let Some(kin) = self.kin.read().unwrap_or_else(PoisonError::into_inner).get(&id) {
            return kin.clone();
        }
        // The lock is held while reading, so that no insert can come between that and remembering.
        let mut remembered = self.kin.write().unwrap_or_else(PoisonError::into_inner);
        let read = || Kin::new(self.records_of_kernel(query, prefix), family, target);
        remembered.entry(id).or_insert_with(|| Arc::new(read())).clone()
    }

    fn records_of_kernel(&self, query: &Query, prefix: &str) -> Vec<Record> {
        let is_of_kernel = |record: &Record| {
            record.signature.param_names == query.signature.param_names
                && (record.fingerprint == query.fingerprint
                    || (prefix.is_empty() && record.kernel == query.kernel))
        };
        // A folder that cannot be listed has no answer, as one that cannot be read has none.
        let own = self.own_records(prefix).unwrap_or_default();
        let mut records: Vec<_> = own.into_iter().flatten().filter(is_of_kernel).collect();
        let bundled = self.bundled_records().filter(|record| is_of_kernel(record));
        records.extend(bundled.map(|record| self.marked(record.clone())));
        empty_refuted_tables(&mut records);
        records
    }
}

/// What the keys of all of the spec's problems start with.
pub(crate) fn prefix_of_records<'a>(family: &Family, query: &'a Query) -> &'a str {
    let is_scattered = query.has_problem_in_program && family.varies;
    if is_scattered { "" } else { query.key.program_prefix() }
}

impl Kin {
    fn new(records: Vec<Record>, family: &Family, target: &Target) -> Self {
        let mut gpus = TunedGpu::all(&records, family);
        let failed = gpus.iter().flat_map(|gpu| gpu.excluded.clone()).collect();
        let mut kin = Self { failed, ..Self::default() };
        if target.is_anonymous() {
            return kin;
        }
        let (identity, product) = (target.identity(), without_versions(&target.name));
        gpus.sort_by_cached_key(|TunedGpu { target: other, .. }| {
            Reverse([
                other.topology_hash == target.topology_hash,
                without_versions(&other.name) == product,
                other.identity().model == identity.model,
                other.api == target.api,
            ])
        });
        for gpu in gpus {
            let other = &gpu.target;
            if other.topology_hash == target.topology_hash
                || is_renamed(target, other)
                || is_same_by_name(target, other)
            {
                kin.own.push(gpu);
            } else if identity.arch.is_some() && other.identity().arch == identity.arch {
                kin.similar.push(gpu);
            }
        }
        kin
    }
}

impl TunedGpu {
    fn all(records: &[Record], family: &Family) -> Vec<Self> {
        let mut by_device = BTreeMap::<_, Vec<_>>::new();
        for record in records {
            let device = (&record.product, record.target.topology_hash);
            by_device.entry(device).or_default().push(record);
        }
        by_device.values().map(|records| Self::new(records, family)).collect()
    }

    /// `records` are all of one device.
    fn new(records: &[&Record], family: &Family) -> Self {
        // An earlier table may list what a later one has found wrong, so it is never used.
        let (mut latest, mut excluded) = (BTreeMap::new(), Vec::new());
        for record in records {
            if let Some(id) = record.table().filter(|id| id.family == family.hash) {
                let known = latest.entry(Reverse(record.max_invocations)).or_insert(id);
                *known = id.max(*known);
                for each in record.row.iter().flat_map(|row| &row.excluded) {
                    if !excluded.contains(each) {
                        excluded.push(each.clone());
                    }
                }
            }
        }
        let table = |id| {
            // A cache and its bundle may both have a row.
            let rows = records.iter().copied().filter(|record| record.table() == Some(id));
            let mut rows: Vec<_> = rows.collect();
            let travellers = |record: &Record| record.row.as_ref().map(|row| row.travellers.len());
            rows.sort_by_key(|record| (record.problem(), travellers(record)));
            rows.dedup_by(|a, b| a.problem() == b.problem());
            TravelTable::new(id, &rows)
        };
        Self {
            target: records[0].target.clone(),
            tables: latest.into_values().map(table).collect(),
            problems: records.iter().map(|record| record.problem().clone()).collect(),
            excluded,
        }
    }

    /// Its tables in the order in which they are asked. One that was made within these very `limits`
    /// has the winners that suit them.
    pub fn tables(&self, limits: WorkgroupLimits) -> impl Iterator<Item = &TravelTable> {
        let has_limits =
            move |table: &&TravelTable| table.max_invocations == limits.max_invocations;
        let others = self.tables.iter().filter(move |table| !has_limits(table));
        self.tables.iter().filter(has_limits).chain(others)
    }
}

/// Every GPU that has a record of the spec of `query`, in the order in which a stranger would ask them.
pub fn tuned_gpus(cache: &TunerCache, query: &Query) -> Vec<TunedGpu> {
    let Some((family, _)) = &query.family else { return Vec::new() };
    let records = cache.records_of_kernel(query, prefix_of_records(family, query));
    let mut gpus = TunedGpu::all(&records, family);
    gpus.sort_by_key(|gpu| gpu.target.api != Api::Other);
    gpus
}

/// The problems of the spec of `query` at which its kind of device may have a record.
pub fn tuned_problems(cache: &TunerCache, query: &Query) -> BTreeSet<Params> {
    let Some((family, own)) = &query.family else { return BTreeSet::new() };
    let kin = cache.kin(family, query, &query.target);
    let is_of_spec = |problem: &&Params| problem.names().eq(own.names()) && family.covers(problem);
    kin.own.iter().flat_map(|gpu| &gpu.problems).filter(is_of_spec).cloned().collect()
}

/// Whether `records` all have rows of one table that is in use for the spec of `query`, and of which no
/// record has been refuted.
pub fn have_table(cache: &TunerCache, query: &Query, records: &[&Record]) -> bool {
    let (Some((family, _)), Some(first)) = (&query.family, records.first()) else { return false };
    let Some(row) = &first.row else { return false };
    let kin = cache.kin(family, query, &query.target);
    let is_its_table =
        |table: &TravelTable| table.id == row.table && table.len() == row.travellers.len();
    records.iter().all(|record| record.table() == Some(row.table))
        && kin.own.iter().flat_map(|gpu| &gpu.tables).any(is_its_table)
}

/// What the spec of `query` has seen fail at some problem, on any GPU. A missing restriction is the
/// kernel's fault and not the GPU's, so none of these is a safe default anywhere.
pub fn failed_anywhere(cache: &TunerCache, query: &Query) -> Vec<Configuration> {
    let Some((family, _)) = &query.family else { return Vec::new() };
    cache.kin(family, query, &query.target).failed.clone()
}
