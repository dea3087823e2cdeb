//! The configuration to use now.

use hwid_core::Configuration;
use serde::{Deserialize, Serialize};

use crate::internal::Demands;
use crate::{Kinship, Query, Staleness, TunerCache};

/// A configuration to use now, and where it came from.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Choice {
    /// The workgroup size and the parameters.
    pub configuration: Configuration,
    /// The number of workgroups to dispatch. `None` for a hint or the default, and where the record
    /// does not say. A spec's `choose` and a tuning's `choice` give it whenever anything is dispatched.
    pub groups: Option<[u32; 3]>,
    /// Which of the fallbacks gave it.
    pub origin: Origin,
    /// What has changed since a record was measured. `None` for a fresh one, a hint or the default.
    pub staleness: Option<Staleness>,
    /// Whether it is the record's best finalist that can be used, as the winner is past the query's
    /// limits, or is not known to be right for its inputs.
    pub is_runner_up: bool,
    /// Why no record gave it. `None` if one did.
    pub reason: Option<Miss>,
}

/// Why no record answers a query. [`TunerCache::explain`] tells more.
#[derive(
    Clone,
    Copy,
    Debug,
    PartialEq,
    Eq,
    PartialOrd,
    Ord,
    Hash,
    Serialize,
    Deserialize,
    thiserror::Error,
)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Miss {
    /// There is none for this kernel and problem on this kind of device.
    #[error(
        "this version of the kernel or program was not tuned for this problem on this kind of device"
    )]
    Untuned,
    /// There are records, but none that is known to be right for the query's inputs.
    #[error("it was tuned only with other arguments")]
    OtherInputs,
    /// A later tuning has contradicted the record.
    #[error("a later tuning has refuted its record")]
    Refuted,
    /// The record's winner is past the limits, or is one that the caller does not permit.
    #[error("its tuned configuration cannot be used here")]
    DoesNotFit,
    /// The bundle is malformed or from a newer release, so it may well have had a record.
    #[error("the bundle is unusable")]
    BadBundle,
    /// Its spec was tuned at other problems, but no winner of those is known to be right at this one.
    #[error("no winner of its other problems is known to be right at this one")]
    NothingTravels,
}

impl Miss {
    /// Whether the spec's other records may be wrong too. A record that is another spec's, or that cannot
    /// be used here, says nothing of them.
    pub(crate) fn casts_doubt(self) -> bool {
        !matches!(self, Self::Untuned | Self::OtherInputs | Self::DoesNotFit)
    }
}

/// Where a [`Choice`] came from, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Origin {
    /// This device's record in the cache.
    Cache,
    /// This device's record in the bundle.
    Bundle,
    /// The best of those winners of a spec's other problems that were right wherever they were tried.
    NearbyProblem,
    /// What a tuned GPU of this one's architecture gets for the spec.
    SimilarGpu,
    /// A record of another shape or device, never measured or verified on this one.
    Hint(Kinship),
    /// The caller's default, fitted to the limits if need be.
    Default,
}

impl Choice {
    /// The choice of a caller who falls back on `default`, after a [look-up](TunerCache::look_up)
    /// has missed for this `reason`.
    ///
    /// A default that is only a size is fitted to the query's limits and work items. One with
    /// parameters stays as it is, because its size may be tied to them.
    pub fn of_default(query: &Query, default: Configuration, reason: Miss) -> Self {
        let configuration = if default.params.is_empty() {
            query.fit(default.workgroup_size).into()
        } else {
            default
        };
        Self::unmeasured(configuration, Origin::Default, reason)
    }

    /// The choice of a spec's `default`, which is known to fit.
    #[doc(hidden)]
    pub fn exactly(default: Configuration, groups: Option<[u32; 3]>, reason: Miss) -> Self {
        Self { groups, ..Self::unmeasured(default, Origin::Default, reason) }
    }

    fn unmeasured(configuration: Configuration, origin: Origin, reason: Miss) -> Self {
        let reason = Some(reason);
        Self { configuration, groups: None, origin, staleness: None, is_runner_up: false, reason }
    }
}

impl TunerCache {
    /// The best stored configuration that is within the limits of `query`, and that `permits`
    /// accepts. It is the first of these:
    ///
    /// 1. the winner in the cache, or else in the bundle;
    /// 2. that record's best finalist, if the winner is past the limits;
    /// 3. for the query of a spec, [the best winner of its other problems](Origin::NearbyProblem), or
    ///    else [what a similar GPU gets](Origin::SimilarGpu);
    /// 4. an unchecked winner of a similar problem or device, if the query [allows](Query::with_hints) that.
    ///
    /// `permits` must know every condition on a launch at this problem, such as the restrictions on
    /// the parameters, because the winner of another problem is taken on its word. A caller who
    /// knows of none uses [`Self::choose`].
    ///
    /// What is read is remembered, even a miss. [`Self::refresh`] shows what another process has
    /// stored since.
    ///
    /// # Errors
    ///
    /// Why there is none. [`Choice::of_default`] makes a choice of that.
    #[doc(alias = "best_config", alias = "lookup", alias = "get")]
    pub fn look_up(
        &self,
        query: &Query,
        permits: impl Fn(&Configuration) -> bool,
    ) -> Result<Choice, Miss> {
        self.stored_choice(query, Some(&permits))
    }

    /// What a [look-up](Self::look_up) gives, or else `default`. It never fails and never launches
    /// a kernel.
    pub fn choose(&self, query: &Query, default: &Configuration) -> Choice {
        self.stored_choice(query, None)
            .unwrap_or_else(|reason| Choice::of_default(query, default.clone(), reason))
    }

    fn stored_choice(
        &self,
        query: &Query,
        permits: Option<&dyn Fn(&Configuration) -> bool>,
    ) -> Result<Choice, Miss> {
        let found = match self.recorded_choice(query, permits) {
            Err(reason) if query.family.is_some() && !reason.casts_doubt() => {
                self.choice_from_elsewhere(query, permits.unwrap_or(&|_| true))
            }
            other => other,
        };
        found.or_else(|reason| {
            let (hint, kinship) = self.hint_to_answer(query, permits).ok_or(reason)?;
            Ok(Choice::unmeasured(hint.configuration(), Origin::Hint(kinship), reason))
        })
    }

    /// The winner or a finalist of a record under the key and the device of `query`.
    pub(crate) fn recorded_choice(
        &self,
        query: &Query,
        permits: Option<&dyn Fn(&Configuration) -> bool>,
    ) -> Result<Choice, Miss> {
        if let Some((record, origin)) =
            self.winner(query, &Demands { permits, ..Demands::default() })
        {
            return Ok(Choice {
                configuration: record.configuration(),
                groups: record.groups,
                origin,
                staleness: record.staleness(query),
                is_runner_up: false,
                reason: None,
            });
        }
        self.runner_up(query, permits.unwrap_or(&|_| true)).ok_or_else(|| self.miss(query))
    }
}
