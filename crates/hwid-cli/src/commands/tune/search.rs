//! One search of `tune`: a spec at one problem, measured or replayed.

use std::path::Path;

use anyhow::Result;
use gpu_tuner::{Configuration, Options, Outcome, Provenance, Space, Trial, Tuner};
use hwid_core::text::printable;
use hwid_core::{Params, Target};
use tuner_cache::{Metric, TunerCache, named_target};
use tuner_spec::{Outline, Replay, Sweep, Travellers, Workers};

use crate::args::TuneArgs;
use crate::files::Destination;
use crate::notes::Notes;
use crate::output::Output;
use crate::progress::ProgressView;
use crate::{devices, render};

pub(super) struct Tuned {
    pub outline: Outline,
    /// `None` for a replay that names no GPU.
    pub target: Option<Target>,
    pub title: String,
    /// What results were compared with, if they were.
    pub standard: Option<String>,
    /// One from the cache has its journal's trials, if a flag needs those.
    pub outcome: Outcome,
}

pub(super) struct Searcher<'a> {
    args: &'a TuneArgs,
    cache: &'a TunerCache,
    workers: Workers,
    output: Output,
    notes: Notes,
    /// For `--trials`, those of each search.
    trials: Vec<(Space, Vec<Trial>)>,
    /// What their scores stand for.
    metric: Option<Metric>,
}

impl<'a> Searcher<'a> {
    pub(super) fn new(args: &'a TuneArgs, cache: &'a TunerCache, output: Output) -> Result<Self> {
        let timeout = args.timeout.unwrap_or(Workers::DEFAULT_TIMEOUT);
        let workers = devices::workers(&args.device, timeout)?;
        let workers = workers.limits(args.limits.get());
        let notes = Notes::new(output);
        Ok(Self { args, cache, workers, output, notes, trials: Vec::new(), metric: None })
    }

    /// `winners` are those of the sweep's earlier problems, from the latest.
    pub(super) fn search(
        &mut self,
        sweep: &Sweep,
        problem: &Params,
        winners: &[Configuration],
    ) -> Result<Tuned> {
        self.notes.about(sweep.name(), sweep.notes());
        let options = self.options(sweep)?;
        let options = if winners.is_empty() { options } else { options.for_further_problems() };
        let tuned = match &self.args.replay {
            Some(recording) => self.replay(sweep, problem, recording, options, winners)?,
            None => self.measure(sweep, problem, options)?,
        };
        self.metric.clone_from(&tuned.outcome.metric);
        self.keep_trials(tuned.outline.space(), &tuned.outcome.trials);
        Ok(tuned)
    }

    /// Those of the flags, and where none is given, those that a T1 file asks for.
    fn options(&self, sweep: &Sweep) -> Result<Options> {
        let mut options = self.args.options();
        let own = sweep.options(self.args.strategy.map(|_| options.strategy))?;
        options.strategy = own.strategy;
        options.insists_on_strategy |= own.insists_on_strategy;
        options.budget = self.args.budget.unwrap_or(own.budget);
        options.evaluations = options.evaluations.or(own.evaluations);
        Ok(options)
    }

    /// Compares the winners of a sweep that has been searched, and prints the notes about that.
    pub(super) fn find_travellers(&mut self, sweep: &Sweep) -> Result<Travellers> {
        let travellers = match (&self.args.replay, &self.args.gpu) {
            (None, _) => self.workers.find_travellers(sweep, self.cache)?,
            (Some(recording), Some(gpu)) => {
                Replay::find_travellers(sweep, recording, &named_target(gpu), self.cache)?
            }
            (Some(_), None) => Travellers::default(),
        };
        self.notes.about(sweep.name(), &travellers.notes);
        Ok(travellers)
    }

    pub(super) fn stores_winners(&self) -> bool {
        self.args.stores_winners()
    }

    fn warn_if_not_saved(&self, outcome: &Outcome) {
        if let Some(reason) = &outcome.not_saved {
            self.output.note(&format!("warning: the answer was not saved: {reason}"));
        }
    }

    pub(super) fn write_trials(&self, file: &Destination, sweep: &Sweep) -> Result<()> {
        if self.trials.is_empty() {
            return Ok(());
        }
        let searches: Vec<_> =
            self.trials.iter().map(|(space, trials)| (space, &trials[..])).collect();
        let mut table = Vec::new();
        tuner_spec::write_sweep_trials(&mut table, sweep.swept(), &searches, self.metric.as_ref())?;
        file.write(table)
    }

    fn keep_trials(&mut self, space: &Space, trials: &[Trial]) {
        if self.args.trials.is_some() && !trials.is_empty() {
            self.trials.push((space.clone(), trials.to_vec()));
        }
    }

    fn needs_trials(&self) -> bool {
        self.args.trials.is_some() || self.args.report.is_some()
    }

    fn measure(&mut self, sweep: &Sweep, problem: &Params, options: Options) -> Result<Tuned> {
        let spec = self.workers.spec(sweep, problem)?;
        // These may explain an error, so they come before one can.
        self.notes.about(sweep.name(), &spec.notes());
        let job = self.workers.job(&spec)?;
        let target = job.query().target().clone();
        self.notes.device(&target);
        sweep.check_device(&target, self.args.device.device.is_some())?;
        let title = render::title(job.query(), job.space());

        let tuner = Tuner::with_options(self.cache, options).environment(self.workers.clock());
        let mut session = tuner.clone().start(job);
        let mut view = ProgressView::new(sweep.name(), options, self.output);
        let result = session.finish(|progress| view.show(progress));
        drop(view);
        let mut outcome =
            result.inspect_err(|error| self.keep_trials(spec.space(), error.trials()))?;
        self.notes.about(sweep.name(), &outcome.notes);
        self.warn_if_not_saved(&outcome);

        if self.needs_trials()
            && outcome.from == Provenance::Cache
            && !tuner.add_past_trials(session.job(), &mut outcome)?
        {
            self.output.note("note: this answer has no journal, so only its finalists are known");
        }
        let (outline, standard) = (spec.outline().clone(), spec.describe_standard(&outcome));
        Ok(Tuned { outline, target: Some(target), standard, title, outcome })
    }

    fn replay(
        &self,
        sweep: &Sweep,
        problem: &Params,
        recording: &Path,
        options: Options,
        hints: &[Configuration],
    ) -> Result<Tuned> {
        let outline = sweep.outline(problem)?;
        let replay = Replay::load(&outline, recording)?;
        let (recorded, all) = (replay.recorded(), replay.configurations());
        let shown = recording.display();
        if recorded < all {
            self.output.note(&format!(
                "note: {shown} has {recorded} of the {all} configurations, and the others are not tried"
            ));
        }
        let mut outcome = replay.run(&options, hints)?;
        let target = self.args.gpu.as_deref().map(named_target);
        if let Some(gpu) = &target {
            Replay::store(sweep, problem, &mut outcome, gpu, self.cache)?;
            self.warn_if_not_saved(&outcome);
        }
        let problem = render::at_problem(outline.space().problem());
        let title = printable(&format!("{}{problem} replayed from {shown}", outline.name()));
        Ok(Tuned { outline, target, standard: None, title, outcome })
    }
}
