//! The one place that decides whether a record may be used, and says why not.

use std::fmt;
use std::time::{Duration, SystemTime};

use hwid_core::{Configuration, Digest, WorkgroupSize};
use serde::{Deserialize, Serialize};

use crate::records::renamed::is_renamed;
use crate::{Finalist, Query, Record, SearchEnd};

/// A noisy machine may have become quiet after this long.
const RETRY_PROVISIONAL_AFTER: Duration = Duration::from_secs(3600);

/// What has changed since a record was measured. A stale record is still returned.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Staleness {
    /// The driver or its version.
    Driver,
    /// The device's name.
    DeviceName,
    /// The default, the candidates, the tolerances or the right result.
    Checks,
    /// The device now allows larger workgroups than were searched.
    Limits,
    /// The lists of values or sizes, or the restrictions.
    Space,
    /// The rules by which results are verified, which have become stricter.
    Rules,
    /// What a spec's `preprocess` prints, through something that the key does not cover.
    Printed,
}

impl fmt::Display for Staleness {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Driver => "the driver changed",
            Self::DeviceName => "the device's name changed",
            Self::Checks => "its checks, default or candidates changed",
            Self::Limits => "larger workgroups are now allowed",
            Self::Space => "the values to try or the restrictions changed",
            Self::Rules => "the rules of verification became stricter",
            Self::Printed => "what `preprocess` prints changed",
        })
    }
}

/// What a caller asks of a record beyond its [`Query`]. The default asks nothing more.
#[derive(Clone, Copy, Default)]
#[non_exhaustive]
pub struct Demands<'a> {
    /// Whether the winner must have been compared with a reference.
    pub verified: bool,
    /// Tells whether the caller can run a configuration.
    pub permits: Option<&'a dyn Fn(&Configuration) -> bool>,
    /// What a new search would get. Without it, no record is faulted for the search that it had.
    pub effort: Option<Effort>,
    /// The [search](Record::search) that the caller asks for. `None` if any will do.
    pub search: Option<&'a str>,
}

impl fmt::Debug for Demands<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Demands")
            .field("verified", &self.verified)
            .field("effort", &self.effort)
            .field("search", &self.search)
            .finish_non_exhaustive()
    }
}

/// What a new search would get, and when it would run.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Effort {
    /// The time that it could take.
    pub budget: Duration,
    /// The most configurations that it could try. `None` for no limit.
    pub evaluations: Option<usize>,
    /// How long it would wait for one build or launch. `None` if it could not give up on one.
    pub timeout: Option<Duration>,
    /// The present date.
    pub now: SystemTime,
}

impl Effort {
    /// An effort with these fields, and no timeout.
    pub const fn new(budget: Duration, evaluations: Option<usize>, now: SystemTime) -> Self {
        Self { budget, evaluations, timeout: None, now }
    }
}

/// Why a record is not the last word on a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Objection {
    /// It was tuned with other inputs, so its winner may be wrong for these.
    OtherInputs,
    /// A check that may be the query's own has found it wrong.
    Refuted,
    /// Its launch is past the query's limits, or its size does not divide the work items.
    DoesNotFit,
    /// The caller cannot run its configuration.
    NotPermitted,
    /// Something has changed since it was measured.
    Stale(Staleness),
    /// Other checks than the query's have found it wrong, and no tuning has passed since.
    Disputed,
    /// Its winner was never compared with a reference, and the caller wants that.
    Unverified,
    /// Its timings were noisy or cut short, and a new search could do better.
    Provisional,
    /// Its search left configurations untried or gave up on them, and a new one would go further.
    Unfinished,
    /// It is from another strategy or seed than the caller asks for.
    OtherSearch,
}

/// Whether a record was tuned with the inputs of a query.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Relevance {
    Own,
    /// One of them says less than the other.
    Unknown,
    Foreign,
}

impl Relevance {
    fn of(recorded: Option<Digest>, asked: Option<Digest>) -> Self {
        match (recorded, asked) {
            _ if recorded == asked => Self::Own,
            (Some(_), Some(_)) => Self::Foreign,
            _ => Self::Unknown,
        }
    }
}

