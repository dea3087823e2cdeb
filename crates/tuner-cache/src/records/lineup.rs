//! The records of one key on one kind of device, latest first.
//!
//! Users of one cache may differ in their limits, their data or their driver. If each took the place
//! of the other's record, they would tune again for ever. So a record that is displaced stays behind
//! the new one, for whoever it is still fresh for.
//!
//! The first record for each limit is *current*. Only those are listed, exported, or returned stale.

use std::borrow::Borrow;

use crate::records::bundle::supersedes;
use crate::{Needs, Query, Record};

const MOST_RECORDS: usize = 8;

fn has_same_limits(a: &Record, b: &Record) -> bool {
    a.max_invocations == b.max_invocations
}

/// Whether both would be fresh for the same queries.
fn serves_the_same(a: &Record, b: &Record) -> bool {
    has_same_limits(a, b)
        && (a.checks, a.space) == (b.checks, b.space)
        && (&a.target.name, &a.target.driver) == (&b.target.name, &b.target.driver)
}

fn is_current(lineup: &[impl Borrow<Record>], at: usize) -> bool {
    !lineup[..at].iter().any(|later| has_same_limits(later.borrow(), lineup[at].borrow()))
}

pub(crate) fn current<R: Borrow<Record>>(lineup: &[R]) -> impl Iterator<Item = &R> {
    (0..lineup.len()).filter(|&at| is_current(lineup, at)).map(|at| &lineup[at])
}

/// The record that answers `query`, which is a fresh one if there is any.
pub(crate) fn pick<'a, R: Borrow<Record>>(
    lineup: &'a [R],
    query: &Query,
    needs: &Needs,
) -> Option<&'a R> {
    let is_fresh = |record: &R| record.borrow().staleness(query).is_none();
    let is_usable = |record: &R| record.borrow().is_usable(query, needs);
    // A record that was tuned within these very limits fits them in every step.
    let limit = query.limits().max_invocations;
    let has_its_limits = |(_, record): &(usize, &R)| (*record).borrow().max_invocations == limit;
    let numbered = || lineup.iter().enumerate();
    for (at, record) in numbered().filter(has_its_limits).chain(numbered()) {
        let replaces_it =
            |later: &R| has_same_limits(later.borrow(), record.borrow()) && is_fresh(later);
        if is_fresh(record) && is_usable(record) && !lineup[..at].iter().any(replaces_it) {
            return Some(record);
        }
    }
    current(lineup).find(|record| is_usable(record))
}

/// Puts a record that has just been measured first.
pub(crate) fn insert(lineup: &mut Vec<Record>, record: Record) {
    lineup.retain(|old| !serves_the_same(old, &record));
    lineup.insert(0, record);
    trim(lineup);
}

/// Adds an imported record, unless the current one for its limits is as good.
pub(crate) fn import(lineup: &mut Vec<Record>, record: &Record) {
    let rival = lineup.iter().position(|old| has_same_limits(old, record));
    if let Some(rival) = rival {
        if !supersedes(record, &lineup[rival]) {
            return;
        }
        lineup.remove(rival);
    }
    let last = rival.unwrap_or(lineup.len());
    let place = lineup[..last].iter().position(|old| supersedes(record, old)).unwrap_or(last);
    lineup.insert(place, record.clone());
    trim(lineup);
}

/// Removes the first record that `is_wrong`, and those that would become current in its place.
pub(crate) fn withdraw(lineup: &mut Vec<Record>, is_wrong: impl Fn(&Record) -> bool) {
    let Some(at) = lineup.iter().position(is_wrong) else { return };
    let mut earlier = lineup.split_off(at);
    let wrong = earlier.remove(0);
    lineup.extend(earlier.into_iter().filter(|old| !has_same_limits(old, &wrong)));
}

fn trim(lineup: &mut Vec<Record>) {
    while lineup.len() > MOST_RECORDS {
        let oldest_displaced = (0..lineup.len()).rfind(|&at| !is_current(lineup, at));
        lineup.remove(oldest_displaced.unwrap_or(MOST_RECORDS));
    }
}
