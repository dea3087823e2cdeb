//! Tunes specs once on each kind, into one bundle.

mod on_kind;
mod store;
mod tuning;

use on_kind::{KindTuning, PendingSpec};
use serde::{Deserialize, Serialize};
use store::Store;
use tuner_cache::Record;
pub use tuning::{SpecFiles, Tuning};

use crate::job::FleetSession;
use crate::{Ending, Fleet, FleetError, Planned, Survey};

/// What became of one spec on one kind.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct TuneRow {
    /// The kind, and how it ended.
    #[serde(flatten)]
    pub ending: Ending,
    /// The spec's path.
    pub spec: String,
    /// Its records in the bundle, one for each problem. A sweep that failed may have some.
    pub records: Vec<Record>,
    /// What the tuner said about how far they can be trusted.
    pub notes: Vec<String>,
}

impl Fleet {
    /// Tunes each spec on each kind of `survey`, with the kinds side by side. There is a row for each
    /// kind and spec.
    ///
    /// # Errors
    ///
    /// If a file cannot be read or written, the survey is of another scheduler, the scheduler cannot
    /// list its nodes, or this is stopped.
    pub fn tune(&self, survey: &Survey, tuning: &Tuning) -> Result<Vec<TuneRow>, FleetError> {
        survey.check_for(self)?;
        let (specs, store) = (tuning.pack()?, Store::open(&tuning.bundle)?);
        let session = FleetSession::open(self)?;
        let on = |kind| KindTuning { fleet: self, tuning, store: &store, kind, session: &session };
        let works: Vec<_> = survey.kinds.iter().map(on).collect();
        for work in &works {
            work.withdraw(&work.tasks(&specs))?;
        }
        let rows = self.side_by_side(&works, |work| {
            let mut tasks = work.tasks(&specs);
            work.run(&mut tasks);
            Ok(tasks.into_iter().filter_map(PendingSpec::into_row).collect::<Vec<_>>())
        })?;

        let mut rows = rows.concat();
        for trouble in survey.possible_other_kinds(self) {
            rows.extend(specs.iter().map(|spec| TuneRow {
                ending: Ending::of_unknown_kind(trouble),
                spec: spec.path.clone(),
                records: Vec::new(),
                notes: Vec::new(),
            }));
        }
        Ok(rows)
    }

    /// What [`Self::tune`] would submit for each kind. It only lists the nodes.
    ///
    /// # Errors
    ///
    /// As for [`Self::tune`].
    pub fn plan_tune(&self, survey: &Survey, tuning: &Tuning) -> Result<Vec<Planned>, FleetError> {
        survey.check_for(self)?;
        let (specs, store) = (tuning.pack()?, Store::open(&tuning.bundle)?);
        let session = FleetSession::open(self)?;
        let on = |kind| KindTuning { fleet: self, tuning, store: &store, kind, session: &session };
        Ok(survey.kinds.iter().map(on).map(|work| work.plan(&work.tasks(&specs))).collect())
    }
}
