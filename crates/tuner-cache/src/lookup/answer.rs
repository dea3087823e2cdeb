//! The workgroup size to use now.

use std::sync::Arc;

use hwid_core::WorkgroupSize;
use serde::{Deserialize, Serialize};

use crate::{Choice, Miss, Origin, Query, Record, Staleness, TunerCache};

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
    /// Why no record gave it. `None` if one did.
    pub reason: Option<Miss>,
}

impl TunerCache {
    /// [`Self::choose`] for a kernel of which only the workgroup size is tuned.
    ///
    /// Asking again allocates nothing and makes no system call, so it can be done in every frame.
    #[doc(alias = "block size", alias = "local size")]
    pub fn answer(&self, query: &Query, default: WorkgroupSize) -> Answer {
        let remembered = self.with_memo(query, |memo| memo.answer.get().copied());
        if let Some((query_digest, answer)) = remembered
            && query_digest == query.ids.query_digest
        {
            return answer;
        }
        let own = self.with_memo(query, |memo| memo.latest.clone());
        let Choice { configuration, origin, staleness, reason, .. } =
            self.choose(query, &default.into());
        let size = configuration.workgroup_size;
        let answer = Answer { size, origin, staleness, fits: query.accepts(size), reason };
        // Any other answer depends on the default or on other keys, which the digest does not cover.
        if matches!(origin, Origin::Cache | Origin::Bundle) {
            self.remember_answer(query, own, answer);
        }
        answer
    }

    /// `own` is the cache's record as it was before the answer was sought.
    fn remember_answer(&self, query: &Query, own: Option<Arc<Record>>, answer: Answer) {
        self.with_memo(query, |memo| {
            // Another thread may have inserted a record since.
            if memo.latest.as_ref().map(Arc::as_ptr) == own.as_ref().map(Arc::as_ptr) {
                let _ = memo.answer.set((query.ids.query_digest, answer));
            }
        });
    }
}