impl Objection {
    /// Whether the record must not be answered with. Other objections only call for a new search.
    pub(crate) fn forbids_use(self) -> bool {
        matches!(self, Self::OtherInputs | Self::Refuted | Self::DoesNotFit | Self::NotPermitted)
    }
}

impl Record {
    /// Every objection to this record as the answer to `query`, which has its key and topology
    /// hash. Those that forbid its use come first. With none, there is
    /// no reason to tune.
    #[doc(hidden)]
    pub fn objections(
        &self,
        query: &Query,
        demands: &Demands,
    ) -> impl Iterator<Item = Objection> + use<> {
        let is_permitted = demands.permits.is_none_or(|permits| permits(&self.configuration()));
        let could_settle = demands.effort.is_some_and(|effort| self.could_settle(effort));
        let could_go_further = demands.effort.is_some_and(|effort| self.could_go_further(effort));
        let is_withheld = self.is_withheld_from(query);
        // A program must not tune because its bundle is from an earlier release, or another search.
        let is_shipped = self.imported && query.checks.is_none();
        // These very checks would do no better, unless a search gets further with more effort.
        let had_its_checks = query.checks.is_some() && self.checks == query.checks;
        let is_verified_enough =
            self.verified || had_its_checks || (self.was_verified && is_shipped);
        let is_other_search =
            demands.search.is_some_and(|search| self.search.as_deref() != Some(search));
        let objections = [
            (!self.may_be_for(query)).then_some(Objection::OtherInputs),
            is_withheld.then_some(Objection::Refuted),
            (!self.fits(query)).then_some(Objection::DoesNotFit),
            (!is_permitted).then_some(Objection::NotPermitted),
            self.staleness(query).map(Objection::Stale),
            (self.refuted && !is_withheld).then_some(Objection::Disputed),
            (demands.verified && !is_verified_enough).then_some(Objection::Unverified),
            could_settle.then_some(Objection::Provisional),
            could_go_further.then_some(Objection::Unfinished),
            (is_other_search && !is_shipped).then_some(Objection::OtherSearch),
        ];
        objections.into_iter().flatten()
    }

    /// What differs between this record and `query`, which has its key and topology hash.
    #[doc(hidden)]
    pub fn staleness(&self, query: &Query) -> Option<Staleness> {
        if self.target.driver != query.target.driver {
            Some(Staleness::Driver)
        } else if self.target.name != query.target.name && !is_renamed(&query.target, &self.target)
        {
            Some(Staleness::DeviceName)
        } else if query.checks.is_some() && self.checks != query.checks {
            Some(Staleness::Checks)
        } else if self.max_invocations < query.limits().max_invocations {
            Some(Staleness::Limits)
        } else if self.is_of_another_space(query) {
            Some(Staleness::Space)
        } else if self.was_verified && query.checks.is_some() {
            Some(Staleness::Rules)
        } else if self.is_of_another_print(query) {
            Some(Staleness::Printed)
        } else {
            None
        }
    }

    /// Whether it was verified, by any rules, with the very [checks](Query::with_checks) that `query`
    /// has.
    #[doc(hidden)]
    pub fn was_verified_as(&self, query: &Query) -> bool {
        (self.verified || self.was_verified)
            && self.checks == query.checks
            && !self.is_of_another_print(query)
    }

    fn is_of_another_print(&self, query: &Query) -> bool {
        Relevance::of(self.printed, query.printed) == Relevance::Foreign
    }

    /// Whether it may have been tuned with the [inputs](Query::with_inputs) of `query`.
    #[doc(hidden)]
    pub fn may_be_for(&self, query: &Query) -> bool {
        self.relevance(query) != Relevance::Foreign
    }

    pub(crate) fn relevance(&self, query: &Query) -> Relevance {
        match (self.inputs, query.inputs) {
            (Some(own), Some(asked)) if own.described != asked.described => Relevance::Foreign,
            (Some(own), Some(asked)) => Relevance::of(own.files, asked.files),
            (Some(_), None) if query.known_checks.is_none() => Relevance::Unknown,
            // Checks cover the inputs too, and are all that earlier releases stored.
            _ => Relevance::of(self.checks, query.known_checks),
        }
    }

