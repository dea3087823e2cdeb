//! `tune`.

use std::collections::HashSet;
use std::fs::File;
use std::io::BufWriter;
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, ensure};
use gpu_tuner::{Environment, Options, Outcome, Provenance, Strategy, Trial, Tuner};
use hwid_core::Target;
use hwid_core::text::printable;
use serde::Serialize;
use tuner_cache::TunerCache;
use tuner_spec::{Outline, Replay, Report, Spec, Workers};

use crate::args::{self, TuneArgs};
use crate::output::{self, Exit, Output};
use crate::progress::ProgressView;
use crate::{devices, render};

/// One element of the JSON array.
#[derive(Serialize)]
#[serde(untagged)]
enum Element {
    Tuned(Box<Report>),
    Failed { spec: String, error: String },
}

struct Tuned {
    outline: Outline,
    /// `None` for a replay.
    target: Option<Target>,
    title: String,
    /// What results were compared with, if they were.
    standard: Option<String>,
    outcome: Outcome,
    /// What `--trials` gets, if it is given.
    trials: Vec<Trial>,
}

struct Batch<'a> {
    args: &'a TuneArgs,
    cache: &'a TunerCache,
    workers: Workers,
    environment: Arc<dyn Environment>,
    output: Output,
    /// The devices that have been used, each of which gets its note once.
    devices: HashSet<Target>,
}

pub(super) fn run(args: &TuneArgs, cache: &TunerCache, output: Output) -> Result<Exit> {
    if let Some(path) = &args.trials {
        check_trials_path(path, args)?;
    }
    let timeout = args.timeout.unwrap_or(Workers::DEFAULT_TIMEOUT);
    let (workers, environment) = devices::workers(&args.device, timeout, output)?;
    let mut batch = Batch { args, cache, workers, environment, output, devices: HashSet::new() };
    let mut exit = Exit::Success;
    let mut fail = |error: &anyhow::Error| {
        let message = output::describe(error);
        output.note(&format!("error: {message}"));
        exit = Exit::Error;
        message
    };

    let mut elements = Vec::new();
    let mut separator = "";
    for path in &args.specs {
        let result = match &args.replay {
            Some(recording) => batch.replay(path, recording),
            None => batch.measure(path),
        };
        let tuned = match result {
            Ok(tuned) => tuned,
            Err(error) => {
                let spec = path.to_string_lossy().into();
                elements.push(Element::Failed { spec, error: fail(&error) });
                continue;
            }
        };
        let report = Report::new(&tuned.outline, tuned.target.as_ref(), &tuned.outcome);
        if !output.is_json {
            let text = render::outcome(
                tuned.outline.space(),
                &tuned.outcome,
                &report,
                tuned.standard.as_deref(),
            );
            output.line(&format!("{separator}{}\n{text}", tuned.title))?;
            separator = "\n";
        }
        if let Some(Err(error)) =
            args.trials.as_ref().map(|file| write_trials(file, &tuned.outline, &tuned.trials))
        {
            fail(&error);
        }
        elements.push(Element::Tuned(Box::new(report)));
    }
    if output.is_json {
        output.result(&elements, String::new)?;
    }
    Ok(exit)
}

impl Batch<'_> {
    fn options(&self) -> Options {
        let mut options = Options::default();
        options.budget = self.args.budget;
        options.evaluations = self.args.evaluations.map(|limit| limit as usize);
        options.strategy = match self.args.strategy {
            args::Strategy::Model => Strategy::Model,
            args::Strategy::Exhaustive => Strategy::Exhaustive,
            args::Strategy::Random => Strategy::Random,
        };
        options.seed = self.args.seed;
        options.force = self.args.force;
        options
    }

    fn measure(&mut self, path: &Path) -> Result<Tuned> {
        let spec = Spec::load(path)?;
        let job = self.workers.job(&spec)?;
        let target = job.query().target().clone();
        if self.devices.insert(target.clone()) {
            self.output.note_software(&target);
        }
        let title = render::title(job.query(), job.space());

        let tuner =
            Tuner::with_options(self.cache, self.options()).environment(self.environment.clone());
        let mut session = tuner.clone().start(job);
        let mut view = ProgressView::new(spec.outline().name(), self.options(), self.output);
        let result = session.finish(|progress| view.show(progress));
        drop(view);
        if let (Err(error), Some(file)) = (&result, &self.args.trials)
            && !error.trials().is_empty()
        {
            write_trials(file, spec.outline(), error.trials())?;
        }
        let outcome = result?;
        for note in &outcome.notes {
            self.output.note(&format!("note: {}: {note}", spec.outline().name()));
        }
        if let Some(reason) = &outcome.not_saved {
            self.output.note(&format!("warning: the answer was not saved: {reason}"));
        }

        let mut trials = outcome.trials.clone();
        if outcome.from == Provenance::Cache && self.args.trials.is_some() {
            trials = tuner.past_trials(session.job())?;
            if trials.is_empty() {
                self.output
                    .note("note: this answer has no journal, so --trials gets only its finalists");
            }
            // The record has better times for the finalists than their first trials gave.
            for finalist in &outcome.finalists {
                match trials.iter_mut().find(|trial| trial.configuration == finalist.configuration)
                {
                    Some(trial) => trial.clone_from(finalist),
                    None => trials.push(finalist.clone()),
                }
            }
        }
        Ok(Tuned {
            outline: spec.outline().clone(),
            target: Some(target),
            standard: spec.describe_standard(&outcome),
            title,
            outcome,
            trials,
        })
    }

    fn replay(&self, path: &Path, recording: &Path) -> Result<Tuned> {
        let outline = Outline::load(path)?;
        let replay = Replay::load(&outline, recording)?;
        let (recorded, all) = (replay.recorded().len(), replay.grid().len());
        if recorded < all {
            self.output.note(&format!(
                "note: {} has {recorded} of the {all} configurations, and the others are not tried",
                recording.display()
            ));
        }
        let outcome = replay.run(&self.options(), &[])?;
        let title = printable(&format!("{} replayed from {}", outline.name(), recording.display()));
        Ok(Tuned {
            outline,
            target: None,
            standard: None,
            title,
            trials: outcome.trials.clone(),
            outcome,
        })
    }
}

/// Finds out before a long search that its trials could not be written, or would destroy an input.
fn check_trials_path(path: &Path, args: &TuneArgs) -> Result<()> {
    let shown = path.display();
    ensure!(
        args.specs.len() == 1,
        "--trials takes one spec, because each spec has its own columns"
    );
    let folder = path.parent().filter(|folder| !folder.as_os_str().is_empty());
    ensure!(folder.is_none_or(Path::is_dir), "--trials {shown}: its folder does not exist");
    ensure!(!path.is_dir(), "--trials {shown}: that is a folder");
    if let Ok(existing) = path.canonicalize() {
        let mut inputs = args.specs.iter().chain(&args.replay);
        let is_input =
            inputs.any(|input| input.canonicalize().is_ok_and(|input| input == existing));
        ensure!(!is_input, "--trials {shown}: that would overwrite an input");
    }
    Ok(())
}

fn write_trials(path: &Path, outline: &Outline, trials: &[Trial]) -> Result<()> {
    let write = |file| tuner_spec::write_trials(BufWriter::new(file), outline.space(), trials);
    File::create(path).and_then(write).with_context(|| format!("--trials {}", path.display()))
}
