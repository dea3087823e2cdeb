//! The answer to a caller who cannot use a record's winner.

use hwid_core::Configuration;
use hwid_core::text::printable;

use crate::internal::Demands;
use crate::{Choice, Finalist, Query, Record, TunerCache};

impl TunerCache {
    /// The best finalist that suits `query`, of a record whose winner is past its limits, or is
    /// not known to be right for its inputs.
    pub(crate) fn runner_up(
        &self,
        query: &Query,
        permits: &dyn Fn(&Configuration) -> bool,
    ) -> Option<Choice> {
        let candidates = self.candidates(query);
        let is_available =
            |record: &Record| record.may_be_for(query) && !record.is_withheld_from(query);
        let stand_in = |record: &Record| -> Option<(Configuration, Finalist)> {
            if !is_available(record) || (record.fits(query) && candidates.agree_on_winner(record)) {
                return None;
            }
            let suitable = record.timings().filter(|(configuration, finalist)| {
                // Where the count of workgroups is the tuner's to give, a finalist that was stored
                // without one cannot be shown to fit.
                let is_countable = finalist.groups.is_some() || record.groups.is_none();
                is_countable
                    && finalist.fits(query)
                    && permits(configuration)
                    && candidates.agree_on(record, configuration)
            });
            let score = |finalist: &Finalist| finalist.score.unwrap_or(finalist.median_ns as f64);
            suitable.min_by(|(_, one), (_, other)| score(one).total_cmp(&score(other)))
        };

        let best = candidates.best(&Demands::default(), |record| stand_in(record).is_some());
        let Some((record, origin)) = best else {
            let mut records = candidates.all().map(|(record, _)| record);
            if let Some(record) = records.find(|each| is_available(each) && !each.fits(query)) {
                self.warn_once_of_misfit(record, query);
            }
            return None;
        };
        let (configuration, finalist) = stand_in(record)?;
        Some(Choice {
            configuration,
            groups: finalist.groups,
            origin,
            staleness: record.staleness(query),
            is_runner_up: true,
            reason: None,
        })
    }

    fn warn_once_of_misfit(&self, record: &Record, query: &Query) {
        if self.with_memo(query, |memo| memo.has_warned.set(()).is_ok()) {
            log::warn!(
                "the record of {} is not used, because neither {} nor any finalist fits the limits \
                 of this device; tune within them",
                printable(&record.kernel),
                printable(&record.configuration().to_string())
            );
        }
    }
}
