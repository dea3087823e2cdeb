//! `tune`.

mod compile;
mod search;

use std::path::Path;

use anyhow::{Result, ensure};
use gpu_tuner::{ErrorKind, Provenance};
use hwid_core::Params;
use search::{Searcher, Tuned};
use serde::Serialize;
use tuner_cache::TunerCache;
use tuner_report::Page;
use tuner_spec::{Report, Sweep};

use crate::args::TuneArgs;
use crate::files::{Destination, FileKind, InputFiles};
use crate::notes::{self, Notes};
use crate::output::{self, Exit, Output};
use crate::render;

/// One element of the JSON array.
#[derive(Serialize)]
#[serde(untagged)]
enum Element {
    Tuned(Box<Report>),
    Failed {
        spec: String,
        /// Which of a sweep's problems it was.
        #[serde(skip_serializing_if = "Option::is_none")]
        problem: Option<Params>,
        error: String,
        #[serde(skip_serializing_if = "Option::is_none")]
        error_kind: Option<ErrorKind>,
    },
}

/// All that the specs have come to so far.
struct Results {
    output: Output,
    elements: Vec<Element>,
    page: Page,
    /// A fault of a spec recurs at each of its problems, and is told once.
    errors: Notes,
    has_printed: bool,
}

struct ResultFiles {
    trials: Option<Destination>,
    report: Option<Destination>,
}

pub(super) fn run(args: &TuneArgs, cache: &TunerCache, output: Output) -> Result<Exit> {
    if let Some(architecture) = args.compile_for {
        return compile::run(args, architecture, output);
    }
    let ResultFiles { trials, report } = ResultFiles::new(args)?;
    let mut searcher = Searcher::new(args, cache, output)?;
    let mut results = Results::new(output);
    for path in &args.specs {
        match args.problems.sweep(path) {
            Ok(sweep) => {
                tune_each_problem(path, &sweep, &mut searcher, &mut results)?;
                if let Some(file) = &trials {
                    results.note_result(searcher.write_trials(file, &sweep));
                }
            }
            Err(error) => {
                let failure = results.show_failure(path, None, &error.into());
                results.add(failure);
            }
        }
    }

    if let Some(file) = &report {
        results.note_result(file.write(results.page.to_html()));
    }
    if output.is_json {
        output.result(&results.elements, String::new)?;
    }
    Ok(if results.errors.has_errors() { Exit::Error } else { Exit::Success })
}

fn tune_each_problem(
    path: &Path,
    sweep: &Sweep,
    searcher: &mut Searcher,
    results: &mut Results,
) -> Result<()> {
    let is_swept = !sweep.swept().is_empty();
    let (mut elements, mut winners) = (Vec::new(), Vec::new());
    for problem in sweep.problems() {
        elements.push(match searcher.search(sweep, problem, &winners) {
            Ok(tuned) => {
                winners.insert(0, tuned.outcome.configuration.clone());
                results.show(&tuned)?
            }
            Err(error) => results.show_failure(path, is_swept.then_some(problem), &error),
        });
    }
    let mut reports: Vec<_> = elements.iter_mut().filter_map(Element::report).collect();
    if reports.len() > 1 {
        results.print(&render::sweep(sweep.name(), &reports))?;
    }
    let is_measured =
        |report: &Report| matches!(report.from, Provenance::Measured | Provenance::Rechecked);
    if is_swept && reports.iter().any(|report| report.verified && is_measured(report)) {
        results.errors.about(sweep.name(), &["checking its winners at other problems"]);
    }
    if !reports.is_empty() {
        match searcher.find_travellers(sweep) {
            Ok(travellers) => {
                travellers.add_to(&mut reports);
                if is_swept && searcher.stores_winners() && !results.output.is_json {
                    results.output.line(&render::travellers(&reports))?;
                }
            }
            Err(error) => elements.push(results.show_failure(path, None, &error)),
        }
    }
    for element in elements {
        results.add(element);
    }
    Ok(())
}

impl Element {
    fn report(&mut self) -> Option<&mut Report> {
        match self {
            Self::Tuned(report) => Some(report),
            Self::Failed { .. } => None,
        }
    }
}

impl ResultFiles {
    fn new(args: &TuneArgs) -> Result<Self> {
        ensure!(
            args.trials.is_none() || args.specs.len() == 1,
            "--trials takes one spec, because each spec has its own columns"
        );
        let inputs = InputFiles { specs: &args.specs, others: &[args.replay.as_deref()] };
        let claim = |flag, path: Option<&Path>, kind| {
            path.map(|path| Destination::new(flag, path, kind, inputs)).transpose()
        };
        let trials = claim("--trials", args.trials.as_deref(), FileKind::Trials)?;
        let report = claim("--report", args.report.as_deref(), FileKind::Report)?;
        if let (Some(trials), Some(report)) = (&trials, &report) {
            ensure!(!trials.is_at(report.path()), "--trials and --report name the same file");
        }
        Ok(Self { trials, report })
    }
}

impl Results {
    fn new(output: Output) -> Self {
        Self {
            output,
            elements: Vec::new(),
            page: Page::default(),
            errors: Notes::new(output),
            has_printed: false,
        }
    }

    fn show(&mut self, tuned: &Tuned) -> Result<Element> {
        let Tuned { outline, target, outcome, .. } = tuned;
        let report = Report::new(outline, target.as_ref(), outcome);
        let text = render::outcome(outline.space(), outcome, &report, tuned.standard.as_deref());
        self.print(&format!("{}\n{text}", tuned.title))?;
        Ok(Element::Tuned(Box::new(report)))
    }

    fn add(&mut self, mut element: Element) {
        if let Some(report) = element.report() {
            self.page.add(report.clone());
            // Those of the journal are for the page. The JSON tells only what was tried now.
            if report.from == Provenance::Cache {
                report.trials.clear();
            }
        }
        self.elements.push(element);
    }

    fn show_failure(
        &mut self,
        spec: &Path,
        problem: Option<&Params>,
        error: &anyhow::Error,
    ) -> Element {
        let message = output::describe(error);
        self.errors.error(problem, error);
        self.page.add_error(&format!("{}{message}", notes::place(problem)));
        let spec = spec.to_string_lossy().into();
        let error_kind = error.downcast_ref().map(gpu_tuner::Error::kind);
        Element::Failed { spec, problem: problem.cloned(), error: message, error_kind }
    }

    /// A file that cannot be written is an error, but the results are still printed.
    fn note_result(&mut self, result: Result<()>) {
        if let Err(error) = result {
            self.errors.error(None, &error);
        }
    }

    /// Prints a paragraph, unless the output is JSON.
    fn print(&mut self, text: &str) -> Result<()> {
        if self.output.is_json {
            return Ok(());
        }
        let separator = if self.has_printed { "\n" } else { "" };
        self.has_printed = true;
        self.output.line(&format!("{separator}{text}"))
    }
}
