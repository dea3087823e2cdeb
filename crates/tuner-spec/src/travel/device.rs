//! Tries a sweep's winners on a device, in workers.

use std::collections::{BTreeSet, HashMap};

use gpu_tuner::engine::MOST_DEFAULTS;
use gpu_tuner::plan::words;
use gpu_tuner::{Error, ErrorKind, Executor, Job, Status, Trial, Tuner};
use hwid_core::{Configuration, ParamValue, Params};
use tuner_cache::{Query, TunerCache};

use super::awkward::Walker;
use super::{Contender, Tour, Travellers, TunedProblem, Venue};
use crate::spec::Snapshot;
use crate::{Spec, Sweep, Workers};

struct OnDevice<'a> {
    workers: &'a Workers,
    sweep: &'a Sweep,
    tuner: Tuner<&'a TunerCache>,
    /// A problem that has its data files.
    any_tuned: Option<Params>,
    /// The combinations that would be the default, had they not failed.
    failed_defaults: Vec<Configuration>,
}

impl Workers {
    /// Finds out which winners of `sweep` may serve problems that nobody tuned. Call it once its
    /// problems are tuned into `cache`.
    ///
    /// It checks and times the winners at each other's problems, checks them at a few awkward ones,
    /// and stores that table with the records. It launches nothing if they have it already, or if the
    /// spec varies no figure or has `verify = false`.
    ///
    /// # Errors
    ///
    /// If the device is lost. No table is then stored.
    pub fn find_travellers(&self, sweep: &Sweep, cache: &TunerCache) -> Result<Travellers, Error> {
        let tuner = Tuner::new(cache).environment(self.clock());
        let mut venue =
            OnDevice { workers: self, sweep, tuner, any_tuned: None, failed_defaults: Vec::new() };
        super::find_travellers(sweep, cache, &mut venue)
    }
}

impl OnDevice<'_> {
    /// The job at `problem`, and whether it has a reference.
    fn job(
        &self,
        problem: &Params,
        is_tuned: bool,
    ) -> Result<(Job<impl Executor + use<>>, bool), Error> {
        let tuned_problem = self.any_tuned.clone().filter(|_| !is_tuned);
        let spec =
            Spec::from_snapshot(Snapshot { tuned_problem, ..self.sweep.snapshot_at(problem) })?;
        let failed = self.failed_defaults.clone();
        let job = self.workers.job(&spec)?.rule_out(move |configuration| {
            failed.contains(configuration).then(|| "it has failed at a tuned problem".into())
        });
        Ok((job, spec.reference().is_some()))
    }

    /// The default at a `tuned` problem, once those that have failed are passed over, if it fails too.
    fn next_failing_default(
        &mut self,
        tuned: &TunedProblem,
        tour: &Tour,
    ) -> Result<Option<Configuration>, Error> {
        let TunedProblem { problem, record, .. } = tuned;
        let default = tour.posed.default_at(problem, tour.limits, &self.failed_defaults);
        let Some((default, _)) = default else { return Ok(None) };
        if record.timings().any(|(finalist, _)| finalist == default) {
            return Ok(None);
        }
        let trials = self.try_out(problem, std::slice::from_ref(&default), true)?;
        let has_failed = trials.iter().flatten().any(|trial| trial.status != Status::Ok);
        Ok(has_failed.then_some(default))
    }

    fn can_judge(&self, problem: &Params) -> bool {
        let job = self.job(problem, false);
        job.is_ok_and(|(job, has_reference)| has_reference || job.can_launch_default())
    }
}

impl Venue for OnDevice<'_> {
    const NEEDS_AWKWARD: bool = true;

    fn query(&mut self, problem: &Params) -> Result<Query, Error> {
        Ok(self.job(problem, true)?.0.query().clone())
    }

    fn admit(&mut self, _: &[Contender], tuned: &[TunedProblem]) -> Result<(), Error> {
        self.any_tuned = tuned.first().map(|first| first.problem.clone());
        Ok(())
    }

    fn pass_over_defaults(
        &mut self,
        tuned: &[TunedProblem],
        tour: &Tour,
    ) -> Result<Vec<Configuration>, Error> {
        if tour.posed.spec().is_some_and(|spec| spec.space().declares_default()) {
            return Ok(Vec::new());
        }
        for each in tuned {
            // The last one that a tuning tries must have worked.
            while self.failed_defaults.len() < MOST_DEFAULTS - 1
                && let Some(default) = self.next_failing_default(each, tour)?
            {
                self.failed_defaults.push(default);
            }
        }
        Ok(self.failed_defaults.clone())
    }

    fn awkward_problems(&mut self, contenders: &[Contender], tour: &Tour) -> BTreeSet<Params> {
        let (posed, mut figures) = (&tour.posed, Vec::new());
        let launch = posed.space().launch();
        for (name, value) in posed.problem().iter() {
            if matches!(value, ParamValue::Integer(_)) && posed.family.fixed.get(name).is_none() {
                let mut axes = launch.size.iter().chain(&launch.groups);
                figures
                    .push((name.to_owned(), axes.any(|axis| words(axis).any(|word| word == name))));
            }
        }
        let mut judged = HashMap::new();
        let mut can_judge = |problem: &Params| {
            *judged.entry(problem.clone()).or_insert_with(|| self.can_judge(problem))
        };
        let mut problems = BTreeSet::new();
        for contender in contenders.iter().filter(|each| each.is_worth_trying()) {
            let can_launch =
                |problem: &Params| tour.at(problem, &contender.configuration).is_some();
            let mut walker =
                Walker { can_launch: &can_launch, can_judge: &mut can_judge, figures: &figures };
            problems.extend(walker.problems(contender.timed.keys()));
        }
        problems
    }

    fn try_out(
        &mut self,
        problem: &Params,
        configurations: &[Configuration],
        is_tuned: bool,
    ) -> Result<Vec<Option<Trial>>, Error> {
        match self.job(problem, is_tuned) {
            Ok((job, _)) => self.tuner.audition(job, configurations, is_tuned),
            Err(error) if error.kind() == ErrorKind::Device => Err(error),
            Err(_) => Ok(vec![None; configurations.len()]),
        }
    }
}
