//! The table of a sweep: which winners may serve other problems, and their times at the tuned ones.
//!
//! Each tuned problem's record has one row, so the table goes wherever records go. Every row lists all
//! travellers, so a row that is lost makes a choice less informed, but never wrong.
//!
//! Only the latest table of a device and a `max_invocations` is used, and only by a spec of its family. An
//! excluded winner serves no other problem while any row of the family on that device lists it.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use hwid_core::{Configuration, Digest};

use crate::cache::locked;
use crate::lookup::kin::prefix_of_records;
use crate::records::dates;
use crate::upkeep::refutation::identity;
use crate::{CacheError, Query, Record, TunerCache};

/// A winner that was right wherever it was tried, at one tuned problem.
#[derive(Clone, Debug, PartialEq)]
pub struct Traveller {
    /// As it won. A size that follows the problem is worked out anew at each.
    pub configuration: Configuration,
    /// The median time of one launch. `None` if it cannot be launched at this problem.
    pub median_ns: Option<u64>,
    /// What takes the place of that time, in a record with a metric.
    pub score: Option<f64>,
    /// The bytes of workgroup memory that it uses here, if that is known.
    pub memory: Option<u32>,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct TravelRow {
    pub table: TableId,
    pub travellers: Vec<Traveller>,
    /// The winners that were wrong, or did not run, at some problem.
    pub excluded: Vec<Configuration>,
}

/// What the rows of one table have in common.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct TableId {
    /// When the winners were compared, to the millisecond.
    pub compared_at: SystemTime,
    pub family: Digest,
}

impl Record {
    pub(crate) fn table(&self) -> Option<TableId> {
        self.row.as_ref().map(|row| row.table)
    }

    /// Its row of a sweep's table.
    #[doc(hidden)]
    pub fn travellers(&self) -> &[Traveller] {
        self.row.as_ref().map_or(&[], |row| &row.travellers)
    }

    /// Whether it lists any winner that may serve the spec of `query` at other problems.
    #[doc(hidden)]
    pub fn has_travellers_for(&self, query: &Query) -> bool {
        let (Some(row), Some((family, _))) = (&self.row, &query.family) else { return false };
        row.table.family == family.hash && !row.travellers.is_empty()
    }
}

/// Stores a table. Each row goes into its record, which is the one that answers that query.
/// `excluded` are the winners that were wrong, or did not run, at some problem.
///
/// # Errors
///
/// If a record cannot be written.
pub fn store_table(
    cache: &TunerCache,
    rows: Vec<(&Query, Arc<Record>, Vec<Traveller>)>,
    excluded: &[Configuration],
) -> Result<(), CacheError> {
    let now = dates::age_of(SystemTime::UNIX_EPOCH).unwrap_or_default().as_millis();
    let mut compared_at = SystemTime::UNIX_EPOCH + Duration::from_millis(now as u64);
    // The latest table is the one in use, so a wrong clock must not date this before an earlier one.
    for earlier in rows.iter().filter_map(|(_, record, _)| record.table()) {
        compared_at = compared_at.max(earlier.compared_at + Duration::from_millis(1));
    }
    for (query, record, travellers) in rows {
        let Some((family, _)) = &query.family else { continue };
        let table = TableId { compared_at, family: family.hash };
        let row = TravelRow { table, travellers, excluded: excluded.to_vec() };
        let mut record = Record { row: Some(row), ..Record::clone(&record) };
        record.describe_as(query);
        let wanted = identity(&record);
        if cache.own_lineup(query).iter().any(|own| identity(own) == wanted) {
            cache.amend(record)?;
        } else {
            cache.insert(record)?;
        }
    }
    Ok(())
}

/// Moves `wrong` from the travellers of the spec of `query` to its excluded winners, in each row of this
/// cache's own. It returns whether any row listed it.
///
/// # Errors
///
/// If the records cannot be listed or written.
pub fn exclude_traveller(
    cache: &TunerCache,
    query: &Query,
    wrong: &Configuration,
) -> Result<bool, CacheError> {
    let Some((family, _)) = &query.family else { return Ok(false) };
    let mut was_listed = false;
    for mut record in cache.own_records(prefix_of_records(family, query))?.into_iter().flatten() {
        let Some(row) = record.row.as_mut().filter(|row| row.table.family == family.hash) else {
            continue;
        };
        let is_wrong = |each: &Traveller| family.is_same(&each.configuration, wrong);
        if let Some(at) = row.travellers.iter().position(is_wrong) {
            row.excluded.push(row.travellers.remove(at).configuration);
            cache.amend(record)?;
            was_listed = true;
        }
    }
    Ok(was_listed)
}

impl TunerCache {
    /// Replaces the record that differs from `new` only in its row and in how it is described.
    fn amend(&self, new: Record) -> Result<(), CacheError> {
        let wanted = identity(&new);
        let replace = |records: &mut Vec<Record>| {
            for record in records.iter_mut().filter(|record| identity(record) == wanted) {
                *record = Record { imported: record.imported, ..new.clone() };
            }
        };
        let topology = new.target.topology_hash;
        if let Some(unsaved) = locked(&self.unsaved).records.get_mut(&(topology, new.key.clone())) {
            replace(unsaved);
        }
        let saved = self.store.as_ref().map(|store| store.update(topology, &new.key, replace));
        self.refresh();
        saved.unwrap_or(Ok(()))
    }
}

/// Empties each table that has a refuted record, whose winner the other rows may still list.
pub(crate) fn empty_refuted_tables(records: &mut [Record]) {
    let refuted = records.iter().filter(|record| record.refuted);
    let tables: Vec<_> = refuted.filter_map(Record::table).collect();
    for row in records.iter_mut().filter_map(|record| record.row.as_mut()) {
        if tables.contains(&row.table) {
            row.travellers.clear();
        }
    }
}
