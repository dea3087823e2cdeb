//! All that is stored of one spec for one GPU and for those like it, read once.

use std::cmp::Reverse;
use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::hash::BuildHasher;
use std::sync::{Arc, PoisonError};

use foldhash::quality::FixedState;
use hwid_core::text::without_versions;
use hwid_core::{Configuration, Params, Target, WorkgroupLimits};

use super::vote::TravelTable;
use crate::internal::Family;
use crate::keys::named::is_same_by_name;
use crate::records::renamed::is_renamed;
use crate::records::travel::empty_refuted_tables;
use crate::{Query, Record, TunerCache};

#[derive(Debug, Default)]
pub(crate) struct Kin {
    /// This kind of GPU, under whichever names and hashes its records have.
    pub own: TunedGpus,
    /// Others of its architecture.
    pub similar: TunedGpus,
}

#[derive(Debug, Default)]
pub(crate) struct TunedGpus {
    /// From the closest.
    pub targets: Vec<Target>,
    /// The latest of each of those, for each limit that it was tuned within.
    pub tables: Vec<TravelTable>,
    /// Those at which any has a record of the kernel.
    pub problems: HashSet<Params, FixedState>,
    /// What any of their tables has found wrong. A later one may not have been to the same problems.
    excluded: Vec<Configuration>,
}

impl TunerCache {
    /// `query` says which kernel is meant, whatever its own device and problem.
    pub(crate) fn kin(&self, family: &Family, query: &Query, target: &Target) -> Arc<Kin> {
        let is_scattered = query.has_problem_in_program && family.varies;
        let prefix = if is_scattered { "" } else { query.key.program_prefix() };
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

impl Kin {
    fn new(records: Vec<Record>, family: &Family, target: &Target) -> Self {
        if target.is_anonymous() {
            return Self::default();
        }
        let mut by_device = BTreeMap::<_, Vec<_>>::new();
        for record in &records {
            by_device
                .entry((&record.product, record.target.topology_hash))
                .or_default()
                .push(record);
        }
        let (identity, product) = (target.identity(), without_versions(&target.name));
        let mut devices: Vec<_> = by_device.into_values().collect();
        devices.sort_by_cached_key(|records| {
            let Record { target: other, product: other_product, .. } = records[0];
            Reverse([
                other.topology_hash == target.topology_hash,
                *other_product == product,
                other.identity().model == identity.model,
                other.api == target.api,
            ])
        });

        let mut kin = Self::default();
        for records in devices {
            let other = &records[0].target;
            if other.topology_hash == target.topology_hash
                || is_renamed(target, other)
                || is_same_by_name(target, other)
            {
                kin.own.add(&records, family);
            } else if identity.arch.is_some() && other.identity().arch == identity.arch {
                kin.similar.add(&records, family);
            }
        }
        kin
    }
}

impl TunedGpus {
    /// Whether `configuration`, as it is launched at `problem`, has failed at some other problem.
    pub(super) fn exclude(
        &self,
        family: &Family,
        problem: &Params,
        configuration: &Configuration,
    ) -> bool {
        let has_its_size = |excluded: &Configuration| {
            let placed = family.rules.place(problem, excluded, WorkgroupLimits::NONE);
            placed.is_some_and(|(size, _)| size == configuration.workgroup_size)
        };
        self.excluded.iter().any(|each| each.params == configuration.params && has_its_size(each))
    }

    /// `records` are all of one device.
    fn add(&mut self, records: &[&Record], family: &Family) {
        self.targets.push(records[0].target.clone());
        self.problems.extend(records.iter().map(|record| record.problem().clone()));

        // An earlier table may list what a later one has found wrong, so it is never used.
        let mut latest = BTreeMap::new();
        for record in records {
            if let Some(id) = record.table().filter(|id| id.family == family.hash) {
                let known = latest.entry(Reverse(record.max_invocations)).or_insert(id);
                *known = id.max(*known);
                for each in record.row.iter().flat_map(|row| &row.excluded) {
                    if !self.excluded.contains(each) {
                        self.excluded.push(each.clone());
                    }
                }
            }
        }
        for id in latest.into_values() {
            // A cache and its bundle may both have a row.
            let rows = records.iter().copied().filter(|record| record.table() == Some(id));
            let mut rows: Vec<_> = rows.collect();
            let travellers = |record: &Record| record.row.as_ref().map(|row| row.travellers.len());
            rows.sort_by_key(|record| (record.problem(), travellers(record)));
            rows.dedup_by(|a, b| a.problem() == b.problem());
            self.tables.push(TravelTable::new(id, &rows));
        }
    }
}

/// The problems of the spec of `query` at which its kind of device may have a record.
pub fn tuned_problems(cache: &TunerCache, query: &Query) -> BTreeSet<Params> {
    let Some((family, own)) = &query.family else { return BTreeSet::new() };
    let kin = cache.kin(family, query, &query.target);
    let is_of_spec = |problem: &&Params| problem.names().eq(own.names()) && family.covers(problem);
    kin.own.problems.iter().filter(is_of_spec).cloned().collect()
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
        && kin.own.tables.iter().any(is_its_table)
}

/// Whether the spec of `query` has seen `configuration` fail at some problem, on its kind of device or
/// on a similar one.
pub fn has_failed_elsewhere(
    cache: &TunerCache,
    query: &Query,
    configuration: &Configuration,
) -> bool {
    let Some((family, problem)) = &query.family else { return false };
    let kin = cache.kin(family, query, &query.target);
    [&kin.own, &kin.similar].iter().any(|gpus| gpus.exclude(family, problem, configuration))
}
