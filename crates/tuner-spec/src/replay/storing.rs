//! Stores what a replay has found as the records of the GPU that it was recorded on.

use std::collections::{BTreeSet, HashMap};
use std::path::Path;
use std::sync::Arc;

use gpu_tuner::{Error, ErrorKind, Outcome, Trial};
use hwid_core::{Configuration, Params, Target, WorkgroupLimits};
use tuner_cache::{Finalist, Query, Record, TunerCache};

use super::searching::RecordedTrial;
use super::{Recording, Replay, matching, read_text};
use crate::Sweep;
use crate::spec::Posed;
use crate::travel::{self, Contender, Tour, TunedProblem, Venue};

/// A recording does not say what its device allowed.
const LIMITS: WorkgroupLimits = WorkgroupLimits::NONE;

impl Replay {
    /// Stores the `outcome` of a replay of `sweep` at `problem` as the record of `gpu`, which is usually
    /// [known by name](tuner_cache::named_target). It counts as verified, on the recording's word.
    ///
    /// # Errors
    ///
    /// If the spec names a source that cannot be read. Failing to save the record is no error: see
    /// [`Outcome::not_saved`].
    pub fn store(
        sweep: &Sweep,
        problem: &Params,
        outcome: &mut Outcome,
        gpu: &Target,
        cache: &TunerCache,
    ) -> Result<(), Error> {
        let posed = sweep.posed(problem)?;
        let groups = |configuration| posed.groups(LIMITS, configuration).ok().flatten();
        let mut record =
            Record::of_configuration(&posed.query(gpu, LIMITS)?, outcome.configuration.clone());
        for Trial { configuration, median_ns, spread_ns, .. } in &outcome.finalists {
            let [median_ns, spread_ns] = [median_ns, spread_ns].map(|ns| ns.unwrap_or_default());
            let mut finalist = Finalist::new(configuration.workgroup_size, median_ns, spread_ns, 1);
            finalist.groups = groups(configuration);
            record.finalists.push(finalist);
            if !record.params.is_empty() {
                record.finalist_params.push(configuration.params.clone());
            }
        }
        record.groups = groups(&outcome.configuration);
        record.verified = posed.rules.verifies;
        record.coverage = outcome.coverage;
        record.restricted = posed.space().has_restrictions();
        record.search = Some("replayed".into());

        outcome.key = Some(record.key().clone());
        outcome.topology_hash = Some(gpu.topology_hash);
        outcome.not_saved = cache.insert(record).err().map(|error| error.to_string());
        Ok(())
    }

    /// Finds out which of the winners that were [stored](Self::store) for `sweep` may serve other
    /// problems, and stores that table.
    ///
    /// One may if the recording has its time at every tuned problem where it can be launched, and has
    /// it failing at no problem, tuned or not.
    ///
    /// # Errors
    ///
    /// As for [`Self::load`].
    pub fn find_travellers(
        sweep: &Sweep,
        recording: impl AsRef<Path>,
        gpu: &Target,
        cache: &TunerCache,
    ) -> Result<travel::Travellers, Error> {
        let mut venue = InRecording {
            sweep,
            path: recording.as_ref(),
            gpu,
            posed: None,
            columns: BTreeSet::new(),
            rows: HashMap::new(),
        };
        travel::find_travellers(sweep, cache, &mut venue)
    }
}

struct InRecording<'a> {
    sweep: &'a Sweep,
    path: &'a Path,
    gpu: &'a Target,
    /// The spec at a tuned problem.
    posed: Option<Arc<Posed>>,
    /// The varied figures that the recording has. A row holds at every value of any other.
    columns: BTreeSet<String>,
    /// The rows of the contenders, by the values in those columns.
    rows: HashMap<(Params, Configuration), RecordedTrial>,
}

/// A row has a size only if that is searched.
fn as_recorded(posed: &Posed, configuration: &Configuration) -> Configuration {
    match posed.space().searches_size() {
        true => configuration.clone(),
        false => configuration.params.clone().into(),
    }
}

impl Venue for InRecording<'_> {
    const NEEDS_AWKWARD: bool = false;

    fn query(&mut self, problem: &Params) -> Result<Query, Error> {
        self.sweep.posed(problem)?.query(self.gpu, LIMITS)
    }

    fn admit(&mut self, contenders: &[Contender], tuned: &[TunedProblem]) -> Result<(), Error> {
        let Some(first) = tuned.first() else { return Ok(()) };
        let posed = self.sweep.posed(&first.problem)?;
        let wanted: Vec<_> =
            contenders.iter().map(|each| as_recorded(&posed, &each.configuration)).collect();
        let is_varied = |(name, _): &(&str, _)| posed.family.fixed.get(name).is_none();

        let text = read_text(self.path)?;
        let read = Recording::new(&text).and_then(|recording| {
            recording.read(&mut |mut row| {
                let mut figures = Params::new();
                for (name, like) in first.problem.iter().filter(is_varied) {
                    if let Some(value) = matching::take_figure(&mut row, name, like) {
                        figures = figures.with(name, value);
                    }
                }
                let configuration = matching::configuration_of(posed.space(), &row)?;
                if let Some(configuration) = configuration.filter(|each| wanted.contains(each)) {
                    self.columns.extend(figures.names().map(String::from));
                    self.rows.insert((figures, configuration), row.result);
                }
                Ok(())
            })
        });
        self.posed = Some(posed);
        read.map_err(|cause| Error::new(ErrorKind::Input, self.path.display(), cause))
    }

    fn awkward_problems(&mut self, _: &[Contender], tour: &Tour) -> BTreeSet<Params> {
        let whole = |figures: &Params| -> Params {
            let all = tour.posed.problem().iter().chain(tour.posed.family.fixed.iter());
            all.chain(figures.iter()).map(|(name, value)| (name, value.clone())).collect()
        };
        self.rows.keys().map(|(figures, _)| whole(figures)).collect()
    }

    fn try_out(
        &mut self,
        problem: &Params,
        configurations: &[Configuration],
        _is_tuned: bool,
    ) -> Result<Vec<Option<Trial>>, Error> {
        let recorded = problem.iter().filter(|(name, _)| self.columns.contains(*name));
        let figures: Params = recorded.map(|(name, value)| (name, value.clone())).collect();
        let trial = |configuration: &Configuration| {
            let key = (figures.clone(), as_recorded(self.posed.as_ref()?, configuration));
            Some(self.rows.get(&key)?.trial(configuration.clone()))
        };
        Ok(configurations.iter().map(trial).collect())
    }
}
