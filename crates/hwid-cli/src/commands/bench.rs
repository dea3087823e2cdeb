//! `bench`.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use anyhow::{Result, bail};
use gpu_tuner::{Timer, Timing, Tuner};
use hwid_core::{Api, Params, WorkgroupSize};
use perf_gate::{Better, Measurement};
use serde::Serialize;
use tuner_cache::{Metric, Origin, TunerCache};
use tuner_spec::{Sweep, Workers};

use crate::args::BenchArgs;
use crate::files::{Destination, FileKind, InputFiles};
use crate::notes::Notes;
use crate::output::{self, Exit, Output};
use crate::{devices, render};

/// One element of the results, in the plain form that the gate reads.
#[derive(Serialize)]
struct Element {
    #[serde(flatten)]
    measurement: Measurement,
    extra: Extra,
    #[serde(skip)]
    metric: Option<Metric>,
}

/// What was timed, and where. The gate files the result under its device.
#[derive(Serialize)]
struct Extra {
    spec: String,
    device: String,
    api: Api,
    workgroup_size: WorkgroupSize,
    params: Params,
    tuned: bool,
    origin: Option<Origin>,
    verified: bool,
    samples: u32,
    timer: Timer,
    notes: Vec<String>,
}

struct Bench<'a> {
    args: &'a BenchArgs,
    tuner: Tuner<&'a TunerCache>,
    workers: Workers,
    notes: Notes,
    elements: Vec<Element>,
}

pub(super) fn run(args: &BenchArgs, cache: &TunerCache, output: Output) -> Result<Exit> {
    check_names_differ(&args.specs)?;
    let inputs = InputFiles { specs: &args.specs, others: &[] };
    let claim = |path| Destination::new("--output", path, FileKind::Benchmarks, inputs);
    let file = args.output.as_deref().map(claim).transpose()?;
    let mut bench = Bench::new(args, cache, output)?;
    for path in &args.specs {
        bench.time_spec(path);
    }

    // The file is written even after a failure, or the gate would pass on an earlier run's results.
    let json = output::to_json(&bench.elements)?;
    if let Some(file) = file {
        file.write(format!("{json}\n"))?;
    }
    if args.output.is_none() || output.is_json {
        output.line(&json)?;
    } else if !bench.elements.is_empty() {
        output.line(&table(&bench.elements))?;
    }
    Ok(if bench.notes.has_errors() { Exit::Error } else { Exit::Success })
}

impl<'a> Bench<'a> {
    fn new(args: &'a BenchArgs, cache: &'a TunerCache, output: Output) -> Result<Self> {
        let timeout = args.timeout.unwrap_or(Workers::DEFAULT_TIMEOUT);
        let workers = devices::workers(&args.device, timeout)?;
        Ok(Self {
            args,
            tuner: Tuner::new(cache).environment(workers.clock()),
            workers: workers.limits(args.limits.get()),
            notes: Notes::new(output),
            elements: Vec::new(),
        })
    }

    fn time_spec(&mut self, path: &Path) {
        let sweep = match self.args.problems.sweep(path) {
            Ok(sweep) => sweep,
            Err(error) => return self.notes.error(None, &error.into()),
        };
        for problem in sweep.problems() {
            if let Err(error) = self.time_problem(&sweep, problem, name_of(path, problem)) {
                let is_swept = !sweep.swept().is_empty();
                self.notes.error(is_swept.then_some(problem), &error);
            }
        }
    }

    fn time_problem(&mut self, sweep: &Sweep, problem: &Params, name: String) -> Result<()> {
        let spec = self.workers.spec(sweep, problem)?;
        self.notes.about(sweep.name(), &spec.notes());
        let job = self.workers.job(&spec)?;
        let target = job.query().target().clone();
        self.notes.device(&target);

        let timing = self.tuner.measure(job, self.args.time.unwrap_or(Timing::USUAL_TIME))?;
        if !timing.is_tuned {
            let note = "no winner is stored for this kernel on this device, so the default was timed; \
                        `hwid cache explain` with the spec says why";
            self.notes.about(&name, &[note]);
        }
        self.notes.about(sweep.name(), &timing.notes);
        self.elements.push(Element {
            measurement: measurement(name, &timing),
            metric: timing.reading.map(|reading| reading.metric),
            extra: Extra {
                spec: sweep.name().into(),
                device: target.name,
                api: target.api,
                workgroup_size: timing.configuration.workgroup_size,
                params: timing.configuration.params,
                tuned: timing.is_tuned,
                origin: timing.origin,
                verified: timing.verified,
                samples: timing.samples,
                timer: timing.timer,
                notes: timing.notes,
            },
        });
        Ok(())
    }
}

fn measurement(name: String, timing: &Timing) -> Measurement {
    let Some(reading) = &timing.reading else {
        return Measurement::new(name, timing.median_ns / 1000.0, "us")
            .with_stddev(timing.spread_ns / 1000.0);
    };
    // The gate would otherwise guess from the unit.
    let better = if reading.metric.higher_is_better { Better::Higher } else { Better::Lower };
    Measurement::new(name, reading.value, &reading.metric.unit)
        .better(better)
        .with_stddev(reading.spread)
}

/// Such as `gemm/M=512/N=512`. It has no folder, so that it is the same from every checkout.
fn name_of(spec: &Path, problem: &Params) -> String {
    let mut name = spec.file_stem().unwrap_or_default().to_string_lossy().into_owned();
    for (figure, value) in problem.iter() {
        name += &format!("/{figure}={value}");
    }
    name
}

fn check_names_differ(specs: &[PathBuf]) -> Result<()> {
    let mut by_name = HashMap::new();
    for spec in specs {
        if let Some(other) = by_name.insert(name_of(spec, &Params::new()), spec) {
            bail!(
                "{} and {} would give benchmarks of the same name; rename one, or leave it out",
                other.display(),
                spec.display()
            );
        }
    }
    Ok(())
}

fn table(elements: &[Element]) -> String {
    let row = |Element { measurement, extra, metric }: &Element| {
        let median = if metric.is_some() { measurement.value } else { measurement.value * 1000.0 };
        vec![
            measurement.name.clone(),
            render::median(metric.as_ref(), median),
            render::or_dash(
                measurement.relative_stddev.map(|part| format!("{:.1}%", part * 100.0)),
            ),
            match extra.origin {
                Some(other @ (Origin::NearbyProblem | Origin::SimilarGpu)) => {
                    format!("winner of {}", render::origin(other))
                }
                _ => if extra.tuned { "winner" } else { "default" }.into(),
            },
            if extra.verified { "yes" } else { "no" }.into(),
        ]
    };
    let figure = if elements.iter().any(|each| each.metric.is_some()) { "value" } else { "time" };
    render::table(&["benchmark", figure, "spread", "timed", "verified"], elements.iter().map(row))
}
