//! The workgroup size to use now.

use std::sync::Arc;

use hwid_core::WorkgroupSize;
use serde::{Deserialize, Serialize};

use crate::{Kinship, Needs, Query, Record, Staleness, TunerCache};

/// A size to use now, and where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Answer {
    /// Within the query's limits for one workgroup.
    pub size: WorkgroupSize,
    /// Which of the fallbacks gave it.
    pub origin: Origin,
    /// What has changed since a record was measured. `None` for a fresh one, a hint or the default.
    pub staleness: Option<Staleness>,
    /// Whether one dispatch of `size` covers the problem. It is `false` only if the problem needs
    /// more workgroups than the limits allow at every size, so that the caller must split it.
    pub fits: bool,
}

/// Where an [`Answer`] came from, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Origin {
    /// This device's record in the cache.
    Cache,
    /// This device's record in the bundle.
    Bundle,
    /// A record of another shape or device, never measured or verified on this one.
    Hint(Kinship),
    /// The caller's default, fitted to the limits if need be.
    Default,
}

impl TunerCache {
    /// A size from the cache, else the bundle, else a hint if the query [allows](Query::with_hints)
    /// one, else `default`. It never fails and never launches a kernel. A winner that is past the
    /// query's limits gives way to its record's best finalist within them.
    ///
    /// Results are remembered as for [`Self::get`], so this is cheap enough to call every frame.
    #[doc(alias = "block size", alias = "local size")]
    pub fn answer(&self, query: &Query, default: WorkgroupSize) -> Answer {
        let remembered = self.with_slot(query, |slot| slot.answer.get().copied());
        if let Some((query_digest, answer)) = remembered
            && query_digest == query.ids.query_digest
        {
            return answer;
        }
        let own = self.with_slot(query, |slot| slot.own.clone());
        let measured = match self.find(query, &Needs::default()) {
            Some((record, origin)) => {
                Some((record.workgroup_size, origin, record.staleness(query)))
            }
            None => self.runner_up(query, &|_| true).map(|choice| {
                (choice.configuration.workgroup_size, choice.origin, choice.staleness)
            }),
        };
        if let Some((size, origin, staleness)) = measured {
            let answer = Answer { size, origin, staleness, fits: true };
            self.remember_answer(query, own, answer);
            return answer;
        }
        if query.allows_hints {
            let hints = self.remembered_hints(query);
            if let Some(hint) = hints.iter().find(|hint| query.accepts(hint.size)) {
                let origin = Origin::Hint(hint.kinship);
                return Answer { size: hint.size, origin, staleness: None, fits: true };
            }
        }
        let size = query.fit(default);
        Answer { size, origin: Origin::Default, staleness: None, fits: query.accepts(size) }
    }

    /// Like [`Self::answer`], but passes over a record or hint whose size `permits` refuses.
    pub fn answer_where(
        &self,
        query: &Query,
        default: WorkgroupSize,
        permits: &dyn Fn(WorkgroupSize) -> bool,
    ) -> Answer {
        let choice = self.choose_where(query, &default.into(), &|configuration| {
            permits(configuration.workgroup_size)
        });
        let size = choice.configuration.workgroup_size;
        Answer {
            size,
            origin: choice.origin,
            staleness: choice.staleness,
            fits: query.accepts(size),
        }
    }

    /// `own` is the cache's record as it was before the answer was sought.
    fn remember_answer(&self, query: &Query, own: Option<Arc<Record>>, answer: Answer) {
        self.with_slot(query, |slot| {
            // Another thread may have inserted a record since.
            if slot.own.as_ref().map(Arc::as_ptr) == own.as_ref().map(Arc::as_ptr) {
                let _ = slot.answer.set((query.ids.query_digest, answer));
            }
        });
    }
}
