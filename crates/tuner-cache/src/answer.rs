use hwid_core::WorkgroupSize;
use serde::Serialize;

use crate::cache::Slot;
use crate::{Hint, Kinship, Query, Staleness, TunerCache};

/// A size to use now, and where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[non_exhaustive]
pub struct Answer {
    /// Within the query's limits.
    pub size: WorkgroupSize,
    /// Which of the fallbacks gave it.
    pub origin: Origin,
    /// What has changed since a record was measured. `None` for a fresh one, a hint or the default.
    pub staleness: Option<Staleness>,
}

/// Where an [`Answer`] came from, in the order in which they are tried.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "kebab-case")]
#[non_exhaustive]
pub enum Origin {
    /// This device's record in the cache.
    Cache,
    /// This device's record in the bundle.
    Bundle,
    /// A record of another shape or device, never measured or verified on this one.
    Hint(Kinship),
    /// The caller's default, cut down to the limits if need be.
    Default,
}

impl TunerCache {
    /// A size from the cache, else the bundle, else a hint if the query [allows](Query::with_hints)
    /// one, else `default`. It never fails and never launches a kernel.
    ///
    /// Results are remembered as for [`Self::get`], so this is cheap enough to call every frame.
    pub fn answer(&self, query: &Query, default: WorkgroupSize) -> Answer {
        let hinted = |hints: &[Hint]| {
            let hint = hints.iter().find(|hint| query.allows_hints && query.accepts(hint.size));
            let (size, origin) = match hint {
                Some(hint) => (hint.size, Origin::Hint(hint.kinship)),
                None => (query.fit(default), Origin::Default),
            };
            Answer { size, origin, staleness: None }
        };
        let remembered = self.with_slot(query, |slot| match self.recorded(slot, query) {
            None if query.allows_hints => slot.hints.as_deref().map(hinted),
            recorded => recorded.or_else(|| Some(hinted(&[]))),
        });
        remembered.unwrap_or_else(|| {
            let hints = self.all_hints(query);
            let answer = hinted(&hints);
            self.slots_mut().entry(query.ids.slot).and_modify(|slot| slot.hints = Some(hints));
            answer
        })
    }

    fn recorded(&self, slot: &Slot, query: &Query) -> Option<Answer> {
        if let Some(&(_, answer)) =
            slot.answer.get().filter(|(known, _)| *known == query.ids.circumstances)
        {
            return Some(answer);
        }
        let (record, is_bundled) = self.usable(slot, query)?;
        let origin = if is_bundled { Origin::Bundle } else { Origin::Cache };
        let answer =
            Answer { size: record.workgroup_size, origin, staleness: record.staleness(query) };
        let _ = slot.answer.set((query.ids.circumstances, answer));
        Some(answer)
    }
}
