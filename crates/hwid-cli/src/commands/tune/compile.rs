//! `tune --compile-for`.

use std::ops::ControlFlow;
use std::path::Path;
use std::time::Instant;

use anyhow::{Result, anyhow};
use gpu_tuner::{Phase, Progress, Status};
use hwid_core::Params;
use serde::Serialize;
use tuner_spec::cuda::{Architecture, CompileReport};
use tuner_spec::{Sweep, Workers};

use crate::args::TuneArgs;
use crate::output::{self, Exit, Output};
use crate::progress::ProgressView;
use crate::render;

/// One element of the JSON array. It has both a report and an error if nothing compiled.
#[derive(Serialize)]
#[serde(untagged)]
enum Element {
    Compiled {
        #[serde(flatten)]
        report: CompileReport,
        #[serde(skip_serializing_if = "Option::is_none")]
        error: Option<String>,
    },
    Failed {
        spec: String,
        error: String,
    },
}

pub(super) fn run(args: &TuneArgs, architecture: Architecture, output: Output) -> Result<Exit> {
    let (mut elements, mut exit) = (Vec::new(), Exit::Success);
    let mut fail = |error: anyhow::Error| {
        output.error("", &error);
        exit = Exit::Error;
        output::describe(&error)
    };
    for path in &args.specs {
        let reports = match compile_each_problem(path, args, architecture, output) {
            Ok(reports) => reports,
            Err(error) => {
                elements.push(Element::Failed {
                    spec: path.to_string_lossy().into(),
                    error: fail(error),
                });
                continue;
            }
        };
        for report in reports {
            let error = nothing_compiled(&report).map(&mut fail);
            elements.push(Element::Compiled { report, error });
        }
    }
    if output.is_json {
        output.result(&elements, String::new)?;
    }
    Ok(exit)
}

fn compile_each_problem(
    path: &Path,
    args: &TuneArgs,
    architecture: Architecture,
    output: Output,
) -> Result<Vec<CompileReport>> {
    let sweep = args.problems.sweep(path)?;
    let mut reports = Vec::new();
    for problem in sweep.problems() {
        let report = compile(&sweep, problem, args, architecture, output)?;
        if !output.is_json {
            output.line(&render::compiled(&report))?;
        }
        reports.push(report);
    }
    Ok(reports)
}

fn compile(
    sweep: &Sweep,
    problem: &Params,
    args: &TuneArgs,
    architecture: Architecture,
    output: Output,
) -> Result<CompileReport> {
    let workers = Workers::new().timeout(args.timeout.unwrap_or(Workers::DEFAULT_TIMEOUT));
    let mut options = args.options();
    options.budget = args.budget.unwrap_or(std::time::Duration::MAX);
    let mut view = ProgressView::new(sweep.name(), options, output);
    let (start, mut progress) = (Instant::now(), Progress::default());
    progress.phase = Phase::Exploring;
    let show = |report: &CompileReport| {
        progress.configurations = report.space as usize;
        progress.tried = report.trials.len();
        if report.trials.last().is_some_and(|last| last.needs.is_none()) {
            progress.failed += 1;
        }
        progress.spent = start.elapsed();
        view.show(&progress);
        if progress.spent < options.budget {
            ControlFlow::Continue(())
        } else {
            ControlFlow::Break(())
        }
    };
    Ok(workers.compile_for(&sweep.spec(problem)?, architecture, &options, show)?)
}

fn nothing_compiled(report: &CompileReport) -> Option<anyhow::Error> {
    if report.trials.iter().any(|trial| trial.status == Status::Ok) {
        return None;
    }
    let cause = report.trials.first().and_then(|first| first.detail.as_deref()).unwrap_or_default();
    Some(anyhow!("{}: no configuration compiled; the first: {cause}", report.spec))
}
