//! The answer to a caller whose limits a record's winner is past.

use hwid_core::Configuration;
use hwid_core::text::printable;

use crate::records::lineup;
use crate::{Choice, Origin, Query, Record, TunerCache};

impl TunerCache {
    /// The fastest finalist that fits `query`, of a record whose winner does not.
    pub(crate) fn runner_up(
        &self,
        query: &Query,
        permits: &dyn Fn(&Configuration) -> bool,
    ) -> Option<Choice> {
        let mut passed_over = None;
        for (origin, records) in
            [(Origin::Cache, self.own_lineup(query)), (Origin::Bundle, self.bundled_lineup(query))]
        {
            for record in lineup::current(&records).filter(|record| !record.fits(query)) {
                let fitting = record.timings().filter(|(configuration, finalist)| {
                    // Where the count of workgroups is the tuner's to give, a finalist that was
                    // stored without one cannot be shown to fit.
                    let is_countable = finalist.groups.is_some() || record.groups.is_none();
                    is_countable && finalist.fits(query) && permits(configuration)
                });
                let Some((configuration, finalist)) =
                    fitting.min_by_key(|(_, each)| each.median_ns)
                else {
                    passed_over = Some(record.clone());
                    continue;
                };
                let (groups, staleness) = (finalist.groups, record.staleness(query));
                return Some(Choice {
                    configuration,
                    groups,
                    origin,
                    staleness,
                    is_runner_up: true,
                });
            }
        }
        if let Some(record) = passed_over {
            self.warn_once_of_misfit(&record, query);
        }
        None
    }

    fn warn_once_of_misfit(&self, record: &Record, query: &Query) {
        if self.with_slot(query, |slot| slot.has_warned.set(()).is_ok()) {
            log::warn!(
                "the record of {} is not used, because neither {} nor any finalist fits the limits \
                 of this device; tune within them, as `hwid tune --limits webgpu` does",
                printable(&record.kernel),
                printable(&record.configuration().to_string())
            );
        }
    }
}