    /// Whether it has been refuted by checks that may be the query's.
    #[doc(hidden)]
    pub fn is_withheld_from(&self, query: &Query) -> bool {
        let is_contradicting = |checks| self.refuted_by.contains(&checks);
        self.refuted
            && (self.refuted_by.is_empty() || query.known_checks.is_none_or(is_contradicting))
    }

    pub(crate) fn is_usable(&self, query: &Query, demands: &Demands) -> bool {
        !self.objections(query, demands).any(Objection::forbids_use)
    }

    pub(crate) fn fits(&self, query: &Query) -> bool {
        fits(query, self.workgroup_size, self.groups, self.memory())
    }

    /// Whether its winner's workgroup memory is within the limits, which holds for any problem.
    pub(crate) fn fits_memory(&self, query: &Query) -> bool {
        self.memory().is_none_or(|bytes| bytes <= query.limits().max_memory)
    }

    fn memory(&self) -> Option<u32> {
        let params = |at: usize| self.finalist_params.get(at);
        let is_winner = |(at, finalist): &(usize, &Finalist)| {
            finalist.size == self.workgroup_size
                && params(*at).is_none_or(|own| *own == self.params)
        };
        self.finalists.iter().enumerate().find(is_winner).and_then(|(_, each)| each.memory)
    }

    pub(crate) fn is_of_another_space(&self, query: &Query) -> bool {
        match (self.space, query.space) {
            (_, None) => false,
            (Some(searched), Some(wanted)) => searched != wanted,
            // The record does not say what was searched. That matters only to a caller who lists
            // sizes that no `checks` cover. A record that was shipped or set by hand stands.
            (None, Some(_)) => {
                let was_measured_here = !self.imported && !self.finalists.is_empty();
                query.lists_sizes && query.checks.is_none() && was_measured_here
            }
        }
    }

    fn could_settle(&self, effort: Effort) -> bool {
        // A date in the future is from a wrong clock, and must not keep a noisy record for ever.
        let age =
            effort.now.duration_since(self.measured_at).unwrap_or_else(|ahead| ahead.duration());
        // The machine that measured a bundle's record is not this one, so waiting changes nothing.
        let is_old = age > RETRY_PROVISIONAL_AFTER && !self.imported;
        self.provisional && (self.had_less_time_than(effort) || is_old)
    }

    fn could_go_further(&self, effort: Effort) -> bool {
        let Some(coverage) = self.coverage else { return false };
        // A bundle is shipped so that its users need not search, whatever their budget.
        if self.imported {
            return false;
        }
        if let (Some(outlasted), Some(timeout)) = (coverage.timed_out_after_ms, effort.timeout)
            && timeout.as_millis() > outlasted.into()
        {
            return true;
        }
        let allows_more = effort.evaluations.is_none_or(|limit| limit as u64 > coverage.tried);
        match coverage.end {
            SearchEnd::Complete => false,
            SearchEnd::Evaluations => allows_more,
            SearchEnd::Budget => allows_more && self.had_less_time_than(effort),
        }
    }

    fn had_less_time_than(&self, effort: Effort) -> bool {
        // Budgets are stored in milliseconds, as 32 bits.
        let offered = effort.budget.as_millis().min(u32::MAX.into());
        self.budget.is_none_or(|budget| offered > budget.as_millis())
    }
}

impl Finalist {
    pub(crate) fn fits(&self, query: &Query) -> bool {
        fits(query, self.size, self.groups, self.memory)
    }
}

fn fits(query: &Query, size: WorkgroupSize, groups: Option<[u32; 3]>, memory: Option<u32>) -> bool {
    let limits = query.limits();
    query.accepts(size)
        && groups.is_none_or(|groups| limits.exceeded_by_groups(groups).is_none())
        && memory.is_none_or(|bytes| bytes <= limits.max_memory)
}
